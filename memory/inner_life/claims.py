"""A reply's claims about the past, and what some memories make of each. No database."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID

import regex

from memory.inner_life.stance import LONGEST_CLAUSE, Stance, stances_in
from memory.learning.language.words import sentences_of, sides_of
from memory.terms import terms_of, tokens_of

Verdict = Literal["supported", "contradicted", "unsupported"]

# Each costs a recall, and this many stay within half a second.
MOST_CLAIMS = 8
UNSUPPORTED_FOR_A_CAVEAT = 3
CAVEAT = "I may have misremembered some of that, so please check it before you rely on it."

_HAD = r"(?:['\u2019](?:ve|d)| have| had)?(?: also| once| already| previously)?"
_OWN_WORDS = regex.compile(
    rf"\b(?:I|we){_HAD} (?:told you|said|mentioned|promised|suggested|recommended|explained"
    r"|discussed|agreed(?: on)?|decided|talked about|spoke about)\b",
    regex.I,
)
_PAST = regex.compile(
    rf"{_OWN_WORDS.pattern}"
    rf"|\byou{_HAD} (?:told me|said|mentioned|wrote|shared|noted|explained)\b"
    rf"|(?<!\bas )\byou{_HAD} asked(?: me)?\b"
    r"|\b(?:I|if I) (?:remember|recall)(?: correctly| rightly)?\b"
    r"|\b(?:in|from|during) our (?:last|previous|earlier) (?:conversation|chat|call|talk)\b"
    # A time alone may be about anything; with one of these words it is about the two of them.
    r"|(?:(?<=\b(?:you|your|we|our|I)\b.*)|(?=.*\b(?:you|your|we|our|I)\b))"
    r"\b(?:last (?:time|week|month|year)|yesterday|earlier|previously|the other day"
    r"|\w+ (?:days?|weeks?|months?|years?) ago)\b",
    regex.I,
)
# So that the steps of a recipe are no claims.
_STATING = regex.compile(r"\b(?:is|are|was|were|has|have|had|\w{3,}ed)\b", regex.I)
_NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}+")


class Claim(NamedTuple):
    text: str
    kind: Literal["recall", "date", "number"]
    gist: str


class Evidence(NamedTuple):
    id: UUID
    content: str
    occurred_at: datetime


def claims_in(reply: str, language: str) -> list[Claim]:
    """A reply that never refers to the past has none. In one that does, figures count too."""
    statements = [s[:LONGEST_CLAUSE] for s in sentences_of(reply) if not s.endswith("?")]
    claims, is_looking_back = [], False
    for sentence in statements:
        gist, cues = _PAST.subn(" ", sentence)
        stance = Stance.of(gist, language)
        is_dated = any(unit in {"weekday", "clock"} for unit, _ in stance.quantities)
        has_figure = stance.quantities or stance.numbers
        if stance.terms and cues:
            claims.append(Claim(sentence, "recall", gist))
        elif stance.terms and is_looking_back and has_figure and _STATING.search(sentence):
            claims.append(Claim(sentence, "date" if is_dated else "number", gist))
        is_looking_back = is_looking_back or bool(cues)
    return claims


def judged(claim: Claim, memories: Sequence[Evidence], language: str) -> tuple[Verdict, list[UUID]]:
    """Of the memories that speak to it, the closest decides; and of those, the latest."""
    stance = _main_stance(claim.gist, language)
    names = set(terms_of(" ".join(_NAME.findall(claim.gist)), language)) & stance.terms
    rulings: list[tuple[float, datetime, Verdict, UUID]] = []
    for memory in memories:
        text = sides_of(memory.content)[0]  # An agent cannot vouch for itself.
        when = f"{memory.occurred_at:%A %B %Y} {memory.occurred_at.day}"
        dates = {*terms_of(when, language), *tokens_of(when)}
        wanted, clauses = stance.terms - dates or stance.terms, stances_in(text, language)
        if not clauses:
            continue
        known = frozenset[str]().union(*(clause.terms for clause in clauses))
        closest = max(clauses, key=lambda clause: len(clause.terms & wanted))
        share = len(wanted & known) / len(wanted)
        figures = {value for c in clauses for _, value in c.quantities} | dates
        figures.update(*(clause.numbers for clause in clauses))
        stated = {value for _, value in stance.quantities} | stance.numbers
        if share <= 0.5 or not names <= known | dates:
            continue
        if stance.differs_from(closest):
            rulings.append((share, memory.occurred_at, "contradicted", memory.id))
        elif stated <= figures and stance.is_denial == closest.is_denial:
            rulings.append((share, memory.occurred_at, "supported", memory.id))
    if not rulings:
        return "unsupported", []
    verdict = max(rulings)[2]
    return verdict, [ruling[3] for ruling in sorted(rulings, reverse=True) if ruling[2] == verdict]


def _main_stance(gist: str, language: str) -> Stance:
    stances = stances_in(gist, language) or [Stance.of(gist, language)]
    return max(stances, key=lambda stance: len(stance.terms))


def needs_caveat(verdicts: Sequence[Verdict]) -> bool:
    return "contradicted" in verdicts or verdicts.count("unsupported") >= UNSUPPORTED_FOR_A_CAVEAT
