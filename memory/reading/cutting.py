"""Cutting a document's parts into passages, along its structure."""

from collections.abc import Iterable, Iterator

from memory.passages import passages_of
from memory.reading.parts import (
    LONGEST_HEADING,
    About,
    Attachment,
    Contents,
    Heading,
    Omission,
    Part,
    Passage,
    Place,
    Prose,
    Row,
    Turn,
    one_line,
    require_few_pages,
    storable,
)
from soulkeep.lib.errors import Invalid, TooLarge
from soulkeep.lib.progress import Progress, advance

# Long enough to answer a question, and short enough that ten fit in a prompt.
PASSAGE_BYTES = 1000
# Fewer, as one row is lost among many that look alike.
TABLE_BYTES = 500
LONGEST_LABEL = 120


class NoText(Invalid):
    """It was read, and says nothing."""


def contents_of(parts: Iterable[Part], most_passages: int) -> Contents:
    cutter, about, pages = _Cutter(most_passages), About(), 0
    warnings: list[str] = []
    attachments: list[Attachment] = []
    for part in parts:
        if isinstance(part, About):
            about = part._replace(title=one_line(part.title)[:LONGEST_HEADING])
        elif isinstance(part, Omission):
            warnings.append(one_line(part.message))
        elif isinstance(part, Attachment):
            attachments.append(part._replace(name=one_line(part.name)))
        elif isinstance(part, Turn):
            require_few_pages(part.number)
            advance(Progress("Reading", part.number - 1, part.total))
            pages = part.place.page or pages
            cutter.turn(part.place)
        else:
            cutter.add(part)
    cutter.finish()
    if not cutter.passages:
        # A failed job keeps this, so it may name pages, but not sheets or attachments.
        raise NoText(" ".join(["The document has no text to keep.", *(warnings if pages else [])]))
    return Contents(cutter.passages, about, pages or None, warnings, attachments)


class _Cutter:
    """A passage has one place and one heading, and holds either prose or rows of one table."""

    def __init__(self, most: int) -> None:
        self.passages: list[Passage] = []
        self._most, self._place = most, Place()
        self._outline: dict[int, str] = {}
        self._bare: Passage | None = None
        self._lines: list[str] = []
        self._size = 0
        self._columns: list[str] | None = None

    def turn(self, place: Place) -> None:
        self._flush()
        if place.slide or place.sheet:  # Unlike a page, each starts afresh.
            self.finish()
            self._outline = {}
        self._place = place

    def add(self, part: Heading | Prose | Row) -> None:
        if isinstance(part, Heading):
            self._enter(part)
        elif isinstance(part, Row):
            for line in _lines_of(part):
                self._append(line, part.columns, TABLE_BYTES)
        elif text := storable(part.text).strip():
            if len(text) > 2 * self._most * PASSAGE_BYTES:
                raise self._too_many()
            for piece in passages_of(text, PASSAGE_BYTES):
                self._append(piece.strip(), None, PASSAGE_BYTES)

    def finish(self) -> None:
        self._flush()
        if self._bare:  # A heading with nothing under it may be a rule in itself.
            self._keep(self._bare)

    def _enter(self, heading: Heading) -> None:
        if not (text := one_line(heading.text)):
            return
        if len(text) > LONGEST_HEADING:  # A paragraph in a heading's style.
            self.add(Prose(text))
            return
        self._flush()
        if heading.level <= max(self._outline, default=-1):
            self.finish()
        self._outline = {n: name for n, name in self._outline.items() if n < heading.level}
        self._outline[heading.level] = text
        self._bare = Passage("", self._place, tuple(self._outline.values()))

    def _append(self, line: str, columns: list[str] | None, room: int) -> None:
        size = len(line.encode()) + 1
        if columns != self._columns or self._size + size > room:
            self._flush()
        self._lines.append(line)
        self._size, self._columns = self._size + size, columns

    def _flush(self) -> None:
        if self._lines:
            self._keep(Passage("\n".join(self._lines), self._place, tuple(self._outline.values())))
        self._lines, self._size = [], 0

    def _keep(self, passage: Passage) -> None:
        if len(self.passages) >= self._most:
            raise self._too_many()
        self.passages.append(passage)
        self._bare = None

    def _too_many(self) -> TooLarge:
        return TooLarge(f"Has over {self._most:,} passages (SOULKEEP_LIMIT_DOCUMENT_PASSAGES).")


def _lines_of(row: Row) -> Iterator[str]:
    """`City: Lyon | Cap: 120`. Each piece of a row that fits no passage starts with its label."""
    names = [*row.columns, *[""] * len(row.cells)]
    filled = [(name, cell) for name, cell in zip(names, row.cells, strict=False) if cell]
    if not filled:
        return
    whole = " | ".join(_named(*pair) for pair in filled)
    if len(whole.encode()) <= PASSAGE_BYTES:
        yield whole
        return
    first = _named(*filled[0])
    line = label = first if len(first) <= LONGEST_LABEL else f"{first[:LONGEST_LABEL]}…"
    for name, cell in filled[label == first :]:
        for piece in passages_of(
            cell, max(PASSAGE_BYTES - len(f"{label} | {name}: ".encode()), 200)
        ):
            named = _named(name, piece.strip())
            if line != label and len(f"{line} | {named}".encode()) > PASSAGE_BYTES:
                yield line
                line = label
            line += f" | {named}"
    yield line


def _named(column: str, cell: str) -> str:
    return f"{column.removesuffix(':')}: {cell}" if column else cell
