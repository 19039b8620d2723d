"""Filters and pages. The library decides what matches; the database only narrows the search."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Q
from scim2_models import SearchRequest
from scim2_models.path import Comparison, LogicalExpr

from orgs.selectors.directory import name_key
from soulkeep.lib.schemas import as_uuid, is_storable
from soulkeep.scim.resources import Resources
from soulkeep.scim.shapes import MOST_RESULTS


def search(among: Sequence[Resources], asked: SearchRequest[Any]) -> tuple[int, list[Any]]:
    """How many match, and the page that was asked for."""
    start = (asked.start_index or 1) - 1
    stop = start + min(MOST_RESULTS if asked.count is None else asked.count, MOST_RESULTS)
    total, page = 0, []
    for resources in among:
        if asked.filter:
            for resource in _matching(resources, asked.filter):
                page += [resource] * (start <= total < stop)
                total += 1
        else:
            count = resources.rows().count()
            first, last = (min(max(end - total, 0), count) for end in (start, stop))
            page += map(resources.read, resources.rows()[first:last])
            total += count
    return total, page


def _matching(resources: Resources, condition: Any) -> Iterator[Any]:
    rows = resources.rows().filter(_narrowed(resources, condition.ast))
    return filter(condition.match, map(resources.read, rows.iterator(500)))


def _narrowed(resources: Resources, node: object) -> Q:
    """Providers look each person up by one of these before they write."""
    match node:
        case LogicalExpr(op="and"):
            return Q(*(_narrowed(resources, term) for term in node.terms))
        case Comparison(op="eq", value=str(value)) if not node.attr_path.sub_attr:
            lookups = {
                "id": Q(id__in=[as_uuid(value)]),
                "externalid": Q(external_id=value),
                resources.named_by.lower(): Q(name_key=name_key(value)),
            }
            return lookups.get(node.attr_path.attr.lower(), Q()) if is_storable(value) else Q()
    return Q()
