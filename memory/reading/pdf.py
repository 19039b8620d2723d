"""A PDF, a page at a time. Its headings, paragraphs and tables are told by how they look."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import Any

import pypdfium2

from memory.reading.parts import (
    Heading,
    Omission,
    Part,
    Place,
    Prose,
    Row,
    Turn,
    require_few_pages,
)
from memory.reading.pdf_margins import Margins, is_only_stamped
from memory.reading.pdf_pages import Sheet, Span, joined, sheet_of
from memory.reading.pdf_tables import Grid, blocks_of
from memory.reading.scans import read_scanned_page
from memory.reading.tables import has_figures, table
from soulkeep.lib.errors import Invalid

# A page is compared with this many on each side. No others are kept in memory.
NEIGHBOURS = 4
_LOCKED = {pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY}
_ITEM = re.compile(r"([•◦▪*\ue000-\uf8ff-]|\d{1,2}[.)]) ")


def read(content: bytes) -> Iterator[Part]:
    document, style, unread = _opened(content), _Style(), []
    require_few_pages(total := len(document))
    for number, sheet in enumerate(_sheets(document, style), start=1):
        yield Turn(Place(page=number), number, total)
        scanned: list[Prose] = []
        if is_only_stamped(sheet) and not (scanned := read_scanned_page(document, number)):
            unread.append(number)
        seen = " ".join(paragraph.text for paragraph in scanned)
        if not all(word.text in seen for word in sheet.words):
            yield from style.parts_of(sheet)
        yield from scanned
    if unread:
        listed = ", ".join(map(str, unread[:20])) + "…" * (len(unread) > 20)
        yield Omission(
            f"No text was found on page {listed}, which could not be read. "
            "If it is a scan, it needs text recognition (OCR); or if it is a long one, split it."
        )


def _opened(content: bytes) -> Any:
    try:
        return pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise Invalid.field("file", "Has a password; save a copy without one.") from None
        raise


def _sheets(document: Any, style: "_Style") -> Iterator[Sheet]:
    """Each page, less its running heads."""
    near: dict[int, Margins] = {}
    for index in range(len(document)):
        for ahead in range(index, min(index + NEIGHBOURS + 1, len(document))):
            if ahead not in near:
                with closing(document[ahead]) as page:
                    sheet = sheet_of(page)
                style.learn(sheet)
                near[ahead] = Margins(sheet, ahead)
        near.pop(index - NEIGHBOURS - 1, None)
        yield near[index].trimmed(near.values(), style.body[0])


class _Style:
    """What ordinary text looks like in this document, and the table that the last page ended in."""

    def __init__(self) -> None:
        self._letters: Counter[tuple[float, bool]] = Counter({(0.0, False): 0})
        self._columns: list[str] = []
        self._width, self._is_of_figures = 0, False

    @property
    def body(self) -> tuple[float, bool]:
        return self._letters.most_common(1)[0][0]

    def learn(self, sheet: Sheet) -> None:
        for word in sheet.words:
            self._letters[word.size, word.is_bold] += len(word.text)

    def parts_of(self, sheet: Sheet) -> Iterator[Part]:
        is_first = True
        for _, group in groupby(blocks_of(sheet), type):
            blocks = list(group)
            if lines := [block for block in blocks if isinstance(block, Span)]:
                yield from map(self._paragraph, _paragraphs(lines))
                self._width, is_first = 0, False
            for grid in (block for block in blocks if isinstance(block, Grid)):
                yield from self._table(grid, is_first)
                is_first = False

    def _paragraph(self, lines: list[Span]) -> Part:
        text, first = joined([line.text for line in lines]), lines[0]
        size, is_bold = self.body
        is_short = len(lines) == 1 and len(text) < 80 and not text.endswith((".", ",", ";"))
        is_stressed = first.is_bold and not is_bold and first.size >= size - 0.5 and is_short
        is_large = first.size > 1.14 * size and len(lines) <= 3 and not text.endswith(".")
        if (is_large or is_stressed) and any(map(str.isalpha, text)):
            return Heading(text, max(1, 1000 - round(2 * first.size)))
        return Prose(re.sub(r"^[\ue000-\uf8ff]", "-", text))

    def _table(self, grid: Grid, opens_page: bool) -> Iterator[Part]:
        rows, width = grid.rows, len(grid.rows[0])
        is_headed = grid.starts_bold or (self._is_of_figures and not has_figures(rows[0]))
        if opens_page and self._columns and width == self._width and not is_headed:
            parts = table([self._columns, *rows], is_headed=True)
        else:
            parts = table(rows)
        self._is_of_figures = True
        for part in parts:
            if isinstance(part, Row):
                self._columns, self._width = part.columns, width
                self._is_of_figures &= has_figures(part.cells)
            yield part


def _paragraphs(lines: list[Span]) -> Iterator[list[Span]]:
    paragraph = lines[:1]
    for line in lines[1:]:
        last = paragraph[-1]
        is_alike = abs(line.size - last.size) < 0.6 and line.is_bold == last.is_bold
        runs_on = line.text[0].islower() and abs(line.size - last.size) < 0.6
        is_near = line.y - last.y < 1.6 * line.size
        if (
            runs_on
            or last.text.endswith("-")
            or (is_alike and is_near and not _ITEM.match(line.text))
        ):
            paragraph.append(line)
        else:
            yield paragraph
            paragraph = [line]
    yield paragraph
