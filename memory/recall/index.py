"""Reading the word and vector indexes of the spaces in view.

Each statement can be run only one way, as an index range for each term or space: a bulk load leaves
the planner's statistics wrong for minutes, and that must not matter. Ranges come back packed in
one value, which costs far less than a row each; and NumPy scores them in a tenth of the time
that PostgreSQL would take.
"""

import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from cachetools import TLRUCache
from django.conf import settings
from django.db.models import Q
from numpy.typing import DTypeLike, NDArray

from memory.embedders import Vector
from memory.models import UNUSUAL, Memory
from memory.recall.question import Question
from memory.recall.ranking import Candidate, WordMatch
from memory.selectors.spaces import View
from soulkeep.lib.prepared import Prepared, fetch

# In a large view, this many memories are chosen by their signs and then compared exactly.
SHORTLIST = 300
# Room for a million vectors of the default model.
MOST_BYTES = 64 * 1024**2
# New vectors are added at each use. This is how long a deleted one lingers.
KEPT_SECONDS = 300
# BM25's saturation and length normalisation.
K1, B = 1.2, 0.3

Ids = NDArray[np.int64]

_ALL = Prepared(Memory.objects.all())
_UNUSUAL = Prepared(Memory.objects.filter(UNUSUAL))

_HOLDERS = """
SELECT wanted, (
    SELECT count(*) FROM (
        SELECT FROM memory_posting WHERE space_id = ANY(%(spaces)s) AND term = wanted
            AND memory_id NOT IN (SELECT unnest(%(withheld)s::bigint[])) LIMIT most
    ) AS postings
) FROM unnest(%(terms)s::text[], %(most)s::int[]) AS terms (wanted, most)
"""

_POSTING = [("id", ">i8"), ("frequency", ">i2"), ("length", ">i2")]
_POSTINGS = """
SELECT (
    SELECT string_agg(int8send(memory_id) || int4send(frequency::int << 16 | length), '')
    FROM memory_posting WHERE space_id = ANY(%(spaces)s) AND term = wanted
) FROM unnest(%(terms)s::text[]) WITH ORDINALITY AS terms (wanted, place) ORDER BY place
"""

_COSINE = [("id", ">i8"), ("cosine", ">f4")]
_COSINES = """
SELECT string_agg(int8send(memory_id) || float4send(-(vector <#> %(vector)s::halfvec)::real), '')
"""
_EVERY_COSINE = f"""
{_COSINES} FROM memory_embedding WHERE space_id = ANY(%(spaces)s) AND model = %(model)s
"""
_CHOSEN_COSINES = f"""
{_COSINES} FROM unnest(%(ids)s::bigint[]) AS wanted, LATERAL (
    SELECT memory_id, vector FROM memory_embedding
    WHERE memory_id = wanted AND model = %(model)s OFFSET 0
) AS passages
"""

_ADDED_SINCE = """
SELECT added.* FROM unnest(%s::uuid[], %s::bigint[]) WITH ORDINALITY AS known (space, seen, place),
LATERAL (
    SELECT max(batch), string_agg(int8send(memory_id) || signs, '') FROM memory_embedding
    WHERE space_id = space AND model = %s AND batch > seen
) AS added ORDER BY place
"""

_TURNS = """
ARRAY(
    SELECT id FROM memory_memory other
    WHERE space_id = seed.space_id AND conversation = seed.conversation AND conversation <> ''
        AND (occurred_at, id) {side} (seed.occurred_at, seed.id)
    ORDER BY occurred_at {order}, id {order} LIMIT 2
)
"""

_DESCRIBE = f"""
WITH around AS MATERIALIZED (
    SELECT seed.id, seed.overtaken_by_id, {_TURNS.format(side="<", order="DESC")} AS before,
        {_TURNS.format(side=">", order="ASC")} AS after
    FROM unnest(%(seeds)s::bigint[]) AS wanted,
        LATERAL (SELECT * FROM memory_memory WHERE id = wanted OFFSET 0) AS seed
), pool AS (
    SELECT unnest(%(ids)s::bigint[]) AS memory_id UNION SELECT unnest(before || after) FROM around
    UNION SELECT overtaken_by_id FROM around WHERE overtaken_by_id IS NOT NULL
)
SELECT m.id, (
        SELECT (-min(vector <#> %(vector)s::halfvec) - %(chance)s) / (1 - %(chance)s)
        FROM memory_embedding e WHERE e.memory_id = m.id AND model = %(model)s
    ),
    space_id || nullif(conversation, ''), before, after, before IS NOT NULL AND content ~ '[?？؟]',
    speaker, nullif(entities, ARRAY[]::text[]), date_part('epoch', occurred_at),
    importance, confidence, emotion, uses, date_part('epoch', last_used_at),
    is_archived, m.overtaken_by_id, is_surely_overtaken,
    (SELECT value FROM integrations_merit merit WHERE merit.memory_id = m.id), exchange_id,
    CASE WHEN layer = 'episodic' AND right(content, 8) = E'\\nAgent: '
        THEN (SELECT id FROM memory_memory a WHERE a.exchange_id = m.id LIMIT 1) END,
    CASE layer
        WHEN 'episodic' THEN CASE WHEN strpos(content, E'\\nAgent: ') > 0 THEN 'agent' END
        WHEN 'transcript' THEN CASE speaker WHEN 'assistant' THEN 'agent' END
        WHEN 'semantic' THEN CASE metadata->>'kind' WHEN 'promise' THEN 'agent' ELSE 'fact' END
    END
FROM (SELECT * FROM pool FULL JOIN around ON id = memory_id OFFSET 0) AS found
CROSS JOIN LATERAL (SELECT * FROM memory_memory WHERE id = found.memory_id OFFSET 0) AS m
LEFT JOIN LATERAL (
    SELECT uses, last_used_at FROM memory_usage u WHERE u.memory_id = m.id OFFSET 0
) AS usage ON true
"""  # noqa: RUF001


class Probe(NamedTuple):
    """A query's vector, with what is needed to compare it."""

    vector: str
    signs: bytes
    model: str
    chance: float

    def similarity(self, cosine: float) -> float:
        return (cosine - self.chance) / (1 - self.chance)


class Sieve(NamedTuple):
    """Which memories may be returned: those listed, or all but them."""

    listed: Ids
    keeps_listed: bool

    def passes(self, ids: Ids) -> NDArray[np.bool_]:
        return np.isin(ids, self.listed, invert=not self.keeps_listed)


class WordScores:
    """BM25 for every memory that holds one of a question's terms."""

    def __init__(
        self, question: Question, postings: Sequence[NDArray[np.void]], mean_length: float
    ) -> None:
        """`postings` has the `id`, `frequency` and `length` of each term's holders, in order."""
        every_id = np.concatenate([np.empty(0, np.int64), *(held["id"] for held in postings)])
        self._ids, places = np.unique(every_id, return_inverse=True)
        self._bm25 = np.zeros(len(self._ids))
        self._terms = np.zeros(len(self._ids), np.int64)
        self._identifiers = question.identifiers
        for bit, (weight, held) in enumerate(zip(question.weights.values(), postings, strict=True)):
            own, places = places[: len(held)], places[len(held) :]
            damping = K1 * (1 - B + B * held["length"] / mean_length)
            self._bm25[own] += weight * held["frequency"] / (held["frequency"] + damping)
            self._terms[own] |= 1 << bit

    def best(self, sieve: Sieve, limit: int) -> list[int]:
        """With any that hold an identifier first."""
        identified = self._terms & self._identifiers != 0
        scores = self._bm25 + identified * self._bm25.max(initial=0)
        return list(best_of(self._ids, scores, sieve, limit))

    def of(self, ids: Collection[int]) -> dict[int, WordMatch]:
        wanted = np.isin(self._ids, list(ids))
        matches = map(WordMatch, self._bm25[wanted].tolist(), self._terms[wanted].tolist())
        return dict(zip(self._ids[wanted].tolist(), matches, strict=True))


class Signs(NamedTuple):
    """Of a large space's vectors, kept in the process so that they can be scanned at once.

    They only draw up a shortlist, which is then read from the database, so one that is out of
    date can never bring back an erased memory.
    """

    ids: Ids
    # A column for each passage.
    words: NDArray[np.uint64]
    last_batch: int
    expires_at: float

    def extended(self, last_batch: int, packed: bytes) -> "Signs":
        rows = np.frombuffer(packed, [("id", ">i8"), ("words", np.uint64, (len(self.words),))])
        return self._replace(
            ids=np.concatenate([self.ids, rows["id"]]),
            words=np.ascontiguousarray(np.hstack([self.words, rows["words"].T])),
            last_batch=last_batch,
        )


_kept: "TLRUCache[tuple[UUID, str], Signs]" = TLRUCache(
    MOST_BYTES,
    ttu=lambda key, signs, now: signs.expires_at,
    getsizeof=lambda signs: signs.ids.nbytes + signs.words.nbytes,
)
_keeping = threading.Lock()


class Index:
    def __init__(self, view: View) -> None:
        self._view = view
        self._spaces = [space.id for space in view.spaces]
        self.size = sum(space.memory_count for space in view.spaces)
        # Nearly all may be served, so it is quicker to list those that may not.
        self._withheld = self._listed(_UNUSUAL, ~view.searchable)
        self.servable_size = self.size - len(self._withheld)

    def sieve(self, filters: Q) -> Sieve:
        """What may be served and passes `filters`, latest first. Searches sift before they cut."""
        if filters:
            return Sieve(self._listed(_ALL, self._view.searchable & filters), keeps_listed=True)
        return Sieve(self._withheld, keeps_listed=False)

    def holders(self, terms: Collection[str], flags: Collection[str]) -> dict[str, int]:
        """How many memories hold each of `terms`; and for `flags`, 1 if any does."""
        most = [None] * len(terms) + [1] * len(flags)
        withheld = _array(self._withheld.tolist())  # Or scores would tell what words they hold.
        return dict(self._run(_HOLDERS, terms=[*terms, *flags], most=most, withheld=withheld))

    def by_words(self, question: Question) -> WordScores:
        rows = self._run(_POSTINGS, terms=list(question.weights))
        terms = sum(space.term_count for space in self._view.spaces)
        postings = [_unpack(packed, _POSTING) for (packed,) in rows]
        return WordScores(question, postings, max(terms, 1) / max(self.size, 1))

    def by_meaning(self, probe: Probe | None, sieve: Sieve, limit: int) -> dict[int, float]:
        """The most similar memories, each judged by its nearest passage."""
        if probe is None:
            return {}
        statement, chosen = _EVERY_COSINE, None
        if self.size > settings.EXACT_SEARCH_UP_TO:
            statement = _CHOSEN_COSINES
            chosen = self._shortlist(probe, sieve, max(SHORTLIST, 5 * limit))
        [(packed,)] = self._run(statement, vector=probe.vector, model=probe.model, ids=chosen)
        found = _unpack(packed, _COSINE)
        best = best_of(found["id"], found["cosine"], sieve, limit)
        return {memory_id: probe.similarity(cosine) for memory_id, cosine in best.items()}

    def describe(
        self, ids: Collection[int], seeds: Sequence[int], probe: Probe | None, sieve: Sieve
    ) -> list[Candidate]:
        """What ranking needs to know of these memories, and of the seeds' turns and successors."""
        rows = self._run(
            _DESCRIBE,
            ids=_array(ids),
            seeds=_array(seeds),
            vector=probe and probe.vector,
            model=probe and probe.model,
            chance=probe.chance if probe else 0.0,
        )
        passing = sieve.passes(np.array([row[0] for row in rows], np.int64))
        return list(map(Candidate._make, compress(rows, passing)))

    def _listed(self, memories: Prepared[Memory], condition: Q) -> Ids:
        sql, values = memories.sql(Q(space__in=self._spaces) & condition, "id", "occurred_at")
        [(packed,)] = fetch(
            f"SELECT string_agg(int8send(id), '' ORDER BY occurred_at DESC) FROM ({sql}) AS listed",
            values,
        )
        return _unpack(packed, ">i8").astype(np.int64)

    def _shortlist(self, probe: Probe, sieve: Sieve, limit: int) -> str:
        found = _signs_in(self._spaces, probe.model, words=len(probe.signs) // 8)
        ids = np.concatenate([signs.ids for signs in found])
        differing = np.concatenate([_signs_differing(signs.words, probe.signs) for signs in found])
        return _array(best_of(ids, -differing, sieve, limit))

    def _run(self, statement: str, **values: Any) -> list[Any]:
        return fetch(statement, {**values, "spaces": self._spaces})


def best_of(ids: Ids, scores: NDArray[np.number], sieve: Sieve, limit: int) -> dict[int, float]:
    """The highest scores, newest first among equals. An id that repeats has its best one."""
    passing = sieve.passes(ids)
    ids, scores = ids[passing], scores[passing]
    depth = limit
    while True:
        near = np.flatnonzero(scores >= _nth_highest(scores, depth))
        order = near[np.lexsort((ids[near], scores[near]))[::-1]]
        firsts = order[np.sort(np.unique(ids[order], return_index=True)[1])][:limit]
        if len(firsts) == limit or len(near) == len(scores):
            return dict(zip(ids[firsts].tolist(), scores[firsts].tolist(), strict=True))
        depth *= 4  # One long memory's passages took many of the places.


def _nth_highest(scores: NDArray[np.number], n: int) -> float:
    return np.partition(scores, -n)[-n] if len(scores) > n else -np.inf


def halfvec_of(vector: Vector) -> str:
    """A `halfvec` literal. Half precision has only four digits to give."""
    return "[" + ("%.4g," * len(vector) % tuple(vector.tolist()))[:-1] + "]"


def signs_of(vector: Vector) -> bytes:
    """One bit for each dimension, in whole 64-bit words."""
    return np.packbits(np.pad(vector > 0, (0, -len(vector) % 64))).tobytes()


def _signs_differing(words: NDArray[np.uint64], signs: bytes) -> NDArray[np.int32]:
    """For each column of `words`, how many bits differ. Close vectors differ in few."""
    differing = np.zeros(words.shape[1], np.int32)
    for row, word in zip(words, np.frombuffer(signs, np.uint64), strict=True):
        differing += np.bitwise_count(row ^ word)
    return differing


def _signs_in(spaces: Sequence[UUID], model: str, words: int) -> list[Signs]:
    """The signs, of this many words each, in spaces that the caller has found to be in view."""
    none = Signs(
        np.empty(0, np.int64), np.empty((words, 0), np.uint64), 0, time.monotonic() + KEPT_SECONDS
    )
    with _keeping:
        found = [_kept.get((space, model), none) for space in spaces]
    added = fetch(_ADDED_SINCE, [spaces, [signs.last_batch for signs in found], model])
    for place, (last_batch, packed) in enumerate(added):
        if packed:
            found[place] = found[place].extended(last_batch, packed)
            with _keeping, suppress(ValueError):  # Too large to keep.
                _kept[spaces[place], model] = found[place]
    return found


def _unpack(packed: bytes | None, layout: DTypeLike) -> NDArray[Any]:
    return np.frombuffer(packed or b"", layout)


def _array(ids: Collection[int]) -> str:
    """psycopg looks at each item of a list, and picks its type by the largest."""
    return "{" + ",".join(map(str, ids)) + "}"
