"""Updating, selecting and filtering rows by what SQL cannot read."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from django.db import models
from django.db.models import (
    BinaryField,
    F,
    Func,
    IntegerField,
    Q,
    QuerySet,
    prefetch_related_objects,
)

from orgs.encryption.fields import EncryptedField, derived_fields, encrypted_fields
from orgs.encryption.keyring import HEADER_BYTES, OVERHEAD
from soulkeep.lib.gated import GatedQuerySet
from soulkeep.lib.prepared import is_any_of

Row = TypeVar("Row", bound=models.Model)
Found = TypeVar("Found")


class EncryptingQuerySet(QuerySet[Any]):
    def update(self, **values: Any) -> int:
        """Row by row, if it sets what is encrypted: each value is bound to its row."""
        fields = _to_work_out(self.model, values)
        if not fields:
            return super().update(**values)
        rows, count = list(self.all()), 0
        for row in rows:
            for name, value in values.items():
                field = self.model._meta.get_field(name)
                setattr(
                    row, field.name if isinstance(value, models.Model) else field.attname, value
                )
        load_key_parents(rows)
        for row in rows:
            same = self.filter(pk=row.pk)
            stored = {field.name: field.pre_save(row, False) for field in fields}
            count += QuerySet.update(same, **values | stored)
        return count

    def bulk_update(self, objs: Any, fields: Any, batch_size: int | None = None) -> int:
        rows = list(objs)
        if encrypted := [field for field in encrypted_fields(self.model) if field.name in fields]:
            load_key_parents(rows)
            rows = list(map(copy, rows))
            for row in rows:
                vars(row).update({field.attname: field.pre_save(row, False) for field in encrypted})
        return super().bulk_update(rows, fields, batch_size)


class _GatedEncryptingQuerySet(GatedQuerySet, EncryptingQuerySet):  # type: ignore[override]
    pass


class EncryptingManager(models.Manager[Row]):
    def get_queryset(self) -> QuerySet[Row]:
        return EncryptingQuerySet(self.model, using=self._db)


class GatedManager(models.Manager[Row]):
    def get_queryset(self) -> QuerySet[Row]:
        return _GatedEncryptingQuerySet(self.model, using=self._db)


def _to_work_out(model: type[models.Model], values: dict[str, Any]) -> list[Any]:
    def is_plain(field: EncryptedField) -> bool:
        value = values.get(field.name)
        return not (value is None or field.is_blank(value) or hasattr(value, "resolve_expression"))

    derived = [f for f in derived_fields(model) if values.keys() & {f.source, *f.also_follows}]
    return [*filter(is_plain, encrypted_fields(model)), *derived]


def load_key_parents(rows: Sequence[models.Model]) -> None:
    """Before rows of one model are encrypted, or each would fetch its own."""
    if rows:
        prefetch_related_objects(list(rows), *_key_paths(type(rows[0])))


@cache
def _key_paths(model: Any) -> list[str]:
    paths = []
    for name in getattr(model, "key_parents", ()):
        if (parent := model._meta.get_field(name).related_model).key_parents:
            paths += [name, *(f"{name}__{path}" for path in _key_paths(parent))]
    return paths


class Selected(Func):
    """An encrypted column as `from_db_value` takes it, for use inside another expression."""

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **options: Any) -> Any:
        column: Any = self.get_source_expressions()[0]
        return column.select_format(compiler, "", [])


class FirstCharacters(Selected):
    """The first characters of an encrypted text."""

    def __init__(self, name: str, characters: int) -> None:
        super().__init__(F(name))
        self.characters = characters

    def get_db_converters(self, connection: Any) -> Any:
        return [*self.output_field.get_db_converters(connection), self._cut]  # type: ignore[attr-defined]

    def _cut(self, text: str | None, *context: Any) -> str | None:
        return text and text[: self.characters]


class Size(Func):
    """The bytes of an encrypted text, which its ciphertext gives away."""

    output_field = IntegerField()

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **options: Any) -> Any:
        column: Any = self.get_source_expressions()[0]
        stored = column.stored(compiler)
        is_encrypted = f"(substr({stored}, 1, 1) = decode('00', 'hex'))::int"
        return f"(octet_length({stored}) - {OVERHEAD} * {is_encrypted})", []


class Header(Func):
    """How a stored value begins, which says under which key it is, if any."""

    output_field = BinaryField()

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **options: Any) -> Any:
        column: Any = self.get_source_expressions()[0]
        return f"substr({column.stored(compiler)}, 1, {HEADER_BYTES})", []


def passing(rows: QuerySet[Any], test: Callable[..., object], *columns: str) -> Q:
    """Those of `rows` whose `columns` pass. It reads them all now, so narrow them first."""
    found = rows.order_by().values_list("id", *columns).iterator()
    return is_any_of("id", [pk for pk, *values in found if test(*values)], rows.model._meta.pk)


def first_passing(
    rows: QuerySet[Any, Found], test: Callable[[Found], object], most: int
) -> list[Found]:
    """In their order, reading little more than it must."""
    return list(islice(filter(test, _in_pages(rows, most + 8)), most))


def _in_pages(rows: QuerySet[Any, Found], size: int) -> Iterator[Found]:
    start = 0
    while True:
        yield from (page := list(rows[start : start + size]))
        if len(page) < size:
            return
        start, size = start + size, 2 * size
