"""Recall: score the memories in the visible spaces, then read the best and put them in order."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, cast

import numpy as np
from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from memory import rescoring
from memory.embedders import EmbedderUnavailable, Vector, current_embedder
from memory.models import Memory, Space
from memory.passages import passages_of
from memory.read_log import note_read
from memory.recall import reranking
from memory.recall.index import Corpus, Floats, open_corpus
from memory.recall.question import Question, Wording, Words
from memory.recall.ranking import Pool, Ranked, Ranking, Standing
from memory.schemas import MOST_RECALLED, Explanation, RecalledMemory, RecallQuery
from memory.selectors.spaces import View, as_it_was, filters_of, open_view
from memory.topics import Unanswered, topic_of
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.lib.prepared import Prepared, fetch_all

BYTES_IN_A_TOKEN = 4
MOST_TRIES = 3
# The relevance below which a result is no answer.
ANSWERING = 0.3

_MEMORIES = Prepared(Memory.objects.all(), "subject")
_EMOTION = Memory._meta.get_field("emotion")
# Each step can be run only one way, by key: a bulk load leaves the planner's statistics wrong.
_FINALISTS = """
WITH best AS (
    SELECT id, overtaken_by_id, exchange_id FROM unnest(%s::bigint[]) AS wanted,
        LATERAL (SELECT * FROM memory_memory WHERE id = wanted OFFSET 0) AS memory
), linked (wanted) AS (
    SELECT unnest(ARRAY[id, overtaken_by_id, exchange_id]) FROM best
    UNION SELECT (SELECT id FROM memory_memory WHERE exchange_id = best.id LIMIT 1) FROM best
)
SELECT m.id, occurred_at, importance, confidence, emotion, is_archived, overtaken_by_id,
    is_surely_overtaken, exchange_id, uses, last_used_at,
    (SELECT value FROM integrations_merit WHERE memory_id = m.id), m.*
FROM linked CROSS JOIN LATERAL (SELECT * FROM ({servable}) AS s WHERE id = wanted OFFSET 0) AS m
LEFT JOIN LATERAL (
    SELECT uses, last_used_at FROM memory_usage WHERE memory_id = m.id OFFSET 0
) AS usage ON true
"""


def recall(
    access: Access, reference: str, query: RecallQuery, *, is_trial: bool = False
) -> list[RecalledMemory]:
    """The best memories for a query, on the record."""
    with org_transaction(access.org.id):
        view = open_view(access, reference, query.user_id, query.audience, company=query.company)
        ranked = _ranked(view, query)
    found = _chosen(query, ranked)
    # Trying a query out, or looking into the past, is no use of a memory now.
    is_use = not (is_trial or query.as_of)
    miss = miss_in(view, query.query, found) if is_use else None
    note_read(view.access, found, is_use=is_use, miss=miss)
    return found


def search_in(view: View, query: RecallQuery) -> list[RecalledMemory]:
    """The same, for a caller that has a view, and that logs whatever it passes on."""
    with org_transaction(view.access.org.id):
        ranked = _ranked(view, query)
    return _chosen(query, ranked)


def miss_in(view: View, question: str, found: Sequence[RecalledMemory]) -> Unanswered | None:
    """What to count, if nothing answers it. Nothing is kept of one who has paused their memory."""
    person = view.access.person
    if any(memory.relevance >= ANSWERING for memory in found) or (person and person.is_paused):
        return None
    return Unanswered(str(view.one_soul.id), topic_of(question))


def _ranked(view: View, query: RecallQuery) -> list[RecalledMemory]:
    """In a number of round trips that no amount of data changes."""
    wanted = max(query.limit, rescoring.SHORTLIST) if settings.RESCORER else query.limit
    if query.max_tokens:  # Some will be passed over as too long.
        wanted = MOST_RECALLED
    view = as_it_was(view, query)
    now = (view.as_of or timezone.now()).astimezone(view.access.org.zone)
    for _ in range(MOST_TRIES):
        if (pool := gather_pool(view, query, now)) is None:
            return []
        ranking = Ranking(pool, query.min_relevance)
        finalists = ranking.finalists(max(wanted, reranking.RERANKED * query.rerank))
        rows = _read(view, pool.corpus, finalists)
        # A new edition may have replaced them since they were scored; neither would be served.
        if rows.keys() >= set(finalists) or not _catch_up(view):
            break
    found = [Standing._make(row[: len(Standing._fields)]) for row in rows.values()]
    emotions = _EMOTION.read_all(cast(bytes, standing.emotion) for standing in found)
    found = [each._replace(emotion=felt) for each, felt in zip(found, emotions, strict=True)]
    ranked = ranking.ranked(found, now, {})
    if query.rerank:
        best = [item.answer or item.id for item in ranked[: reranking.RERANKED]]
        texts = {memory_id: _instance(rows[memory_id]).content for memory_id in best}
        ranked = ranking.ranked(found, now, reranking.additions_for(query.query, texts))
    return [
        RecalledMemory.of_memory(
            _memory(view, rows, item),
            score=item.score,
            relevance=round(item.relevance, 3),
            explain=_explain(ranking, item) if query.explain else None,
        )
        for item in [item for item in ranked if item.id in rows][:wanted]
    ]


def _catch_up(view: View) -> bool:
    """Says whether any of its spaces has lost a memory since it was opened."""
    known = {space.id: space for space in view.spaces}
    outdated = [
        s for s in Space.objects.filter(id__in=known) if s.generation != known[s.id].generation
    ]
    for space in outdated:
        known[space.id].generation = space.generation
        known[space.id].memory_count = space.memory_count
    return bool(outdated)


def _chosen(query: RecallQuery, ranked: list[RecalledMemory]) -> list[RecalledMemory]:
    """Outside the transaction, since a rescorer may be slow."""
    if settings.RESCORER:
        ranked = rescoring.rescored(query.query, ranked)
    limit = MOST_RECALLED if query.has_only_a_budget else query.limit
    return _within(query.max_tokens, ranked)[:limit]


def gather_pool(view: View, query: RecallQuery, now: datetime) -> Pool | None:
    if not view.spaces:
        return None
    corpus = open_corpus(view, filters_of(view, query), current_embedder().name)
    wording = Wording(query.query, usual_language=view.access.org.language, now=now)
    return pool_for(corpus, wording) if len(corpus) else None


def pool_for(corpus: Corpus, wording: Wording) -> Pool:
    question = Question.weigh(wording, corpus)
    words = Words(corpus, question)
    return Pool(corpus, question, words, *_similarities(corpus, question, words))


def _similarities(corpus: Corpus, question: Question, words: Words) -> tuple[Floats, float]:
    """And the query's vagueness."""
    embedder = current_embedder()
    if question.gist:
        with suppress(EmbedderUnavailable):
            vector = embedder.embed_query(passages_of(question.gist)[0])

            def cosines_of(vector: Vector) -> Floats:
                return corpus.cosines(vector, embedder.name, lambda: words.best)

            # Leaning helps to find a fact, but not a turn of a conversation, nor a passage.
            is_passage = corpus.is_passage
            # In a large space, a second comparison would cost a round trip.
            if corpus.is_small and is_passage.any() and not is_passage.all():
                leant = embedder.leaning(vector, 1 - float(corpus.is_turn[~is_passage].mean()))
                cosines = cosines_of(leant)
                cosines[is_passage] = cosines_of(vector)[is_passage]
            else:
                share = 1 - float((corpus.is_turn | is_passage).mean())
                cosines = cosines_of(leant := embedder.leaning(vector, share))
            return (cosines - embedder.chance) / (1 - embedder.chance), embedder.vagueness(leant)
    return np.full(len(corpus), np.nan, np.float32), 0


def _read(view: View, corpus: Corpus, ids: Sequence[int]) -> dict[int, Any]:
    """Under the same rule as a list: an index only ever proposes."""
    if not ids:
        return {}
    servable = _MEMORIES.statement(Q(space__in=view.spaces) & view.searchable)
    sql, values = _FINALISTS.format(servable=servable.sql), [ids, *servable.parameters]
    rows = {row[0]: row for row in fetch_all(servable._replace(sql=sql, parameters=values))[0]}
    # What a finalist leads to must pass the filters too.
    linked = np.array(list(rows.keys() - set(ids)), np.int64)
    if len(linked):
        for memory_id in linked[~np.isin(linked, corpus.columns["id"])].tolist():
            del rows[memory_id]
    return rows


def _instance(row: Sequence[Any]) -> Memory:
    return _MEMORIES.instance(row[len(Standing._fields) :])


def _memory(view: View, rows: dict[int, Any], item: Ranked) -> Memory:
    memory = _instance(rows[item.id])
    memory.space = next(space for space in view.spaces if space.id == memory.space_id)
    if item.answer:
        answer = _instance(rows[item.answer])
        memory.answer = {name: getattr(answer, name) for name in Memory.ANSWER_FIELDS}
    return memory


def _explain(ranking: Ranking, item: Ranked) -> Explanation:
    return Explanation(shares=ranking.shares(item), multipliers=item.multipliers._asdict())


def _within(max_tokens: int | None, memories: list[RecalledMemory]) -> list[RecalledMemory]:
    """The best that fit. One that is too long is passed over, never cut."""
    if max_tokens is None:
        return memories
    kept = []
    for memory in memories:
        cost = math.ceil(len(memory.content.encode()) / BYTES_IN_A_TOKEN)
        if cost <= max_tokens:
            kept.append(memory)
            max_tokens -= cost
    return kept
