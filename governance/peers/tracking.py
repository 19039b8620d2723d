"""Reading the soul's chain for what a peer is owed. The caller holds the peer's lock."""

from collections.abc import Collection, Iterable
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from governance.models import Carried, Peer
from memory.models import Memory
from orgs.access import Access
from orgs.services.erasure_list import listed_since
from soulkeep.lib.chunks import chunks
from souls.models import ChainEntry, TrustChain

FORGET, REDACT = "memory.forget", "memory.redact"
RECEIVED, RECALLED = "peer.received", "peer.recalled"
ENTRIES_AT_ONCE, IDS_AT_ONCE = 200, 5000

Fate = Carried.Fate

_KEY = ["org", "peer", "public_id"]
_COLUMNS = [f.name for f in Carried._meta.concrete_fields if f.name not in _KEY]


def rows_for(peer: Peer, ids: Iterable[UUID]) -> dict[UUID, Carried]:
    """One for each id, unsaved if it is new."""
    rows = {each: Carried(org_id=peer.org_id, peer=peer, public_id=each) for each in ids}
    for chunk in chunks(list(rows)):
        rows |= {row.public_id: row for row in peer.carried.filter(public_id__in=chunk)}
    return rows


def save_rows(rows: Iterable[Carried]) -> None:
    Carried.objects.bulk_create(
        rows, batch_size=500, update_conflicts=True, unique_fields=_KEY, update_fields=_COLUMNS
    )


def entries_of(peer: Peer) -> QuerySet[ChainEntry]:
    return TrustChain.objects.get(soul=peer.soul_id).entries.order_by("seq")


def catch_up(peer: Peer) -> None:
    while read_chain(peer):
        continue


def read_chain(peer: Peer) -> bool:
    """One slice. Says whether there may be more."""
    read: list[tuple[ChainEntry, list[UUID]]] = []
    entries = list(entries_of(peer).filter(seq__gte=peer.read_to)[:ENTRIES_AT_ONCE])
    for entry in entries:
        if sum(len(ids) for _, ids in read) < IDS_AT_ONCE:
            read.append((entry, _named_by(entry)))
    if not read:
        return False
    rows = rows_for(peer, {each for _, ids in read for each in ids})
    for entry, ids in read:
        _note(peer, entry, [rows[each] for each in ids])
    save_rows(rows.values())
    actions = {entry.action for entry, _ in read}
    if not actions.isdisjoint([FORGET, REDACT]):
        _note_moved_links(peer)
    peer.read_to = read[-1][0].seq + 1
    peer.save(update_fields=["read_to"])
    return len(read) < len(entries) or len(entries) == ENTRIES_AT_ONCE


def owe(row: Carried, since: datetime) -> None:
    """An erasure, until the peer confirms it."""
    row.erased_at = row.erased_at if row.is_owed else since
    row.confirmed_at, row.is_known, row.offered_in = None, True, None
    make_due(row)


def make_due(row: Carried) -> None:
    row.is_due, row.retry_at, row.obstacle = True, None, ""


def end(row: Carried, fate: Fate) -> None:
    row.fate, row.agreed, row.offered, row.sources = fate, {}, {}, []


def start_over(access: Access, peer: Peer) -> None:
    """One of the two was restored, so neither can tell any more what the other has."""
    catch_up(peer)
    now, again = timezone.now(), {"is_due": True, "retry_at": None, "offered_in": None}
    peer.carried.update(**again, agreed={}, offered={})
    erased = peer.carried.filter(~Q(fate="") | Q(is_cut=True))
    erased.filter(erased_at=None).update(erased_at=now)
    erased.update(is_known=True, confirmed_at=None)
    # What came after the backup, and has been erased, is on no chain that we still have.
    erasures = listed_since(access, None)
    listed = {each for entry in erasures for each in entry.memories}
    recalled = {each for entry in erasures for each in entry.recalled}
    rows = rows_for(peer, listed - _stored(listed)).values()
    for row in rows:
        row.changed_in = row.changed_in if row.fate == Fate.ERASED else None
        end(row, Fate.RECALLED if row.public_id in recalled else Fate.ERASED)
        owe(row, now)
    save_rows(rows)
    peer.version_agreed = 0
    peer.save(update_fields=["version_agreed"])


def _stored(ids: Collection[UUID]) -> set[UUID]:
    found = (Memory.objects.filter(public_id__in=chunk) for chunk in chunks(ids))
    return {each for rows in found for each in rows.values_list("public_id", flat=True)}


def _named_by(entry: ChainEntry) -> list[UUID]:
    payload = entry.payload
    is_listing = "digests" in payload or entry.action in {FORGET, RECALLED}
    listed = payload.get("ids", []) if is_listing else []
    named = [*listed, *payload.get("changed", ()), *payload.get("rewritten", ())]
    return list(map(UUID, dict.fromkeys(named)))


def _note(peer: Peer, entry: ChainEntry, rows: list[Carried]) -> None:
    payload = entry.payload
    written = set(payload["ids"] if "digests" in payload else ())
    # A server that had the soul already may hold what was erased here while the two were apart.
    is_earlier = peer.had_soul and entry.timestamp < (peer.paired_at or entry.timestamp)
    is_erasure = entry.action in {FORGET, RECALLED}
    for row in (r for r in rows if not r.fate or (is_erasure and r.fate == Fate.WITHDRAWN)):
        name = str(row.public_id)
        row.changed_in = entry.seq
        if name in written or name in payload.get("rewritten", ()):
            row.written_in = entry.seq
        row.is_copy |= name in written and entry.action == RECEIVED
        if is_erasure:
            end(row, Fate.ERASED if entry.action == FORGET else Fate.RECALLED)
            row.is_due = False
        else:
            row.is_cut |= entry.action == REDACT
            make_due(row)
        if (is_erasure or entry.action == REDACT) and (row.is_known or is_earlier):
            owe(row, entry.timestamp)


def _note_moved_links(peer: Peer) -> None:
    """No entry says that a fact has gained a source, and an erasure there would take it."""
    moved = Memory.objects.filter(public_id=OuterRef("public_id"))
    moved = moved.exclude(sources=OuterRef("sources"))
    peer.carried.filter(Exists(moved), is_known=True, is_due=False, fate="").update(is_due=True)
