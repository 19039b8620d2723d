"""Importing memories into a soul that is already here: all or none, with no deduplication."""

import re
from collections import Counter
from collections.abc import Iterator
from zoneinfo import ZoneInfo

from django.db import transaction
from django.utils import timezone

from memory.schemas import NewMemory
from memory.services.remember import draft
from memory.services.spaces import place
from memory.write import Origin, Writing
from orgs.access import Access
from orgs.screening import Screen
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Invalid, Refusal
from soulkeep.lib.progress import counted
from soulkeep.lib.schemas import in_zone
from soulkeep.lib.uploads import Incoming
from soulkeep.portability.files.spool import Spool
from soulkeep.portability.formats.counting import count_within_limit
from soulkeep.portability.formats.knowledge_graph import Graph, is_knowledge_graph
from soulkeep.portability.formats.records import Records
from soulkeep.portability.schemas import Imported, MemoryImport
from soulkeep.portability.services.addresses import check_known
from soulkeep.portability.services.importing import required
from soulkeep.portability.services.knowledge_graph import import_graph
from soulkeep.portability.services.loading import AT_ONCE
from souls.models import Soul
from souls.selectors.souls import writable_soul

Address = tuple[str | None, tuple[str, ...], str | None]


def import_memories(
    access: Access, reference: str, source: Incoming | None, asked: MemoryImport
) -> Imported:
    """Each goes where `remember` would put it; but an admin, like the operator, may name anyone."""
    soul, upload = writable_soul(access, reference), required(source).read_whole()
    if is_knowledge_graph(text := upload.as_text() or ""):
        return import_graph(
            access,
            soul,
            Graph(Screen.of(access.org).value(text.removeprefix("\ufeff"), "file")),
            asked,
        )
    records = Records(upload)
    spool, layers, addresses = Spool(), Counter[str](), Counter[Address]()
    for item in _checked(access, records, asked):
        spool.add(0, item.model_dump(mode="json"))
        layers[item.layer] += 1
        addresses[_address(item)] += 1
    if not spool:
        raise Invalid.field("file", "Holds no memories.")
    with org_transaction(access.org.id), transaction.atomic():
        if access.is_admin:
            check_known(asked.users)
        waiting = _store(access, soul, spool, list(addresses))
        transaction.set_rollback(asked.dry_run)
    unplaced = addresses[None, (), None]
    where = f"shared with the soul's own scope, {soul.scope}" if access.is_admin else "your own"
    notes = {
        f"Records with no user_id or scope, which are now {where}: {unplaced:,}.": unplaced,
        (
            f"Other fields, kept in metadata: {', '.join(records.other_fields)[:300]}."
        ): records.other_fields,
        f"Graph relations, which were not read: {records.relations:,}.": records.relations,
        f"Memories that wait for review: {waiting:,}.": waiting,
    }
    return Imported(
        imported=dict(layers),
        people=len({user_id for user_id, _, _ in addresses if user_id}),
        warnings=list(filter(notes.get, notes)),
        dry_run=asked.dry_run,
    )


def _checked(access: Access, records: Records, asked: MemoryImport) -> Iterator[NewMemory]:
    zone = ZoneInfo(asked.time_zone) if asked.time_zone else access.org.zone
    screen, total = Screen.of(access.org), count_within_limit(records.unchecked())
    usual = {"user_id": asked.user_id, "scope": [asked.scope] if asked.scope else []}
    for where, item in counted(records, "Reading memories", total):
        placed = (
            {"user_id": asked.users.get(item.user_id or "", item.user_id)}
            if item.user_id or item.scope or item.company
            else usual
        )
        moment = item.occurred_at and in_zone(item.occurred_at, zone)
        yield screen.value(item, f"{where}, ").model_copy(update={**placed, "occurred_at": moment})


def _address(item: NewMemory) -> Address:
    return item.user_id, tuple(item.scope), item.company


def _store(access: Access, soul: Soul, spool: Spool, addresses: list[Address]) -> int:
    """Returns how many wait for review."""
    placer = Access.operator(access.org) if access.is_admin else access
    samples = [
        NewMemory.of(content="-", user_id=user, scope=list(scopes), company=company)
        for user, scopes, company in addresses
    ]
    try:
        places = dict(zip(addresses, place(placer, soul, samples), strict=True))
    except Refusal as refusal:
        raise refusal.field("file", re.sub(r"^memories\[\d+\]: ", "", refusal.detail)) from None
    now, read = timezone.now(), map(NewMemory.parse, counted(spool, "Storing memories", len(spool)))
    with Writing(access, soul) as writing:
        for items in chunks(read, AT_ONCE):
            drafts = [draft(access, item, places[_address(item)], now=now) for item in items]
            writing.add(drafts, Origin.IMPORT)
            writing.set_aside()
    journal(
        access, "memory.imported", {"soul": str(soul.id), "memories": len(spool)}, scope=soul.scopes
    )
    return writing.waiting
