"""Recalling, and noting what was recalled for ACT-R activation.

Uses pass through Redis and are stored in bulk, so that no read waits on a write. Losing some only
loses a tie-break.
"""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from typing import cast
from uuid import UUID

from django.db import connection
from django.utils import timezone
from redis import RedisError

from common.redis import redis_client
from memory.schemas import RecalledMemory, RecallQuery
from memory.selectors.recall import search
from orgs.access import Access
from orgs.tenancy import org_transaction

_USES = "soulkeep:uses"
MOST_WAITING = 10_000

_ADD_USES = """
INSERT INTO memory_usage AS usage (org_id, memory_id, uses, last_used_at)
SELECT org_id, id, times, %s FROM unnest(%s::uuid[], %s::int[]) AS used (wanted, times),
    LATERAL (SELECT org_id, id FROM memory_memory WHERE public_id = wanted FOR KEY SHARE) AS memory
ORDER BY id
ON CONFLICT (org_id, memory_id)
DO UPDATE SET uses = usage.uses + excluded.uses, last_used_at = excluded.last_used_at
"""


def recall(access: Access, reference: str, query: RecallQuery) -> list[RecalledMemory]:
    found = search(access, reference, query)
    if found and not query.as_of:  # Looking into the past is no use of a memory now.
        entry = json.dumps([str(access.org.id), [str(memory.id) for memory in found]])
        with suppress(RedisError):
            if redis_client().rpush(_USES, entry) > MOST_WAITING:
                redis_client().lpop(_USES)
    return found


def store_uses() -> None:
    """Move the waiting uses, of every org, into the database."""
    by_org: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in cast(list[bytes], redis_client().lpop(_USES, MOST_WAITING) or []):
        org_id, memory_ids = json.loads(entry)
        by_org[org_id].update(memory_ids)
    for org_id, uses in by_org.items():
        with org_transaction(UUID(org_id)), connection.cursor() as cursor:
            cursor.execute(_ADD_USES, [timezone.now(), list(uses), list(uses.values())])
