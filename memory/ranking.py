"""Blending the signals into one score. No database."""

from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import NamedTuple


class Candidate(NamedTuple):
    memory_id: int
    words: float
    # None until the memory has its vector, or when there is no model.
    meaning: float | None


def rank(candidates: Sequence[Candidate]) -> list[tuple[int, float]]:
    """Memory ids with their scores, best first. Each signal is scaled by its own spread."""
    if not candidates:
        return []
    similarities = [c.meaning for c in candidates if c.meaning is not None] or [0.0]
    typical = fmean(similarities)
    words_spread = pstdev([0.0, *(c.words for c in candidates)]) or 1.0
    meaning_spread = pstdev([0.0, *similarities]) or 1.0
    scored = [
        (
            c.memory_id,
            c.words / words_spread + (typical if c.meaning is None else c.meaning) / meaning_spread,
        )
        for c in candidates
    ]
    return sorted(scored, key=lambda pair: (-pair[1], -pair[0]))
