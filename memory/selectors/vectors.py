"""Comparing a vector with stored ones, in PostgreSQL."""

from collections.abc import Mapping, Sequence

import numpy as np
from pgvector import HalfVector

from memory.embedders import Vector
from memory.masking import Mask
from memory.models import Embedding, Space
from soulkeep.lib.postgresql.pipeline import Statement
from soulkeep.lib.prepared import fetch_all

_COSINES = """
SELECT wanted, (
    SELECT -min(vector <#> CASE WHEN is_masked THEN %s::halfvec ELSE %s::halfvec END)
    FROM memory_embedding WHERE memory_id = wanted AND model = %s AND vector_dims(vector) = %s
) FROM unnest(%s::bigint[]) AS wanted
"""


def exact_cosines(
    vector: Vector, model: str, memory_ids: Mapping[Space, Sequence[int]]
) -> dict[int, float]:
    """Of each one's nearest passage, in one round trip. With no vector, 0."""
    plain, statements = HalfVector(vector).to_text(), []
    for space, ids in memory_ids.items():
        masked = HalfVector(Mask.of(space, len(vector)).on(vector)).to_text()
        # psycopg would look at each item of a list.
        listed = "{" + ",".join(map(str, ids)) + "}"
        statements.append(Statement(_COSINES, [masked, plain, model, len(vector), listed], True))
    found = fetch_all(*statements) if statements else []
    return {memory_id: cosine or 0 for rows in found for memory_id, cosine in rows}


def unmasked(embedding: Embedding, space: Space) -> Vector:
    vector = np.asarray(embedding.vector, np.float32)
    return Mask.of(space, len(vector)).off(vector) if embedding.is_masked else vector
