"""How exchanges move mood, energy, focus and a bond. No database."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from souls.dna import Biorhythms

_MOOD_OF = {
    "excitement": "excited",
    "joy": "satisfied",
    "gratitude": "satisfied",
    "curiosity": "curious",
    "frustration": "concerned",
    "sadness": "contemplative",
    "confusion": "focused",
}
# With a higher threshold for `max`, focus stops at `high`.
MOST_RECENT_KEPT = 200


class Marker(NamedTuple):
    """A somatic marker: how pleasant an exchange was, from -1 to 1, and how stirring."""

    valence: float = 0.0
    arousal: float = 0.0
    label: str = "neutral"


def smoothed(valence: float, marker: Marker, rhythms: Biorhythms) -> float:
    return rhythms.mood_inertia * marker.valence + (1 - rhythms.mood_inertia) * valence


def mood_after(mood: str, valence: float, marker: Marker, rhythms: Biorhythms) -> str:
    """`valence` is already smoothed, so one sharp word does not swing the mood."""
    if abs(valence) < rhythms.mood_sensitivity:
        # What an exchange brought on passes when others have worn it away.
        return "neutral" if 0 < abs(valence) < rhythms.mood_sensitivity / 4 else mood
    if marker.label in _MOOD_OF:
        return _MOOD_OF[marker.label]
    if not marker.valence:
        return mood
    if valence < 0:
        return "concerned" if marker.arousal >= 0.5 else "contemplative"
    return (
        "excited" if marker.arousal >= 0.5 else "curious" if marker.arousal >= 0.2 else "satisfied"
    )


def percent(level: float) -> float:
    return min(max(level, 0.0), 100.0)


def regained(rest: timedelta, rhythms: Biorhythms) -> float:
    """Energy; the social battery regains half as much."""
    hours = max(rest / timedelta(hours=1), 0)
    return hours * rhythms.energy_regen_rate if rhythms.auto_regen else 0.0


def focus_at(now: datetime, recent: Sequence[datetime], rhythms: Biorhythms) -> str:
    count = sum((now - moment).total_seconds() <= rhythms.focus_window_seconds for moment in recent)
    if count >= rhythms.focus_max_threshold:
        return "max"
    return "high" if count >= rhythms.focus_high_threshold else "medium" if count else "low"


def bond_after(strength: float, change: float) -> float:
    """A bond gains less the stronger it is, but loses in full."""
    return percent(strength + (change * (100 - strength) / 100 if change > 0 else change))


def bond_gain(marker: Marker) -> float:
    return 1 + marker.valence if marker.valence >= 0 else 0.5
