"""Any table's rows as JSON, and back. A `Translate` changes what cannot travel as it is."""

from base64 import b64encode
from collections.abc import Callable
from datetime import date
from typing import Any, TypeVar
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Field, Model

from orgs.encryption.fields import Derived, encrypted_fields
from soulkeep.lib.errors import Invalid

AnyRow = TypeVar("AnyRow", bound=Model)
Translate = Callable[["Field[Any, Any]", Any], Any]

# Columns that are worked out again, and so neither leave nor are read from an older file.
_DERIVED = {"memory_memory": {"terms", "fingerprint"}, "memory_space": {"term_count", "generation"}}


def dump_row(row: Model, translate: Translate, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    return {
        field.attname: None if value is None else _plain(translate(field, value))
        for field in row._meta.concrete_fields
        if field.name not in ("org", *without, *_DERIVED.get(row._meta.db_table, ()))
        and not isinstance(field, Derived)
        for value in [getattr(row, field.attname)]
    }


def load_row(
    model: type[AnyRow], data: object, org_id: UUID | None, translate: Translate
) -> AnyRow:
    """A column that an older release did not have gets its default."""
    fields = {f.attname: f for f in model._meta.concrete_fields if f.name != "org"}
    derived = _DERIVED.get(model._meta.db_table, set())
    if not isinstance(data, dict) or data.keys() - fields.keys() - derived:
        raise Invalid.field(
            "file", f"Its {model._meta.db_table} rows are damaged, or from a newer release."
        )
    try:
        values = {
            name: None if value is None else fields[name].to_python(translate(fields[name], value))
            for name, value in data.items()
            if name not in derived
        }
        for field in encrypted_fields(model):
            field.check_value(values.get(field.attname, field.get_default()))
    except (LookupError, TypeError, ValidationError, ValueError):
        raise Invalid.field("file", f"One of its {model._meta.db_table} rows is damaged.") from None
    return model(**values, **({"org_id": org_id} if org_id else {}))


def _plain(value: Any) -> Any:
    match value:
        case UUID():
            return str(value)
        case date():
            return value.isoformat()
        case bytes() | memoryview():
            return b64encode(value).decode()
        case list():
            return list(map(_plain, value))
    return value
