"""Markdown as a service's own markup, in parts that fit its messages. No database."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

Style = Literal["plain", "bold", "italic", "code", "block"]

_PARSER = MarkdownIt("commonmark", {"html": False})
_OPENINGS: dict[str, Style] = {"strong_open": "bold", "em_open": "italic"}
_MENTION = re.compile(r"(?<![\w/.+-])@(?=\w)")
# With this in it, no service takes it for a mention, and it looks the same.
_INERT_AT = "@\N{WORD JOINER}"
# In characters. A run with no space is cut no finer than this.
_LONGEST_WORD = 150
_WORDS = re.compile(rf"\S{{1,{_LONGEST_WORD}}}|\s")


class Dialect(NamedTuple):
    escape: Callable[[str], str]
    # What goes before and after each style.
    marks: Mapping[Style, tuple[str, str]]


class _Span(NamedTuple):
    text: str
    style: Style = "plain"


def parts_of(markdown: str, dialect: Dialect, longest: int) -> list[str]:
    """Each is whole markup by itself, of at most `longest` UTF-16 units."""
    parts, part, size = [], list[_Span](), 0
    for span in _blocks(_PARSER.parse(markdown)):
        marking = _size("".join(dialect.marks.get(span.style, ())))
        is_code = span.style in {"code", "block"}
        for word in _WORDS.findall(span.text if is_code else _MENTION.sub(_INERT_AT, span.text)):
            escaped = dialect.escape(word)
            if size + _size(escaped) + marking > longest:
                parts.append(part)
                part, size = [], 0
            size += _size(escaped) + marking * (not part or part[-1].style != span.style)
            part.append(_Span(escaped, span.style))
    return [text for each in [*parts, part] if (text := _marked(each, dialect).strip())]


def as_block(text: str) -> str:
    """Markdown that shows `text` exactly as it is."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def as_words(text: str) -> str:
    """Markdown in which no character of `text` is markup."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


def _size(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def _marked(spans: Sequence[_Span], dialect: Dialect) -> str:
    runs = []
    for style, alike in groupby(spans, key=lambda span: span.style):
        text = "".join(span.text for span in alike)
        before, after = dialect.marks.get(style, ("", ""))
        # A mark that touches a space is shown as itself.
        inner = text.strip("\n" if style == "block" else None)
        runs.append(text.replace(inner, before + inner + after, 1) if inner.strip() else text)
    return "".join(runs)


def _blocks(tokens: Sequence[Token]) -> Iterator[_Span]:
    depth, style = 0, _Span("").style
    for token in tokens:
        match token.type:
            case "inline":
                yield from _inline(token.children or [], style)
            case "fence" | "code_block":
                yield from (_Span(token.content.rstrip("\n"), "block"), _Span("\n\n"))
            case "heading_open":
                style = "bold"
            case "heading_close" | "paragraph_close":
                style = "plain"
                yield _Span("\n" if token.hidden else "\n\n")
            case "bullet_list_open" | "ordered_list_open":
                depth += 1
            case "bullet_list_close" | "ordered_list_close":
                depth -= 1
                yield _Span("" if depth else "\n")
            case "list_item_open":
                yield _Span("  " * (depth - 1) + (f"{token.info}. " if token.info else "• "))


def _inline(tokens: Sequence[Token], outer: Style) -> Iterator[_Span]:
    """A link's address is always shown, since recalled text could hide one behind any words."""
    styles, address = [outer], ""
    for token in tokens:
        match token.type:
            case "text":
                yield _Span(token.content, styles[-1])
            case "code_inline":
                yield _Span(token.content, "code")
            case "softbreak" | "hardbreak":
                yield _Span("\n")
            case "strong_open" | "em_open":
                styles.append(_OPENINGS[token.type])
            case "strong_close" | "em_close":
                styles.pop()
            case "link_open":
                address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
            case "link_close":
                yield _Span(address)
            case "image":
                yield _Span(f"{token.content} ({token.attrs['src']})")
