"""Sharing out the tokens that are left once the persona and the request have theirs."""

from collections.abc import Mapping, Sequence

# In order of priority. What is pinned is served before these are reckoned.
SHARES = {
    "dialogue": 35,
    "person": 5,
    "profile": 20,
    "summary": 10,
    "episodic": 12,
    "semantic": 12,
    "skills": 6,
}
PINNED = "pinned"


def allotted(costs: Mapping[str, Sequence[int]], room: int) -> dict[str, set[int]]:
    """The places, in each bucket's list, of what fits. Each list is best first."""
    taken: dict[str, set[int]] = {bucket: set() for bucket in (PINNED, *SHARES)}

    def fill(bucket: str, allowed: int) -> int:
        spent = 0
        for place, cost in enumerate(costs.get(bucket, ())):
            if place in taken[bucket]:
                continue
            if spent + cost <= allowed:
                taken[bucket].add(place)
                spent += cost
            elif bucket == "dialogue":  # One with a hole in it would mislead.
                break
        return spent

    room -= fill(PINNED, room)
    shared_out = room
    for bucket, share in SHARES.items():
        room -= fill(bucket, shared_out * share // sum(SHARES.values()))
    for bucket in SHARES:
        room -= fill(bucket, room)
    return taken
