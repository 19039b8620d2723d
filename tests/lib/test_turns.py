from concurrent.futures import wait
from contextvars import copy_context
from threading import Event

import pytest

from soulkeep.lib.turns import FairPool, lane

PATIENCE = 30


def submit(pool, whose, function, *arguments):
    def in_lane():
        lane.set(whose)
        return pool.submit(function, *arguments)

    return copy_context().run(in_lane)


def test_a_flood_that_never_ends_leaves_threads_for_others():
    released = Event()
    with FairPool(4, "test") as pool:
        flood = [submit(pool, "flood", released.wait, PATIENCE) for _ in range(100)]

        assert submit(pool, "quiet", str, 7).result(PATIENCE) == "7"

        assert not any(future.running() or future.done() for future in flood[3:])
        released.set()
        assert all(future.result(PATIENCE) for future in flood)


def test_lanes_take_turns_however_much_each_has_queued():
    released, order = Event(), []
    with FairPool(1, "test") as pool:
        submit(pool, "first", released.wait, PATIENCE)
        futures = [submit(pool, whose, order.append, whose) for whose in "aaaabbc"]
        released.set()
        wait(futures, PATIENCE)

    assert "".join(order) == "abcabaa"


def test_a_failure_or_a_cancellation_frees_its_thread():
    released = Event()
    with FairPool(1, "test") as pool:
        submit(pool, "a", released.wait, PATIENCE)
        cancelled, failing = submit(pool, "a", str), submit(pool, "a", int, "x")
        assert cancelled.cancel()
        released.set()

        with pytest.raises(ValueError, match="invalid literal"):
            failing.result(PATIENCE)
        assert submit(pool, "a", str, 1).result(PATIENCE) == "1"
