"""A pool of threads that its users share fairly, so that one org's flood never queues another."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Work = tuple[Future[Any], Callable[[], Any]]

# Whose turn the work that is submitted from here waits for.
lane: ContextVar[Hashable] = ContextVar("lane", default=None)


def most_of(threads: int) -> int:
    """How many threads one org may hold. The rest stay free, however slow its work is."""
    return max(1, threads * 3 // 4)


class FairPool(ThreadPoolExecutor):
    """A free thread goes to the lane that has fewest; among equals, to each in turn."""

    def __init__(self, threads: int, name: str) -> None:
        super().__init__(threads, name)
        self._size = threads
        self._waiting: dict[Hashable, deque[_Work]] = {}
        self._running = Counter[Hashable]()
        self._choosing = threading.Lock()

    def submit(
        self,
        function: Callable[_Arguments, _Result],
        /,
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> Future[_Result]:
        future = Future[_Result]()
        with self._choosing:
            work = future, partial(function, *args, **kwargs)
            self._waiting.setdefault(lane.get(), deque()).append(work)
            chosen = self._choose()
        if chosen:
            super().submit(self._serve, chosen)
        return future

    def _choose(self) -> tuple[Hashable, _Work] | None:
        if not self._waiting or self._running.total() == self._size:
            return None
        whose = min(self._waiting, key=self._running.__getitem__)
        if self._running[whose] == most_of(self._size):
            return None
        queue = self._waiting.pop(whose)
        work = queue.popleft()
        if queue:
            self._waiting[whose] = queue  # At the back.
        self._running[whose] += 1
        return whose, work

    def _serve(self, chosen: tuple[Hashable, _Work] | None) -> None:
        while chosen:
            whose, (future, call) = chosen
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:  # noqa: BLE001 - it is the caller's to handle.
                    future.set_exception(error)
            with self._choosing:
                self._running -= Counter([whose])  # Which drops a lane that falls idle.
                chosen = self._choose()
