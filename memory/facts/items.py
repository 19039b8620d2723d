"""Promises and reported problems. Each is a fact, with its owner, date and status as metadata."""

from collections.abc import Mapping
from datetime import date
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from memory.facts.schemas import NewOpenItem, OpenItem, OpenItemChange, OpenItemQuery
from memory.facts.statements import Details, Status, status_of
from memory.lifecycle import Changing
from memory.llm.selectors import today
from memory.models import SEMANTIC, Memory
from memory.schemas import NewMemory
from memory.selectors.spaces import View, open_view
from memory.services.remember import draft
from memory.services.spaces import lock_spaces, place, require_writer
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from orgs.encryption.queries import passing
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import NotFound
from souls.selectors.souls import writable_soul

IMPORTANCE = 8


def is_overdue(metadata: Mapping[str, Any], day: date) -> bool:
    due = metadata.get("due")
    return status_of(metadata) == Status.OPEN and isinstance(due, str) and due < str(day)


def items_in(view: View, asked: OpenItemQuery) -> QuerySet[Memory]:
    """Latest first."""
    facts, day = _labelled_facts(view), today(view.access)

    def is_wanted(metadata: Mapping[str, Any]) -> bool:
        return is_overdue(metadata, day) if asked.overdue else status_of(metadata) == asked.status

    with org_transaction(view.access.org.id):
        return facts.filter(passing(facts, is_wanted, "metadata")).order_by("-id")


def _labelled_facts(view: View) -> QuerySet[Memory]:
    facts = Memory.objects.filter(view.servable, view.about_reader, layer=SEMANTIC)
    return facts.exclude(metadata={}).select_related("space")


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
    found = _labelled_facts(view).filter(public_id=item_id)
    lock_spaces(item.space for item in found)
    if (item := found.first()) is None or not status_of(item.metadata):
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
