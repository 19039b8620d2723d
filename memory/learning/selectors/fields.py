"""A soul's brief, and the values of its fields."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Q

from memory.learning.models import FieldValue, SoulBrief
from memory.learning.schemas.fields import FieldOut, PastValue
from memory.models import Memory, Space
from memory.selectors.spaces import View, find_in
from orgs.access import Access, in_org
from soulkeep.lib.prepared import Prepared
from souls.briefs import Brief, OwnField
from souls.models import Soul
from souls.selectors.souls import access_soul

_BRIEFS = Prepared(SoulBrief.objects.all())
_VALUES = Prepared(FieldValue.objects.all())


class Value(NamedTuple):
    name: str
    value: str
    # Where it is kept. A company's field is the person's own while they have no company.
    of_company: bool
    memory: Memory


def brief_of(soul: Soul) -> Brief:
    """One query, in the caller's transaction. It was checked when it was saved."""
    row = _BRIEFS.first(Q(soul=soul))
    if row is None:
        return Brief()
    return Brief.model_construct(
        worth_remembering=row.worth_remembering,
        never_keep=row.never_keep,
        fields=[OwnField.model_construct(**field) for field in row.fields],
    )


@in_org
def access_brief(access: Access, reference: str) -> Brief:
    soul = access_soul(access, reference)
    access.require_content()
    return brief_of(soul)


def described_fields(view: View, *, with_history: bool) -> list[FieldOut]:
    brief = brief_of(view.one_soul)
    current = {value.name: value for value in values_in(view, brief)}
    past = _past_rows(view) if with_history else []
    unset = dict.fromkeys(("value", "memory_id", "company", "occurred_at"))
    return [
        FieldOut.of(
            field,
            **_described(current[field.name]).model_dump(include=set(unset))
            if field.name in current
            else unset,
            history=list(map(_described, _values_of(field, past))) if with_history else None,
        )
        for field in brief.fields
    ]


def values_in(view: View, brief: Brief | None = None) -> list[Value]:
    """The current values for the view's person and company, in the brief's order.

    In the caller's transaction: one query for the brief unless it is given, and up to two more.
    """
    spaces = _spaces_with_values(view)
    fields = (brief or brief_of(view.one_soul)).fields if spaces else []
    if not fields:
        return []
    known = Q(recorded_at__lte=view.as_of) if view.as_of else Q()
    rows = rows_in(spaces, view.servable & view.only & known)
    # The company's counts before a person's own, and then the newest.
    newest_first = (_values_of(field, rows)[::-1] for field in fields)
    return [max(values, key=lambda value: value.of_company) for values in newest_first if values]


def rows_in(spaces: Collection[Space], condition: Q) -> list[FieldValue]:
    """Those whose memories meet the condition, with them, oldest first."""
    rows = _VALUES.filter(Q(space_id__in=[space.id for space in spaces]))
    wanted = Q(id__in=[row.memory_id for row in rows]) & condition
    memories = {memory.id: memory for memory in find_in(spaces, wanted)} if rows else {}
    rows = [row for row in rows if row.memory_id in memories]
    for row in rows:
        row.memory = memories[row.memory_id]
    return sorted(rows, key=lambda row: (row.memory.occurred_at, row.memory_id))


def _past_rows(view: View) -> list[FieldValue]:
    """`inspectable` holds a subquery, and so cannot be part of a prepared statement."""
    rows = rows_in(_spaces_with_values(view), Q())
    seen = Memory.objects.filter(view.inspectable, id__in=[row.memory_id for row in rows])
    ids = set(seen.values_list("id", flat=True))
    return [row for row in rows if row.memory_id in ids]


def _spaces_with_values(view: View) -> list[Space]:
    """A view of everyone still has one person at most, and only their company counts."""
    access = view.access
    theirs = access.person.company_id if access.person else None
    return [
        space
        for space in view.spaces
        if (space.owner_id and space.owner_id == access.person_id)
        or (space.company_id and (not access.everyone or space.company_id == theirs))
    ]


def _values_of(field: OwnField, rows: list[FieldValue]) -> list[Value]:
    keys = field.keys
    values = [
        Value(field.name, row.value, bool(row.memory.space.company_id), row.memory)
        for row in rows
        if row.name.casefold() in keys
    ]
    return [value for value in values if field.of_company or not value.of_company]


def _described(value: Value) -> PastValue:
    memory, company = value.memory, value.memory.space.company
    return PastValue.of(
        memory, value=value.value, memory_id=memory.public_id, company=company and company.name
    )
