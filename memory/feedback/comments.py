"""A comment as a lesson, and the change of style that it asks for, if any. No database."""

import re
from typing import NamedTuple

from memory.learning.language.words import sentences_of

QUOTED_CHARACTERS = 200
_THEIR_WORDS = "\nTheir comment: "


class Wish(NamedTuple):
    trait: str
    value: str
    complaint: str


_TOO = r"(?<!not )(?<!n't )\btoo"
_CUES = {
    Wish("communication.verbosity", "low", "too long"): (
        rf"(?<!took )(?<!takes )(?<!took far )(?<!took way ){_TOO} (long|wordy|verbose)\b"
        r"|\bwall of text\b|\bbe (briefer|shorter|more concise)\b"
    ),
    Wish("communication.verbosity", "high", "too short"): (
        rf"{_TOO} (short|brief|terse)\b|\b(needs?|want|give) more details?\b"
    ),
    Wish("communication.warmth", "high", "too cold"): (
        rf"{_TOO} (cold|curt|blunt|robotic)\b|\b(was|is|sounds|sounded|so) (rude|unfriendly)\b"
    ),
    Wish("communication.emoji_usage", "none", "too full of emoji"): (
        rf"{_TOO} many emojis?\b|\b(fewer|no more|stop using) emojis?\b"
    ),
}


def as_lesson(is_up: bool, question: str, comment: str) -> str:
    """With the question, where it is known, so that the same question recalls it."""
    asked = next(iter(sentences_of(question)), "")[:QUOTED_CHARACTERS]
    answer = f"the answer to “{asked}”" if asked else "something that was recalled or said"
    return (
        f"This person found {answer} {'helpful' if is_up else 'unhelpful'}.{_THEIR_WORDS}{comment}"
    )


def comment_in(lesson: str) -> str:
    """All of it, once someone has reworded it."""
    return lesson.partition(_THEIR_WORDS)[2] or lesson


def wishes_in(comment: str) -> list[Wish]:
    text = comment.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return [wish for wish, cue in _CUES.items() if re.search(cue, text, re.IGNORECASE)]
