"""Whether a person is praising, thanking or scolding the soul itself, and how strongly."""

import re

from souls.moods import Marker

READ_CHARACTERS = 2000
_VERY = r"(?:(?:so|really|very|such an?|the|completely|totally|being) )*"
# The first that matches stands. Anger at a printer is no criticism of the soul.
_CUES = {
    "criticism": rf"you(?:'re| are| were) {_VERY}(?:useless|wrong|stupid|hopeless|terrible|awful|not (?:helping|listening))|that(?:'s| is| was) {_VERY}(?:wrong|useless|not what i asked)|thanks for nothing|(?:bad|terrible|useless|wrong) answer",
    "apology": r"(?:i'm|i am) (?:so |really )?sorry(?! to (?:hear|say))|sorry (?:for|about)|i apologi[sz]e|my (?:bad|apologies)",
    "praise": rf"you(?:'re| are| were) {_VERY}(?:great|brilliant|amazing|best|helpful|wonderful)|well done|(?:great|good|nice|excellent) (?:job|work|answer)",
    "gratitude": r"(?<!no )(?<!no, )(?:thanks(?! to)|thank you)|i appreciate (?:it|that|you|your)",
    "care": r"how are you|are you (?:ok|okay|all right)|take your time|no (?:rush|worries)",
}
_PATTERNS = {event: re.compile(rf"\b(?:{cue})\b") for event, cue in _CUES.items()}


def regard_in(said: str, marker: Marker) -> tuple[str, float] | None:
    """An event of `souls.rapport`, and its strength. Quoted lines are not the person's words."""
    own = (line for line in said[:READ_CHARACTERS].splitlines() if not line.startswith(">"))
    text = " ".join(own).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    event = next((event for event, cue in _PATTERNS.items() if cue.search(text)), None)
    strength = 1.5 if marker.arousal >= 0.6 else 1.0 if marker.arousal >= 0.25 else 0.5
    return (event, strength) if event else None
