"""A Word document's body. Its running heads are in other parts, and so are never met."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml
from lxml import etree

from memory.reading.parts import Heading, Part, Place, Prose, Row, Turn, require_few_blocks
from memory.reading.tables import MOST_COLUMNS, table

# A text box is there twice, the second time for older programs.
_SHOWN = "[not(ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])]"
# A table of one cell is only a frame around its contents.
_GRID = "w:tbl[w:tr[2] or w:tr/w:tc[2] or w:sdt or w:tr/w:sdt]"
_FILLERS = {"tab": " ", "br": "\n", "p": " ", "noBreakHyphen": "-"}
_PIECES = ["t", "lastRenderedPageBreak", "footnoteReference", *_FILLERS]
_NAMES = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
_pieces_of = etree.XPath(" | ".join(f".//w:{n}{_SHOWN}" for n in _PIECES), namespaces=_NAMES)


def read(content: bytes) -> Iterator[Part]:
    return _Reader(docx.Document(BytesIO(content))).parts()


class _Reader:
    def __init__(self, document: Any) -> None:
        self._body = body = document.element.body
        require_few_blocks(int(body.xpath("count(.//w:p)")))
        self._levels = {style.style_id: _level_of(style) for style in document.styles}
        self._contents = {s.style_id for s in document.styles if re.match("(?i)toc ", s.name or "")}
        self._notes = _footnotes(document)
        # Word notes where pages broke when it saved. Other programs leave only the forced breaks.
        marks = [".//w:lastRenderedPageBreak", './/w:br[@w:type="page"]']
        self._mark = next((path for path in marks if body.xpath(path)), None)
        self._page = 0

    def parts(self) -> Iterator[Part]:
        if self._mark:
            yield self._turn()
        outermost = f"[not(ancestor::{_GRID} or ancestor::w:p)]"
        for block in self._body.xpath(f".//w:p{outermost} | .//{_GRID}{outermost}"):
            yield from self._table(block) if block.tag == qn("w:tbl") else self._paragraph(block)

    def _turn(self) -> Turn:
        self._page += 1
        return Turn(Place(page=self._page), self._page)

    def _paragraph(self, block: Any) -> Iterator[Part]:
        style = "".join(block.xpath("w:pPr/w:pStyle/@w:val"))
        level, bullet = self._levels.get(style), "- " * bool(block.xpath("w:pPr/w:numPr"))
        for number, text in enumerate(self._texts(block, self._breaks(block))):
            if number:
                yield self._turn()
            if text and style not in self._contents:
                yield Prose(bullet + text) if level is None else Heading(text, level)

    def _table(self, block: Any) -> Iterator[Part]:
        turns = 0

        def grid() -> Iterator[list[str]]:
            nonlocal turns
            above: list[str] = []
            for row in block.xpath("w:tr | w:sdt/w:sdtContent/w:tr"):
                # Word marks a break in each cell of a row that it falls in.
                turns += bool(self._breaks(row))
                above = self._cells(row, above)
                pages[tuple(" ".join(cell.split()) for cell in above if cell)] = turns
                yield above

        pages: dict[tuple[str, ...], int] = {}
        turned = 0
        for part in table(grid(), is_headed=_is_headed(block)):
            due = pages.get(tuple(filter(None, part.cells)), 0) if isinstance(part, Row) else 0
            while turned < due:
                turned += 1
                yield self._turn()
            yield part
        yield from (self._turn() for _ in range(turns - turned))

    def _cells(self, row: Any, above: list[str]) -> list[str]:
        cells = [""] * min(int("".join(row.xpath("w:trPr/w:gridBefore/@w:val")) or 0), MOST_COLUMNS)
        for cell in row.xpath("w:tc | w:sdt/w:sdtContent/w:tc"):
            is_continued = cell.vMerge == "continue" and len(cells) < len(above)
            text = above[len(cells)] if is_continued else self._texts(cell, [])[0]
            cells += [text] * min(cell.grid_span, MOST_COLUMNS)
        return cells

    def _breaks(self, block: Any) -> list[Any]:
        return block.xpath(self._mark) if self._mark else []

    def _texts(self, block: Any, breaks: list[Any]) -> list[str]:
        """Its text, in one piece for each page that it is on."""
        texts = [""]
        for element in _pieces_of(block):
            name = element.tag.rpartition("}")[2]
            if element in breaks:
                texts.append("")
            elif name == "footnoteReference":
                texts[-1] += self._notes.get(element.get(qn("w:id")), "")
            else:
                texts[-1] += (element.text or "") if name == "t" else _FILLERS.get(name, "")
        return [re.sub(" +", " ", text).strip() for text in texts]


def _is_headed(block: Any) -> bool | None:
    """Bold type shows whether a table's names are along its top, or down its side."""
    bold = ".//w:r[w:t]/w:rPr/w:b[not(@w:val='0' or @w:val='false')]"
    rows = [[bool(c.xpath(bold)) for c in row.xpath("w:tc")] for row in block.xpath("w:tr")[:20]]
    if all(row == [True, False] for row in rows):
        return False
    is_stressed = len(rows) > 1 and all(rows[0]) and not all(rows[1])
    return (is_stressed and len(rows[0]) == len(rows[1]) > 1) or None


def _level_of(style: Any) -> int | None:
    """A company's own heading styles are based on Word's, or have a level in the outline."""
    if match := re.fullmatch(r"(?i)Heading (\d)|Title", style.name or ""):
        return int(match[1] or 0)
    if level := "".join(style.element.xpath("w:pPr/w:outlineLvl/@w:val")):
        return int(level) + 1 if int(level) < 9 else None
    base = getattr(style, "base_style", None)
    match = re.fullmatch(r"(?i)Heading (\d)", base.name or "") if base is not None else None
    return int(match[1]) if match else None


def _footnotes(document: Any) -> dict[str, str]:
    """Each goes in brackets where it is referred to, since it qualifies that sentence."""
    notes = {}
    for relation in document.part.rels.values():
        if relation.reltype.endswith("/footnotes"):
            for note in parse_xml(relation.target_part.blob):
                text = "".join(piece.text or "" for piece in note.iter(qn("w:t")))
                notes[note.get(qn("w:id"))] = f" ({text.strip()})"
    return notes
