"""Turning votes into each memory's merit, from -1 to 1, which recall reads as it ranks.

A person has one opinion of a memory, however often they vote. A credential is one voice, the mean
of its people's opinions, since a service key can invent any number of people.
"""

from collections.abc import Collection

from django.db import connection

from memory.context.models import Merit
from memory.models import Memory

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


def lock_memories(ids: Collection[int]) -> list[int]:
    """Those that are still there. Of two voters, the second then sees the first's vote."""
    memories = Memory.objects.filter(id__in=ids).order_by("id")
    return list(memories.select_for_update(no_key=True).values_list("id", flat=True))


def weigh_votes(ids: Collection[int]) -> None:
    """The caller has locked these memories."""
    Merit.objects.filter(memory__in=ids).delete()
    with connection.cursor() as cursor:
        cursor.execute(_WEIGH, {"ids": list(ids), "quorum": QUORUM})
