"""Keeping what a file said, where we would say something else or nothing.

An import stores how the file differs from our own export of it. An export puts each such value
back, unless ours has changed since.
"""

from collections.abc import Iterable, Iterator
from typing import Any

Json = dict[str, Any]
# Our own additions, which each export makes afresh.
MARK = "soulkeep"


def between(ours: Json, theirs: Json, path: tuple[str, ...] = ()) -> Iterator[Json]:
    for key, value in theirs.items():
        if key not in ours:
            if key != MARK:
                yield {"path": [*path, key], "theirs": value}
        elif isinstance(value, dict) and isinstance(ours[key], dict):
            yield from between(ours[key], value, (*path, key))
        elif value != ours[key]:
            yield {"path": [*path, key], "ours": ours[key], "theirs": value}


def restored(ours: Json, differences: Iterable[Json]) -> Json:
    """Changes `ours`."""
    for difference in differences:
        *parents, key = difference["path"]
        holder: Any = ours
        for parent in parents:
            holder = holder.get(parent) if isinstance(holder, dict) else None
        if isinstance(holder, dict) and holder.get(key) == difference.get("ours"):
            holder[key] = difference["theirs"]
    return ours
