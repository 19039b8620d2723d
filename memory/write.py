import unicodedata
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid5

from django.db.models import Q
from django.utils import timezone

from memory.models import SEMANTIC, Memory, Review
from memory.schemas import NewMemory
from memory.selectors.spaces import find_in
from memory.selectors.usage import count_stored
from memory.services.spaces import Placement, place
from memory.services.vectors import mark_unembedded, request_embedding
from memory.services.words import index_words
from orgs.access import Access, in_org
from orgs.policy import Policy, policy_of
from orgs.services.quotas import reserve_quota
from orgs.services.records import journal
from orgs.services.reviews import proposed_by
from soulkeep.lib.prepared import insert
from soulkeep.lib.schemas import in_zone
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
    policy, prefix = policy_of(access.org), "memories[{}]." * (len(items) > 1)
    items = [screened(policy, item, prefix.format(n)) for n, item in enumerate(items)]
    placements = place(access, soul, items)
    now = timezone.now()
    stored = _without_duplicates(
        [draft(access, *pair, now=now) for pair in zip(items, placements, strict=True)]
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
        self._reviews: list[UUID] = []
        self._review_scopes: set[str] = set()
        self._kind = Review.Kind.WRITE
        self._payloads: list[dict[str, object]] = []

    def add(
        self, memories: Sequence[Memory], *, kind: Review.Kind = Review.Kind.WRITE, reason: str = ""
    ) -> None:
        """One that is marked as pending, or that the org's policy holds back, gets a review."""
        reserve_quota(self.access, "memories", len(memories), count_stored)
        policy = policy_of(self.access.org)
        for memory in memories:
            if memory.state == Memory.State.ACTIVE and policy.reviews(memory.space.scopes):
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
        self._reviews += [review.id for review in reviews]
        self._review_scopes.update(s for review in reviews for s in review.memory.space.scopes)
        self._kind = kind

    def set_aside(self) -> None:
        """For a long write: keep of the memories so far only what their own entry will sign."""
        self._close_entry()
        self.memories = []

    def sign(self, action: str = "", /, **also_signed: object) -> None:
        """The transaction's last step, since it takes locks that all of a soul's writers share."""
        access, kind = self.access, self._kind
        if self.memories or not self._payloads:
            self._close_entry()
        first, *later = self._payloads
        if first["count"]:
            request_embedding(access, self._soul.id)
        usual = "memory.supersede" if kind == Review.Kind.CORRECTION else "memory.write"
        sign_on_chain(access, self._soul, action or usual, first | also_signed)
        for payload in later:
            sign_on_chain(access, self._soul, usual, payload)
        if self._reviews:
            ids = [str(review_id) for review_id in self._reviews]
            asked = {"soul": str(self._soul.id), "kind": kind, "reviews": ids}
            journal(access, "review.requested", asked, scope=sorted(self._review_scopes))

    def _close_entry(self) -> None:
        mark_unembedded(self.memories)
        ids = [str(memory.public_id) for memory in self.memories]
        digests = [memory.digest for memory in self.memories]
        self._payloads.append({"count": len(ids), "ids": ids, "digests": digests})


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


def screened(policy: Policy, item: NewMemory, prefix: str = "") -> NewMemory:
    texts = {name: policy.screened(getattr(item, name), prefix + name) for name in _SCREENED}
    return item.model_copy(update=texts)


def draft(access: Access, item: NewMemory, placement: Placement, *, now: datetime) -> Memory:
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
    fingerprints = {memory.fingerprint for memory in drafts} - {None}
    spaces = {memory.space for memory in drafts}
    same = Q(fingerprint__in=fingerprints, state=Memory.State.ACTIVE)
    known = {m.fingerprint: m for m in find_in(spaces, same)} if fingerprints else {}
    firsts = [known.setdefault(d.fingerprint, d) if d.fingerprint else d for d in drafts]
    return [Stored(first, first is own) for first, own in zip(firsts, drafts, strict=True)]
