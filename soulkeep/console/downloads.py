"""Downloads, streamed a slice at a time so that their size costs no memory."""

import csv
from collections.abc import Iterable, Sequence
from io import StringIO
from itertools import chain
from urllib.parse import quote

from django.http import StreamingHttpResponse
from pydantic_core import to_json


def csv_download(
    name: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> StreamingHttpResponse:
    # Without the byte-order mark, Excel would not read it as UTF-8.
    lines = chain(["\ufeff"], map(_csv_line, chain([header], rows)))
    return _download(f"{name}.csv", "text/csv", lines)


def csv_data_url(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """For what can be shown only once, and so cannot be fetched by a second request."""
    return "data:text/csv;charset=utf-8," + quote("".join(map(_csv_line, chain([header], rows))))


def json_data_url(value: object) -> str:
    return "data:application/json," + quote(to_json(value, indent=2))


def json_download(name: str, parts: Iterable[str | bytes]) -> StreamingHttpResponse:
    return _download(f"{name}.json", "application/json", parts)


def _download(
    file_name: str, media_type: str, parts: Iterable[str | bytes]
) -> StreamingHttpResponse:
    disposition = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return StreamingHttpResponse(parts, f"{media_type}; charset=utf-8", headers=disposition)


def _csv_line(row: Sequence[object]) -> str:
    line = StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(_as_text, row))
    return line.getvalue()


def _as_text(value: object) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = "" if value is None else str(value)
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(tuple("=+-@＝＋－＠"))  # noqa: RUF001
    return f"'{text}" if is_formula else text
