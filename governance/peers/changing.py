"""Doing to our memories what a peer has done to its own, through the lifecycle gate."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.utils import timezone

from governance.erasure.erasure import Erasure
from governance.models import Carried
from governance.peers.bounds import covers
from governance.peers.cuts import lost_from
from governance.peers.intake import Intake
from governance.peers.marks import stamps, to_take
from governance.peers.messages import Obstacle
from governance.peers.tracking import RECALLED, catch_up, end, save_rows
from memory.lifecycle import RESTORABLE, Changing
from memory.models import Memory, Review, Source
from orgs.policy import policy_of
from orgs.services.erasure_list import list_erasure
from orgs.services.records import journal
from soulkeep.lib.chunks import chunks
from souls.services.chain import sign_on_chain

Fate, State = Carried.Fate, Memory.State


def change_marks(intake: Intake, ids: Sequence[UUID]) -> None:
    intake.load_locked(ids)
    changed: list[UUID] = []
    with Changing(intake.access, intake.soul, "peer.changed") as changing:
        for public_id in (each for each in ids if each in intake.memories):
            memory, record = intake.memories[public_id], intake.records[public_id]
            row, theirs = intake.rows[public_id], record.marks.model_dump(mode="json")
            if changed and to_take(memory, theirs, record.changed, row.agreed):
                memory.refresh_from_db()  # An earlier change may have reached it.
            wanted = to_take(memory, theirs, record.changed, row.agreed)
            if row.is_owed or (not row.agreed.get("metadata") and row.is_cut):
                wanted.pop("metadata", None)  # Theirs may have words that were taken out here.
            if wanted:
                changed.append(public_id)
            if obstacle := _change(intake, changing, memory, wanted):
                intake.obstacles[public_id] = obstacle
                continue
            theirs |= {"metadata": memory.metadata} if "metadata" in wanted else {}
            row.agreed |= stamps(memory, {name: theirs[name] for name in record.changed})
        if changing.record:
            changing.signed |= intake.signed(changed)
    save_rows(intake.rows[each] for each in intake.memories)


def _change(
    intake: Intake, changing: Changing, memory: Memory, wanted: dict[str, Any]
) -> Obstacle | None:
    if "sensitivity" in wanted:
        changing.set_sensitivity(memory, wanted["sensitivity"])
    if "is_pinned" in wanted:
        changing.pin(memory, wanted["is_pinned"])
    if "metadata" in wanted:
        told = intake.screen.value(wanted["metadata"], "metadata")
        changing.annotate(memory, dict.fromkeys(memory.metadata) | told)
    if (state := wanted.get("state")) is None or memory.state == State.REJECTED:
        return None
    if memory.state == State.PENDING_REVIEW:
        changing.withdraw([memory])
    elif state != State.ACTIVE:
        waiting = Memory.objects.filter(replaces=memory, state=State.PENDING_REVIEW)
        if state == State.SUPERSEDED and waiting.exists():  # It stands until that is decided.
            return Obstacle.REVIEW
        changing.end([memory], State(state))
    elif memory.state in RESTORABLE and not _needs_review(intake, memory):
        changing.restore(memory)
    else:
        return Obstacle.POLICY
    return None


def _needs_review(intake: Intake, memory: Memory) -> bool:
    """Or a peer could get past a reviewer, by sending a memory as retired and then restoring it."""
    reviews = Review.objects.filter(memory=memory)
    is_reviewed = policy_of(intake.access.org).reviews(memory.space.scopes) or reviews.exists()
    return is_reviewed and not reviews.filter(status=Review.Status.APPROVED).exists()


def redact(intake: Intake, ids: Sequence[UUID]) -> None:
    intake.load(ids)
    lost = {m.id: lost_from(m, intake.records[each]) for each, m in intake.memories.items()}
    if not (sentences := {memory_id: found for memory_id, found in lost.items() if found}):
        return
    # The peer has judged those that it has, and says so if they went.
    drawn = Source.objects.filter(source__in=sentences).values_list("memory__public_id", "memory")
    public_ids = dict(drawn)
    shared = intake.peer.carried.filter(public_id__in=public_ids).exclude(agreed={})
    sparing = {public_ids[each] for each in shared.values_list("public_id", flat=True)}
    erasure = Erasure(intake.access, sentences=sentences, sparing=sparing)
    erasure.carry_out()
    _record(intake, ids, redacted=len(erasure.rewritten))
    for public_id, memory in intake.memories.items():
        row, record = intake.rows[public_id], intake.records[public_id]
        if row.is_owed and memory.content == record.body.content:
            # It has a new salt, so nothing that was agreed could be told from a change.
            row.confirmed_at, row.agreed = timezone.now(), {}
    save_rows(intake.rows.values())


def erase(intake: Intake, ids: Sequence[UUID]) -> None:
    """All of them were erased by the peer, or all were recalled."""
    intake.load(ids)
    is_recall, rows = ids[0] not in intake.batch.erased, intake.rows
    # A copy from an earlier pairing needs nobody's consent to be erased.
    copies = {
        public_id: memory
        for public_id, memory in intake.outside.items()
        if rows[public_id].is_copy and intake.peer.people
        if memory.space.soul_id == intake.soul.id and covers(intake.peer, memory.space.scopes)
    }
    going = {
        public_id: memory.id
        for public_id, memory in (intake.memories | copies).items()
        if rows[public_id].is_copy or not (is_recall or rows[public_id].fate == Fate.WITHDRAWN)
    }
    if going:
        erasure = Erasure(intake.access, memories=going.values(), with_earlier_versions=False)
        found = (
            Memory.objects.filter(id__in=c) for c in chunks(erasure.going if is_recall else ())
        )
        named = [str(each) for m in found for each in m.values_list("public_id", flat=True)]
        if named:  # So that no server takes it for an erasure of the originals.
            sign_on_chain(intake.access, intake.soul, RECALLED, {"ids": named})
        with erasure.carried_out():
            list_erasure(intake.access, recalled=named)
        _record(intake, ids, count=len(erasure.going))
    staying = intake.outside | intake.memories
    if not is_recall:  # It must not count as confirmed.
        kept = (each for each, m in staying.items() if m.space.soul_id == intake.soul.id)
        intake.obstacles |= dict.fromkeys(kept, Obstacle.DECLINED)
    for row in (gone := [intake.rows[each] for each in ids if each not in staying]):
        end(row, Fate(row.fate or (Fate.RECALLED if is_recall else Fate.ERASED)))
        row.is_due, row.offered_in = False, None  # The peer need not be told.
        row.confirmed_at = timezone.now() if row.is_owed else row.confirmed_at
    save_rows(gone)


def _record(intake: Intake, ids: Sequence[UUID], **counts: int) -> None:
    """And read what the erasure signed, so that it can be marked as the peer's own."""
    about = {"soul": str(intake.soul.id), **counts, **intake.signed(ids)}
    journal(intake.access, "peer.erased", about, scope=intake.soul.scopes)
    catch_up(intake.peer)
    intake.load(ids)
