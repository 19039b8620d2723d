"""How far long work has got, for whoever is watching: a terminal, or a job's row."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")
STRIDE = 500


class Progress(NamedTuple):
    stage: str
    done: int
    total: int | None


_watcher: ContextVar[Callable[[Progress], None]] = ContextVar("watcher", default=lambda _: None)


@contextmanager
def watched_by(watcher: Callable[[Progress], None]) -> Iterator[None]:
    """A watcher can stop the work by raising."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def advance(progress: Progress) -> None:
    _watcher.get()(progress)


def counted(items: Iterable[Item], stage: str, total: int | None = None) -> Iterator[Item]:
    done = 0
    for item in items:
        if done % STRIDE == 0:
            advance(Progress(stage, done, total))
        yield item
        done += 1
    if done:
        advance(Progress(stage, done, total))
