"""Turning votes into each memory's merit, from -1 to 1, which recall reads as it ranks.

A person has one opinion of a memory, however often they vote. A credential is one voice, the mean
of its people's opinions, since a service key can invent any number of people.
"""

from collections.abc import Collection

from django.db import connection

from memory.context.models import Merit
from soulkeep.lib.prepared import fetch

# So one voice moves a memory that others are served by at most this fraction of the bound.
QUORUM = 4

_WEIGH = """
WITH opinions AS (
    SELECT memory_id, min(actor) AS actor, greatest(-1, least(1, sum(weight))) AS opinion
    FROM integrations_vote WHERE memory_id = ANY(%(ids)s) GROUP BY memory_id, voter
), voices AS (
    SELECT memory_id, avg(opinion) AS voice FROM opinions GROUP BY memory_id, actor
)
INSERT INTO integrations_merit (org_id, memory_id, value)
SELECT memory.org_id, memory.id,
    sum(voice) / greatest(count(*), CASE WHEN space.owner_id IS NULL THEN %(quorum)s END)
FROM voices JOIN memory_memory memory ON memory.id = memory_id
    JOIN memory_space space ON space.id = memory.space_id
GROUP BY memory.org_id, memory.id, space.owner_id
"""
# A stronger lock on a memory would look like a change to it, and cost a reply that drew on it.
_KEEP = "SELECT id FROM memory_memory WHERE id = ANY(%s) ORDER BY id FOR KEY SHARE"
_LOCK = """
INSERT INTO integrations_merit AS merit (org_id, memory_id, value)
SELECT org_id, id, 0 FROM memory_memory WHERE id = ANY(%s) ORDER BY id
ON CONFLICT (org_id, memory_id) DO UPDATE SET value = merit.value RETURNING memory_id
"""


def keep_memories(ids: Collection[int]) -> list[int]:
    """Those that are still there. They cannot be erased until commit."""
    return [memory_id for (memory_id,) in fetch(_KEEP, [list(ids)])]


def lock_merits(ids: Collection[int]) -> list[int]:
    """Gives those still there. Of two voters, the second then sees the first's vote."""
    return [memory_id for (memory_id,) in fetch(_LOCK, [keep_memories(ids)])]


def weigh_votes(ids: Collection[int]) -> None:
    """The caller has locked their merits."""
    Merit.objects.filter(memory__in=ids).delete()
    with connection.cursor() as cursor:
        cursor.execute(_WEIGH, {"ids": list(ids), "quorum": QUORUM})
