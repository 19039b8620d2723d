"""Fitting a profile to its budget, and laying it out. No database."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple
from uuid import UUID

from memory.context import blocks
from memory.context.messages import tokens_in
from memory.context.schemas.profile import Profile, ProfileItem, ProfileKind

HEADINGS: dict[ProfileKind, str] = {
    "identity": "Who they are",
    "field": "Their fields",
    "company_field": "Their company's fields",
    "request": "Requests and preferences",
    "preference": "Requests and preferences",
    "promise": "Open items",
    "problem": "Open items",
    "plan": "Facts",
    "circumstance": "Facts",
    "company": "Their company",
    "conversation": "In the last conversation, they said",
}
_SECTIONS = list(dict.fromkeys(HEADINGS.values()))
# Above any fact's, which is its importance less a little for its age.
CERTAIN_WORTH = 20.0
# A fact loses half a point of worth in this many days, and never more than a point.
HALF_FADED = 60
OVERTAKEN, PAST = 1.5, 4.0


class Entry(NamedTuple):
    item: ProfileItem
    worth: float
    # In seconds. Within a section, the latest leads.
    moment: float = 0.0
    # The memory that overtook it, which it must follow and never stand without.
    follows: UUID | None = None


def worth_of(
    importance: int, said_on: date, today: date, *, is_overtaken: bool, is_past: bool
) -> float:
    age = max((today - said_on).days, 0)
    return importance - age / (age + HALF_FADED) - OVERTAKEN * is_overtaken - PAST * is_past


def line_of(item: ProfileItem, *labelled: str) -> str:
    labels = [*labelled, *[str(item.said_on)] * bool(item.said_on)]
    labels += ["theirs to do"] * (item.owner == "person")
    labels += [f"{'overdue since' if item.is_overdue else 'due'} {item.due}"] * bool(item.due)
    return blocks.note(item.content, f"({', '.join(labels)})" if labels else "")


def fitted(entries: Sequence[Entry], max_tokens: int) -> list[Entry]:
    """The worthiest that fit, worthiest first. One that is too long is passed over, never cut."""
    kept: list[Entry] = []
    headings: set[str] = set()
    unkept = {entry.item.memory_id for entry in entries} - {None}
    for entry in _by_worth(entries):
        heading = HEADINGS[entry.item.kind]
        cost = tokens_in(f"{heading}:\n" * (heading not in headings) + f"{line_of(entry.item)}\n")
        if cost <= max_tokens and entry.follows not in unkept:
            kept.append(entry)
            headings.add(heading)
            unkept.discard(entry.item.memory_id)
            max_tokens -= cost
    return kept


def _by_worth(entries: Sequence[Entry]) -> list[Entry]:
    """A successor is worth at least as much as what it overtook."""
    worth = {entry.item.memory_id: entry.worth for entry in entries}
    for entry in sorted(entries, key=lambda each: each.moment):
        if entry.follows and entry.follows in worth:
            worth[entry.follows] = max(worth[entry.follows], worth[entry.item.memory_id])
    return sorted(
        entries,
        key=lambda e: (-(worth[e.item.memory_id] if e.item.memory_id else e.worth), -e.moment),
    )


def sections_of(entries: Sequence[Entry]) -> list[tuple[str, list[ProfileItem]]]:
    """What was overtaken never comes in an earlier section than its successor."""
    found: dict[str, list[ProfileItem]] = {heading: [] for heading in _SECTIONS}
    placed: dict[UUID | None, str] = {}
    for entry in sorted(entries, key=lambda each: -each.moment):
        own = HEADINGS[entry.item.kind]
        successors = placed.get(entry.follows, own) if entry.follows else own
        heading = placed[entry.item.memory_id] = max(own, successors, key=_SECTIONS.index)
        found[heading].append(entry.item)
    found[HEADINGS["conversation"]].reverse()
    return [(heading, items) for heading, items in found.items() if items]


def laid_out(entries: Sequence[Entry], max_tokens: int) -> Profile:
    kept = fitted(entries, max_tokens)
    sections = sections_of(kept)
    lines = [line for heading, items in sections for line in (f"{heading}:", *map(line_of, items))]
    items = [item for _, items in sections for item in items]
    return Profile(text="\n".join(lines), items=items, left_out=len(entries) - len(kept))
