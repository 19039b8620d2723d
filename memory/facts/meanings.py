"""Facts' vectors, kept so that a speaker's whole past need not be encoded for each sentence."""

from collections.abc import Sequence

import numpy as np

from memory.facts.comparing import Comparer
from memory.facts.selectors import Known
from memory.learning.models import Meaning
from soulkeep.lib.prepared import insert


def load_meanings(comparer: Comparer, known: Sequence[Known]) -> set[int]:
    """Returns the ids of those that had one."""
    texts = {each.memory.id: each.memory.content for each in known}
    stored = dict(Meaning.objects.filter(memory__in=texts).values_list("memory", "vector"))
    for memory_id, vector in stored.items():
        comparer.meanings[texts[memory_id]] = np.frombuffer(vector, "<f2").astype(np.float32)
    return set(stored)


def store_meanings(comparer: Comparer, known: Sequence[Known], stored: set[int]) -> None:
    """The caller holds their space's lock."""
    rows = [
        Meaning(org_id=fact.org_id, memory=fact, vector=vector.astype("<f2").tobytes())
        for fact, _ in known
        if fact.id not in stored and (vector := comparer.meanings.get(fact.content)) is not None
    ]
    insert(rows, ignore_conflicts=True)
