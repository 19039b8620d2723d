"""What reflection can say with no model. It uses numbers and our own words only. No database."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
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


def self_insight(domains: Sequence[str], criteria: Sequence[Mapping[str, float]]) -> str:
    """`domains` are the soul's strongest self-images, and `criteria` its recent replies' scores."""
    sentences = []
    if domains:
        roles = " and ".join(domain.replace("_", " ") for domain in domains[:2])
        sentences.append(f"Most of my work here is as {roles}.")
    if len(criteria) >= LEAST_TO_JUDGE:
        scores = defaultdict(list)
        for each in criteria:
            for name, score in each.items():
                scores[name].append(score)
        (low, worst), *_, (high, best) = sorted((fmean(s), name) for name, s in scores.items())
        sentences.append(
            f"My replies do best on {best} ({high:.2f}) and worst on {worst} ({low:.2f})."
        )
    return " ".join(sentences)
