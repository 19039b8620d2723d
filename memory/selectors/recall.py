"""Recall: candidates by words and by meaning, inside the visible spaces, then one ranking."""

from django.db import connection
from pgvector import HalfVector

from memory.embedder import EmbedderUnavailable, current_embedder
from memory.ranking import Candidate, rank
from memory.schemas import MOST_RECALLED, RecalledMemory, RecallQuery
from memory.selectors.memories import served, with_people
from memory.selectors.spaces import View, open_view
from memory.terms import terms_of
from orgs.access import Access
from orgs.tenancy import org_transaction

_CANDIDATES = """
WITH eligible AS ({eligible}),
matches AS (
    SELECT memory_id, frequency, length, count(*) OVER (PARTITION BY term) AS holders
    FROM memory_posting WHERE space_id = ANY(%s) AND term = ANY(%s)
),
words AS (
    SELECT memory_id, sum(
        ln(1 + (%s::float - holders + 0.5) / (holders + 0.5))
        * frequency * 2.2 / (frequency + 1.2 * (0.25 + 0.75 * length / %s::float))
    ) AS score
    FROM matches WHERE memory_id IN (SELECT id FROM eligible) GROUP BY memory_id
),
meaning AS (
    SELECT memory_id, -(vector <#> %s::halfvec) AS score FROM memory_embedding
    WHERE space_id = ANY(%s) AND model = %s AND memory_id IN (SELECT id FROM eligible)
)
SELECT memory_id, coalesce(words.score, 0), meaning.score FROM (
    (SELECT memory_id FROM words ORDER BY score DESC LIMIT %s)
    UNION (SELECT memory_id FROM meaning WHERE score IS NOT NULL ORDER BY score DESC LIMIT %s)
) AS best LEFT JOIN words USING (memory_id) LEFT JOIN meaning USING (memory_id)
"""


def recall(access: Access, reference: str, query: RecallQuery) -> list[RecalledMemory]:
    try:
        vector = HalfVector(current_embedder().embed([query.query])[0]).to_text()
    except EmbedderUnavailable:
        vector = None
    with org_transaction(access.org.id):
        view = open_view(access, reference, query.user_id)
        if not view.spaces:
            return []
        best = dict(rank(_candidates(view, query, vector))[: query.limit])
        found = with_people(served(view, query)).in_bulk(best)
    return [RecalledMemory.of_memory(found[pk], score=best[pk]) for pk in best if pk in found]


def _candidates(view: View, query: RecallQuery, vector: str | None) -> list[Candidate]:
    eligible, parameters = served(view, query).values("id").query.sql_with_params()
    spaces = [space.id for space in view.spaces]
    count = sum(space.memory_count for space in view.spaces)
    mean_length = (sum(space.term_count for space in view.spaces) or 1) / (count or 1)
    terms = terms_of(query.query, view.access.org.language)
    model = current_embedder().name
    with connection.cursor() as cursor:
        cursor.execute(
            _CANDIDATES.format(eligible=eligible),
            [
                *parameters,
                *(spaces, terms, count, mean_length),
                *(vector, spaces, model),
                *(MOST_RECALLED, MOST_RECALLED),
            ],
        )
        return [Candidate(*row) for row in cursor]
