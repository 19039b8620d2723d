"""Telling growth from drift: growth cites evidence and fits the axioms. No database."""

from collections.abc import Collection
from typing import Any, NamedTuple

from memory.inner_life.stance import Commitments
from memory.learning.language.words import sentences_of
from souls import traits

# A dream moves a trait of personality by 0.05 at most, and once a month.
LARGEST_STEP = 0.2


class Judgement(NamedTuple):
    trait: str
    is_drift: bool
    # Shown to every reviewer and kept for good, so it quotes nothing.
    why: str


def added_text(old: Any, new: Any) -> list[str]:
    """The sentences, or the items, that are new."""
    before, after = (
        sentences_of(value) if isinstance(value, str) else value if isinstance(value, list) else []
        for value in (old, new)
    )
    known = set(before)
    return [str(part).replace("_", " ") for part in after if part not in known]


def objection(trait: str, old: Any, new: Any, axioms: Commitments) -> str | None:
    """Why this change does not fit the axioms, if it does not."""
    if trait == traits.AXIOMS:
        return None
    for sentence in added_text(old, new):
        if number := axioms.broken_by(sentence):
            return f"It goes against axiom {number}."
    for value in added_text(new, old) if trait == "core_values" else []:
        if number := axioms.naming(value):
            return f"It drops a value that axiom {number} names."
    return None


def judged(
    before: traits.Snapshot,
    after: traits.Snapshot,
    language: str,
    *,
    evidenced: Collection[str],
    restored: Collection[str],
) -> list[Judgement]:
    """`evidenced` and `restored` name traits by how they came to have their present values."""
    axioms = Commitments(after.get(traits.AXIOMS, []), language)

    def judge(trait: str, old: Any, new: Any) -> tuple[bool, str]:
        if trait == traits.AXIOMS:
            return False, "An admin approved the amendment."
        if against := objection(trait, old, new, axioms):
            return True, against
        if trait in restored:
            return False, "An earlier value was put back."
        if trait.startswith("personality.") and round(abs(new - old), 3) > LARGEST_STEP:
            return True, f"It moved by over {LARGEST_STEP} between two comparisons."
        if trait in evidenced:
            return False, "It cites evidence, and goes against no axiom."
        return True, "It cites no evidence."

    changes = traits.differences(before, after)
    return [Judgement(c[0], *judge(*c)) for c in changes if c[0] in traits.all_traits()]


def severity_of(judgements: Collection[Judgement]) -> str:
    changed = {judgement.trait for judgement in judgements}
    if traits.AXIOMS in changed:
        return "critical"
    return "significant" if changed - set(traits.dna_traits()) else "normal"
