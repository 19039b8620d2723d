"""Fitting a conversation into a budget without losing the way back to any message. No database.

Nodes are worked out from the messages on each reading, so erasing a message leaves nothing behind.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple
from uuid import UUID

from memory.learning.language.words import subject_words
from soulkeep.lib.schemas import as_uuid

Level = Literal["verbatim", "summary", "bullets", "truncated"]

BYTES_PER_TOKEN = 4
OPENING_CHARACTERS = 200
_GROUP, _SUMMARY_CHARACTERS, _TOPICS = 10, 60, 6
_VERBATIM_SHARE = 0.7
_COMPACTED: tuple[Level, ...] = ("summary", "bullets", "truncated")


class Outline(NamedTuple):
    """As much of a message as planning needs, so that a long history is never loaded whole."""

    id: UUID
    role: str
    opening: str
    tokens: int


class Node(NamedTuple):
    level: Level
    # Places in the conversation, from 0.
    span: range
    # Empty for a verbatim node, whose text is its message's.
    text: str
    tokens: int


class Ends(NamedTuple):
    level: Level
    first: UUID
    last: UUID

    def __str__(self) -> str:
        """A node's id. Numbers would come to mean other messages once one was erased."""
        if self.level == "verbatim":
            return str(self.first)
        return f"{self.level}:{self.first.hex}:{self.last.hex}"


def ends_of(node_id: str) -> Ends | None:
    if only := as_uuid(node_id):
        return Ends("verbatim", only, only)
    name, _, ends = node_id.partition(":")
    first, last = map(as_uuid, ends.partition(":")[::2])
    level = next((level for level in _COMPACTED if level == name), None)
    return Ends(level, first, last) if level and first and last else None


def compacted(messages: Sequence[Outline], budget: int, language: str) -> list[Node]:
    """Nodes, oldest first, that cover each message exactly once and cost at most `budget`."""
    end = len(messages)
    if sum(message.tokens for message in messages) <= budget:
        return [_verbatim(messages, place) for place in range(end)]
    nodes: list[Node] = []
    room = budget - _marker(range(end)).tokens
    kept_back = room - int(room * _VERBATIM_SHARE)
    # The latest message may take all the room: no summary is worth more.
    while end and messages[end - 1].tokens <= room - (kept_back if nodes else 0):
        end -= 1
        nodes.append(_verbatim(messages, end))
        room -= messages[end].tokens
    stages: tuple[tuple[Level, int], ...] = (("summary", room // 2), ("bullets", 0))
    for level, floor in stages:
        while end:
            # Groups are counted from the start, so they stay the same as the conversation grows.
            span = range((end - 1) // _GROUP * _GROUP, end)
            group = messages[span.start : end]
            text = _summary(group) if level == "summary" else _bullet(group, span, language)
            node = _node(level, span, text)
            if node.tokens > room - floor:
                break
            nodes.append(node)
            room, end = room - node.tokens, span.start
    if end:
        marker = _marker(range(end))
        nodes.append(marker if marker.tokens <= budget else marker._replace(text="", tokens=0))
    return nodes[::-1]


def _verbatim(messages: Sequence[Outline], place: int) -> Node:
    return Node("verbatim", range(place, place + 1), "", messages[place].tokens)


def _node(level: Level, span: range, text: str) -> Node:
    return Node(level, span, text, max(1, len(text.encode()) // BYTES_PER_TOKEN))


def _marker(span: range) -> Node:
    return _node("truncated", span, f"[{_numbers(span)} left out]")


def _numbers(span: range) -> str:
    return f"Messages {span.start + 1} to {span.stop}"


def _summary(group: Sequence[Outline]) -> str:
    def shortened(text: str) -> str:
        line = " ".join(text.split())
        return line if len(line) <= _SUMMARY_CHARACTERS else f"{line[:_SUMMARY_CHARACTERS]}…"

    return "\n".join(f"{message.role}: {shortened(message.opening)}" for message in group)


def _bullet(group: Sequence[Outline], span: range, language: str) -> str:
    words = Counter(word for m in group for word in subject_words(m.opening, language).values())
    topics = ", ".join(word for word, _ in words.most_common(_TOPICS))
    return f"- {_numbers(span)}: {topics or 'small talk'}"
