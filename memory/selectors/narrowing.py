"""A request's filters as a condition. The client chooses its shape, so it is not for `Prepared`."""

import operator
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import Any

from django.db.models import Q

from memory.filter_schemas import Narrowing
from memory.models import Memory, Space
from orgs.encryption.queries import passing
from orgs.tenancy import org_transaction
from soulkeep.lib.schemas import in_zone

_COMPARISONS = {"gte": operator.ge, "lte": operator.le}


def narrowed_by(asked: Narrowing, zone: tzinfo, spaces: Sequence[Space]) -> Q:
    """Metadata is encrypted, so `where` reads that of every memory which passes the rest."""
    lookups = {
        "occurred_at__gte": asked.since and in_zone(asked.since, zone),
        "occurred_at__lte": asked.until and in_zone(asked.until, zone),
        "conversation": asked.conversation,
        "space__covered_by__contains": asked.scope and [asked.scope],
    }
    chosen = Q(**{lookup: value for lookup, value in lookups.items() if value})
    if not (where := asked.where):
        return chosen
    if not spaces:
        return Q(id=None)
    labelled = Memory.objects.filter(chosen, space__in=spaces).exclude(metadata={})
    with org_transaction(spaces[0].org_id):
        found = passing(labelled, lambda metadata: _meets(metadata, where), "metadata")
    return chosen & (found | Q(metadata={}) if _meets({}, where) else found)


def _meets(metadata: Mapping[str, Any], where: Mapping[str, Any]) -> bool:
    return all(
        _holds(metadata, key, name, operand)
        for key, wanted in where.items()
        for name, operand in (wanted if isinstance(wanted, dict) else {"in": [wanted]}).items()
    )


def _holds(metadata: Mapping[str, Any], key: str, name: str, operand: Any) -> bool:
    if name == "exists":
        return bool((key in metadata) == operand)
    if key not in metadata:
        return False
    value = metadata[key]
    if name == "in":
        return any(_is_same(value, each) for each in operand)
    kinds = (str,) if isinstance(operand, str) else (int, float)
    return type(value) in kinds and bool(_COMPARISONS[name](value, operand))


def _is_same(first: Any, second: Any) -> bool:
    """As JSON, in which `true` is not 1."""
    if first != second:
        return False
    if isinstance(first, dict):
        return all(_is_same(value, second[key]) for key, value in first.items())
    if isinstance(first, list):
        return all(map(_is_same, first, second))
    return isinstance(first, bool) == isinstance(second, bool)
