from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def chunks(items: Iterable[Item], size: int = 2000) -> Iterator[list[Item]]:
    """Few enough at a time to be the parameters of one statement."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
