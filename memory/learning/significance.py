"""The gate: how much an exchange matters, by Soul Protocol's weights. No database."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import regex

from memory.learning.language.words import stems
from memory.terms import terms_of
from souls.moods import Marker

GATE = 0.35
# Enough to judge by, and it bounds the cost of comparing with earlier episodes.
JUDGED_CHARACTERS = 2000
# An exchange below the gate is still stored, but at this importance.
SLIGHT = 3

_NAME = regex.compile(r"(?<=[\p{L},] )\p{Lu}\p{Ll}")
_NUMBER = regex.compile(r"\d[\d.,:]*")
_LIFE = stems(
    "birthday wedding married baby daughter son wife husband partner family hospital allergy moved "
    "promoted promotion hired resigned retired deadline contract manager home job graduated"
)


class Weighed(NamedTuple):
    significance: float
    salience: float


def weigh(
    text: str, marker: Marker, recent: Sequence[str], values: Sequence[str], language: str
) -> Weighed:
    text = text[:JUDGED_CHARACTERS]
    terms = set(terms_of(text, language))

    def shared_with(other: str) -> float:
        return len(terms.intersection(terms_of(other, language))) / (len(terms) or 1)

    seen = fmean(map(shared_with, recent)) if recent else 0
    novelty = min(1 - seen + min(0.2, 0.01 * len(terms)), 1)
    emotion = 0.5 * marker.arousal + 0.3 * abs(marker.valence)
    goal = shared_with(" ".join(values))
    richness = min(
        min(0.15 * len(_NAME.findall(text)), 0.5)
        + min(0.15 * len(_NUMBER.findall(text)), 0.3)
        + min(0.15 * len(terms & _LIFE), 0.4)
        + 0.1 * (len(text.split()) > 15),
        1,
    )
    significance = 0.3 * novelty + 0.2 * emotion + 0.2 * goal + 0.3 * richness
    significance = max(significance - 0.15 * (len(text.split()) < 12), 0)
    salience = 0.3 * novelty + 0.3 * emotion + 0.25 * goal + 0.15 * richness
    return Weighed(round(significance, 3), round(salience, 3))


def importance_of(marker: Marker) -> int:
    return min(9, 5 + int(4 * marker.arousal)) if marker.arousal > 0.3 else 5
