"""Remembering what a caller gives, as it is."""

from collections.abc import Sequence
from datetime import datetime

from django.utils import timezone

from memory.models import MediaDraft, Memory
from memory.schemas import NewMemory
from memory.services.spaces import Placement, place
from memory.write import Origin, Stored, Writing
from orgs.access import Access, in_org
from soulkeep.lib.schemas import in_zone
from souls.selectors.souls import writable_soul


@in_org
def remember(
    access: Access, reference: str, items: Sequence[NewMemory], *, file: MediaDraft | None = None
) -> list[Stored]:
    """Store all of `items` or none. A duplicate gives back the memory that it repeats.

    The first carries the `file`, if there is one.
    """
    soul, now = writable_soul(access, reference), timezone.now()
    placed = zip(items, place(access, soul, items), strict=True)
    drafts = [draft(access, *pair, now=now) for pair in placed]
    if file:
        drafts[0].carry(file)
    with Writing(access, soul) as writing:
        return writing.add_last(drafts, Origin.PERSON)


def draft(access: Access, item: NewMemory, placement: Placement, *, now: datetime) -> Memory:
    return Memory(
        org=access.org,
        space=placement.space,
        subject=placement.subject,
        content=item.content,
        layer=item.layer,
        domain=item.domain,
        importance=item.importance,
        confidence=item.confidence,
        emotion=item.emotion or "",
        speaker=item.speaker or "",
        conversation=item.conversation or "",
        occurred_at=in_zone(item.occurred_at, access.org.zone) if item.occurred_at else now,
        recorded_at=now,
        entities=item.entities,
        visibility=item.visibility,
        metadata=item.metadata,
        sensitivity=item.sensitivity,
    )
