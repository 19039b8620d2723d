"""The lifecycle gate: the only code that changes a memory's state or marks, or deletes it.

A change meets the grant and the pause, reaches what was derived, and is signed. A deletion meets
the legal holds, takes what was derived, leaves the indexes, is signed and joins the erasure list.
A redaction does the same to some of a memory's sentences.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Self
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from memory.answers.needs import needs_of
from memory.facts.statements import is_agents_promise
from memory.fingerprints import fingerprint_of
from memory.inner_life.models import Digest
from memory.learning.models import Meaning
from memory.models import SEMANTIC, Document, Embedding, Memory, Review, Source, Space, Trace
from memory.models.memories import NEVER_SERVED
from memory.redacting import REDACTED, Cut
from memory.selectors.derivations import (
    hanging_from,
    left_unsupported,
    obstacle_to_restoring,
    spaces_of_copies,
    under_pins,
    with_derived,
)
from memory.selectors.oversight import on_hold
from memory.selectors.redactions import reach_of, rows_with_lost_words
from memory.services.sources import uncite
from memory.services.spaces import lock_spaces, require_writer
from memory.services.vectors import await_vectors
from memory.services.words import index_words, unindex_words
from orgs.access import Access, in_org
from orgs.erasure_list import Redacted
from orgs.selectors.oversight import ON_HOLD
from orgs.services.erasure_list import is_replaying, list_erasure, sentence_digester
from orgs.services.idempotency import erase_answers
from orgs.services.orgs import lock_org
from orgs.services.people import require_unpaused
from orgs.services.reviews import Status, settle
from soulkeep.lib.chunks import chunks
from soulkeep.lib.crypto import new_salt
from soulkeep.lib.errors import Conflict, Forbidden
from souls.models import Soul
from souls.services.chain import sign_on_chain

State = Memory.State
RESTORABLE = (State.RETIRED, State.QUARANTINED)


class Changing:
    """One transaction's changes to memories of a soul, signed as its block ends.

    The caller read them under their spaces' locks. Each is signed with its marks before and after,
    so that an honest change cannot cover an earlier, unsigned one.
    """

    def __init__(self, access: Access, soul: Soul, action: str = "", **signed: object) -> None:
        self._access, self._soul, self._action, self.signed = access, soul, action, signed
        self._digests: dict[str, list[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if error is None and (self.signed or self.record):
            sign_on_chain(self._access, self._soul, self._action, self.signed | self.record)

    @property
    def record(self) -> dict[str, object]:
        return {"changed": self._digests} if self._digests else {}

    def end(self, memories: Sequence[Memory], state: State) -> None:
        """Stop serving them, and with them their copies and whatever rested on them alone."""
        self._require_grant(memories, is_for_writers=state != State.QUARANTINED)
        _lock_copies(memories)
        # One moment for all, by which a restore knows what went with them.
        now = timezone.now()
        self._update(memories, state=state, ended_at=now)
        # What was promised to a customer is still owed when their circumstances change.
        is_their_news = state == State.SUPERSEDED and all(
            m.layer == SEMANTIC and (m.space.owner_id or m.space.company_id) for m in memories
        )
        self._follow(memories, now, spares_promises=is_their_news)
        if state == State.QUARANTINED:
            pass_on_needs([memory.id for memory in memories])

    def outdate(self, answers: Sequence[Memory]) -> None:
        """Retire answers whose source has changed, under the caller's grant on that source."""
        now = timezone.now()
        self._update(answers, state=State.RETIRED, ended_at=now)
        self._follow(answers, now)

    def _follow(
        self, ended: Sequence[Memory], moment: datetime, *, spares_promises: bool = False
    ) -> None:
        """Carry the end of these to what was derived from them, at any depth."""
        while ended:
            ids = [memory.id for memory in ended]
            derived = _read(hanging_from(ids) | _corrections_of(ids))
            links = Source.objects.filter(memory__in=derived).exclude(source__state=State.ACTIVE)
            unsupported = left_unsupported(ids, set(links.values_list("source", flat=True)))
            if spares_promises:
                replies = {memory.public_id for memory in ended if memory.exchange_id}
                made_in = (m for m in derived if not replies.isdisjoint(m.sources))
                unsupported -= {m.id for m in made_in if is_agents_promise(m.metadata)}
            derived = [
                m for m in derived if m.id in unsupported or {m.origin_id, m.replaces_id} & set(ids)
            ]
            self._withdraw(derived)
            state = State.QUARANTINED if ended[0].state == State.QUARANTINED else State.RETIRED
            ended = [memory for memory in derived if memory.state == State.ACTIVE]
            self._update(ended, state=state, ended_at=moment)

    def decide(self, waiting: Sequence[Memory], verdict: State) -> None:
        """Give memories that wait for review the state that their reviewer chose."""
        self._require_grant(waiting)
        if verdict != State.ACTIVE:
            self._update(waiting, state=verdict)
            return
        require_unpaused({m.space.owner or m.subject for m in waiting})
        self._update(waiting, state=verdict, recorded_at=timezone.now())  # Known only from now.
        if replaced := _read(Q(id__in=[m.replaces_id for m in waiting], state=State.ACTIVE)):
            self.end(replaced, State.SUPERSEDED)

    def restore(self, memory: Memory) -> None:
        """Serve a retired or quarantined memory again, with whatever went only because it did."""
        self._require_grant([memory])
        if memory.state not in RESTORABLE:
            raise Conflict("Only a retired or quarantined memory can be restored.")
        require_unpaused([memory.space.owner or memory.subject])
        if obstacle := obstacle_to_restoring(self._access, memory):
            raise Conflict(obstacle)
        if memory.ended_at is None:  # Quarantined by its reviewer, and so never served.
            self.decide([memory], State.ACTIVE)
            return
        _lock_copies([memory])
        moment, restored = memory.ended_at, [memory]
        while restored:
            self._update(restored, state=State.ACTIVE, ended_at=None)
            ids = [each.id for each in restored]
            went_too = _read(hanging_from(ids) & Q(state__in=RESTORABLE, ended_at=moment))
            restored = [each for each in went_too if not obstacle_to_restoring(self._access, each)]
        pass_on_needs([memory.id])

    def pin(self, memory: Memory, is_pinned: bool) -> None:
        self._require_grant([memory])
        self._update(
            [memory], is_pinned=is_pinned, is_archived=memory.is_archived and not is_pinned
        )

    def annotate(self, memory: Memory, values: Mapping[str, object]) -> None:
        """Set keys of its metadata, and take away those given as None."""
        self._require_grant([memory], is_for_writers=True)
        kept = {key: value for key, value in memory.metadata.items() if key not in values}
        given = {key: value for key, value in values.items() if value is not None}
        if kept | given != memory.metadata:
            self._update([memory], metadata=kept | given)

    def set_sensitivity(self, memory: Memory, sensitivity: Memory.Sensitivity) -> None:
        """A copy is never less sensitive than its source; what was derived follows it up."""
        self._require_grant([memory])
        order = Memory.Sensitivity.values
        lower = order[: order.index(sensitivity)]
        if memory.origin and memory.origin.sensitivity not in {*lower, sensitivity}:
            raise Conflict("Its owner has marked the original as more sensitive than that.")
        self._update([memory], sensitivity=sensitivity)
        self._update([memory], fingerprint=fingerprint_of(memory))
        _lock_copies(raised := [memory])
        while raised:
            ids = [each.id for each in raised]
            raised = _read((hanging_from(ids) | _corrections_of(ids)) & Q(sensitivity__in=lower))
            self._update(raised, sensitivity=sensitivity, fingerprint=None)
        pass_on_needs([memory.id])

    def archive(self, ids: Sequence[int]) -> None:
        """It only loses them a near-tie, so the chain says how many and not which."""
        if ids:
            self.signed["count"] = Memory.ungated.filter(id__in=ids).update(is_archived=True)

    def catch_up(self, memories: Sequence[Memory]) -> None:
        """For memories of format 1, which signed no marks and took nothing with an expiry."""
        self._require_grant(memories)
        self._digests |= {str(memory.public_id): [memory.marks_digest] * 2 for memory in memories}
        if expired := [memory for memory in memories if memory.state == State.EXPIRED]:
            kept = under_pins()
            self._follow([memory for memory in expired if memory.id not in kept], timezone.now())

    def _require_grant(self, memories: Sequence[Memory], *, is_for_writers: bool = False) -> None:
        """A personal space is in view only for its owner, or for whoever serves them."""
        for space in {memory.space for memory in memories}:
            if space.owner_id or (space.scopes and self._access.may_review(space.scopes)):
                continue
            if not (is_for_writers or space.company_id):  # A company's writers look after it.
                raise Forbidden(
                    "Only an admin, or a reviewer or team lead of its scope, can do that."
                )
            require_writer(self._access, space)

    def _withdraw(self, memories: Sequence[Memory]) -> None:
        """Those of them that wait were offered for the sake of something that no longer stands."""
        waiting = [memory for memory in memories if memory.state == State.PENDING_REVIEW]
        for review in Review.objects.filter(memory__in=waiting, status=Status.PENDING).order_by(
            "person"
        ):
            settle(self._access, review, Status.STALE)
        self._update(waiting, state=State.REJECTED)

    def _update(self, memories: Sequence[Memory], **fields: object) -> None:
        for memory in memories:
            digests = self._digests.setdefault(str(memory.public_id), [memory.marks_digest] * 2)
            for field, value in fields.items():
                setattr(memory, field, value)
            digests[1] = memory.marks_digest
        for chunk in chunks(memories):
            Memory.ungated.filter(id__in=[memory.id for memory in chunk]).update(**fields)


def pass_on_needs(ids: Collection[int]) -> None:
    """Work out again who may read what hangs from these, at any depth."""
    while ids:
        changed = []
        for chunk in chunks(ids):
            for memory in _read(hanging_from(chunk)):
                cited = Source.objects.filter(memory=memory, is_needed=True).values("source")
                needs = needs_of(memory, _read(Q(id__in=cited) | Q(id=memory.origin_id or 0)))
                if needs != memory.needs:
                    Memory.ungated.filter(id=memory.id).update(needs=needs, fingerprint=None)
                    changed.append(memory.id)
        ids = changed


def _read(which: Q) -> list[Memory]:
    return list(Memory.objects.filter(which).select_related("space"))


def _corrections_of(ids: Collection[int]) -> Q:
    return Q(replaces__in=ids, state=State.PENDING_REVIEW)


def _lock_copies(memories: Sequence[Memory]) -> None:
    """They are in shared spaces, whose locks come after that of a personal original."""
    lock_spaces(spaces_of_copies([memory.id for memory in memories if memory.space.owner_id]))


class Deletion:
    """Memories and decision traces that are to go, with all that was made from them.

    Making one only reads. `lock` and then `carried_out` follow, unless it is a preview. The caller
    has checked the right to them, which differs for each reason to erase.
    """

    def __init__(
        self,
        access: Access,
        memories: Iterable[int],
        traces: Iterable[UUID],
        *,
        with_earlier_versions: bool,
    ) -> None:
        self._access, self._with_earlier_versions = access, with_earlier_versions
        # A queryset is asked again under the locks.
        self._chosen = memories if isinstance(memories, QuerySet) else list(memories)
        self._chosen_traces = list(traces)
        self._find()

    def lock(self, spaces: Iterable[Space] = ()) -> None:
        """Every space that it touches, with these, at once and so in order."""
        traced = Space.objects.filter(
            id__in=Trace.objects.filter(id__in=self.traces).values("space")
        )
        lock_spaces([*spaces, *traced, *(memory.space for memory in self.touched)])
        self._find()  # Again, now that nothing can be added in them.
        locked = set[int]()
        while new := [memory for memory in self.touched if memory.id not in locked]:
            if locked:
                lock_spaces(memory.space for memory in new)
            for chunk in chunks(memory.id for memory in new):
                rows = Memory.objects.filter(id__in=chunk).order_by("id").select_for_update()
                list(rows.values("id"))
                locked.update(chunk)
            # An answer in any other space could cite one until its row was locked.
            citing = (Source.objects.filter(source__in=c, is_needed=True) for c in chunks(new))
            if any(set(links.values_list("memory", flat=True)) - locked for links in citing):
                self._find()

    @property
    def touched(self) -> list[Memory]:
        """Those that lose words: here, all of theirs."""
        return self.memories

    @property
    def by_soul(self) -> dict[UUID, list[Memory]]:
        return _by_soul(self.touched)

    @property
    def is_held(self) -> bool:
        held, ids = on_hold(), chunks(memory.id for memory in self.touched)
        return Trace.objects.filter(held, id__in=self.traces).exists() or any(
            Memory.objects.filter(held, id__in=chunk).exists() for chunk in ids
        )

    @contextmanager
    def carried_out(self, *, is_rest_held: bool = False) -> Iterator[dict[str, Any]]:
        """The block erases the rest, and adds it to what it is given, for the erasure list."""
        # An erasure that is replayed got past the holds of its own day.
        if (is_rest_held or self.is_held) and not is_replaying():
            raise Conflict(ON_HOLD)
        Trace.objects.filter(id__in=self.traces).delete()
        for chunk in chunks(
            reversed(self.memories)
        ):  # So that no copy goes unseen with its origin.
            unindex_words(chunk)
            uncite(chunk)
            # Why something was corrected tends to say what it was.
            Memory.objects.filter(replaces__in=chunk).update(correction_reason="")
            Memory.ungated.filter(id__in=[memory.id for memory in chunk]).delete()
        _recount({memory.document_id for memory in self.memories if memory.document_id})
        listed: dict[str, Any] = {"memories": [memory.public_id for memory in self.memories]}
        listed["rows"] = {Trace._meta.label: list(self.traces)} if self.traces else {}
        yield listed
        going = _by_soul(self.memories)
        for soul in Soul.objects.filter(id__in=self.by_soul).order_by("id"):
            self._sign(soul, going.get(soul.id, []))
        list_erasure(self._access, **listed)

    def _sign(self, soul: Soul, gone: Sequence[Memory]) -> None:
        if ids := [str(memory.public_id) for memory in gone]:
            sign_on_chain(self._access, soul, "memory.forget", {"ids": ids})

    def _find(self) -> None:
        """A trace goes with any memory that it cites, and takes the one offered from it."""
        chosen = self._chosen.all() if isinstance(self._chosen, QuerySet) else self._chosen
        found: dict[int, Memory] = {}
        self.traces: set[UUID] = set()
        self.chosen = set(chosen)
        frontier, traces = set(self.chosen), Trace.objects.filter(id__in=self._chosen_traces)
        while True:
            offers = dict(traces.values_list("id", "offered_as"))
            self.traces |= offers.keys()
            frontier |= set(filter(None, offers.values()))
            new = with_derived(frontier - found.keys(), found.keys(), self._with_earlier_versions)
            if not new:
                break
            found |= {memory.id: memory for memory in new}
            souls = {memory.space.soul_id for memory in new}
            traces = Trace.objects.filter(
                space__soul__in=souls, context__overlap=[m.public_id for m in new]
            )
            frontier = set()
        self.memories = [found[memory_id] for memory_id in sorted(found)]


class Redaction(Deletion):
    """Sentences that are to go from memories, by each memory's id, and from all that has them.

    Copies and other versions lose the same sentences. What was drawn from them in other words is
    deleted, as is a memory that would have nothing left.
    """

    def __init__(
        self,
        access: Access,
        sentences: Mapping[int, Collection[str]],
        traces: Iterable[UUID] = (),
    ) -> None:
        self._sentences, self._given_traces = sentences, list(traces)
        self._signed: dict[UUID, dict[str, dict[str, list[str]]]] = {}
        super().__init__(access, (), (), with_earlier_versions=False)

    @property
    def rewritten(self) -> list[Memory]:
        return [cut.memory for cut in self._cuts.values()]

    @property
    def touched(self) -> list[Memory]:
        return sorted([*self.memories, *self.rewritten], key=lambda memory: memory.id)

    @contextmanager
    def carried_out(self, *, is_rest_held: bool = False) -> Iterator[dict[str, Any]]:
        with super().carried_out(is_rest_held=is_rest_held) as listed:
            if self._cuts:
                listed["redacted"] = self._for_the_list()
                self._clear_what_hangs()
                self._rewrite()
            yield listed

    def _find(self) -> None:
        cuts, going = reach_of(self._sentences, self._access.org.language)
        cited = [cut.memory.public_id for cut in cuts.values()]
        citing = Trace.objects.filter(context__overlap=cited).values_list("id", flat=True)
        self._chosen = list(going)
        self._chosen_traces = [*self._given_traces, *(citing if cited else ())]
        super()._find()
        gone = {memory.id for memory in self.memories}
        self._cuts = {i: cuts[i] for i in sorted(cuts.keys() - gone)}

    def _for_the_list(self) -> list[Redacted]:
        digest = sentence_digester(self._access)
        return [
            Redacted(
                memory=cut.memory.public_id, lengths={digest(s): len(s) for s in cut.sentences}
            )
            for cut in self._cuts.values()
        ]

    def _clear_what_hangs(self) -> None:
        for rows in rows_with_lost_words(self._cuts):
            rows.delete()
        for chunk in chunks(self._cuts):
            for review in Review.objects.filter(memory__in=chunk):
                touches = self._cuts[review.memory_id].touches
                told = [f for f in ("reason", "decision_reason") if touches(getattr(review, f))]
                Review.objects.filter(id=review.id).update(**dict.fromkeys(told, ""))

    def _rewrite(self) -> None:
        for cut in self._cuts.values():
            self._rewrite_one(cut)
        for chunk in chunks(self.rewritten):
            unindex_words(chunk)
            index_words(self._access, chunk)
            for vectors in (Embedding, Meaning):
                vectors.objects.filter(memory__in=chunk).delete()
        await_vectors(self._access, self.rewritten)

    def _rewrite_one(self, cut: Cut) -> None:
        memory, title = cut.memory, cut.memory.metadata.get("title")
        digest, marks = memory.digest, memory.marks_digest
        # With the old salt, the chain's old digest would confirm a guess at what was taken out.
        changes = cut.changes() | {"salt": new_salt()}
        for field, value in changes.items():
            setattr(memory, field, value)
        Memory.ungated.filter(id=memory.id).update(**changes, fingerprint=fingerprint_of(memory))
        if memory.document_id and memory.metadata.get("title") != title:
            unnamed = {"title": REDACTED, "title_key": str(memory.document_id), "file_name": ""}
            Document.objects.filter(id=memory.document_id).update(**unnamed, next_edition=None)
        signed = self._signed.setdefault(memory.space.soul_id, {"rewritten": {}, "changed": {}})
        signed["rewritten"][str(memory.public_id)] = [digest, memory.digest]
        signed["changed"][str(memory.public_id)] = [marks, memory.marks_digest]

    def _sign(self, soul: Soul, gone: Sequence[Memory]) -> None:
        super()._sign(soul, gone)
        if soul.id in self._signed:
            sign_on_chain(self._access, soul, "memory.redact", self._signed[soul.id])


@in_org
def redact(access: Access, sentences: Mapping[int, Collection[str]]) -> Redaction:
    """Take sentences, given word for word, out of memories and out of what was derived from them.

    The caller has the right to, and holds no lock: this takes the org's, the spaces' and the
    chains'. Under a legal hold it raises `Conflict`. A memory that it rewrites gets a new `salt`,
    by which a job that read it earlier can tell. An `Erasure` with `sentences` also reaches
    proposals and waiting exports, which are above this layer.
    """
    lock_org(access)
    redaction = Redaction(access, sentences)
    redaction.lock()
    with redaction.carried_out():
        if ids := [memory.public_id for memory in redaction.touched]:
            Digest.objects.filter(space__soul__in=redaction.by_soul, sources__overlap=ids).delete()
            erase_answers(access, [*ids, *redaction.traces])
    return redaction


def _by_soul(memories: Iterable[Memory]) -> dict[UUID, list[Memory]]:
    found = defaultdict(list)
    for memory in memories:
        found[memory.space.soul_id].append(memory)
    return dict(sorted(found.items()))


def _recount(document_ids: Collection[UUID]) -> None:
    for document_id in document_ids:
        passages, document = (
            Memory.objects.filter(document=document_id),
            Document.objects.filter(id=document_id),
        )
        if left := passages.exclude(NEVER_SERVED).count() or passages.count():
            document.update(passage_count=left)
        else:
            document.delete()
