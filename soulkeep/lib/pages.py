"""Keyset paging. Cursors are sealed, since row numbers would tell one org about the others."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator
from heapq import nsmallest
from typing import Annotated, Any, TypeVar

from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest
from pydantic import Field
from rest_framework.utils.urls import replace_query_param

from soulkeep.lib.crypto import BrokenSeal, master_key, seal, unseal
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import Input, Verbatim

Row = TypeVar("Row", bound=Model)


class PageQuery(Input):
    limit: Annotated[int, Field(ge=1, le=200, description="Rows on a page.")] = 50
    cursor: Annotated[Verbatim | None, Field(description="Taken from a page's `next`.")] = None


def paginate(
    request: HttpRequest, rows: QuerySet[Row], query: PageQuery, by: str | None = None
) -> tuple[list[Row], str | None]:
    """One page of `rows`, and the address of the next. The rows' ordering must be total.

    `by` names an encrypted text to sort by instead, which reads that of every row.
    """
    page, cursor = _sorted_page(rows, query, by) if by else page_of(rows, query)
    return page, cursor and replace_query_param(request.build_absolute_uri(), "cursor", cursor)


def page_of(rows: QuerySet[Row], query: PageQuery) -> tuple[list[Row], str | None]:
    """Likewise, with the cursor of the next."""
    ordering = [str(term) for term in rows.query.order_by]
    key = _key_of(rows)
    if query.cursor:
        rows = rows.filter(_after(ordering, _open(query.cursor, key)))
    found = list(rows[: query.limit + 1])
    page = found[: query.limit]
    if len(found) == len(page):
        return page, None
    return page, _cursor(_position(ordering, page[-1]), key)


def _sorted_page(rows: QuerySet[Row], query: PageQuery, by: str) -> tuple[list[Row], str | None]:
    after = _open(query.cursor, _key_of(rows)) if query.cursor else []
    positions = ([text, str(pk)] for text, pk in rows.values_list(by, "pk").iterator())
    found = nsmallest(query.limit + 1, (each for each in positions if each > after))
    listed = found[: query.limit]
    by_id = {str(row.pk): row for row in rows.filter(pk__in=[pk for _, pk in listed])}
    page = [by_id[pk] for _, pk in listed if pk in by_id]
    return page, _cursor(listed[-1], _key_of(rows)) if found != listed else None


def _key_of(rows: QuerySet[Row]) -> bytes:
    return master_key(f"cursors of {rows.model._meta.label}")


def _cursor(position: list[str], key: bytes) -> str:
    return urlsafe_b64encode(seal(json.dumps(position).encode(), key)).decode()


def slices(rows: QuerySet[Row], size: int) -> Iterator[list[Row]]:
    """All of `rows`, by a query for each slice."""
    ordering, remaining = [str(term) for term in rows.query.order_by], rows
    while found := list(remaining[:size]):
        yield found
        remaining = rows.filter(_after(ordering, _position(ordering, found[-1])))


def _position(ordering: list[str], row: Model) -> list[str]:
    return [str(getattr(row, term.removeprefix("-"))) for term in ordering]


def _open(cursor: str, key: bytes) -> Any:
    try:
        return json.loads(unseal(urlsafe_b64decode(cursor), key))
    except (BrokenSeal, ValueError):
        raise Invalid.field("cursor", "Is not a cursor of this list.") from None


def _after(ordering: list[str], position: list[str]) -> Q:
    later, tied = Q(), Q()
    for term, value in zip(ordering, position, strict=True):
        field = term.removeprefix("-")
        later |= tied & Q(**{f"{field}__{'gt' if field == term else 'lt'}": value})
        tied &= Q(**{field: value})
    return later
