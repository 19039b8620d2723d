"""Editing JSON that may have comments and trailing commas, by splicing its text.

Those are first blanked out, character for character, so that the standard parser can read what is
left and its offsets hold in the original.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

# A string or a comment that is never closed runs to the end, or each later one would be tried too.
_STRING = r'"(?:[^"\\]|\\.)*"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])", re.DOTALL)
# JSON's own. Any other kind of space belongs to the comment that it ends.
_WHITESPACE = " \t\r\n"
_TOKEN = re.compile(r"[^\s:,]")
_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)


class _Span(NamedTuple):
    start: int
    end: int


def load(text: str) -> Any:
    return json.loads(_bare(text).strip() or "{}", object_pairs_hook=_without_repeats)


def put(text: str, path: Sequence[str], value: object) -> str:
    """Set a member, creating the objects above it."""
    if not _bare(text).strip():
        text += "{}\n" if text.endswith("\n") or not text else "\n{}\n"
    span, depth = _deepest(text, path)
    if depth == len(path):
        return text[: span.start] + _written(text, value, depth) + text[span.end :]
    for name in reversed(path[depth + 1 :]):
        value = {name: value}
    member = f"{json.dumps(path[depth])}: {_written(text, value, depth + 1)}"
    return _add_last(text, span, member, depth)


def append(text: str, path: Sequence[str], value: object) -> str:
    """Add an item to a list, creating the list."""
    span, depth = _deepest(text, path)
    if depth < len(path):
        return put(text, path, [value])
    return _add_last(text, span, _written(text, value, depth + 1), depth)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: " " * len(found[0]) if found[1] else found[0], text)


def _bare(text: str) -> str:
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):  # Editors differ in which of the two they take.
        raise ValueError("An object has two members of one name")
    return members


def _value_after(bare: str, position: int) -> _Span | None:
    token = _TOKEN.search(bare, position)
    if token is None or token[0] == "}":
        return None
    return _Span(token.start(), json.JSONDecoder().raw_decode(bare, token.start())[1])


def _member(bare: str, parent: _Span, name: str) -> _Span | None:
    position = parent.start + 1
    while (key := _value_after(bare, position)) and (value := _value_after(bare, key.end)):
        if json.loads(bare[key.start : key.end]) == name:
            return value
        position = value.end
    return None


def _deepest(text: str, path: Sequence[str]) -> tuple[_Span, int]:
    """The last value on the path that exists, and how many steps lead to it."""
    bare = _bare(text)
    span = _Span(len(bare) - len(bare.lstrip()), len(bare.rstrip()))
    for depth, name in enumerate(path):
        inner = _member(bare, span, name)
        if inner is None:
            return span, depth
        span = inner
    return span, len(path)


def _indent(text: str) -> str:
    found = _INDENT.search(text)
    return found[0] if found else "  "


def _written(text: str, value: object, depth: int) -> str:
    indent = _indent(text)
    return json.dumps(value, indent=indent).replace("\n", "\n" + indent * depth)


def _add_last(text: str, container: _Span, item: str, depth: int) -> str:
    closer, indent = container.end - 1, _indent(text)
    code = _blanked(_COMMENT, text)[:closer].rstrip()
    comma = "" if code[-1] in "{[," else ","
    # The comma follows the last value, and the item follows any comment on that value.
    end = len(text[:closer].rstrip(_WHITESPACE))
    gap = text[end:closer] if "\n" in text[end:closer] else "\n" + indent * depth
    added = f"\n{indent * (depth + 1)}{item}{gap}"
    return text[: len(code)] + comma + text[len(code) : end] + added + text[closer:]
