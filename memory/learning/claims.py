"""When one thing that a person says of themselves rules out another. No database."""

from collections.abc import Sequence
from typing import Protocol

from memory.learning.language import names
from memory.learning.language.attributes import DISLIKES, EMPLOYER, HOME, LIKES, SINGLE_VALUED

_ATTRIBUTE_OF_KIND = {names.PLACE: HOME, names.ORGANIZATION: EMPLOYER}


class Claimed(Protocol):
    @property
    def attribute(self) -> str: ...
    @property
    def value(self) -> str: ...
    @property
    def key(self) -> str: ...
    @property
    def is_negated(self) -> bool: ...


def agrees(one: Claimed, other: Claimed) -> bool:
    return (one.attribute, one.key, one.is_negated) == (
        other.attribute,
        other.key,
        other.is_negated,
    )


def conflicts(one: Claimed, other: Claimed) -> bool:
    if {one.attribute, other.attribute} == {LIKES, DISLIKES}:
        return one.key == other.key and not (one.is_negated or other.is_negated)
    if one.attribute != other.attribute:
        return False
    if one.is_negated != other.is_negated:
        denial, claim = (one, other) if one.is_negated else (other, one)
        # "No longer green tea" leaves "likes tea" standing, but "Norvik Ltd" is "Norvik".
        is_a_name = one.attribute in SINGLE_VALUED
        return _within(denial, claim) or (is_a_name and _within(claim, denial))
    if one.is_negated or one.attribute not in SINGLE_VALUED:
        return False
    # A town may well lie in the country.
    differs_in_scale = one.attribute == HOME and names.is_country(one.value) != names.is_country(
        other.value
    )
    return not (_within(one, other) or _within(other, one) or differs_in_scale)


def meaning_of_move(move: Claimed, kinds: Sequence[str], earlier: Sequence[Claimed]) -> str | None:
    """Whether "I have moved to X" names a home or an employer, if anything says which."""
    known = {
        _ATTRIBUTE_OF_KIND[k]
        for k in [names.kind_of(move.value), *kinds]
        if k in _ATTRIBUTE_OF_KIND
    }
    known = known or {claim.attribute for claim in earlier} & {HOME, EMPLOYER}
    return known.pop() if len(known) == 1 else None


def _within(part: Claimed, whole: Claimed) -> bool:
    return set(part.key.split()) <= set(whole.key.split())
