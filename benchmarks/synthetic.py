"""Large amounts of memory, made from the turns of a LoCoMo file."""

from collections.abc import Iterator
from itertools import islice
from random import Random
from uuid import UUID

import numpy as np
from django.db import connections, transaction

from benchmarks.locomo_data import Conversation
from common.terminal import note
from memory.embedders import Vector, current_embedder
from memory.embedders.base import unit
from memory.models import Memory, Space
from memory.services.vectors import store_vectors
from orgs.access import Access
from orgs.tenancy import org_transaction

SITTING = 20
# The length of the random part of a made-up vector, beside 1 for the real part.
NOISE = 0.3


class Mixer:
    """Makes distinct memories, each from the start of one turn and the end of another.

    Each one's vector is the sum of those turns' real vectors and some noise, because embedding so
    many would take hours.
    """

    def __init__(self, conversations: list[Conversation]) -> None:
        self._turns = [turn for each in conversations for turn in each.turns.values()]
        self._vectors = current_embedder().embed_passages([turn["content"] for turn in self._turns])
        self._parents: dict[str, tuple[int, int]] = {}

    def memories(self, count: int, seed: int) -> list[dict[str, str]]:
        return list(islice(self._endless(Random(seed)), count))

    def give_vectors(self, access: Access, soul_id: str) -> None:
        noise = np.random.default_rng(0)
        with org_transaction(access.org.id):
            rows = Memory.objects.filter(space__soul=UUID(soul_id)).values_list("id", "content")
            remaining = iter(list(rows.order_by("id")))
        while chunk := list(islice(remaining, 1000)):
            vectors = {memory_id: [self._vector(text, noise)] for memory_id, text in chunk}
            store_vectors(access, current_embedder().name, vectors)

    def _endless(self, random: Random) -> Iterator[dict[str, str]]:
        while True:
            first, second = random.sample(range(len(self._turns)), 2)
            start, end = (self._turns[index]["content"].split() for index in (first, second))
            text = " ".join(start[: len(start) // 2 + 1] + end[len(end) // 2 :])
            if text not in self._parents:
                sitting = f"sitting-{len(self._parents) // SITTING}"
                self._parents[text] = (first, second)
                yield self._turns[first] | {"content": text, "conversation": sitting}

    def _vector(self, text: str, noise: np.random.Generator) -> Vector:
        real = unit(sum(self._vectors[index] for index in self._parents[text]))
        return unit(real + NOISE * unit(noise.standard_normal(len(real))))


def copy_person(space: Space, copies: int) -> None:
    """Give new people of the same soul a copy each of this space, with its postings and vectors.

    As the database's owner, in SQL: through the API a million memories take a quarter of an hour.
    """
    with connections["admin"].cursor() as cursor:
        for number in range(copies):
            if number % 100 == 0:
                note(f"Filling: {number} of {copies} people.")
            with transaction.atomic("admin"):
                values: dict[str, str | int | UUID] = {
                    "name": f"copy-{number}",
                    "space": space.id,
                    "shift": (number + 1) * 10**7,
                }
                cursor.execute(_COPY, values)


def settle() -> None:
    """Do now what autovacuum and the checkpointer would otherwise do during a measurement."""
    with connections["admin"].cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")


_COPY = """
SET LOCAL session_replication_role = replica;
WITH original AS (SELECT * FROM memory_space WHERE id = %(space)s),
person AS (
    INSERT INTO orgs_person (id, org_id, created_at, user_id, name, role, is_paused)
    SELECT gen_random_uuid(), org_id, now(), %(name)s, '', '', false
    FROM original RETURNING id, org_id
), alias AS (
    INSERT INTO orgs_alias (id, org_id, created_at, person_id, name)
    SELECT gen_random_uuid(), org_id, now(), id, %(name)s FROM person
), space AS (
    INSERT INTO memory_space (
        id, org_id, created_at, soul_id, owner_id, scopes, covered_by, memory_count, term_count
    ) SELECT gen_random_uuid(), o.org_id, now(), soul_id, person.id, scopes, covered_by,
        memory_count, term_count FROM original o, person RETURNING id
), memories AS (
    INSERT INTO memory_memory (
        id, public_id, space_id, org_id, content, layer, domain, state, visibility, importance,
        confidence, emotion, speaker, conversation, entities, occurred_at, recorded_at, metadata,
        salt, sensitivity, is_pinned, correction_reason, sources, is_archived
    ) SELECT id + %(shift)s, gen_random_uuid(), (TABLE space), org_id, content, layer, domain,
        state, visibility, importance, confidence, emotion, speaker, conversation, entities,
        occurred_at, recorded_at, metadata, salt, sensitivity, is_pinned, correction_reason,
        sources, is_archived
    FROM memory_memory WHERE (org_id, space_id) = ((SELECT org_id FROM original), %(space)s)
), postings AS (
    INSERT INTO memory_posting (memory_id, space_id, org_id, term, frequency, length)
    SELECT memory_id + %(shift)s, (TABLE space), org_id, term, frequency, length
    FROM memory_posting WHERE (org_id, space_id) = ((SELECT org_id FROM original), %(space)s)
)
INSERT INTO memory_embedding (memory_id, space_id, org_id, model, part, vector, signs, batch)
SELECT memory_id + %(shift)s, (TABLE space), org_id, model, part, vector, signs, batch
FROM memory_embedding WHERE (org_id, space_id) = ((SELECT org_id FROM original), %(space)s)
"""
