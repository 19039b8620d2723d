"""Markdown, and plain text, which is Markdown with no headings. Prose keeps its markup."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from memory.reading.parts import About, Heading, Part, Prose, first_address, require_few_blocks
from memory.reading.tables import table

# Anything else in angle brackets is more likely a placeholder than markup.
_MARKUP = re.compile(
    r"\s*<(!--|(table|div|h[1-6]|p|[uod]l|details|section|style|script)\b)", re.IGNORECASE
)
# It leads nowhere once the page has left its site, so only its words are kept.
_LOCAL_LINK = re.compile(r"(?<![\w\]])!?\[([^\[\]]*)\]\((?:[#/.]|\{[{%])[^()\n]*\)")
# Liquid's and Hugo's. Code is matched only to be left as it is.
_TEMPLATE_TAG = re.compile(r"(`[^`]*`)|\{%(?:(?!\{%).)*?%\}|\{\{<(?:(?!\{\{).)*?>\}\}", re.DOTALL)
_FIELD = re.compile(r"""(\w+):\s*(["']?)(.*?)\2\s*""")


def read(content: bytes) -> Iterator[Part]:
    text = content.decode().removeprefix("\ufeff")
    require_few_blocks(max(text.count("\n"), text.count("\r")))
    lines = re.split(r"\r\n?|\n", text)
    if end := _end_of_front_matter(lines):
        fields = {match[1]: match[3] for line in lines[:end] if (match := _FIELD.fullmatch(line))}
        url = first_address(map(fields.get, ["canonical_url", "url", "permalink"]))
        yield About(fields.get("title", "").strip(">|- "), url)
        lines = lines[end:]
    parser = MarkdownIt("commonmark").enable("table")
    tokens = parser.disable(["inline", "list", "blockquote", "reference"]).parse("\n".join(lines))
    done = 0
    for number, token in enumerate(tokens):
        if token.level or not token.map or token.map[1] <= done:
            continue
        start, end = max(token.map[0], done), token.map[1]
        if token.type == "heading_open":
            yield Heading(_plain(tokens[number + 1].content), int(token.tag[1]))
        elif token.type == "table_open":
            rows = list(_rows(tokens, number))
            yield from table(rows, is_headed=any(rows[0]))
        elif token.type == "html_block" and _MARKUP.match(token.content):
            from memory.reading.html import read_fragment

            end = _end_of_tables(lines, start, end)
            yield from read_fragment(_untagged("\n".join(lines[start:end])))
        else:
            yield Prose(_unlinked("\n".join(lines[start:end]), token))
        done = end


def _rows(tokens: Sequence[Token], start: int) -> Iterator[list[str]]:
    cells: list[str] = []
    for number in range(start, len(tokens)):
        token = tokens[number]
        if token.type == "table_close":
            return
        if token.type == "inline":
            cells.append(_plain(token.content))
        elif token.type == "tr_close":
            yield cells
            cells = []


def _plain(text: str) -> str:
    """Without the emphasis, line breaks and anchors that cells and headings are dressed in."""
    text = re.sub(r"<br ?/?>|\{#[\w-]+\}|<a (?:id|name)=[^<>]*></a>", " ", text)
    return _untagged(_LOCAL_LINK.sub(r"\1", re.sub(r"\*\*([^*]+)\*\*", r"\1", text)))


def _unlinked(text: str, block: Token) -> str:
    if block.type == "fence":
        return text
    return _untagged(text if "`" in text else _LOCAL_LINK.sub(r"\1", text))


def _untagged(text: str) -> str:
    """Of a site generator's tag, only the words that it would show: those quoted, but no path."""

    def shown(tag: re.Match[str]) -> str:
        quoted = re.findall(r'"([^"]*)"', tag[0])
        return tag[1] or " ".join(q for q in quoted if not re.fullmatch(r"\S*[/.]\S*", q))

    return _TEMPLATE_TAG.sub(shown, text)


def _end_of_tables(lines: Sequence[str], start: int, end: int) -> int:
    """To Markdown an empty line ends HTML, even in the middle of a table."""
    depth = 0
    for number in range(start, len(lines)):
        depth += lines[number].lower().count("<table") - lines[number].lower().count("</table")
        if number + 1 >= end and depth <= 0:
            return number + 1
    return end


def _end_of_front_matter(lines: Sequence[str]) -> int:
    if lines[0].strip() == "---":
        for number, line in enumerate(lines[1:100], start=2):
            if line.strip() == "---":
                return number
            if not re.match(r"[\w-]+:|\s|- |#|$", line):
                break
    return 0
