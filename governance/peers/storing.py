"""Storing the memories that a peer has and we lack, through the write gate."""

from collections.abc import Sequence
from functools import cached_property
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from governance.models import Carried
from governance.peers.bounds import covers, within
from governance.peers.graph import graphs_of, merge_graphs
from governance.peers.intake import Intake
from governance.peers.marks import stamps
from governance.peers.messages import Edition, Obstacle, Record
from governance.peers.tracking import RECEIVED, end, rows_for, save_rows
from memory.lifecycle import pass_on_needs
from memory.models import Document, Memory, Review, Source, Space
from memory.models.memories import RETOLD
from memory.schemas import NewMemory
from memory.selectors.editions import key_of
from memory.services.spaces import Placement, lock_spaces, place
from memory.write import Origin, Writing
from orgs.encryption.fields import digests_of
from orgs.selectors.access import person_named
from orgs.services.erasure_list import listed_names, listed_since
from orgs.services.scopes import add_nodes, journal_nodes
from soulkeep.lib.prepared import insert

State = Memory.State
Address = tuple[str | None, tuple[str, ...]]


def store(intake: Intake, ids: Sequence[UUID]) -> None:
    _Storing(intake, [intake.records[each] for each in ids]).run()


class _Storing:
    def __init__(self, intake: Intake, records: list[Record]) -> None:
        self._intake, self._records = intake, records
        self._access, self._peer, self._obstacles = intake.access, intake.peer, intake.obstacles
        self._people: dict[str, Obstacle | None] = {}
        self._new: list[Memory] = []

    def run(self) -> None:
        intake = self._intake
        ids = {each for record in self._records for each in (record.id, *record.rests_on)}
        intake.load(ids)
        absent = [r for r in self._records if r.id not in intake.memories and self._admits(r)]
        added = add_nodes(self._access, {scope for record in absent for scope in record.scopes})
        places = self._places(absent)
        intake.load_locked(ids)
        with Writing(self._access, intake.soul) as writing:
            while ready := [record for record in absent if self._is_ready(record, absent)]:
                absent = [record for record in absent if record not in ready]
                self._write(writing, ready, places)
            self._obstacles |= {record.id: Obstacle.WAITS for record in absent}
            self._finish()
            if self._new:
                writing.action = RECEIVED
                writing.signed = intake.signed(memory.public_id for memory in self._new)
        journal_nodes(self._access, added)

    def _admits(self, record: Record) -> bool:
        if self._intake.rows[record.id].fate or record.id in self._intake.outside:
            obstacle: Obstacle | None = Obstacle.DECLINED
        elif not (record.scopes or record.user_id) or not covers(self._peer, record.scopes):
            obstacle = Obstacle.DECLINED
        else:
            obstacle = self._obstacle_for(record.user_id) if record.user_id else None
        if obstacle:
            self._obstacles[record.id] = obstacle
        return obstacle is None

    def _obstacle_for(self, user_id: str) -> Obstacle | None:
        """They agreed on the peer. A member here must agree here too, as it is their own memory."""
        if user_id not in self._people:
            person = person_named(user_id)
            consent = person and self._peer.consents.filter(person=person).first()
            is_erased = not person and listed_names(self._access).person(user_id) in self._erased
            if is_erased or not self._peer.people:
                self._people[user_id] = Obstacle.DECLINED
            else:
                agrees = consent.is_given if consent else not (person and person.account_id)
                self._people[user_id] = None if agrees else Obstacle.CONSENT
        return self._people[user_id]

    @cached_property
    def _erased(self) -> set[str]:
        return {name for erased in listed_since(self._access, None) for name in erased.names}

    def _places(self, records: list[Record]) -> dict[Address, Placement]:
        addresses = list(dict.fromkeys(map(_address_of, records)))
        samples = [NewMemory.of(content="-", user_id=u, scope=list(s)) for u, s in addresses]
        placed = place(self._access, self._intake.soul, samples) if samples else []
        lock_spaces(memory.space for memory in self._intake.memories.values())
        return dict(zip(addresses, placed, strict=True))

    def _is_ready(self, record: Record, absent: list[Record]) -> bool:
        return not record.rests_on or record.rests_on.isdisjoint(each.id for each in absent)

    def _write(
        self, writing: Writing, records: list[Record], places: dict[Address, Placement]
    ) -> None:
        drafts, here = [], self._intake.memories
        for record in records:
            if obstacle := self._obstacle_in_links(record):
                self._obstacles[record.id] = obstacle
                continue
            draft = self._draft(record, places[_address_of(record)])
            if rival := self._rival_of(record, draft):
                self._settle(writing, draft, rival)
            else:
                drafts.append(draft)
        writing.add(drafts, Origin.PEER)
        self._new += drafts
        here |= {memory.public_id: memory for memory in self._new}

    def _obstacle_in_links(self, record: Record) -> Obstacle | None:
        """Nothing may come that an erasure here would have taken, had it been here then."""
        rows, here = self._intake.rows, self._intake.memories
        gone = {each for each in record.rests_on if rows[each].fate}
        needed = {each for each, is_needed in record.sources.items() if is_needed}
        needed |= set(filter(None, [record.origin, record.exchange]))
        if record.replaces and record.body.correction_reason == RETOLD:
            needed.add(record.replaces)
        if gone & needed or (record.sources and gone >= record.sources.keys()):
            end(rows[record.id], Carried.Fate.ERASED)
            return Obstacle.DECLINED
        is_cut_here = any(rows[each].is_owed for each in record.rests_on - gone)
        return Obstacle.WAITS if is_cut_here or record.rests_on - gone - here.keys() else None

    def _draft(self, record: Record, placement: Placement) -> Memory:
        here, links = self._intake.memories, ("replaces", "origin", "exchange")
        memory = Memory(
            org=self._access.org,
            public_id=record.id,
            space=placement.space,
            subject=placement.subject,
            document=self._document(record.document, placement.space),
            **{name: here.get(getattr(record, name)) for name in links},
            **record.body.model_dump(),
            **record.marks.model_dump(),
        )
        memory.ended_at = (
            None if memory.state == State.ACTIVE else memory.ended_at or timezone.now()
        )
        if earlier := memory.replaces:
            memory.line = earlier.line = earlier.line or memory.line or earlier.public_id
            earlier.save(update_fields=["line"])
        return memory

    def _document(self, edition: Edition | None, space: Space) -> Document | None:
        if edition is None or not space.scopes:
            return None
        fields = self._intake.screen.value(edition.model_dump())
        fields["title_key"] = key_of(fields["title"])
        same = Document.objects.filter(space=space, external_id=fields["external_id"])
        if not edition.external_id:
            same = same.filter(title_digest__in=digests_of([fields["title_key"]], [space]))
        document = same.first()
        if document is None or document.updated_at < edition.updated_at:
            document = document or Document(org=self._access.org, space=space)
            for name, value in fields.items():
                setattr(document, name, value)
            document.save()
        return document

    def _rival_of(self, record: Record, draft: Memory) -> Memory | None:
        """A version that is served here, and that the sender did not know of."""
        if draft.state != State.ACTIVE or not draft.line:
            return None
        in_line = Q(line=draft.line) | Q(public_id=draft.line)
        versions = Memory.objects.filter(in_line, space=draft.space).select_related("space")
        by_id, earlier = {memory.id: memory for memory in versions}, draft.replaces_id
        while earlier in by_id:
            version = by_id.pop(earlier or 0)
            # One that was never served here may itself be a rival of the one that it would replace.
            earlier = version.replaces_id if version.ended_at else None
        told = self._intake.records
        standing = (memory for memory in by_id.values() if memory.state == State.ACTIVE)
        ended = {each.id for each in told.values() if each.marks.state != "active"}
        return next((memory for memory in standing if memory.public_id not in ended), None)

    def _settle(self, writing: Writing, draft: Memory, rival: Memory) -> None:
        """Only one side may choose, or each might choose the other's. The host does, if it can."""
        peer, owner = self._peer, draft.space.owner
        known = rows_for(peer, [rival.public_id]).values()
        if peer.url and peer.sends and within(peer, [rival], known):
            self._obstacles[draft.public_id] = Obstacle.REVIEW
            return
        self._new.append(draft)
        if not owner or owner.is_member:
            draft.state, draft.replaces = State.PENDING_REVIEW, rival
            reason = f"It was corrected both here and on the peer {peer.name}. This is theirs."
            writing.add([draft], Origin.PEER, kind=Review.Kind.CORRECTION, reason=reason)
        elif draft.recorded_at > rival.recorded_at:  # Nobody may review an outsider's own memory.
            draft.replaces = rival
            writing.add([draft], Origin.PEER)
            writing.changing.end([rival], State.SUPERSEDED)
        else:
            draft.state, draft.ended_at = State.SUPERSEDED, timezone.now()
            writing.add([draft], Origin.PEER)

    def _finish(self) -> None:
        """Link them up, and note what the peer has, so that none of it is sent back."""
        here, rows = self._intake.memories, self._intake.rows
        taken = {here[r.id]: r for r in self._records if r.id in here}
        self._link(taken)
        # A graph that was drawn from other words may have some that were taken out here.
        merge_graphs({m: r.graph for m, r in taken.items() if m.content == r.body.content})
        graphs = graphs_of(taken)
        for memory, record in taken.items():
            row = rows[record.id]
            row.is_known, row.sources = True, memory.sources
            row.agreed |= stamps(memory, {"graph": graphs[memory.id]})
        for memory in self._new:
            row, record = rows[memory.public_id], taken[memory]
            # As the policy on secrets left it, which must not pass for a change.
            row.agreed |= stamps(memory, record.marks.model_dump() | {"metadata": memory.metadata})
            row.is_cut = record.is_redacted
        for document_id in {memory.document_id for memory in self._new if memory.document_id}:
            count = Memory.objects.filter(document=document_id).count()
            Document.objects.filter(id=document_id).update(passage_count=count)
        save_rows(rows[r.id] for r in self._records if r.id in here or rows[r.id].fate)

    def _link(self, taken: dict[Memory, Record]) -> None:
        here, new = self._intake.memories, []
        links = set(Source.objects.filter(memory__in=taken).values_list("memory", "source"))
        for memory, record in taken.items():
            told = {here[each]: needed for each, needed in record.sources.items() if each in here}
            lacking = [source for source in told if (memory.id, source.id) not in links]
            if not lacking:
                continue
            # It has moved on from an earlier version of its source, and so outlives that one.
            lines = {source.line for source in lacking if source.line}
            left = Source.objects.filter(memory=memory, source__line__in=lines).exclude(
                source__in=told
            )
            dropped = set(left.values_list("source__public_id", flat=True))
            left.delete()
            kept = [each for each in memory.sources if each not in dropped]
            memory.sources = list(dict.fromkeys([*kept, *(each.public_id for each in lacking)]))
            memory.save(update_fields=["sources"])
            on = {"org_id": memory.org_id, "memory_id": memory.id}
            new += [Source(**on, source_id=each.id, is_needed=told[each]) for each in lacking]
        insert(new)
        pass_on_needs({link.source_id for link in new if link.is_needed})


def _address_of(record: Record) -> Address:
    return record.user_id, tuple(record.scopes)
