"""The write gate: the only code that inserts a memory.

A caller says where a batch comes from, and the gate applies, in order: the grant, the pause, the
policy on secrets, the quota, duplicates, review, the indexes and the signed record.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple, Self
from uuid import UUID

from django.db.models import Q

from memory.answers.needs import needs_of
from memory.fingerprints import fingerprint_of, unkeyed_fingerprint_of
from memory.lifecycle import Changing
from memory.media.storage import delete_files, insert_files
from memory.models import Memory, Review, Space
from memory.selectors.spaces import find_in
from memory.selectors.usage import count_media_bytes, count_stored
from memory.services.sources import cite, store_links
from memory.services.spaces import require_writer
from memory.services.vectors import mark_unembedded, request_embedding
from memory.services.words import index_words
from orgs.access import Access
from orgs.models import Person
from orgs.policy import policy_of
from orgs.screening import Screen
from orgs.services.people import require_unpaused
from orgs.services.quotas import reserve_quota
from orgs.services.records import journal
from orgs.services.reviews import proposed_by
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Forbidden
from soulkeep.lib.gated import refuse
from soulkeep.lib.prepared import ROWS_IN_AN_INSERT, database, defer_insert, insert
from soulkeep.lib.progress import counted
from souls.models import Soul
from souls.services.chain import sign_on_chain

Kind = Review.Kind
State = Memory.State


_LINKS = {
    "origin_id",
    "replaces_id",
    "overtaken_by_id",
    "exchange_id",
    "document_id",
    "line",
    "ended_at",
    "fingerprint",
}


class Origin(Enum):
    # Said by a person or their agent. A fact that is already there is not stored again.
    PERSON = auto()
    # Read from a file, and kept as the file has it. An admin may import anyone's memory.
    IMPORT = auto()
    # From the org's own file, unchanged. It met the pause, the policy and review when it was new.
    RETURN = auto()
    # Drawn from memories in the same space, whose writers had the grant.
    DERIVATION = auto()
    # A version of a served memory, with no new words. Like a return, it has met the policy.
    RETELLING = auto()
    # From another server, under the id that it has there. It meets our own policy and review.
    PEER = auto()


class Stored(NamedTuple):
    memory: Memory
    is_new: bool


class Writing:
    """One transaction's new memories in a soul. The caller holds their spaces' locks.

    It signs as its block ends, taking locks that all the soul's writers share, so end it late.
    """

    def __init__(self, access: Access, soul: Soul, action: str = "", **signed: object) -> None:
        self.access, self.soul = access, soul
        self.action, self.signed = action, signed
        self.memories: list[Memory] = []
        self.waiting = 0
        # What the write does to memories that were already there is signed with it.
        self.changing = Changing(access, soul)
        self._entries: list[dict[str, list[str]]] = [defaultdict(list)]
        self._reviews: list[UUID] = []
        self._review_scopes: set[str] = set()
        self._kind = Kind.WRITE

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if error is None:
            self._sign()

    def add(
        self, drafts: Sequence[Memory], origin: Origin, *, kind: Kind = Kind.WRITE, reason: str = ""
    ) -> list[Stored]:
        """One that is drafted as pending, or that the policy holds back, gets a review."""
        stored = self.add_last(drafts, origin, kind=kind, reason=reason)
        database().send_waiting()
        return stored

    def add_last(
        self, drafts: Sequence[Memory], origin: Origin, *, kind: Kind = Kind.WRITE, reason: str = ""
    ) -> list[Stored]:
        """The same, a round trip sooner: their rows have ids only once the block has ended."""
        for space in {memory.space for memory in drafts}:
            self._require_grant(space, origin, kind)
        is_admitted = origin in {Origin.RETURN, Origin.RETELLING}
        if is_admitted:
            _screen(Screen("allow"), drafts)
        else:
            self._apply_policy(drafts, origin, kind)
        # The next version in a line is news, even if another memory says the same.
        is_version = any(memory.line for memory in drafts)
        may_repeat = origin == Origin.PERSON and kind == Kind.WRITE and not is_version
        stored = _without_duplicates(drafts) if may_repeat else [Stored(d, True) for d in drafts]
        if new := [memory for memory, is_new in stored if is_new]:
            reserve_quota(self.access, "memories", len(new), count_stored)
            size = sum(len(memory.new_file.content) for memory in new if memory.new_file)
            reserve_quota(self.access, "media_bytes", size, count_media_bytes)
            if not is_admitted:
                self._hold_for_review(new)
            self._insert(new, kind, reason)
        return stored

    def derive(
        self,
        memory: Memory,
        *,
        needed: Sequence[Memory] = (),
        supporting: Sequence[Memory] = (),
        kind: Kind = Kind.WRITE,
        reason: str = "",
    ) -> Memory:
        """Add one that hangs from its sources, so that whatever befalls them reaches it."""
        links = cite(memory, needed=needed, supporting=supporting)
        memory.needs = needs_of(memory, needed)
        self.add([memory], Origin.DERIVATION, kind=kind, reason=reason)
        store_links(links)
        return memory

    def set_aside(self) -> None:
        """For a long write: let go of the memories so far, which get an entry of their own."""
        self.memories = []
        self._entries.append(defaultdict(list))

    def _apply_policy(self, drafts: Sequence[Memory], origin: Origin, kind: Kind) -> None:
        require_unpaused(self.access, self._people_in(drafts, kind))
        # A caller's own words in one of these met the policy as its input; the rest is inherited.
        is_inherited = origin == Origin.DERIVATION or kind != Kind.WRITE
        _screen((Screen.lenient if is_inherited else Screen.of)(self.access.org), drafts)

    def _require_grant(self, space: Space, origin: Origin, kind: Kind) -> None:
        access = self.access
        # A reviewer admits what is shared.
        if origin in {Origin.DERIVATION, Origin.RETELLING} or kind == Kind.SHARE:
            return
        is_admins_file = origin in {Origin.IMPORT, Origin.RETURN} and access.is_admin
        if space.company_id and is_admins_file:
            return
        if kind == Kind.CORRECTION and access.is_opened and space.owner_id == access.person_id:
            return
        is_anothers = access.member is not None and space.owner_id not in {None, access.member.id}
        if is_anothers and not is_admins_file:
            raise Forbidden("A member writes only to their own personal memory.")
        require_writer(access, space)

    def _people_in(self, drafts: Sequence[Memory], kind: Kind) -> set[Person | None]:
        """A paused member may still put right what is held about them."""
        people = {memory.space.owner or memory.subject for memory in drafts}
        return people - {self.access.member} if kind == Kind.CORRECTION else people

    def _hold_for_review(self, memories: list[Memory]) -> None:
        policy = policy_of(self.access.org)
        for memory in memories:
            if memory.state == State.ACTIVE and policy.reviews(memory.space.scopes):
                memory.state = State.PENDING_REVIEW

    def _insert(self, memories: list[Memory], kind: Kind, reason: str) -> None:
        _insert_indexed(self.access, memories)
        if any(memory.new_file for memory in memories):
            database().send_waiting()
            insert_files(self.access, memories)
        if pending := [memory for memory in memories if memory.state == State.PENDING_REVIEW]:
            database().send_waiting()
        reviews = [
            Review(memory=memory, kind=kind, reason=reason, **proposed_by(self.access))
            for memory in pending
        ]
        insert(reviews)
        # A document is decided whole, by the review of its first passage.
        self._reviews += [r.id for r in (reviews[:1] if memories[0].document_id else reviews)]
        self._review_scopes.update(s for review in reviews for s in review.memory.space.scopes)
        self.memories += memories
        self.waiting, self._kind = self.waiting + len(reviews), kind
        entry = self._entries[-1]
        for memory in memories:
            entry["ids"].append(str(memory.public_id))
            entry["digests"].append(memory.digest)
            entry["marks"].append(memory.marks_digest)

    def _sign(self) -> None:
        access, soul = self.access, self.soul
        payloads: list[dict[str, object]] = [
            {"count": len(entry["ids"]), **entry} for entry in self._entries if entry
        ]
        if payloads:
            request_embedding(access, soul.id)
        elif self.action or self.changing.record:
            payloads = [{}]
        usual = "memory.supersede" if self._kind == Kind.CORRECTION else "memory.write"
        for place, payload in enumerate(payloads, start=1):
            first = self.signed if place == 1 else {}
            last = self.changing.record if place == len(payloads) else {}
            sign_on_chain(
                access, soul, (place == 1 and self.action) or usual, payload | first | last
            )
        if self._reviews:
            ids = [str(review_id) for review_id in self._reviews]
            asked = {"soul": str(soul.id), "kind": self._kind, "reviews": ids}
            journal(access, "review.requested", asked, scope=sorted(self._review_scopes))


class Restoring:
    """An org's memories, from its export. They passed the gate once, and their chains come too.

    So only the policy on secrets applies again, and only what it redacts is signed.
    """

    def __init__(self, access: Access, screen: Screen) -> None:
        self._access, self._screen = access, screen
        self._redacted: dict[UUID, dict[str, dict[str, list[str]]]] = {}
        self._revealing: set[UUID] = set()

    def add(self, memories: Sequence[Memory]) -> None:
        for memory in memories:
            if changes := self._screen.changes_to(memory):
                self._redact(memory, changes)
            memory.fingerprint = fingerprint_of(memory)
        _insert_indexed(self._access, memories)
        database().send_waiting()

    def finish(self) -> None:
        """Once the chains and the files are in. A file would still show what was redacted."""
        for gone in chunks(delete_files(self._access, [], self._revealing)):
            Memory.ungated.filter(file_id__in=gone).update(**Memory.NO_FILE)
        for soul in Soul.objects.filter(id__in=self._redacted).order_by("id"):
            sign_on_chain(self._access, soul, "memory.redact", self._redacted[soul.id])

    def _redact(self, memory: Memory, changes: Mapping[str, object]) -> None:
        digest, marks = memory.digest, memory.marks_digest
        if memory.file_id and "content" in changes:
            self._revealing.add(memory.file_id)
        for field, value in changes.items():
            setattr(memory, field, value)
        signed = self._redacted.setdefault(memory.space.soul_id, {"rewritten": {}, "changed": {}})
        signed["rewritten"][str(memory.public_id)] = [digest, memory.digest]
        signed["changed"][str(memory.public_id)] = [marks, memory.marks_digest]


def link_imported(links: Mapping[int, Mapping[str, object]]) -> None:
    """The end of an import's insert, put off since a link may lead to a later memory."""
    for memory_id, fields in counted(links.items(), "Linking memories", len(links)):
        if not fields.keys() <= _LINKS:
            refuse(Memory)
        Memory.ungated.filter(id=memory_id).update(**fields)


def _screen(screen: Screen, drafts: Sequence[Memory]) -> None:
    for place, memory in enumerate(drafts):
        screen.row(memory, f"memories[{place}]." * (len(drafts) > 1))
        memory.fingerprint = fingerprint_of(memory)


def _without_duplicates(drafts: Sequence[Memory]) -> list[Stored]:
    facts = [memory for memory in drafts if memory.fingerprint]
    fingerprints = [f for m in facts for f in (m.fingerprint, unkeyed_fingerprint_of(m))]
    same = Q(fingerprint__in=fingerprints, state=State.ACTIVE)
    found = find_in({memory.space for memory in facts}, same) if facts else []
    known = {fingerprint_of(memory): memory for memory in found}
    firsts = [known.setdefault(d.fingerprint, d) if d.fingerprint else d for d in drafts]
    return [Stored(first, first is own) for first, own in zip(firsts, drafts, strict=True)]


def _insert_indexed(access: Access, memories: Sequence[Memory]) -> None:
    index_words(access, memories)
    for chunk in chunks(memories, ROWS_IN_AN_INSERT):
        defer_insert(chunk)
    mark_unembedded(memories)
