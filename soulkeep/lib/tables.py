"""CSV as spreadsheets save it: with any delimiter, and perhaps titles above the header."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice

from soulkeep.lib.errors import Invalid

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50


def find_delimiter(
    text: str, known_columns: Callable[[list[str]], int], candidates: Iterable[str] = DELIMITERS
) -> str:
    """The first that gives a header the most known columns. Any other row must have none."""

    def score(delimiter: str) -> int:
        with suppress(Invalid):
            filled = (cells for _, cells in csv_rows(text, delimiter) if any(cells))
            return next(filter(None, map(known_columns, islice(filled, HEADER_WITHIN))), 0)
        return 0

    return max(candidates, key=score)


def csv_rows(text: str, delimiter: str, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each with the line that it starts on."""
    lines, start = StringIO(text, newline=""), 1
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for cells in rows:
            yield start, cells
            start = rows.line_num + 1
    except csv.Error:
        raise Invalid.field("file", f"Line {start} cannot be read; is a quote left open?") from None
