import unicodedata
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid5

from django.db.models import Q
from django.utils import timezone

from common.prepared import insert
from common.schemas import in_zone
from memory.models import SEMANTIC, Memory, Review
from memory.schemas import NewMemory
from memory.selectors.memories import find_in
from memory.services.spaces import Placement, place
from memory.services.vectors import await_vectors
from memory.services.words import index_words
from orgs.access import Access, in_org
from orgs.policy import policy_of
from orgs.services.records import journal
from orgs.services.reviews import proposed_by
from souls.models import Soul
from souls.selectors.souls import access_soul, require_changeable
from souls.services.chain import sign_on_chain

_SCREENED = ("content", "metadata", "entities", "speaker")


class Stored(NamedTuple):
    memory: Memory
    is_new: bool


@in_org
def remember(access: Access, reference: str, items: Sequence[NewMemory]) -> list[Stored]:
    """Store all of `items` or none. A duplicate gives back the memory that it repeats."""
    soul = writable_soul(access, reference)
    items = _screened(access, items)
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


def store(
    access: Access,
    soul: Soul,
    memories: Sequence[Memory],
    *,
    kind: Review.Kind = Review.Kind.WRITE,
    reason: str = "",
    **also_signed: object,
) -> None:
    writing = Writing(access, soul)
    writing.add(memories, kind=kind, reason=reason)
    writing.sign(**also_signed)


class Writing:
    """One transaction's new memories. The caller has checked and locked their spaces."""

    def __init__(self, access: Access, soul: Soul) -> None:
        self.access, self._soul = access, soul
        self.memories: list[Memory] = []
        self._reviews: list[Review] = []
        self._kind = Review.Kind.WRITE

    def add(
        self, memories: Sequence[Memory], *, kind: Review.Kind = Review.Kind.WRITE, reason: str = ""
    ) -> None:
        """One that is marked as pending, or that the org's policy holds back, gets a review."""
        policy = policy_of(self.access.org)
        for memory in memories:
            if policy.reviews(memory.space.scopes):
                memory.state = Memory.State.PENDING_REVIEW
        insert(memories)
        reviews = [
            Review(memory=memory, kind=kind, reason=reason, **proposed_by(self.access))
            for memory in memories
            if memory.state == Memory.State.PENDING_REVIEW
        ]
        insert(reviews)
        index_words(self.access, memories)
        self.memories += memories
        self._reviews += reviews
        self._kind = kind

    def sign(self, **also_signed: object) -> None:
        """The transaction's last step, since it takes locks that all of a soul's writers share."""
        access, memories, reviews, kind = self.access, self.memories, self._reviews, self._kind
        await_vectors(access, memories)
        payload = {
            "count": len(memories),
            "ids": [str(memory.public_id) for memory in memories],
            "digests": [memory.digest for memory in memories],
        }
        action = "memory.supersede" if kind == Review.Kind.CORRECTION else "memory.write"
        sign_on_chain(access, self._soul, action, payload | also_signed)
        if reviews:
            ids = [str(review.id) for review in reviews]
            scopes = sorted({scope for review in reviews for scope in review.memory.space.scopes})
            asked = {"soul": str(self._soul.id), "kind": kind, "reviews": ids}
            journal(access, "review.requested", asked, scope=scopes)


def fingerprint_of(memory: Memory) -> UUID | None:
    """Only facts can repeat: the same words said twice are two episodes."""
    # And to call one a duplicate of a memory that is withheld would give that memory away.
    is_withheld = memory.sensitivity != Memory.Sensitivity.NORMAL or (
        memory.space.scopes and memory.visibility != Memory.Visibility.PUBLIC
    )
    if memory.layer != SEMANTIC or is_withheld:
        return None
    # The same words about two people are two facts: one must not be shown, or erased, for both.
    text = unicodedata.normalize("NFC", memory.content.strip())
    return uuid5(memory.space_id, f"{memory.subject_id}\n{memory.domain}\n{text}")


def _screened(access: Access, items: Sequence[NewMemory]) -> list[NewMemory]:
    policy, screened = policy_of(access.org), []
    for number, item in enumerate(items):
        prefix = f"memories[{number}]." if len(items) > 1 else ""
        texts = {name: policy.screened(getattr(item, name), prefix + name) for name in _SCREENED}
        screened.append(item.model_copy(update=texts))
    return screened


def _draft(access: Access, item: NewMemory, placement: Placement, *, now: datetime) -> Memory:
    memory = Memory(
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
    memory.fingerprint = fingerprint_of(memory)
    return memory


def _without_duplicates(drafts: list[Memory]) -> list[Stored]:
    fingerprints = {draft.fingerprint for draft in drafts} - {None}
    spaces = {draft.space for draft in drafts}
    same = Q(fingerprint__in=fingerprints, state=Memory.State.ACTIVE)
    known = {m.fingerprint: m for m in find_in(spaces, same)} if fingerprints else {}
    firsts = [known.setdefault(d.fingerprint, d) if d.fingerprint else d for d in drafts]
    return [Stored(first, first is draft) for first, draft in zip(firsts, drafts, strict=True)]
