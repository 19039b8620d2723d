"""What every log line of a request or a job says about it: ids, and never anybody's words."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# One dictionary for the whole request, so that what a thread learns reaches the event loop.
_facts: ContextVar[dict[str, str] | None] = ContextVar("log_facts", default=None)


@contextmanager
def about(**facts: object) -> Iterator[None]:
    token = _facts.set({})
    try:
        note(**facts)
        yield
    finally:
        _facts.reset(token)


def note(**facts: object) -> None:
    """Add to the current request or job, if there is one."""
    if (known := _facts.get()) is not None:
        known.update({name: str(value) for name, value in facts.items()})


def current_facts() -> dict[str, str]:
    return _facts.get() or {}
