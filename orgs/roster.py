"""Reading a list of people from a spreadsheet, as HR saves it. No database."""

import csv
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from io import StringIO
from itertools import islice
from typing import NamedTuple

from django.conf import settings

from orgs.schemas import RowFate, write_grants
from soulkeep.lib.errors import Invalid, Refusal, TooLarge
from soulkeep.lib.tables import DELIMITERS, csv_rows, find_delimiter
from soulkeep.lib.uploads import OLD_OFFICE_MARK, ZIP_MARK, Upload

_WHOSE = "(work|business|company|corporate|office|primary|user|employee|staff)?"
HEADINGS = {
    "email": f"{_WHOSE}e?mail(addresse?|adresse)?{_WHOSE}",
    "name": "(full|display|employee)?name",
    "first": "(first|given|fore)name",
    "last": "(last|family|sur)name",
    "role": "(soulkeep)?role",
    "scopes": "(soulkeep)?(scope|grant)s?",
}
MOST_COLUMNS = 200
# Excel counts rows that are only formatted, so there may be very many empty ones.
MOST_LINES = 100_000
MOST_CHARACTERS = 8_000_000
NO_HEADER = "No column is headed Email. Add a header row, such as: Email, Name, Role, Scopes."

_NAME_AND_ADDRESS = re.compile(r"([^<>]*)<([^<>]*)>[;,]?")


class Line(NamedTuple):
    number: int
    cells: list[str]


class Entry(NamedTuple):
    row: int
    email: str
    name: str = ""
    role: str = ""
    scopes: str = ""
    fault: str = ""


class Roster(NamedTuple):
    entries: list[Entry]
    ignored_columns: list[str]


def read_roster(upload: Upload) -> Roster:
    if upload.content.startswith(OLD_OFFICE_MARK):
        raise Invalid.field("file", "Is an old .xls, or has a password; save it as XLSX or CSV.")
    if upload.content.startswith(ZIP_MARK):
        return _roster(_best_sheet(upload))
    text = upload.as_text()
    if text is None:
        raise Invalid.field("file", "Cannot be read; save it as XLSX, or as CSV in UTF-8.")
    return read_roster_text(text)


def read_roster_text(text: str) -> Roster:
    # A list with no header has only this order to go by.
    commonest_first = sorted(
        DELIMITERS,
        key=lambda d: (d == "\t" and d in text, text.count(f">{d}"), text.count(d)),
        reverse=True,
    )
    rows = csv_rows(text, find_delimiter(text, _known_columns, commonest_first))
    closed = (_closed(number, cells) for number, (_, cells) in enumerate(rows, start=1))
    return _roster(_within_limit(_Reading().lines(closed)))


def write_roster(rows: Iterable[RowFate]) -> str:
    """CSV that reads back as these rows."""
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(["Email", "Name", "Role", "Scopes"])
    writer.writerows([row.email, row.name, row.role, write_grants(row.scopes)] for row in rows)
    return text.getvalue()


def _known_columns(cells: list[str]) -> int:
    headings = set(map(_heading_of, cells[:MOST_COLUMNS])) - {None}
    return len(headings) if "email" in headings else 0


def _closed(number: int, cells: list[str]) -> list[str]:
    """A quote that is never closed swallows the people on the lines below it."""
    if any("@" in "".join(cell.strip().splitlines()[1:]) for cell in cells):
        raise Invalid(f"Row {number} runs on over other people's lines; is a quote left open?")
    return cells


def _best_sheet(upload: Upload) -> list[Line]:
    from openpyxl import load_workbook  # Slow to import, and seldom needed.

    archive, reading = upload.as_archive(), _Reading()
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # Of styles and such, which are not read.
            closing(load_workbook(archive, read_only=True, data_only=True)) as book,
        ):
            sheets = {
                sheet.title: _within_limit(
                    reading.lines(
                        sheet.iter_rows(1, MOST_LINES + 1, 1, MOST_COLUMNS, values_only=True)
                    )
                )
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }
    except Refusal:
        raise
    except Exception:  # noqa: BLE001 - a damaged workbook raises all manner of things.
        raise Invalid.field("file", "Cannot be read as a workbook; save it as XLSX.") from None
    headed = [title for title, lines in sheets.items() if _header(lines)]
    if len(headed) > 1:
        raise Invalid(f"The sheets {' and '.join(headed)} each list people; keep one of them.")
    return sheets[headed[0]] if headed else next(iter(sheets.values()), [])


class _Reading:
    """One file's lines. Its sheets share the limits, as a small workbook can stand for much."""

    def __init__(self) -> None:
        self._lines = self._characters = 0

    def lines(self, rows: Iterable[Iterable[object]]) -> Iterator[Line]:
        for number, row in enumerate(rows, start=1):
            raw = ["" if cell is None else str(cell) for cell in islice(row, MOST_COLUMNS)]
            self._lines += 1
            self._characters += sum(map(len, raw))
            if self._lines > MOST_LINES or self._characters > MOST_CHARACTERS:
                raise TooLarge("The file holds too much; save only the list of people.")
            if any(cells := [cell and _tidy(cell) for cell in raw]):
                yield Line(number, cells)


def _within_limit(lines: Iterable[Line]) -> list[Line]:
    """Enough lines to tell that a list is too long, with room for titles above it."""
    return list(islice(lines, settings.LIMITS.invite_rows + 100))


def _tidy(cell: str) -> str:
    """Without the invisible marks and odd spaces that copying leaves behind."""
    return " ".join(re.sub("[\ufeff\u200b\u200e\u200f\u2060\0\x1a]", "", cell).split())


def _heading_of(cell: str) -> str | None:
    letters = re.sub(r"\(.*?\)|[^a-z@]", "", unicodedata.normalize("NFKD", cell[:100].lower()))
    return next((name for name, forms in HEADINGS.items() if re.fullmatch(forms, letters)), None)


def _header(lines: Iterable[Line]) -> Line | None:
    return next((line for line in lines if "email" in map(_heading_of, line.cells)), None)


def _columns(header: Line) -> dict[str, int]:
    return {name: n for n, cell in enumerate(header.cells) if (name := _heading_of(cell))}


def _roster(lines: list[Line]) -> Roster:
    header = _header(lines)
    if header:
        roster = _under_header(header, [line for line in lines if line.number > header.number])
    elif lines and all("@" in cell for line in lines for cell in line.cells if cell):
        cells = ((line.number, cell) for line in lines for cell in line.cells if cell)
        roster = Roster([Entry(number, *_address_and_name(cell)) for number, cell in cells], [])
    elif lines and all(_is_name_and_address(line) for line in lines):
        pairs = ((n, sorted(filter(None, cells), key=lambda c: "@" not in c)) for n, cells in lines)
        roster = Roster([Entry(n, _address_and_name(a)[0], "".join(b)) for n, (a, *b) in pairs], [])
    else:
        raise Invalid(NO_HEADER)
    most = settings.LIMITS.invite_rows
    if max(len(roster.entries), len(lines) - 99) > most:
        raise TooLarge(f"The list has over {most:,} rows (SOULKEEP_LIMIT_INVITE_ROWS); split it.")
    if not roster.entries:
        raise Invalid("There is nobody under the header row.")
    return roster


def _is_name_and_address(line: Line) -> bool:
    return sorted("@" in cell for cell in line.cells if cell) in ([True], [False, True])


def _under_header(header: Line, lines: list[Line]) -> Roster:
    columns = _columns(header)
    for name in columns:
        if len(twins := [cell for cell in header.cells if _heading_of(cell) == name]) > 1:
            raise Invalid(
                f"Row {header.number} has the columns {' and '.join(twins)}; keep or rename one."
            )
    entries = []
    for number, cells in lines:
        given = {name: cells[n] for name, n in columns.items() if n < len(cells)}
        if _heading_of(given.get("email", "")) == "email":
            continue  # The header again, where two lists were joined.
        email, shown_name = _address_and_name(given.get("email", ""))
        parts = " ".join(filter(None, [given.get("first"), given.get("last")]))
        entries.append(
            Entry(
                number,
                email,
                given.get("name") or parts or shown_name,
                given.get("role", "").lower(),
                given.get("scopes", ""),
                _fault(email, cells, header),
            )
        )
    return Roster(entries, [cell for cell in header.cells if cell and not _heading_of(cell)])


def _fault(email: str, cells: list[str], header: Line) -> str:
    if any(cells[len(header.cells) :]):
        return "Has more cells than the header; put quotes round a cell that holds the separator."
    return "" if email else "Has no email address."


def _address_and_name(cell: str) -> tuple[str, str]:
    match = _NAME_AND_ADDRESS.fullmatch(cell)
    name, address = match.groups() if match else ("", cell)
    return address.strip(" ';,").lower().removeprefix("mailto:"), name.strip(" \"'")
