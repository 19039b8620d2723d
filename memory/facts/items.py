"""Promises and reported problems. Each is a fact, with its owner, date and status as metadata."""

from datetime import date
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from memory.facts.schemas import NewOpenItem, OpenItem, OpenItemChange, OpenItemQuery
from memory.facts.statements import ITEM_KINDS, Details, Status
from memory.lifecycle import Changing
from memory.llm.selectors import today
from memory.models import SEMANTIC, Memory
from memory.schemas import NewMemory
from memory.selectors.spaces import View, open_view
from memory.services.remember import draft
from memory.services.spaces import lock_spaces, place, require_writer
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from soulkeep.lib.errors import NotFound
from souls.selectors.souls import writable_soul

IMPORTANCE = 8
ITEMS = Q(layer=SEMANTIC, metadata__kind__in=ITEM_KINDS, metadata__status__in=list(Status))


def overdue(day: date) -> Q:
    return ITEMS & Q(metadata__status=Status.OPEN, metadata__due__lt=str(day))


def items_in(view: View, asked: OpenItemQuery) -> QuerySet[Memory]:
    """Latest first."""
    wanted = overdue(today(view.access)) if asked.overdue else Q(metadata__status=asked.status)
    return _items(view).filter(wanted).order_by("-id")


def _items(view: View) -> QuerySet[Memory]:
    return Memory.objects.filter(view.servable, view.about_reader, ITEMS).select_related("space")


@in_org
def add_item(access: Access, reference: str, new: NewOpenItem) -> OpenItem:
    soul, given = writable_soul(access, reference), new.model_dump(exclude={"kind", "owner", "due"})
    details = Details(status=Status.OPEN, **new.model_dump(include={"kind", "owner", "due"}))
    item = NewMemory.of(importance=IMPORTANCE, metadata=details.metadata, **given)
    [placement] = place(access, soul, [item])
    with Writing(access, soul) as writing:
        [(memory, is_new)] = writing.add(
            [draft(access, item, placement, now=timezone.now())], Origin.PERSON
        )
        if not is_new:  # The same promise, made again.
            writing.changing.annotate(memory, {"closed_on": None, "due": None} | details.metadata)
    return OpenItem.of_memory(memory, today(access))


@in_org
def change_item(access: Access, reference: str, item_id: UUID, change: OpenItemChange) -> OpenItem:
    soul = writable_soul(access, reference)
    view = open_view(access, reference, change.user_id, company=change.company)
    found = _items(view).filter(public_id=item_id)
    lock_spaces(item.space for item in found)
    if (item := found.first()) is None:
        raise NotFound("No such item.")
    require_writer(view.access, item.space)
    asked = change.model_dump(mode="json", include={"status", "owner", "due"}, exclude_none=True)
    given = {key: value or None for key, value in asked.items()}
    if change.status and change.status != Details.of(item.metadata).status:
        given["closed_on"] = None if change.status == "open" else str(today(access))
    with Changing(view.access, soul, "memory.annotate") as changing:
        changing.annotate(item, given)
    return OpenItem.of_memory(item, today(access))


def close_item(changing: Changing, item: Memory, day: date) -> None:
    changing.annotate(item, Details(status=Status.DONE, closed_on=day).metadata)
