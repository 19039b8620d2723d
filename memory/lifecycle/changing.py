"""Changing memories' states and marks."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Self

from django.db.models import Q
from django.utils import timezone

from memory.answers.needs import needs_of
from memory.facts.statements import is_agents_promise
from memory.fingerprints import fingerprint_of
from memory.models import SEMANTIC, Memory, Review, Source
from memory.selectors.derivations import (
    hanging_from,
    left_unsupported,
    obstacle_to_restoring,
    spaces_of_copies,
    under_pins,
)
from memory.services.spaces import lock_spaces, require_writer
from orgs.access import Access
from orgs.services.people import require_unpaused
from orgs.services.reviews import Status, settle
from soulkeep.lib.chunks import chunks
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
            self.withdraw(derived)
            state = State.QUARANTINED if ended[0].state == State.QUARANTINED else State.RETIRED
            ended = [memory for memory in derived if memory.state == State.ACTIVE]
            self._update(ended, state=state, ended_at=moment)

    def decide(self, waiting: Sequence[Memory], verdict: State) -> None:
        """Give memories that wait for review the state that their reviewer chose."""
        self._require_grant(waiting)
        if verdict != State.ACTIVE:
            self._update(waiting, state=verdict)
            return
        require_unpaused(self._access, {m.space.owner or m.subject for m in waiting})
        repeats, now = _already_served(waiting), timezone.now()
        self._update(waiting, state=verdict, recorded_at=now)  # Known only from now.
        self._update(repeats, state=State.RETIRED, ended_at=now)
        if replaced := _read(Q(id__in=[m.replaces_id for m in waiting], state=State.ACTIVE)):
            self.end(replaced, State.SUPERSEDED)

    def restore(self, memory: Memory) -> None:
        """Serve a retired or quarantined memory again, with whatever went only because it did."""
        self._require_grant([memory])
        if memory.state not in RESTORABLE:
            raise Conflict("Only a retired or quarantined memory can be restored.")
        require_unpaused(self._access, [memory.space.owner or memory.subject])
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

    def withdraw(self, memories: Sequence[Memory]) -> None:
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


def _already_served(waiting: Sequence[Memory]) -> list[Memory]:
    """As when it is written, the next version in a line is news even if another says the same."""
    facts = [memory for memory in waiting if memory.fingerprint and not memory.line]
    same = Q(fingerprint__in=[fact.fingerprint for fact in facts], state=State.ACTIVE)
    served = set(Memory.objects.filter(same).values_list("fingerprint", flat=True))
    return [fact for fact in facts if fact.fingerprint in served]


def _corrections_of(ids: Collection[int]) -> Q:
    return Q(replaces__in=ids, state=State.PENDING_REVIEW)


def _lock_copies(memories: Sequence[Memory]) -> None:
    """They are in shared spaces, whose locks come after that of a personal original."""
    lock_spaces(spaces_of_copies([memory.id for memory in memories if memory.space.owner_id]))
