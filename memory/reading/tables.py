"""Finding a grid's header, so that each row can name its columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, zip_longest

from memory.reading.parts import LONGEST_HEADING, Heading, Prose, Row, one_line

# How far down a header is looked for, under titles and notes.
HEADER_WITHIN = 20
MOST_COLUMNS = 1000
_FIGURE = re.compile(r"[^\w]*\d[\d\W]*")
_PERIOD = re.compile(r"(19|20)\d\d([-/–]\d{2,4}){0,2}")  # noqa: RUF001


def table(grid: Iterable[Sequence[str]], *, is_headed: bool | None = None) -> Iterator[Prose | Row]:
    """A merged cell's text is in each cell that it covers. `is_headed` is None if nothing says."""
    rows = filter(any, map(_tidy, grid))
    top = list(islice(rows, HEADER_WITHIN))
    if is_headed is None:
        titles = _count_titles(top)
        yield from (Prose(" ".join(_distinct(row))) for row in top[:titles])
        top = top[titles:]
        is_headed = bool(top) and _is_header(top[0]) and not _is_form(top)
    columns: list[str] = []
    if is_headed and len(top) > 1:
        columns = top.pop(0)
        if len(top) > 1 and _has_second_row(columns, top[0], top[1]):
            columns = list(_combined(columns, top.pop(0)))
    names = [name[:LONGEST_HEADING] for name in columns]
    yield from (Row(row, names) for row in chain(top, rows) if row != columns)


def sheet(grid: Iterable[Sequence[str]]) -> Iterator[Heading | Prose | Row]:
    """It may hold several tables, one under another, each with a title."""
    for rows in _tables_in(grid):
        parts = table(rows)
        first = next(parts, None)
        if isinstance(first, Prose):
            yield Heading(first.text, 1)
        elif first:
            yield first
        yield from parts


def _tables_in(grid: Iterable[Sequence[str]]) -> Iterator[list[list[str]]]:
    """Empty rows also space out one table. Another starts where words follow figures, or widen."""
    rows: list[list[str]] = []
    is_of_figures, width = False, 0
    for block in _blocks(grid):
        if len(rows) == 1 and len(_distinct(rows[0])) == 2 < len(_distinct(block[0])):
            rows = [[" ".join(_distinct(rows[0]))]]  # A title, with its date beside it.
        header, *body = block[_count_titles(block[:HEADER_WITHIN]) :]
        is_titled = len(body) + 1 < len(block)
        is_new = body and _is_header(header) and (is_titled or has_figures(body[0]))
        is_wider = body and all(header) and len(header) > width > 1
        if (is_wider or (is_of_figures and is_new)) and not any(map(_is_figure, header)):
            yield rows
            rows, is_of_figures, width = [], False, 0
        if len(block) > 2:  # Fewer may be only notes above a table.
            width = max(width, *map(len, block))
        is_of_figures = is_of_figures or any(
            has_figures(r) and len(_distinct(r)) > 1 for r in block[1:]
        )
        rows += block
    yield rows


def _blocks(grid: Iterable[Sequence[str]]) -> Iterator[list[list[str]]]:
    block: list[list[str]] = []
    for row in chain(map(_tidy, grid), [[]]):
        if row:
            block.append(row)
        elif block:
            yield block
            block = []


def _tidy(cells: Sequence[str]) -> list[str]:
    row = [one_line(cell) for cell in cells[:MOST_COLUMNS]]
    while row and not row[-1]:
        row.pop()
    return row


def _distinct(cells: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, cells)))


def _count_titles(top: Sequence[list[str]]) -> int:
    """The rows above the header, which fill too little of the table's width to be it."""
    width = max((len(_distinct(row)) for row in top), default=0)
    for number, row in enumerate(top):
        filled = len(_distinct(row))
        is_corner = len(row) == width == 2 and not row[0]
        is_note = filled == 2 and width > 3 and len(row) == 2
        if width == 1 or is_corner or (filled > 1 and not is_note):
            return number
    return 0


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell)) and not _PERIOD.fullmatch(cell)


def has_figures(row: list[str]) -> bool:
    return any(map(_FIGURE.fullmatch, row))


def _is_header(row: list[str]) -> bool:
    """Figures may name columns too, as in a price for each quantity, but then in rising order."""
    figures = [re.sub(r"\D", "", cell)[:18] for cell in row if _is_figure(cell)]
    is_scale = len(figures) > 2 and all(int(a) < int(b) for a, b in pairwise(figures))
    return not figures or is_scale or not row[0] or 2 * len(figures) < len(_distinct(row)) - 1


def _is_form(rows: Sequence[list[str]]) -> bool:
    """Its names are down the side, as in `Owner:` beside `Maya`."""
    return all(row[0].endswith(":") for row in rows)


def _has_second_row(header: list[str], below: list[str], next_below: list[str]) -> bool:
    """Groups of columns, or units, make a header two rows high."""
    if any(left and left == right for left, right in pairwise(header)):
        return _is_header(below)
    # Without merged cells, only the gaps show it.
    if all(header[1:]) and len(header) >= len(below):  # Units are above figures, and names are not.
        pairs = zip(below, next_below, strict=False)
        has_gaps = not below[0] and all(has_figures([under]) for unit, under in pairs if unit)
    else:
        has_gaps = not below[0] or all(below)
    return has_gaps and not has_figures(below) and has_figures(next_below)


def _combined(upper: list[str], lower: list[str]) -> Iterator[str]:
    group = ""
    for above, below in zip_longest(upper, lower, fillvalue=""):
        group = above or group
        yield " ".join(_distinct([group, below if below != "-" else ""]))
