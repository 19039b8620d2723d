"""Blending the signals into one score. No database.

A score is a sum of weighted signals, times a few multipliers that stay close to 1.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter, mul
from typing import NamedTuple

from memory.recall.question import Question
from memory.terms import speaker_terms, terms_of


class Signals(NamedTuple):
    words: float
    meaning: float
    neighbours: float
    answer: float
    conversation: float
    named: float
    date: float
    identifier: float


# Fitted by `benchmarks.ablation`, but for `identifier`, which is set to outweigh all the others.
WEIGHTS = Signals(
    words=3.5, meaning=4.2, neighbours=0.4, answer=1.4, conversation=3.1, named=2.8, date=4.1,
    identifier=40,
)  # fmt: skip

# Things are often told some days after they happen, and sometimes a little before.
DAYS_AFTER, DAYS_BEFORE, NEAR_MISS = 14, 5, 0.7

# A fact that may have overtaken another, but scores this many times less, was not asked for.
MOST_RAISED = 2.5
# Nor was one that lacks some of the query's words, where the other has this share of them.
SINGLED_OUT = 0.5

# An agent's words repeat the very question, so a fact that answers it may score far below them.
MOST_RAISED_OVER_AGENT = 4
# With none of the query's words in common, a fact is on the matter of an agent's words if it has
# this share of their similarity to the query.
SAME_MATTER = 0.75

# The similarity assumed for a perfect match of words that has no vector.
ASSUMED_SIMILARITY = 0.6
# A query has answers only if some memory's similarity, plus this share of the part of the query's
# words that it holds, is beyond luck. Then others need only be `FAINTLY_RELATED`.
COVERAGE_SHARE, FAINTLY_RELATED = 0.4, 0.15
# Luck is the highest of n draws with this spread, within these bounds.
SPREAD, LEAST_LUCK, MOST_LUCK = 0.087, 0.2, 0.35

# What makes a memory likelier to be wanted, whatever the query. Each bound is tight, so that it
# breaks a near-tie and cannot bury a clear match.
ACTIVATION, IMPORTANCE, CONFIDENCE, EMOTION, ARCHIVED = 0.02, 0.04, 0.05, 0.015, 0.02
FEEDBACK = 0.08
# A memory a month old that was never used is neither raised nor lowered.
ORDINARY_ACTIVATION = -0.5 * math.log(30 * 24)


class WordMatch(NamedTuple):
    bm25: float
    terms: int


NO_WORDS = WordMatch(0.0, 0)


class Candidate(NamedTuple):
    """Times are Unix seconds and empty lists are None: a hundred of these must load at once."""

    id: int
    # From 0 (chance) to 1. None if the memory or the query has no vector.
    similarity: float | None
    # Its space and conversation, if it is a turn of one.
    thread: str | None
    # The turns around it, nearest first. Looked up for the best matches only.
    before: list[int] | None
    after: list[int] | None
    asks: bool
    speaker: str
    entities: list[str] | None
    occurred_at: float
    importance: int
    confidence: float
    emotion: str
    uses: int | None
    last_used_at: float | None
    is_archived: bool = False
    overtaken_by: int | None = None
    is_surely_overtaken: bool = False
    # What feedback makes of it, from -1 to 1.
    merit: float | None = None
    # An answer's episode, and an episode's answer.
    exchange: int | None = None
    answer: int | None = None
    # `agent` for an exchange or the agent's own words; `fact` for other facts and for documents.
    voice: str | None = None

    @property
    def neighbours(self) -> list[int]:
        return (self.before or []) + (self.after or [])


@dataclass(frozen=True)
class Evidence:
    question: Question
    candidates: Sequence[Candidate]
    words: Mapping[int, WordMatch]
    # The similarity that the search stopped at: what is ordinary for this query.
    floor: float
    memories: int
    now: float


class Multipliers(NamedTuple):
    activation: float
    importance: float
    confidence: float
    emotion: float
    archived: float
    feedback: float
    # Above 1 for a fact that was raised over the older words which it replaces.
    current: float = 1.0


class Ranked(NamedTuple):
    id: int
    score: float
    signals: Signals
    multipliers: Multipliers
    stands_alone: bool
    answer: int | None = None

    def shares(self) -> dict[str, float]:
        parts = dict(zip(Signals._fields, map(mul, self.signals, WEIGHTS), strict=True))
        if self.stands_alone and (own := parts["words"] + parts["meaning"]):
            # Its "context" was only its own words and meaning again.
            scale = 1 + (parts["neighbours"] + parts["conversation"]) / own
            parts |= {name: parts[name] * scale for name in ("words", "meaning")}
            parts |= {"neighbours": 0.0, "conversation": 0.0}
        return {name: part / (sum(parts.values()) or 1) for name, part in parts.items()}


def rank(evidence: Evidence, weights: Signals = WEIGHTS) -> list[Ranked]:
    """The candidates that have something to do with the question, best first."""
    signals = _signals(evidence)
    ranked = []
    for candidate in _related(evidence, signals):
        own = signals[candidate.id]
        multipliers = _multipliers(candidate, evidence.now)
        score = sum(map(mul, own, weights)) * math.prod(multipliers)
        ranked.append(Ranked(candidate.id, score, own, multipliers, not candidate.thread))
    ranked = _current_first(_facts_first(ranked, evidence), evidence)
    ranked = _as_exchanges(ranked, evidence.candidates)
    return sorted(ranked, key=lambda item: (-item.score, -item.id))


def _facts_first(ranked: list[Ranked], evidence: Evidence) -> list[Ranked]:
    """What an agent said is no evidence, so the best fact on the same matter comes before it."""
    known = {candidate.id: candidate for candidate in evidence.candidates}
    facts = sorted((i for i in ranked if known[i.id].voice == "fact"), key=lambda i: -i.score)
    raised = {item.id: item for item in ranked}

    def is_on_its_matter(fact: int, said: int) -> bool:
        terms = [evidence.words.get(each, NO_WORDS).terms for each in (fact, said)]
        own, theirs = known[fact].similarity, known[said].similarity
        return bool(terms[0] & terms[1] or (own and theirs and own >= SAME_MATTER * theirs))

    for said in (item for item in ranked if known[item.id].voice == "agent"):
        near = (fact for fact in facts if said.score <= fact.score * MOST_RAISED_OVER_AGENT)
        fact = next((fact for fact in near if is_on_its_matter(fact.id, said.id)), None)
        if fact and raised[fact.id].score <= said.score:
            factor = 1.001 * said.score / (fact.score or 1)
            multipliers = fact.multipliers._replace(current=fact.multipliers.current * factor)
            raised[fact.id] = fact._replace(score=fact.score * factor, multipliers=multipliers)
    return list(raised.values())


def _as_exchanges(ranked: list[Ranked], candidates: Sequence[Candidate]) -> list[Ranked]:
    """An episode and its answer are one result, with the better of their scores."""
    episode_of = {c.id: c.exchange for c in candidates if c.exchange}
    answer_of = {c.id: c.answer for c in candidates if c.answer}
    if not (episode_of or answer_of):
        return ranked
    best = {}
    for item in sorted(ranked, key=lambda item: item.score):
        episode = episode_of.get(item.id, item.id)
        answer = answer_of.get(item.id) if episode == item.id else item.id
        best[episode] = item._replace(id=episode, answer=answer)
    return list(best.values())


def _current_first(ranked: list[Ranked], evidence: Evidence) -> list[Ranked]:
    """Where an old statement answers, the fact that overtook it leads.

    But one word, or a code, is a search for whatever has it, however old.
    """
    own = {item.id: item for item in ranked}
    raised = dict(own)
    is_one_word = len((evidence.question.gist or "").split()) == 1
    # Oldest first, so that a fact which was itself overtaken passes its place on.
    for candidate in sorted(evidence.candidates, key=attrgetter("occurred_at")):
        old, new = raised.get(candidate.id), own.get(candidate.overtaken_by or 0)
        if not (old and new) or raised[new.id].score > old.score:
            continue
        if _is_singled_out(evidence, old.id, new.id):
            continue
        has_the_word = is_one_word and old.signals.words
        is_sought = old.signals.identifier or has_the_word
        is_sure = candidate.is_surely_overtaken and not is_sought
        if is_sure or own[old.id].score <= new.score * MOST_RAISED:
            score = 1.001 * old.score
            multipliers = new.multipliers._replace(
                current=new.multipliers.current * score / (new.score or 1)
            )
            raised[new.id] = new._replace(score=score, multipliers=multipliers)
    return list(raised.values())


def _is_singled_out(evidence: Evidence, old: int, new: int) -> bool:
    """As "the sales team's seats" tells the sales team's from the support team's."""
    had, has = (evidence.words.get(each, NO_WORDS).terms for each in (old, new))
    is_narrower = has and had != has and had & has == has
    is_close = has.bit_count() > 1 or evidence.question.coverage(had) >= SINGLED_OUT
    return bool(is_narrower) and is_close


def strength(words: float, similarity: float, floor: float) -> float:
    """How well a memory matches by itself; `words` is its share of the best BM25."""
    return max(words + 2 * (similarity - floor), 0.0)


def _signals(evidence: Evidence) -> dict[int, Signals]:
    question, candidates = evidence.question, evidence.candidates
    matches = {c.id: evidence.words.get(c.id, NO_WORDS) for c in candidates}
    best_bm25 = max((match.bm25 for match in matches.values()), default=0) or 1
    # The best match of words is worth little if it holds little of the query.
    coverage = max(map(question.coverage, {match.terms for match in matches.values()}), default=0)
    words = {key: coverage * match.bm25 / best_bm25 for key, match in matches.items()}
    assumed = max([ASSUMED_SIMILARITY, *(c.similarity or 0 for c in candidates)])
    meaning = {
        c.id: assumed * words[c.id] if c.similarity is None else max(c.similarity, 0.0)
        for c in candidates
    }
    strengths = {key: strength(words[key], meaning[key], evidence.floor) for key in words}
    neighbours, answers, threads = _context(candidates, strengths)
    named = _Naming(question)
    periods = [(start.timestamp(), end.timestamp()) for start, end in question.periods]
    identifiers = question.weight_of(question.identifiers)
    return {
        c.id: Signals(
            words=words[c.id],
            meaning=meaning[c.id],
            # A memory that stands alone is its own context, or any turn would outrank it.
            neighbours=neighbours[c.id] if c.thread else strengths[c.id],
            answer=answers[c.id],
            conversation=threads[c.thread] if c.thread else strengths[c.id],
            named=named.share(c, matches[c.id]),
            date=_nearness(c.occurred_at, periods),
            identifier=identifiers
            and question.weight_of(matches[c.id].terms & question.identifiers) / identifiers,
        )
        for c in candidates
    }


def _context(
    candidates: Sequence[Candidate], strengths: Mapping[int, float]
) -> tuple[Mapping[int, float], Mapping[int, float], Mapping[str, float]]:
    """What a match lends to the turns around it, to the reply if it asks, and to its thread."""
    neighbours: dict[int, float] = defaultdict(float)
    answers: dict[int, float] = defaultdict(float)
    threads: dict[str, float] = defaultdict(float)
    for candidate in candidates:
        if candidate.thread:
            lent = strengths[candidate.id]
            threads[candidate.thread] = max(threads[candidate.thread], lent)
            for neighbour in candidate.neighbours:
                neighbours[neighbour] += lent
            if candidate.asks and candidate.after:
                answers[candidate.after[0]] = lent
    return neighbours, answers, threads


class _Naming:
    """How far a memory is by, or about, someone or something that the query names."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._speakers: dict[str, float] = {}

    def share(self, candidate: Candidate, match: WordMatch) -> float:
        question = self._question
        for entity in candidate.entities or ():
            if question.weights.keys() >= set(terms_of(entity, question.language) or [""]):
                return 1.0
        if not question.speakers:
            return 0.0
        if not candidate.speaker:  # A fact about them counts as much as their own words.
            return float(bool(match.terms & question.speaker_words))
        if candidate.speaker not in self._speakers:
            named = question.speakers & speaker_terms(candidate.speaker)
            self._speakers[candidate.speaker] = len(named) / len(question.speakers)
        return self._speakers[candidate.speaker]


def _nearness(moment: float, periods: Sequence[tuple[float, float]]) -> float:
    nearness = 0.0
    for start, end in periods:
        if start <= moment < end:
            return 1.0
        missed_by = max((moment - end) / DAYS_AFTER, (start - moment) / DAYS_BEFORE) / 86_400
        nearness = max(nearness, NEAR_MISS * (1 - missed_by))
    return nearness


def _related(evidence: Evidence, signals: Mapping[int, Signals]) -> list[Candidate]:
    """Some memory is always nearest, and most share a word; neither makes it an answer."""
    question = evidence.question
    terms = {c.id: evidence.words.get(c.id, NO_WORDS).terms for c in evidence.candidates}
    if question.required is not None:
        return [c for c in evidence.candidates if terms[c.id] & question.required]

    highest_draw = SPREAD * math.sqrt(2 * math.log(max(evidence.memories, 1)))
    luck = min(max(highest_draw, LEAST_LUCK), MOST_LUCK)

    def is_pointed_at(candidate: Candidate) -> bool:
        own = signals[candidate.id]
        is_asked_for = question.is_only_dates or question.speakers
        return bool(own.identifier or own.named or (own.date == 1 and is_asked_for))

    def is_sure(candidate: Candidate) -> bool:
        if candidate.similarity is None:
            return bool(terms[candidate.id])
        coverage = question.coverage(terms[candidate.id])
        return max(candidate.similarity, 0) + COVERAGE_SHARE * coverage >= luck

    if not any(is_pointed_at(c) or is_sure(c) for c in evidence.candidates):
        return []
    found = {
        c.id: c
        for c in evidence.candidates
        if terms[c.id] or (c.similarity or 0) >= FAINTLY_RELATED or is_pointed_at(c)
    }
    beside = {other for c in found.values() for other in (*c.neighbours, c.overtaken_by)}
    return [c for c in evidence.candidates if c.id in found or c.id in beside]


def _multipliers(memory: Candidate, now: float) -> Multipliers:
    return Multipliers(
        activation=1 + ACTIVATION * math.tanh((_base_level(memory, now) - ORDINARY_ACTIVATION) / 4),
        importance=1 + IMPORTANCE * (memory.importance - 5) / 5,
        confidence=1 - CONFIDENCE * (1 - memory.confidence),
        emotion=1 + EMOTION * (memory.emotion.lower() not in {"", "neutral"}),
        archived=1 - ARCHIVED * memory.is_archived,
        feedback=1 + FEEDBACK * (memory.merit or 0),
    )


def _base_level(memory: Candidate, now: float) -> float:
    """ACT-R's activation: the log of the sum, over its uses, of (hours since)^-0.5.

    Its happening counts as a use, so being used can only raise it. Only the latest use is dated;
    the others are taken to be spread evenly over its life.
    """
    age = _root_hours(now, memory.occurred_at)
    total = 1 / age
    if memory.uses and memory.last_used_at:
        idle = _root_hours(now, memory.last_used_at)
        total += 1 / idle + 2 * (memory.uses - 1) / (age + idle)
    return math.log(total)


def _root_hours(now: float, then: float) -> float:
    return math.sqrt(1 + abs(now - then) / 3600)
