"""Large amounts of memory, made from the turns of a LoCoMo file."""

from collections.abc import Iterator
from itertools import islice
from random import Random
from uuid import UUID

import numpy as np
from django.db import connections

from benchmarks.locomo_data import Conversation
from memory.embedders import Vector, current_embedder, unit
from memory.models import Memory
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


def settle() -> None:
    """Do now what autovacuum and the checkpointer would otherwise do during a measurement."""
    with connections["admin"].cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")
