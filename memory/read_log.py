"""The read log, and the uses behind ACT-R activation.

Reads pass through Redis and are stored in bulk, so that none waits on a write. While Redis is
down or full, each is stored at once instead.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any, cast
from uuid import UUID, uuid4

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone
from redis import RedisError

from memory.context.models import Call
from memory.models import Memory, Miss, Read
from memory.schemas import MemoryOut
from memory.topics import Unanswered
from orgs.access import Access, in_org
from orgs.models import Hold, Org, Person
from orgs.policy import policy_of
from orgs.tenancy import org_transaction
from soulkeep.lib.chunks import chunks
from soulkeep.lib.prepared import insert
from soulkeep.lib.redis import redis_client
from souls.models import Soul

_WAITING = "soulkeep:reads"
MOST_WAITING = 10_000

_ADD_USES = """
INSERT INTO memory_usage AS usage (org_id, memory_id, uses, last_used_at)
SELECT org_id, id, times, %s FROM unnest(%s::uuid[], %s::int[]) AS used (wanted, times), LATERAL (
    SELECT org_id, id FROM memory_memory WHERE public_id = wanted FOR KEY SHARE SKIP LOCKED
) AS memory
ORDER BY id
ON CONFLICT (org_id, memory_id)
DO UPDATE SET uses = usage.uses + excluded.uses, last_used_at = excluded.last_used_at
"""


def note_read(
    access: Access,
    memories: Sequence[MemoryOut],
    *,
    is_use: bool = False,
    miss: Unanswered | None = None,
) -> None:
    """`access` is the one that was served, with its person."""
    note_ids_read(access, [memory.id for memory in memories], is_use=is_use, miss=miss)


def note_ids_read(
    access: Access,
    ids: Sequence[UUID],
    *,
    is_use: bool = False,
    unasked: Collection[UUID] = (),
    miss: Unanswered | None = None,
) -> None:
    """Those that came `unasked`, as a profile does, are read but not used."""
    if ids or miss:
        _note(access, ids, is_use=is_use, unasked=unasked, miss=miss)


def note_all_read(access: Access, ids: Iterable[UUID]) -> None:
    """For a download or an opening, which is logged even if it holds no memory."""
    for some in list(chunks(ids)) or [[]]:
        _note(access, some, is_use=False)


@in_org
def note_exported(access: Access, memories: QuerySet[Memory]) -> None:
    """For an export of everyone's memory: lines for each owner, in the export's own record."""
    rows = memories.order_by("space__owner", "id").values_list("space__owner", "public_id")
    lines = (
        (owner, [memory_id for _, memory_id in some])
        for owner, owned in groupby(rows.iterator(), itemgetter(0))
        for some in chunks(owned)
    )
    key_id = access.key.id if access.key else None
    for owner, ids in list(lines) or [(None, [])]:
        Read.objects.create(
            org=access.org, actor=access.actor, key_id=key_id, person_id=owner, memory_ids=ids
        )


def note_opened(access: Access) -> None:
    """Whatever else a key or the operator is shown of a member, such as what was learnt of them.

    It is a read of no memory, and is dropped if the same caller's other reads say as much.
    """
    if access.member is None and access.person and access.person.is_member:
        _note(access, [], is_use=False)


def _note(
    access: Access,
    ids: Sequence[UUID],
    *,
    is_use: bool,
    unasked: Collection[UUID] = (),
    miss: Unanswered | None = None,
) -> None:
    read = {
        "id": str(uuid4()),
        "org_id": str(access.org.id),
        "created_at": timezone.now().isoformat(),
        "actor": access.actor,
        "key_id": access.key and str(access.key.id),
        "person_id": access.person and str(access.person.id),
        "memory_ids": list(map(str, ids)),
        "is_use": is_use,
        "unasked": list(map(str, unasked)),
        "miss": miss,
    }
    entry = json.dumps(read)
    with suppress(RedisError):
        if redis_client().rpush(_WAITING, entry) <= MOST_WAITING:
            return
        redis_client().lrem(_WAITING, -1, entry)
    _store(access.org.id, [read])


def store_reads() -> None:
    """Move every org's waiting reads into the database. They leave Redis only once they are in."""
    turn = redis_client().lock(f"{_WAITING}:turn", timeout=60)
    if not turn.acquire(blocking=False):
        return
    try:
        entries = cast(list[bytes], redis_client().lrange(_WAITING, 0, MOST_WAITING - 1))
        by_org = defaultdict(list)
        for read in map(json.loads, entries):
            by_org[UUID(read["org_id"])].append(read)
        for org_id in Org.objects.filter(id__in=by_org).values_list("id", flat=True):
            _store(org_id, by_org[org_id])
        redis_client().ltrim(_WAITING, len(entries), -1)
    finally:
        turn.release()


@in_org
def prune_logs(access: Access) -> None:
    """The read log, and the gateway's. A hold on the whole org keeps them both."""
    if not Hold.objects.filter(person=None, company=None, scope="").exists():
        long_ago = timezone.now() - timedelta(policy_of(access.org).read_log_days)
        for log in (Read, Call, Miss):
            log.objects.filter(created_at__lt=long_ago).delete()


def _store(org_id: UUID, reads: list[dict[str, Any]]) -> None:
    uses = Counter[str]()
    for read in reads:
        asked = set(read["memory_ids"]) - set(read.pop("unasked", ()))
        uses.update(asked if read.pop("is_use") else ())
    with org_transaction(org_id), connection.cursor() as cursor:
        people = Person.objects.filter(id__in={read["person_id"] for read in reads} - {None})
        unerased = {None, *map(str, people.values_list("id", flat=True))}
        reads = _store_misses([read for read in reads if read["person_id"] in unerased])
        insert([Read(**read) for read in _telling(reads)], ignore_conflicts=True)
        cursor.execute(_ADD_USES, [timezone.now(), list(uses), list(uses.values())])


def _store_misses(reads: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Returns the reads, less those that were nothing but a miss."""
    missed = {read["id"]: miss for read in reads if (miss := read.pop("miss", None))}
    if missed:
        named = Soul.objects.filter(id__in={soul_id for soul_id, _ in missed.values()})
        souls = set(map(str, named.values_list("id", flat=True)))
        shared = ("id", "org_id", "created_at", "person_id", "key_id")
        rows = [
            Miss(soul_id=miss[0], topic=miss[1], **{name: read[name] for name in shared})
            for read in reads
            if (miss := missed.get(read["id"])) and miss[0] in souls
        ]
        insert(rows, ignore_conflicts=True)
    return [read for read in reads if read["memory_ids"] or read["id"] not in missed]


def _telling(reads: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those that name memories; and one of the rest for each caller and person with none."""
    between = itemgetter("actor", "person_id")
    naming = [read for read in reads if read["memory_ids"]]
    told = set(map(between, naming))
    return [*naming, *{between(r): r for r in reads if between(r) not in told}.values()]
