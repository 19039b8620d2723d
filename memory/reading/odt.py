"""An OpenDocument text. Its running heads are in its styles, and so are never met."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from odfdo import Document

from memory.reading.parts import Heading, Part, Prose
from memory.reading.tables import MOST_COLUMNS, table
from soulkeep.lib.errors import Invalid

_SKIPPED = {
    *("text:tracked-changes", "text:table-of-content", "text:note-citation", "text:page-number"),
    *("office:annotation", "office:forms", "office:binary-data", "svg:title", "svg:desc"),
}
_FILLERS = {"text:s": " ", "text:tab": " ", "text:line-break": "\n", "text:p": " "}
_ROWS = "table:table-row | */table:table-row"


def read(content: bytes) -> Iterator[Part]:
    if b"encryption-data" in ZipFile(BytesIO(content)).read("META-INF/manifest.xml"):
        raise Invalid.field("file", "Has a password; save a copy without one.")
    return _blocks(Document(BytesIO(content)).body)


def _blocks(parent: Any, bullet: str = "") -> Iterator[Part]:
    for element in parent.children:
        tag = element.tag
        if tag == "text:h":
            yield Heading(_text(element), int(element.get_attribute("text:outline-level") or 1))
        elif tag == "text:p":
            style = element.get_attribute("text:style-name") or ""
            if named := re.fullmatch(r"Title|Heading_20_(\d)", style):
                yield Heading(_text(element), int(named[1] or 0))
            elif text := _text(element).strip():
                yield Prose(bullet + text)
        elif tag == "table:table":
            yield from table(_grid(element))
        elif tag not in _SKIPPED:
            yield from _blocks(element, "- " if tag == "text:list-item" else bullet)


def _text(element: Any) -> str:
    if element.tag in _SKIPPED:
        return ""
    # Without the library's own rendering of a link, a note or a space.
    own = "" if element.tag == "text:s" else element.text or ""
    inner = own + "".join(_text(child) + (child.tail or "") for child in element.children)
    if element.tag == "text:note":
        return f" ({inner.strip()})"
    return _FILLERS.get(element.tag, "") + inner


def _grid(element: Any) -> Iterator[list[str]]:
    merged: dict[tuple[int, int], str] = {}
    rows = element.get_elements(_ROWS)
    for number, row in enumerate(rows):
        cells: list[str] = []
        for cell in row.children:
            text = merged.pop((number, len(cells)), None) or _text(cell)
            for down in range(min(_count(cell, "rows-spanned"), len(rows))):
                for across in range(_count(cell, "columns-spanned")):
                    merged[number + down, len(cells) + across] = text
            cells += [text] * _count(cell, "columns-repeated")
        yield cells


def _count(cell: Any, name: str) -> int:
    return min(int(cell.get_attribute(f"table:number-{name}") or 1), MOST_COLUMNS)
