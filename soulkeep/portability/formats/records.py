"""Memories as records: JSON Lines, CSV, or the JSON that mem0's `get_all` returns."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice
from typing import Any

from django.conf import settings

from memory.schemas import NewMemory
from soulkeep.lib.documents import load_json
from soulkeep.lib.errors import Invalid
from soulkeep.lib.tables import HEADER_WITHIN, csv_rows, find_delimiter
from soulkeep.lib.uploads import OLD_OFFICE_MARK, ZIP_MARK, Upload
from soulkeep.portability.formats.differences import Json

# Other names for our fields, mem0's among them. Ours wins where a record has both.
SYNONYMS = {
    **dict.fromkeys(["memory", "text"], "content"),
    **dict.fromkeys(["created_at", "created", "timestamp", "date"], "occurred_at"),
    **{"user": "user_id", "userid": "user_id", "scopes": "scope"},
    **{"run_id": "conversation", "actor_id": "speaker"},
}
NO_HEADER = "No column is headed Content. Add a header row, such as: Content, User ID, Importance."


class Records:
    def __init__(self, upload: Upload) -> None:
        if upload.content.startswith((ZIP_MARK, OLD_OFFICE_MARK)):
            raise Invalid.field("file", "Is a workbook or a ZIP; save it as CSV or JSON Lines.")
        text = upload.as_text()
        if text is None:
            raise Invalid.field("file", "Cannot be read; save it as UTF-8.")
        self._text = text.removeprefix("\ufeff")
        if self._text.lstrip().startswith(("```", "//", "/*")):
            raise Invalid.field("file", "Starts with a code fence or a comment; remove that.")
        self._is_json = self._text.lstrip().startswith(("{", "["))
        self.relations = 0
        self.other_fields: dict[str, None] = {}

    def __iter__(self) -> Iterator[tuple[str, NewMemory]]:
        for where, record in self.unchecked():
            try:
                yield where, NewMemory.parse(self._ours(record, is_text=not self._is_json))
            except Invalid as fault:
                raise Invalid.field("file", f"{where}, {fault.detail}") from None

    def unchecked(self) -> Iterator[tuple[str, Any]]:
        return self._json() if self._is_json else self._csv()

    def _ours(self, record: Any, *, is_text: bool) -> Json:
        if not isinstance(record, dict):
            raise Invalid("must be an object with named fields.")
        fields, others = dict[str, Any](), {}
        # Only a company's memory as we give it out. Any other `company` is a label of the file's.
        is_companys = (record.get("user_id", ""), record.get("scope")) == (None, [])
        known = NewMemory.model_fields.keys() - (set() if is_companys else {"company"})
        for name in sorted(record, key=lambda name: _normal(name) in SYNONYMS):
            field, value = _field(name), record[name]
            if value is None or value == "":
                continue
            if field in known and field not in fields:
                fields[field] = _typed(field, value) if is_text else value
            else:
                others[name] = value
        self.other_fields.update(
            dict.fromkeys(islice(others, 20 - min(len(self.other_fields), 20)))
        )
        if isinstance(fields.get("user_id"), int):
            fields["user_id"] = str(fields["user_id"])
        # Cells are read as floats, and pandas writes 3.0 in a column that has a gap.
        if isinstance(importance := fields.get("importance"), float) and importance.is_integer():
            fields["importance"] = int(importance)
        if others and isinstance(metadata := fields.get("metadata", {}), dict):
            fields["metadata"] = others | metadata
        return fields

    def _json(self) -> Iterator[tuple[str, Any]]:
        first, *rest = re.split(r"[\r\n]", self._text.strip(), maxsplit=1)
        with suppress(Invalid):
            if rest and isinstance(load_json(first), dict):
                return self._lines()
        try:
            tree = load_json(self._text)
        except Invalid as fault:
            raise Invalid.field("file", fault.detail) from None
        if isinstance(tree, dict):
            relations = tree.get("relations")
            self.relations = len(relations) if isinstance(relations, list) else 0
            tree = tree.get("results", tree.get("memories", [tree]))
        if not isinstance(tree, list):
            raise Invalid.field("file", "`results` must be a list of memories.")
        return ((f"Memory {number}", item) for number, item in enumerate(tree, start=1))

    def _lines(self) -> Iterator[tuple[str, Any]]:
        for number, line in enumerate(StringIO(self._text, newline=None), start=1):
            if line.strip():
                try:
                    record = load_json(line)
                except Invalid as fault:
                    raise Invalid.field("file", f"Line {number}: {fault.detail}") from None
                yield f"Line {number}", record

    def _csv(self) -> Iterator[tuple[str, Any]]:
        csv.field_size_limit(max(csv.field_size_limit(), 2 * settings.LIMITS.text_bytes))
        delimiter = find_delimiter(self._text, _known_columns)
        rows = csv_rows(self._text, delimiter, strict=True)
        header = next((c for _, c in islice(rows, HEADER_WITHIN) if _known_columns(c)), None)
        if header is None:
            raise Invalid.field("file", NO_HEADER)
        if repeated := [
            name for name, n in Counter(map(_normal, header)).items() if name and n > 1
        ]:
            raise Invalid.field("file", f"Two columns are headed {repeated[0]}.")
        for number, cells in rows:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise Invalid.field(
                    "file",
                    f"Line {number} has more cells than the header; quote text with "
                    f"{delimiter!r} in it.",
                )
            if any(map(str.strip, cells)) and cells != header:
                named = zip(header, cells, strict=False)
                yield (
                    f"Line {number}",
                    {
                        name.strip() or f"column {place}": cell.replace("\r\n", "\n").strip()
                        for place, (name, cell) in enumerate(named, start=1)
                    },
                )


def _known_columns(cells: list[str]) -> int:
    fields = list(map(_field, cells))
    return sum(field in NewMemory.model_fields for field in fields) if "content" in fields else 0


def _normal(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower()))


def _field(name: str) -> str:
    return SYNONYMS.get(_normal(name), _normal(name))


def _typed(field: str, cell: str) -> object:
    """A cell that is not what its column needs is left as text, for the schema to refuse."""
    if field in {"scope", "entities"}:
        return [item for part in re.split("[,;]", cell) if (item := part.strip())]
    if field in {"layer", "visibility", "sensitivity"}:
        return cell.lower()
    if field == "metadata":
        return load_json(cell)
    if field in {"importance", "confidence"}:
        with suppress(ValueError):
            # Neither reaches a thousand, so a comma can only be a decimal one.
            return float(cell.replace(",", ".").rstrip("% ")) / (100 if "%" in cell else 1)
    return cell
