"""Merging two servers' changes to one memory's marks. No database."""

from collections.abc import Mapping
from typing import Any

from governance.peers.messages import Mark
from memory.models import Memory
from soulkeep.lib.crypto import canonical_json, salted_digest

State = Memory.State

MARKS: tuple[Mark, ...] = ("state", "sensitivity", "is_pinned", "metadata")
# A review is each server's own affair, but for its outcome.
_AS_SENT = {State.PENDING_REVIEW.value: State.ACTIVE, State.REJECTED.value: State.RETIRED}
_BY_CAUTION: dict[str, list[Any]] = {
    "state": [State.ACTIVE, State.EXPIRED, State.RETIRED, State.QUARANTINED, State.SUPERSEDED],
    "sensitivity": list(Memory.Sensitivity),
    "is_pinned": [False, True],
}


def marks_of(memory: Memory) -> dict[str, Any]:
    state = _AS_SENT.get(memory.state, memory.state)
    return {name: getattr(memory, name) for name in MARKS} | {"state": str(state)}


def stamps(memory: Memory, values: Mapping[str, object]) -> dict[str, str]:
    """They are kept in place of the values, and say nothing once the memory's salt is gone."""
    return {name: salted_digest(bytes(memory.salt), value)[:16] for name, value in values.items()}


def to_take(
    memory: Memory, theirs: Mapping[str, Any], changed: list[Mark], agreed: Mapping[str, str]
) -> dict[str, Any]:
    """Where both have changed a mark, both choose the same value: the more cautious."""
    ours = marks_of(memory)
    our_stamps, their_stamps = stamps(memory, ours), stamps(memory, theirs)
    return {
        name: theirs[name]
        for name in changed
        if their_stamps[name] not in {agreed.get(name), our_stamps[name]}
        if our_stamps[name] == agreed.get(name)
        or _rank(name, theirs[name]) > _rank(name, ours[name])
    }


def _rank(name: str, value: Any) -> tuple[int, str]:
    if name in _BY_CAUTION:
        return _BY_CAUTION[name].index(value), ""
    return len(value), canonical_json(value)
