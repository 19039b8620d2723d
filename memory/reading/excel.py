"""A workbook's visible sheets, with values much as Excel shows them."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from io import BytesIO
from typing import Any

from openpyxl import load_workbook

from memory.reading.parts import Omission, Part, Place, Turn, one_line
from memory.reading.tables import sheet

_CURRENCY = re.compile(r'\[\$([^\]-]+)|"([^"]+)"|(?<!\[)([$€£¥₹])')


def read(content: bytes) -> Iterator[Part]:
    # Not read-only, which knows nothing of merged cells and trusts a size that may be wrong.
    sheets = load_workbook(BytesIO(content), data_only=True, keep_links=False).worksheets
    for number, each in enumerate(sheets, start=1):
        if each.sheet_state != "visible":
            yield Omission(f"The hidden sheet {each.title} was not read.")
            continue
        yield Turn(Place(sheet=one_line(each.title)), number, len(sheets))
        yield from sheet(_grid(each))
    if _lacks_results(content, sheets):
        yield Omission("Some formulas have no saved result; open the file in Excel and save it.")


def _grid(worksheet: Any) -> Iterator[list[str]]:
    """From the cells that exist: one that is formatted far away would make `iter_rows` endless."""
    rows: dict[int, dict[int, str]] = {}
    for (row, column), cell in worksheet._cells.items():
        if cell.value is not None:
            rows.setdefault(row, {})[column] = _shown(cell.value, cell.number_format)
    for merged in worksheet.merged_cells.ranges:
        if text := rows.get(merged.min_row, {}).get(merged.min_col):
            for row, column in merged.cells:
                rows.setdefault(row, {})[column] = text
    first = min((min(cells) for cells in rows.values()), default=1)
    for row in sorted(rows):
        if row - 1 not in rows:
            yield []
        yield [rows[row].get(column, "") for column in range(first, max(rows[row]) + 1)]


def _lacks_results(content: bytes, sheets: list[Any]) -> bool:
    """Programs that write workbooks leave the working out to whatever opens them."""
    typed = load_workbook(BytesIO(content), read_only=True, keep_links=False)
    for each in sheets:
        cells = each._cells
        if any(cell.value is None and cell.data_type == "n" for cell in cells.values()):
            for row in typed[each.title].iter_rows():
                saved = (cells[c.row, c.column] for c in row if c.data_type == "f")
                if any(cell.value is None and cell.data_type == "n" for cell in saved):
                    return True
    return False


def _shown(value: object, number_format: str) -> str:
    if isinstance(value, datetime):
        return str(value.date()) if value.time() == time() else value.isoformat(" ", "minutes")
    if isinstance(value, timedelta):  # A timesheet's total, whose hours run past a day.
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        sign = "-" * (value < timedelta())
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return str(value)
    form = number_format.partition(";")[0]
    is_percent = "%" in re.sub(r'"[^"]*"|\\.', "", form)
    number = value * 100 if is_percent else value
    if re.fullmatch("0{2,}", form):  # A code, with its leading noughts.
        return f"{number:0{len(form)}.0f}"
    decimals = re.search(r"0\.(0+)(?![0#E])", form)
    text = f"{number:.{len(decimals[1])}f}" if decimals else f"{number:.15g}"
    if is_percent:
        return f"{text}%"
    if not (match := _CURRENCY.search(form)):
        return text
    unit = "".join(filter(None, match.groups())).strip()
    return f"{text} {unit}" if re.search("[0#]", form[: match.start()]) else f"{unit}{text}"
