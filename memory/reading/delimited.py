"""CSV, with whatever delimiter the spreadsheet's locale chose."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from memory.reading.parts import Part
from memory.reading.tables import sheet
from soulkeep.lib.errors import Invalid
from soulkeep.lib.tables import HEADER_WITHIN, csv_rows


def read(content: bytes) -> Iterator[Part]:
    text = content.decode().removeprefix("\ufeff")
    if named := re.match(r'"?sep=(.)"?\s*?[\r\n]', text):  # Excel's own way of saying.
        delimiter, text = named[1], text[named.end() :]
    else:
        # The comma is last, since those who use another write it in their numbers.
        delimiter = max("\t;|,", key=lambda each: _evenness(text, each))
    is_strict = _evenness(text, delimiter) > 0 and delimiter != "\t"
    rows = csv_rows(re.sub(r'" +(?=[,;\r\n]|\Z)', '"', text), delimiter, strict=is_strict)
    return sheet(cells for _, cells in rows)


def _evenness(text: str, delimiter: str) -> int:
    """How many of the first rows it cuts into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(Invalid):
        widths.update(len(cells) for _, cells in islice(csv_rows(text, delimiter), HEADER_WITHIN))
    return max((count for width, count in widths.items() if width > 1), default=0)
