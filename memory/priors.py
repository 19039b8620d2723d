"""What makes a memory likelier to be wanted, whatever the query. No database.

Each is a multiplier with a tight bound: it breaks a near-tie, and cannot bury a clear match.
"""

import math
from typing import NamedTuple, Protocol

ACTIVATION, IMPORTANCE, CONFIDENCE, EMOTION, ARCHIVED = 0.02, 0.04, 0.05, 0.015, 0.02
# A memory a month old that was never used is neither raised nor lowered.
ORDINARY_ACTIVATION = -0.5 * math.log(30 * 24)


class Remembered(Protocol):
    @property
    def occurred_at(self) -> float: ...
    @property
    def importance(self) -> int: ...
    @property
    def confidence(self) -> float: ...
    @property
    def emotion(self) -> str: ...
    @property
    def is_archived(self) -> bool: ...
    @property
    def uses(self) -> int | None: ...
    @property
    def last_used_at(self) -> float | None: ...


class Multipliers(NamedTuple):
    activation: float
    importance: float
    confidence: float
    emotion: float
    archived: float
    # Above 1 for a fact that was raised over the older words which it replaces.
    current: float = 1.0


def multipliers(memory: Remembered, now: float) -> Multipliers:
    return Multipliers(
        activation=1 + ACTIVATION * math.tanh((base_level(memory, now) - ORDINARY_ACTIVATION) / 4),
        importance=1 + IMPORTANCE * (memory.importance - 5) / 5,
        confidence=1 - CONFIDENCE * (1 - memory.confidence),
        emotion=1 + EMOTION * (memory.emotion.lower() not in {"", "neutral"}),
        archived=1 - ARCHIVED * memory.is_archived,
    )


def base_level(memory: Remembered, now: float) -> float:
    """ACT-R's activation: the log of the sum, over its uses, of (hours since)^-0.5.

    Its happening counts as a use, so being used can only raise it. Only the latest use is dated;
    the others are taken to be spread evenly over its life.
    """
    age = _root_hours(now, memory.occurred_at)
    total = 1 / age
    if memory.uses and memory.last_used_at:
        idle = _root_hours(now, memory.last_used_at)
        total += 1 / idle + 2 * (memory.uses - 1) / (age + idle)
    return math.log(total)


def _root_hours(now: float, then: float) -> float:
    return math.sqrt(1 + abs(now - then) / 3600)
