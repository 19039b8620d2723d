"""What reflection can say with no model. It uses numbers and our own words only. No database."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from souls.moods import Marker

LEAST_TO_JUDGE = 3
NOTICEABLE = 0.2


def emotional_pattern(markers: Sequence[Marker]) -> str:
    """`markers` are oldest first."""
    if len(markers) < LEAST_TO_JUDGE:
        return ""
    felt = Counter(marker.label for marker in markers if marker.label != "neutral")
    if not felt:
        return f"All {len(markers)} exchanges were even in tone."
    counts = " and ".join(f"{label} in {count}" for label, count in felt.most_common(2))
    half = len(markers) // 2
    change = fmean(m.valence for m in markers[half:]) - fmean(m.valence for m in markers[:half])
    tone = "held steady" if abs(change) < NOTICEABLE else "improved" if change > 0 else "worsened"
    return f"Of {len(markers)} exchanges, there was {counts}; the tone {tone}."


def self_insight(domains: Sequence[str]) -> str:
    """`domains` are the soul's strongest self-images."""
    roles = " and ".join(domain.replace("_", " ") for domain in domains[:2])
    return f"Most of my work here is as {roles}." if roles else ""
