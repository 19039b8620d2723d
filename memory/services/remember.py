import unicodedata
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid5

from django.db.models import Q
from django.utils import timezone

from common.prepared import insert
from common.schemas import in_zone
from memory.models import SEMANTIC, Memory
from memory.schemas import NewMemory
from memory.selectors.memories import find_in
from memory.services.spaces import Placement, place
from memory.services.vectors import await_vectors
from memory.services.words import index_words
from orgs.access import Access, in_org
from souls.models import Soul
from souls.selectors.souls import access_soul, require_changeable
from souls.services.chain import sign_on_chain


class Stored(NamedTuple):
    memory: Memory
    is_new: bool


@in_org
def remember(access: Access, reference: str, items: Sequence[NewMemory]) -> list[Stored]:
    """Store all of `items` or none. A duplicate gives back the memory that it repeats."""
    soul = writable_soul(access, reference)
    placements = place(access, soul, items)
    now = timezone.now()
    stored = _without_duplicates(
        [_draft(access, *pair, now=now) for pair in zip(items, placements, strict=True)]
    )
    if new := [memory for memory, is_new in stored if is_new]:
        store(access, soul, new)
    return stored


def writable_soul(access: Access, reference: str) -> Soul:
    soul = access_soul(access, reference)
    access.require_content()
    require_changeable(soul)
    return soul


def store(access: Access, soul: Soul, memories: Sequence[Memory], **also_signed: object) -> None:
    """Insert, index and sign. The caller has checked and locked the memories' spaces."""
    insert(memories)
    index_words(access, memories)
    await_vectors(access, memories)
    payload = {
        "count": len(memories),
        "ids": [str(memory.public_id) for memory in memories],
        "digests": [memory.digest for memory in memories],
    }
    sign_on_chain(access, soul, "memory.write", payload | also_signed)


def _draft(access: Access, item: NewMemory, placement: Placement, *, now: datetime) -> Memory:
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
        fingerprint=_fingerprint(placement, item),
    )


def _fingerprint(placement: Placement, item: NewMemory) -> UUID | None:
    """Only facts can repeat: the same words said twice are two episodes."""
    # And to call one a duplicate of a memory that is withheld would give that memory away.
    if item.layer != SEMANTIC or (item.scope and item.visibility != Memory.Visibility.PUBLIC):
        return None
    # The same words about two people are two facts: one must not be shown, or erased, for both.
    subject = placement.subject and placement.subject.id
    text = unicodedata.normalize("NFC", item.content.strip())
    return uuid5(placement.space.id, f"{subject}\n{item.domain}\n{text}")


def _without_duplicates(drafts: list[Memory]) -> list[Stored]:
    fingerprints = {draft.fingerprint for draft in drafts} - {None}
    spaces = {draft.space for draft in drafts}
    same = Q(fingerprint__in=fingerprints, state=Memory.State.ACTIVE)
    known = {m.fingerprint: m for m in find_in(spaces, same)} if fingerprints else {}
    firsts = [known.setdefault(d.fingerprint, d) if d.fingerprint else d for d in drafts]
    return [Stored(first, first is draft) for first, draft in zip(firsts, drafts, strict=True)]
