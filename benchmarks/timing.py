"""Medians of calls, in milliseconds."""

import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, NamedTuple

from soulkeep.lib.terminal import say

Call = Callable[[], Any]
CALLS_IN_A_TURN = 50


class Timed(NamedTuple):
    results: list[Any]
    median_ms: float


def timed(calls: Sequence[Call]) -> Timed:
    [only] = timed_in_turns(calls)
    return only


def timed_in_turns(*rivals: Sequence[Call], between: Call = lambda: None) -> list[Timed]:
    """Rivals take turns, so that a machine whose speed drifts treats them alike."""
    results: list[list[Any]] = [[] for _ in rivals]
    times: list[list[float]] = [[] for _ in rivals]
    for start in range(0, max(map(len, rivals)), CALLS_IN_A_TURN):
        for calls, own_results, own_times in zip(rivals, results, times, strict=True):
            for call in calls[start : start + CALLS_IN_A_TURN]:
                started = time.perf_counter()
                own_results.append(call())
                own_times.append(1000 * (time.perf_counter() - started))
            between()
    return list(map(Timed, results, map(median, times)))


def report(measure: str, ours: float, other: float) -> None:
    say(f"{measure}: {ours:.1f} ms / {other:.1f} ms = {ours / other:.2f}")
