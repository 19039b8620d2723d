"""Making up a batch, and noting what the peer made of it. The caller holds the peer's lock."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from governance.models import Carried, Peer
from governance.peers.bounds import within
from governance.peers.graph import columns, graphs_of
from governance.peers.identity import identity_of
from governance.peers.marks import MARKS, marks_of, stamps
from governance.peers.messages import Batch, Body, Edition, Entry, Obstacle, Outcome
from governance.peers.tracking import entries_of, read_chain, rows_for, save_rows
from memory.models import Memory, Source
from orgs.signing import message_of
from soulkeep.lib.chunks import chunks
from soulkeep.lib.crypto import canonical_json

MEMORIES_AT_ONCE, ERASURES_AT_ONCE, USUAL_BYTES = 200, 1000, 2 * 1024**2
SOON, LATER = timedelta(seconds=20), timedelta(minutes=5)

Fate, State = Carried.Fate, Memory.State


def make_batch(peer: Peer, number: int) -> Batch:
    """What was offered before and never answered for is offered again."""
    is_behind = read_chain(peer)
    if not peer.sends or is_behind:  # Or something might be sent whose withdrawal is further on.
        return Batch(has_more=is_behind)
    peer.carried.exclude(offered_in=None).update(offered_in=None, is_due=True)
    # Changes come first: what an erasure takes with it depends on them.
    waiting = _due(peer).filter(fate="").order_by("-is_known", "changed_in", "public_id")
    first = list(waiting.values_list("public_id", flat=True)[:MEMORIES_AT_ONCE])
    while (packing := _Packing(peer, first)).size > USUAL_BYTES and len(first) > 1:
        first = first[: len(first) // 2]
    packing.note_offered(number)
    is_ready = not waiting.filter(is_known=True).exists()
    ended = _due(peer).exclude(fate="").order_by("changed_in")
    gone = list(ended[: ERASURES_AT_ONCE * is_ready])
    signed = {row.changed_in for row in gone if row.fate == Fate.ERASED} - {None}
    entries = packing.entries | _entries(peer, signed, most_bytes=USUAL_BYTES)
    gone = [row for row in gone if row.changed_in not in signed - entries.keys()]
    for row in gone:
        row.is_due, row.offered_in = False, number
    save_rows(gone)
    soul = peer.soul
    peer.version_offered = soul.version
    peer.save(update_fields=["version_offered"])
    return Batch(
        records=packing.records,
        erased={row.public_id: row.changed_in for row in gone if row.fate == Fate.ERASED},
        recalled=[row.public_id for row in gone if row.fate != Fate.ERASED],
        entries=entries,
        identity=identity_of(soul) if soul.version != peer.version_agreed else None,
        has_more=_due(peer).exists(),
    )


def note_outcome(peer: Peer, outcome: Outcome) -> None:
    now, rows = timezone.now(), list(peer.carried.filter(offered_in=outcome.number))
    for row in rows:
        obstacle = outcome.obstacles.get(row.public_id)
        row.offered_in, row.obstacle = None, obstacle or ""
        if obstacle is None:
            row.agreed, row.offered, row.retry_at = row.offered, {}, None
            row.confirmed_at = now if row.is_owed else row.confirmed_at
        elif obstacle != Obstacle.DECLINED:
            is_brief = obstacle in {Obstacle.WAITS, Obstacle.REVIEW}
            row.is_due, row.retry_at = True, now + (SOON if is_brief else LATER)
    save_rows(rows)
    peer.sent += sum(not row.obstacle for row in rows)
    peer.version_agreed = peer.version_offered
    peer.save(update_fields=["sent", "version_agreed"])


def _due(peer: Peer) -> QuerySet[Carried]:
    return peer.carried.filter(Q(retry_at=None) | Q(retry_at__lte=timezone.now()), is_due=True)


def _entries(peer: Peer, seqs: Collection[Any], most_bytes: int | None = None) -> dict[int, Entry]:
    found, size = {}, 0
    for entry in entries_of(peer).filter(seq__in=seqs).iterator(20):
        if most_bytes and size > most_bytes:
            break
        size += len(entry.payload_json)
        found[entry.seq] = Entry(
            message=message_of(entry), payload_json=entry.payload_json, signature=entry.signature
        )
    return found


class _Packing:
    """The records for some memories, and for those that the peer must hear of with them."""

    def __init__(self, peer: Peer, ids: list[UUID]) -> None:
        self._peer = peer
        self._rows = rows_for(peer, ids)
        self._memories: dict[int, Memory] = {}
        self._links: dict[int, dict[int, bool]] = defaultdict(dict)
        self._travelling: set[int] = set()
        self._stamps: dict[UUID, dict[str, str]] = {}
        self._sources: dict[UUID, list[UUID]] = {}
        self._looked_at = set(ids)
        self.records: dict[UUID, dict[str, Any]] = {}
        wanted = set(Memory.objects.filter(public_id__in=ids).values_list("id", flat=True))
        seen = set(wanted)
        while wanted:
            wanted = self._related_to(self._pack(wanted)) - seen
            seen |= wanted
        signed = {r[name] for r in self.records.values() for name in ("written_in", "changed_in")}
        self.entries = _entries(peer, signed)
        self.size = sum(len(entry.payload_json) for entry in self.entries.values())
        self.size += sum(len(canonical_json(record)) for record in self.records.values())

    def note_offered(self, number: int) -> None:
        for public_id in self._looked_at:
            row = self._rows[public_id]
            row.is_due = False
            row.sources = self._sources.get(public_id, row.sources)
            if public_id in self.records:
                row.is_known, row.offered_in, row.offered = True, number, self._stamps[public_id]
        save_rows(self._rows[public_id] for public_id in self._looked_at)

    def _pack(self, ids: Collection[int]) -> list[Memory]:
        """Returns those of which the peer has something to learn."""
        self._load(ids)
        memories = [self._memories[i] for i in sorted(ids) if i in self._travelling]
        graphs, packed = graphs_of(memories), []
        for memory in memories:
            row, marks, graph = self._rows[memory.public_id], marks_of(memory), graphs[memory.id]
            now = stamps(memory, marks | {"graph": graph})
            # An offer that was never answered for may have been taken, and may have to be undone.
            differing = [
                n for n in now if {row.agreed.get(n), row.offered.get(n, now[n])} != {now[n]}
            ]
            self._looked_at.add(memory.public_id)
            self._stamps[memory.public_id], self._sources[memory.public_id] = now, memory.sources
            if differing or row.is_owed or row.sources != memory.sources:
                self.records[memory.public_id] = self._record(memory, row) | {
                    "marks": marks,
                    "changed": [name for name in MARKS if name in differing],
                    "graph": graph,
                }
                packed.append(memory)
        return packed

    def _related_to(self, memories: list[Memory]) -> set[int]:
        """What they rest on; and, since a new version takes facts over, versions and those."""
        versions = [memory.id for memory in memories if memory.replaces_id]
        ended = [memory.id for memory in memories if memory.state == State.SUPERSEDED]
        related = {i for m in memories for i in (*self._links[m.id], *_pointers_of(m))}
        related.update(Source.objects.filter(source__in=versions).values_list("memory", flat=True))
        related.update(Memory.objects.filter(replaces__in=ended).values_list("id", flat=True))
        return related

    def _load(self, ids: Iterable[int]) -> None:
        """With all that they were drawn from: one travels only if all of that may."""
        new: list[Memory] = []
        related = Memory.objects.select_related("space__owner", "subject", "document")
        while wanted := set(ids) - self._memories.keys():
            found = [m for chunk in chunks(wanted) for m in related.filter(id__in=chunk)]
            self._memories |= {memory.id: memory for memory in found}
            for chunk in chunks(found):
                for link in Source.objects.filter(memory__in=chunk):
                    self._links[link.memory_id][link.source_id] = link.is_needed
            ids = [i for m in found for i in (*self._links[m.id], *_pointers_of(m))]
            new += found
        self._rows |= rows_for(self._peer, {m.public_id for m in new} - self._rows.keys())
        chosen = within(self._peer, new, [self._rows[memory.public_id] for memory in new])
        self._travelling |= {memory.id for memory in chosen if self._is_fit(memory)}
        unknown = {m.id for m in chosen if not self._rows[m.public_id].is_known}
        while stuck := {
            i for i in unknown & self._travelling if not self._links[i].keys() <= self._travelling
        }:
            self._travelling -= stuck

    def _is_fit(self, memory: Memory) -> bool:
        row = self._rows[memory.public_id]
        if row.fate or row.written_in is None:
            return False
        was_served = memory.state == State.ACTIVE or memory.ended_at is not None
        return row.is_known or (was_served and not memory.needs)

    def _record(self, memory: Memory, row: Carried) -> dict[str, Any]:
        def named(memory_id: int | None) -> str | None:
            is_told = memory_id is not None and memory_id in self._travelling
            return str(self._memories[memory_id or 0].public_id) if is_told else None

        person, links = memory.space.owner or memory.subject, self._links[memory.id]
        return {
            "id": str(memory.public_id),
            "scopes": memory.space.scopes,
            "user_id": person and person.user_id,
            "body": columns(memory, Body),
            "is_redacted": row.is_cut,
            "replaces": named(memory.replaces_id),
            "origin": named(memory.origin_id),
            "exchange": named(memory.exchange_id),
            "sources": {name: is_needed for i, is_needed in links.items() if (name := named(i))},
            "document": memory.document and columns(memory.document, Edition),
            "written_in": row.written_in,
            "changed_in": row.changed_in,
            "space": str(memory.space_id),
            "salt": bytes(memory.salt).hex(),
        }


def _pointers_of(memory: Memory) -> list[int]:
    return list(filter(None, [memory.replaces_id, memory.origin_id, memory.exchange_id]))
