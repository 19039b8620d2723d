"""A PDF has no tables, only words and lines that look like them."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from memory.reading.pdf_pages import Rule, Sheet, Span, is_level, joined, spans_of

# Lines that are this near, in points, are one.
NEAR = 3
# Text beside a taller stack of lines is another column of the page, not another cell.
MOST_LINES_IN_A_CELL = 5


class Grid(NamedTuple):
    rows: list[list[str]]
    starts_bold: bool


def blocks_of(sheet: Sheet) -> list[Span | Grid]:
    """The page's lines and tables, in the order of reading."""
    blocks: list[Span | Grid] = []
    ruled = {n: grid for grid, inside in _ruled(sheet) for n in inside}
    placed: set[int] = set()
    loose: list[Span] = []
    for number, word in enumerate(sheet.words):
        if (grid := ruled.get(number)) is None:
            loose.append(word)
        elif id(grid) not in placed:
            placed.add(id(grid))
            blocks += [*_aligned(spans_of(loose)), grid]
            loose = []
    return [*blocks, *_aligned(spans_of(loose))]


def _ruled(sheet: Sheet) -> Iterator[tuple[Grid, list[int]]]:
    """Each table that has lines between its columns, with the numbers of its words."""
    for down in _bands(sheet.down):
        top, bottom = min(rule.start for rule in down), max(rule.end for rule in down)
        across = [rule for rule in sheet.across if top - NEAR <= rule.at <= bottom + NEAR]
        ends = [edge for rule in across for edge in (rule.start, rule.end)]
        xs = _apart([*(rule.at for rule in down), *([min(ends), max(ends)] if ends else [])])
        ys = _apart([top, bottom, *(rule.at for rule in across)])
        if len(xs) < 3 or len(ys) < 3 or len(xs) * len(ys) > 5000:
            continue
        origins = _origins(xs, ys, across, down)
        cells: dict[tuple[int, int], list[Span]] = {}
        inside = []
        for number, word in enumerate(sheet.words):
            at = (bisect(ys, word.y) - 1, bisect(xs, (word.left + word.right) / 2) - 1)
            if at in origins:
                cells.setdefault(origins[at], []).append(word)
                inside.append(number)
        texts = {at: joined([s.text for s in spans_of(words)]) for at, words in cells.items()}
        columns, rows = sorted({c for _, c in cells}), sorted({r for r, _ in cells})
        # A shaded header over rows with no lines between them is left to their alignment.
        if len(columns) > 1 and len(rows) > 1:
            grid = [[texts.get(origins[row, column], "") for column in columns] for row in rows]
            first = [word for (row, _), words in cells.items() if row == rows[0] for word in words]
            yield Grid(grid, all(word.is_bold for word in first)), inside


def _bands(down: list[Rule]) -> Iterator[list[Rule]]:
    band: list[Rule] = []
    bottom = 0.0
    for rule in sorted(down, key=lambda rule: rule.start):
        if band and rule.start > bottom + NEAR:
            yield band
            band = []
        bottom = max(bottom, rule.end) if band else rule.end
        band.append(rule)
    if band:
        yield band


def _apart(positions: Iterable[float]) -> list[float]:
    ordered = sorted(positions)
    return [ordered[0], *(after for before, after in pairwise(ordered) if after - before > NEAR)]


def _origins(
    xs: list[float], ys: list[float], across: list[Rule], down: list[Rule]
) -> dict[tuple[int, int], tuple[int, int]]:
    """For each square, the first square of its cell: those with no line between are merged."""
    walls = [[rule for rule in down if abs(rule.at - x) <= NEAR] for x in xs]
    origins: dict[tuple[int, int], tuple[int, int]] = {}
    for row, (top, bottom) in enumerate(pairwise(ys)):
        ceiling = [rule for rule in across if abs(rule.at - top) <= NEAR]
        for column, (left, right) in enumerate(pairwise(xs)):
            if column and not _crosses(walls[column], (top + bottom) / 2):
                origins[row, column] = origins[row, column - 1]
            elif row and not _crosses(ceiling, (left + right) / 2):
                origins[row, column] = origins[row - 1, column]
            else:
                origins[row, column] = (row, column)
    return origins


def _crosses(rules: list[Rule], position: float) -> bool:
    return any(rule.start <= position <= rule.end for rule in rules)


def _aligned(spans: list[Span]) -> Iterator[Span | Grid]:
    """Tables with no lines: rows of cells, one under another."""
    run: list[list[Span]] = []
    for row in [*_rows(spans), []]:
        if len(row) > 1 and (not run or _follows(run[-1][0], row[0])):
            run.append(row)
            continue
        if grid := _grid(run):
            yield grid
        else:
            yield from map(_as_line, run)
        run = [row] if len(row) > 1 else []
        if len(row) == 1:
            yield row[0]


def _follows(above: Span, cell: Span) -> bool:
    """In larger letters, it is the next heading."""
    return 0 < cell.y - above.y < 12 * cell.size and cell.size < 1.1 * above.size


def _rows(spans: list[Span]) -> list[list[Span]]:
    """Programs write a row cell by cell, so a cell's later lines come before its neighbour."""
    rows: list[list[Span]] = []
    for span in spans:
        last = rows[-1] if rows else []
        if len(last) > 1 and _continues(last, span):
            last[-1] = _stacked([last[-1], span])
        elif (
            len(last) > 1 and span.left > last[-1].right and abs(span.y - last[0].y) < 6 * span.size
        ):
            last.append(span)
        elif count := _lines_beside(rows, span):
            rows[-count:] = [[_stacked([row[0] for row in rows[-count:]]), span]]
        else:
            rows.append([span])
    return rows


def _continues(row: list[Span], span: Span) -> bool:
    is_under = span.left < row[-1].right and span.left > row[-2].right
    return is_under and 0.5 * span.size < span.y - row[-1].y < 1.7 * span.size


def _lines_beside(rows: list[list[Span]], span: Span) -> int:
    """How many of the last lines make up a first cell, to the left of this."""
    for count, row in enumerate(reversed(rows[-MOST_LINES_IN_A_CELL:]), start=1):
        if len(row) > 1 or row[0].right > span.left:
            break
        if is_level(row[0], span):
            return count
        # A short cell may be centred on a taller neighbour.
        if (
            count == 1
            and len(rows) > 1
            and len(rows[-2]) > 1
            and 0 < row[0].y - span.y < 6 * span.size
        ):
            return count
    return 0


def _stacked(lines: list[Span]) -> Span:
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    return lines[-1]._replace(text=joined([line.text for line in lines]), left=left, right=right)


def _as_line(row: list[Span]) -> Span:
    text = " ".join(cell.text for cell in row)
    return row[0]._replace(text=text, right=row[-1].right, is_bold=all(c.is_bold for c in row))


def _grid(run: list[list[Span]]) -> Grid | None:
    """None if the gaps do not line up, as those of justified text do not."""
    if len(run) < 2:
        return None
    width = max(map(len, run))
    full = [row for row in run if len(row) == width]
    lefts = [min(row[n].left for row in full) for n in range(width)]
    rights = [max(row[n].right for row in full) for n in range(width)]
    if any(right > left for right, left in zip(rights, lefts[1:], strict=False)):
        return None
    if len(run) == 2 and len(full) < 2:
        return None
    borders = [(right + left) / 2 for right, left in zip(rights, lefts[1:], strict=False)]
    rows = [[""] * width for _ in run]
    for cells, row in zip(rows, run, strict=True):
        for cell in row:
            cells[bisect(borders, (cell.left + cell.right) / 2)] += f" {cell.text}"
    return Grid([[c.strip() for c in row] for row in rows], all(cell.is_bold for cell in run[0]))
