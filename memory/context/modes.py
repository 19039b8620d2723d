"""A mode changes how a soul speaks, never what it knows. With no clear cue, it stays as it was."""

import re
from collections.abc import Sequence
from typing import Literal

Mode = Literal["work", "daily", "crisis"]

MANNERS: dict[Mode, str] = {
    "work": "Mode: work. Be direct and exact, and keep to the task.",
    "daily": "Mode: daily. Be relaxed and conversational.",
    "crisis": (
        "Mode: crisis. The person may be in distress. Be calm, brief and kind, with no humour. If "
        "anyone may be in danger, urge them to contact local emergency services or a crisis line."
    ),
}
MESSAGES_READ, CHARACTERS_READ, CRISIS_LASTS = 20, 2000, 3

_CRISIS = re.compile(
    r"\b(?:(?:kill|hurt|harm)(?:ing)? myself|suicidal|end my life|(?:don't|do not) want to "
    r"(?:live|be alive)|i want to die|(?:having|had) a panic attack|"
    r"i(?:'m| am) (?:in danger|not safe))\b"
)
_LEISURE = re.compile(
    r"\b(?:(?:let's|can we|i want to) (?:just )?(?:chat|take a break)|enough (?:about )?work|"
    r"done (?:with work|for (?:the day|today))|off the clock|not about work)\b"
)
_TASK = re.compile(
    r"```|\bback to work\b|(?:^|please |(?:can|could) you |help me )"
    r"(?:write|fix|debug|draft|review|summari[sz]e|calculate|analy[sz]e|translate|plan|build)\b"
)


def mode_of(said: Sequence[str]) -> Mode:
    """From the person's own messages, oldest first."""
    texts = [
        text[:CHARACTERS_READ].lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        for text in said[-MESSAGES_READ:]
    ]
    for age, text in enumerate(reversed(texts)):
        if age < CRISIS_LASTS and _CRISIS.search(text):
            return "crisis"
        if _TASK.search(text):
            return "work"
        if _LEISURE.search(text):
            return "daily"
    return "work"
