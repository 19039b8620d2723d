"""Scoring whole index ranges at once. No database.

PostgreSQL takes about a microsecond to group and sort each row, and NumPy a tenth of that.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory.recall.question import Question
from memory.recall.ranking import WordMatch

K1, B = 1.2, 0.3

Ids = NDArray[np.int64]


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
