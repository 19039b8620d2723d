"""ORM statements that are compiled once, for the few that run on every request.

Django takes about five times as long to build and compile a small query as PostgreSQL takes to run
it. Conditions are still written as `Q` objects, so a rule is shared with ordinary querysets. Only
SQL is kept between calls, never a value or a result.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any, Generic, TypeVar, cast

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import (
    BooleanField,
    Expression,
    F,
    Field,
    Func,
    Model,
    Q,
    QuerySet,
    Value,
)
from django.db.models.base import ModelState
from psycopg.sql import Literal
from pydantic_core import to_json

from soulkeep.lib.gated import Gated, refuse
from soulkeep.lib.postgresql.base import DatabaseWrapper
from soulkeep.lib.postgresql.pipeline import Rows, Statement

Row = TypeVar("Row", bound=Model)

ROWS_IN_AN_INSERT, FEW_ROWS = 500, 4


class Prepared(Generic[Row]):
    """A queryset, with the foreign keys to follow, awaiting its last condition."""

    def __init__(self, queryset: QuerySet[Row], *related: str) -> None:
        self._queryset, self._is_read = queryset, not queryset.query.select_for_update
        self._parts = [_Columns(queryset.model, path) for path in ("", *related)]
        self.columns = tuple(column for part in self._parts for column in part.columns)
        self._compiled: dict[Hashable, tuple[str, list[int]]] = {}

    def filter(self, condition: Q) -> list[Row]:
        return self.instances(*fetch_all(self.statement(condition)))

    def first(self, condition: Q) -> Row | None:
        return next(iter(self.filter(condition)), None)

    def instances(self, rows: Rows) -> list[Row]:
        return list(map(self.instance, rows))

    def statement(self, condition: Q, *columns: str) -> Statement:
        columns = columns or self.columns
        values: list[Any] = []
        key = (_shape(condition, values), columns)
        if key not in self._compiled:
            queryset = self._queryset.filter(_with_slots(condition, count()))
            self._compiled[key] = _compile(queryset.values_list(*columns))
        sql, places = self._compiled[key]
        return Statement(sql, [values[place] for place in places], self._is_read)

    def instance(self, row: Sequence[Any]) -> Row:
        made: dict[str, Any] = {}
        start = 0
        for part in self._parts:
            made[part.path] = part.instance(row[start : start + len(part.columns)])
            start += len(part.columns)
            if part.reached_by and made[part.parent]:
                part.reached_by.set_cached_value(made[part.parent], made[part.path])
        instance: Row = made[""]
        return instance


def database() -> DatabaseWrapper:
    return cast(DatabaseWrapper, connections[DEFAULT_DB_ALIAS])


def fetch(sql: str, parameters: Any = ()) -> Rows:
    return database().fetch(Statement(sql, parameters))[0]


def fetch_all(*statements: Statement) -> list[Rows]:
    """In one round trip."""
    return database().fetch(*statements)


def defer(sql: str, parameters: Any, then: Callable[[Rows], object] | None = None) -> None:
    """Send it with the transaction's next statement, or its COMMIT. `then` is given its rows."""
    database().defer(Statement(sql, parameters), then)


def insert(rows: Sequence[Model], *, ignore_conflicts: bool = False) -> None:
    """As `bulk_create`, for rows of one model."""
    if rows and isinstance(rows[0], Gated):
        refuse(type(rows[0]))
    insert_ungated(rows, ignore_conflicts=ignore_conflicts)


def insert_ungated(rows: Sequence[Model], *, ignore_conflicts: bool = False) -> None:
    for start in range(0, len(rows), ROWS_IN_AN_INSERT):
        defer_insert(rows[start : start + ROWS_IN_AN_INSERT], ignore_conflicts=ignore_conflicts)
        database().send_waiting()


def defer_insert(rows: Sequence[Model], *, ignore_conflicts: bool = False) -> None:
    """For rows that cannot be refused. A serial id is set only once they have been sent."""
    serial = rows[0]._meta.auto_field
    tail = "ON CONFLICT DO NOTHING" * ignore_conflicts + " RETURNING id" * bool(serial)
    statement, values = (_as_json if len(rows) > FEW_ROWS else _as_parameters)(rows)

    def number(ids: Rows) -> None:
        for row, (new_id,) in zip(rows, ids, strict=True):
            row.pk = new_id

    defer(f"{statement} {tail}", values, number if serial else None)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def _as_parameters(rows: Sequence[Model]) -> tuple[str, list[Any]]:
    table, columns, fields = _insert_parts(type(rows[0]))
    connection, slots = database(), f"({', '.join(['%s'] * len(fields))})"
    values = [f.get_db_prep_save(f.pre_save(r, True), connection) for r in rows for f in fields]
    return f"INSERT INTO {table} ({columns}) VALUES {', '.join([slots] * len(rows))}", values


def _as_json(rows: Sequence[Model]) -> tuple[str, list[Any]]:
    """One parameter for all, since binding one for each value takes longer than storing it."""
    table, columns, fields = _insert_parts(type(rows[0]))
    records = [{field.column: field.pre_save(row, True) for field in fields} for row in rows]
    for column in (field.column for field in fields if field.get_internal_type() == "BinaryField"):
        for record in records:
            if record[column] is not None:
                record[column] = f"\\x{record[column].hex()}"
    found = f"SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s)"
    return f"INSERT INTO {table} ({columns}) {found}", [to_json(records).decode()]


@cache
def _insert_parts(model: type[Model]) -> tuple[str, str, list["Field[Any, Any]"]]:
    fields = [field for field in model._meta.concrete_fields if field != model._meta.auto_field]
    return model._meta.db_table, ", ".join(f'"{field.column}"' for field in fields), fields


class _Columns:
    """The columns of one model in a row."""

    def __init__(self, model: Any, path: str) -> None:
        self.path, self.parent = path, path.rpartition("__")[0]
        self.reached_by: Any = None
        for name in filter(None, path.split("__")):
            self.reached_by = model._meta.get_field(name)
            model = self.reached_by.related_model
        self._model, fields = model, model._meta.concrete_fields
        self._names = [field.attname for field in fields]
        self._converted = [(f.attname, f) for f in fields if hasattr(f, "from_db_value")]
        self._id = self._names.index(model._meta.pk_fields[-1].attname)
        self.columns = [f"{path}__{name}" if path else name for name in self._names]

    def instance(self, values: Sequence[Any]) -> Any:
        if values[self._id] is None:
            return None
        # As `from_db` would make it, in a fifth of the time: no field has more to do on being set.
        row = self._model.__new__(self._model)
        own = vars(row)
        own.update(zip(self._names, values, strict=True), _state=ModelState())
        for name, field in self._converted:
            own[name] = field.from_db_value(own[name], None, None)
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        return row


class _Slot(Expression):
    """Stands for a value while a query is compiled."""

    def __init__(self, place: int) -> None:
        super().__init__(output_field=Field())
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class _IsAnyOf(Func):
    """`IN`, with one array in place of a parameter for each item."""

    template, arg_joiner, output_field = "%(expressions)s)", " = ANY(", BooleanField()


def is_any_of(name: str, values: Iterable[Any], field: Any) -> Q:
    """For more values than a statement can have parameters."""
    listed = Value("{" + ",".join(map(str, values)) + "}")
    array = Func(listed, template=f"%(expressions)s::{field.cast_db_type(database())}[]")
    return Q(_IsAnyOf(F(name), array))


def _compile(queryset: QuerySet[Any, Any]) -> tuple[str, list[int]]:
    """The queryset's own constants are written out, or no partial index could match them."""
    sql, parameters = queryset.query.sql_with_params()
    filling = [
        "%s" if isinstance(p, _Slot) else Literal(p).as_string().replace("%", "%%")
        for p in parameters
    ]
    places = [p.place for p in parameters if isinstance(p, _Slot)]
    return sql.replace("%%", "%%%%") % tuple(filling), places


def _is_fixed(value: object) -> bool:
    """These change the SQL itself, as `IS NULL` does."""
    return value is None or isinstance(value, bool)


def _shape(condition: Any, values: list[Any]) -> Hashable:
    """All that decides a condition's SQL. What does not is added to `values`."""
    if isinstance(condition, Q):
        children = tuple(_shape(child, values) for child in condition.children)
        return condition.connector, condition.negated, children
    lookup, value = condition
    if _is_fixed(value):
        return lookup, value
    values.append([_plain(item) for item in value] if lookup.endswith("__in") else _plain(value))
    return str(lookup)


def _plain(value: object) -> object:
    return value.pk if isinstance(value, Model) else value


def _with_slots(condition: Any, places: Iterator[int]) -> Any:
    if isinstance(condition, Q):
        children = [_with_slots(child, places) for child in condition.children]
        return Q(*children, _connector=condition.connector, _negated=condition.negated)
    lookup, value = condition
    if _is_fixed(value):
        return condition
    if lookup.endswith("__in"):
        return _IsAnyOf(F(lookup.removesuffix("__in")), _Slot(next(places)))
    return lookup, _Slot(next(places))
