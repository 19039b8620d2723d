"""What a sentence is about and whether it affirms it, so that two can be seen to clash.

These are rules for English, and they only ever put a question to a person. No database.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Self

import regex

from cognition.language.words import sentences_of, subject_words
from memory.terms import terms_of

READ_CHARACTERS = 2000
LONGEST_CLAUSE = 400
# A statement is compared with at most this many earlier ones that have each of its terms.
RIVALS_FOR_A_TERM = 50

_NEGATION = regex.compile(
    r"\b(?:not|no|never|nobody|nothing|none|cannot|without|stopped|refuses?|avoids?)\b"
    r"|\w+n['\u2019]t\b",
    regex.I,
)
_HABITUAL = regex.compile(r"\b(?:always|longer|anymore|any more|usually|often)\b", regex.I)
_CLAUSE_END = regex.compile(r"[;:] | but | and (?=(?:I|we|you|it|never|always|do)\b)", regex.I)
_NUMBER = r"\d+(?:[.,]\d+)*"
_UNITS = "second|minute|hour|day|week|month|year|seat|user|people|item|time|percent|euro|dollar"
_QUANTITY = regex.compile(
    rf"(?P<unit>[$€£]) ?(?P<value>{_NUMBER})|(?P<value>{_NUMBER})[ -]?(?P<unit>%|(?:{_UNITS})s?\b)"
    rf"|(?P<value>{_NUMBER}(?::\d\d)? ?[ap]m)\b"
    r"|\b(?P<value>(?:mon|tues|wednes|thurs|fri|satur|sun)(?P<unit>day))s?\b",
    regex.I,
)
_BARE_NUMBER = regex.compile(_NUMBER)
_CURRENCIES = {"$": "dollar", "€": "euro", "%": "percent"}


class Stance(NamedTuple):
    terms: frozenset[str]
    is_denial: bool
    # (unit, value), such as ("day", "30").
    quantities: frozenset[tuple[str, str]]
    # With no unit, a number tends to name a thing: invoice 4471.
    numbers: frozenset[str]

    @classmethod
    def of(cls, clause: str, language: str) -> Self:
        rest, denials = _NEGATION.subn(" ", _HABITUAL.sub(" ", clause))
        quantities = frozenset(map(_quantity, _QUANTITY.finditer(rest)))
        rest = _QUANTITY.sub(" ", rest)
        terms = frozenset(subject_words(rest, language))
        # "Never delete without asking" denies twice, and so affirms.
        return cls(terms, bool(denials % 2), quantities, frozenset(_BARE_NUMBER.findall(rest)))

    def differs_from(self, other: "Stance") -> bool:
        """Given that both are about one thing."""
        if self.numbers and other.numbers and self.numbers.isdisjoint(other.numbers):
            return False
        units = {unit for unit, _ in self.quantities} & {unit for unit, _ in other.quantities}
        agreed = {unit for unit, _ in self.quantities & other.quantities}
        if units - agreed:  # "Not on Monday" leaves "on Tuesday" standing.
            return not (self.is_denial or other.is_denial)
        return self.is_denial != other.is_denial


def _quantity(found: "regex.Match[str]") -> tuple[str, str]:
    value, unit = found["value"].lower().replace(" ", ""), (found["unit"] or "clock").lower()
    if value.endswith("day"):
        return "weekday", value
    return _CURRENCIES.get(unit, unit.removesuffix("s")), regex.sub(r",(?=\d{3}\b)", "", value)


def stances_in(text: str, language: str) -> list[Stance]:
    statements = [s for s in sentences_of(text[:READ_CHARACTERS]) if not s.endswith("?")]
    clauses = (part[:LONGEST_CLAUSE] for s in statements for part in _CLAUSE_END.split(s))
    return [stance for clause in clauses if (stance := Stance.of(clause, language)).terms]


def clashing_pairs(texts: Sequence[str], language: str) -> Iterator[tuple[int, int]]:
    """Places in `texts`, the earlier first, of those that say nearly the same but for the point."""
    holders: dict[str, list[tuple[int, Stance]]] = defaultdict(list)
    for place, text in enumerate(texts):
        stances = stances_in(text, language)
        found = {
            earlier
            for stance in stances
            for term in stance.terms
            for earlier, rival in islice(reversed(holders[term]), RIVALS_FOR_A_TERM)
            if _is_one_matter(stance.terms, rival.terms) and stance.differs_from(rival)
        }
        yield from ((earlier, place) for earlier in sorted(found))
        for stance in stances:
            for term in stance.terms:
                holders[term].append((place, stance))


def _is_one_matter(one: frozenset[str], other: frozenset[str]) -> bool:
    fewer, more = sorted([one, other], key=len)
    return fewer <= more and 3 * len(fewer) >= 2 * len(more)


class Commitments:
    """A soul's axioms, to hold other words against."""

    def __init__(self, axioms: Sequence[str], language: str) -> None:
        self._axioms, self._language = axioms, language
        self._stances = [stances_in(axiom, language) for axiom in axioms]

    def broken_by(self, text: str) -> int | None:
        """The number, from 1, of the first axiom that `text` goes against."""
        said = stances_in(text, self._language)
        for number, clauses in enumerate(self._stances, 1):
            if any(_goes_against(one, clause) for one in said for clause in clauses):
                return number
        return None

    def naming(self, words: str) -> int | None:
        """The number of the first axiom that has all of these words."""
        terms = set(terms_of(words.replace("_", " "), self._language))
        for number, axiom in enumerate(self._axioms, 1):
            if terms and terms <= set(terms_of(axiom, self._language)):
                return number
        return None


def _goes_against(said: Stance, axiom: Stance) -> bool:
    shared, fewest = len(said.terms & axiom.terms), min(len(said.terms), len(axiom.terms))
    return shared >= 2 and 2 * shared >= fewest and said.differs_from(axiom)
