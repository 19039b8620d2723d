"""Sorting the given messages, and putting them together with the persona and the notes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, pairwise, takewhile
from operator import attrgetter
from typing import NamedTuple
from uuid import UUID

from memory.context import blocks
from memory.context.budget import allotted
from memory.context.messages import (
    INSTRUCTING,
    Message,
    Placed,
    cost_of,
    own_words,
    tokens_in,
    turns,
    without_orphans,
)
from memory.context.schemas.context import ContextItem, Omitted
from soulkeep.lib.errors import Invalid

# For the notes, when the caller sets no budget; the messages are then all kept.
USUAL_NOTE_TOKENS = 2000
SUMMARY_MARKS = ("[CONTEXT COMPACTION — REFERENCE ONLY]", "[CONTEXT SUMMARY]:")
_GO_ON = re.compile(
    r"(please )?(continue|go on|keep going|carry on)(,? please)?[.!]*", re.IGNORECASE
)


class Note(NamedTuple):
    bucket: str
    line: str
    memory_id: UUID | None = None
    message: int | None = None
    # Notes are chosen in the order given, and then shown in this one.
    order: float = 0
    answer_id: UUID | None = None

    @property
    def part(self) -> ContextItem:
        tokens = tokens_in(self.line + "\n")
        return ContextItem(
            kind=self.bucket,
            memory_id=self.memory_id,
            answer_id=self.answer_id,
            message=self.message,
            tokens=tokens,
        )


class Assembled(NamedTuple):
    messages: list[Message]
    included: list[ContextItem]
    omitted: list[Omitted]


class Dialogue:
    def __init__(self, messages: Sequence[Message]) -> None:
        given, self.omitted = [], list[Omitted]()
        for place, message in enumerate(messages):
            if (rest := blocks.refreshed(message)) is not message:
                self.omitted.append(_left_out("message", Placed(place, message), "replaced"))
            given += [Placed(place, rest)] if rest else []
        self.summaries = [
            Note("summary", blocks.note(p.text), message=p.place) for p in given if _is_summary(p)
        ]
        given = [placed for placed in given if not _is_summary(placed)]
        self._turns = turns(given)
        self._note_hygiene(given)

        asking = [n for n, (first, *_) in enumerate(self._turns) if first.role == "user"]
        self.said = [own_words(self._turns[n][0].text) for n in asking]
        # A bare "continue" means the request before it, which must then stay too.
        meant = [n for n in asking if not _GO_ON.fullmatch(self._turns[n][0].text.strip())]
        self._request = max(meant or asking, default=max(len(self._turns) - 1, 0))
        self._latest = max(asking, default=self._request)
        self.request = own_words(self._turns[self._request][0].text) if asking else ""

    @property
    def so_far(self) -> list[tuple[str, str]]:
        """Who said what, up to the latest request. It is the same however that is retried."""
        spoken = (turn[0] for turn in self._turns[: self._latest + 1])
        return [(each.role, each.text) for each in spoken if each.role not in INSTRUCTING]

    @property
    def exchanges(self) -> Iterator[tuple[int, str, str]]:
        for (first, *_), (second, *_) in pairwise(self._turns):
            if (first.role, second.role) == ("user", "assistant"):
                yield first.place, first.text, second.text

    def assemble(
        self, persona: Message, manner: Sequence[str], notes: Sequence[Note], max_tokens: int | None
    ) -> Assembled:
        kinds = {n: self._kind(n) for n in range(len(self._turns))}
        fixed = [n for n, kind in kinds.items() if kind != "dialogue" or max_tokens is None]
        history = sorted(kinds.keys() - set(fixed), reverse=True)
        own = [
            ContextItem(kind="persona", tokens=cost_of(persona)),
            ContextItem(kind="manner", tokens=cost_of(blocks.present_message(manner, {}))),
        ]
        needed = sum(part.tokens for part in own) + sum(map(self._cost, fixed))
        if max_tokens is not None and needed > max_tokens:
            raise Invalid.field(
                "max_tokens",
                f"The instructions, the persona and the latest request need {needed:,} tokens.",
            )

        by_bucket: dict[str, list[Note]] = defaultdict(list)
        for note in [*notes, *reversed(self.summaries)]:
            by_bucket[note.bucket].append(note)
        room = USUAL_NOTE_TOKENS if max_tokens is None else max_tokens - needed
        frame = blocks.frame_cost() if by_bucket else 0
        costs = {bucket: [n.part.tokens for n in found] for bucket, found in by_bucket.items()}
        if max_tokens is None:  # The caller's own summaries are then kept like any message.
            costs["summary"] = [n.part.tokens * (n.message is None) for n in by_bucket["summary"]]
        if room <= frame:
            costs, frame = {}, 0
        taken = allotted(costs | {"dialogue": list(map(self._cost, history))}, room - frame)

        earlier = sorted(history[place] for place in taken["dialogue"])
        if len(earlier) < len(history):  # Some models refuse a dialogue that opens with a reply.
            earlier = list(dropwhile(lambda n: self._turns[n][0].role != "user", earlier))
        kept = sorted([*fixed, *earlier])
        chosen = {
            b: sorted((n for at, n in enumerate(found) if at in taken[b]), key=attrgetter("order"))
            for b, found in by_bucket.items()
        }
        present = blocks.present_message(
            manner, {b: [n.line for n in ns] for b, ns in chosen.items()}
        )
        lead = len(list(takewhile(lambda n: kinds[n] == "instructions", kept)))
        before, after = (
            [p.message for n in ns for p in self._turns[n]] for ns in (kept[:lead], kept[lead:])
        )
        return Assembled(
            [*before, persona, present, *after],
            [
                *own,
                *(_part(kinds[n], p) for n in kept for p in self._turns[n]),
                *(n.part for n in chain(*chosen.values())),
            ],
            [
                *self.omitted,
                *(
                    _left_out("dialogue", p, "over_budget")
                    for n in sorted(kinds.keys() - set(kept))
                    for p in self._turns[n]
                ),
                *(
                    Omitted.of(note.part, reason="over_budget")
                    for bucket, found in by_bucket.items()
                    for place, note in enumerate(found)
                    if place not in taken[bucket]
                ),
            ],
        )

    def _kind(self, number: int) -> str:
        if self._turns[number][0].role in INSTRUCTING:
            return "instructions"
        return "request" if number >= self._latest or number == self._request else "dialogue"

    def _cost(self, number: int) -> int:
        return sum(cost_of(placed.message) for placed in self._turns[number])

    def _note_hygiene(self, given: list[Placed]) -> None:
        called_for = {placed.place for placed in without_orphans(given)}
        kept = {placed.place: placed.message for turn in self._turns for placed in turn}
        for placed in given:
            if placed.place not in called_for:
                self.omitted.append(_left_out("tool_result", placed, "orphaned"))
            elif kept.get(placed.place) != placed.message:
                self.omitted.append(_left_out("tool_call", placed, "unanswered"))


def _is_summary(placed: Placed) -> bool:
    is_plain = placed.role != "tool" and not placed.message.get("tool_calls")
    return is_plain and placed.text.lstrip().startswith(SUMMARY_MARKS)


def _part(kind: str, placed: Placed) -> ContextItem:
    return ContextItem(kind=kind, message=placed.place, tokens=cost_of(placed.message))


def _left_out(kind: str, placed: Placed, reason: str) -> Omitted:
    return Omitted.of(_part(kind, placed), reason=reason)
