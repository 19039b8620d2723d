"""Scoring a corpus, and putting the best few in order. No database.

A score is a sum of weighted signals, times a few multipliers that stay close to 1.
"""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory.packing import Trait
from memory.periods import Period
from memory.recall.index import Corpus, Floats, Places, highest, is_among, likeness
from memory.recall.question import POOLED, Question, Words, saturated


class Signals(NamedTuple):
    words: Any
    meaning: Any
    # Of the turns around it: their words and meaning, and the best match among them.
    nearby_words: Any
    nearby_meaning: Any
    nearby_best: Any
    # It answers a question that matches; or it prompted an agent's reply that does.
    answer: Any
    prompt: Any
    conversation: Any
    named: Any
    date: Any
    # The query asks when, and it says when.
    time: Any
    identifier: Any


# Rounded from a fit to LoCoMo and `benchmarks/chats`, as `benchmarks.ablation` makes for one file.
# `words` is kept above its fit, for rare exact terms; `identifier` outweighs all the others.
WEIGHTS = Signals(
    words=1.2, meaning=4.5, nearby_words=2.2, nearby_meaning=6.0, nearby_best=2.8, answer=0.8,
    prompt=2.0, conversation=1.0, named=3.2, date=4.6, time=2.0, identifier=60,
)  # fmt: skip

# How much a turn shares in the one that is so many later. What was said before it counts for more.
SHARES = {-3: 0.15, -2: 0.3, -1: 0.55, 1: 0.35, 2: 0.15}
# A good match is felt for so many turns after it, and at this share for as many before.
FELT, FELT_BEFORE = 4, 0.7
# Past the best so many, a similarity is ordinary for its query.
ORDINARY = 30
SCORED_WHOLE = 2000
# Things are often told some days after they happen, and sometimes a little before.
DAYS_AFTER, DAYS_BEFORE, NEAR_MISS = 14, 5, 0.7
# The similarity assumed for a perfect match of words that has no vector.
ASSUMED_SIMILARITY = 0.6

# Relevance rests on a memory's similarity, plus this share of how much of the query's words it has.
COVERAGE_SHARE = 0.4
_EVIDENCE, _RELEVANCE = zip((0, 0), (0.14, 0.1), (0.35, 0.5), (0.6, 0.85), (1, 1), strict=True)
# What a turn has of its best neighbour's evidence; and what being pointed at is worth by itself.
BESIDE, BY_WORD_OR_NAME, BY_DATE, BY_IDENTIFIER = 0.6, 0.16, 0.35, 0.75

# How many more than are wanted the multipliers and rules may choose from; and how many facts.
SPARE, FACTS = 8, 5

# What a turn loses for having few terms, for ending on a question, and for having no figure.
FULL_TURN, BREVITY, ASKING, VAGUENESS = 20, 0.17, 0.05, 0.07
# And an agent's reply, once it has so many terms: it has the words of any question on its matter.
LONG_REPLY, REPLYING = 60, 0.35
# From this likeness, and fully from that, a memory repeats a better one; unless their figures
# differ. It keeps so much of its score for each that it repeats, and at least so much in all.
ALIKE, SAME, REPEATING, LEAST_VARIETY = 0.78, 0.93, 0.82, 0.15
COMPARED = 60

# A fact that may have overtaken another, but scores this many times less, was not asked for.
MOST_RAISED = 2.5
# Nor was one that lacks some of the query's words, where the other has this share of them.
SINGLED_OUT = 0.5

# An agent's words repeat the very question, so a fact that answers it may score far below them.
MOST_RAISED_OVER_AGENT = 4
# With none of the query's words in common, a fact is on the matter of an agent's words if it has
# this share of their similarity to the query.
SAME_MATTER = 0.75

# What makes a memory likelier to be wanted, whatever the query. Each bound is tight, so that it
# breaks a near-tie and cannot bury a clear match.
ACTIVATION, IMPORTANCE, CONFIDENCE, EMOTION, ARCHIVED = 0.02, 0.04, 0.05, 0.015, 0.02
FEEDBACK = 0.08
# A memory a month old that was never used is neither raised nor lowered.
ORDINARY_ACTIVATION = -0.5 * math.log(30 * 24)


# What `explain` calls the signals that it shows together.
_SHOWN_AS = dict.fromkeys(["nearby_words", "nearby_meaning", "nearby_best"], "neighbours")
_SHOWN_AS |= {"prompt": "answer", "time": "date"}

_STEPS = np.arange(-FELT, FELT + 1)[:, None]
_SHARES = np.array([(SHARES | {0: 1}).get(step, 0) for step in range(-FELT, FELT + 1)], np.float32)
_FELT = np.where(_STEPS > 0, FELT_BEFORE, 1).astype(np.float32)


class Pool:
    """Some of a corpus, in its order; and what is known of each."""

    def __init__(
        self,
        corpus: Corpus,
        question: Question,
        words: Words,
        similarities: Floats,
        vagueness: float = 0,
    ) -> None:
        """A similarity is from 0 (chance) to 1, or NaN if the memory or the query has no vector."""
        self.corpus, self.question, self._vagueness = corpus, question, vagueness
        dates = _nearness(corpus.columns["at"], question.wording.periods)
        self.places = _pooled(
            corpus, words, np.nan_to_num(similarities), dates + question.named / 4
        )
        self.columns, self._dates = corpus.columns[self.places], dates[self.places]
        self.similarities = similarities[self.places]
        self._threads = corpus.threads[self.places]
        # For each step, the row of the turn that is so many later; or a spare one, if none is.
        rows = np.arange(len(self.places)) + _STEPS
        inside = rows.clip(0, len(self.places) - 1)
        is_joined = (self._threads[inside] == self._threads) & (
            self.places[inside] - self.places == _STEPS
        )
        self._near = np.where(is_joined, inside, len(self.places))
        counts = words.counts_in(self.places, len(corpus))
        self.terms = (counts > 0) @ (1 << np.arange(counts.shape[1]))
        self._coverage = (counts > 0) @ question.weights / (question.total_weight or 1)
        self.signals = self._signals(words, counts, similarities)

    def has(self, trait: Trait) -> NDArray[np.bool_]:
        has: NDArray[np.bool_] = self.columns["traits"] & trait != 0
        return has

    def relevance(self) -> Floats:
        """Of absolute measures only, so that it means the same for every query."""
        question, signals = self.question, self.signals
        guessed = np.isnan(self.similarities)
        # Vagueness makes a match doubtful; it does not make it plainly unrelated.
        discounted = (self.similarities - self._vagueness) / max(1 - self._vagueness, 1e-3)
        measured = np.maximum(discounted, np.minimum(self.similarities, BY_WORD_OR_NAME))
        similarity = np.where(guessed, ASSUMED_SIMILARITY * self._coverage, measured)
        own = np.maximum(similarity, 0) + COVERAGE_SHARE * self._coverage
        is_asked_for = question.wording.is_only_dates or question.names_a_speaker
        for pointed_at, worth in [
            ((signals.named > 0) | (self.terms != 0), BY_WORD_OR_NAME),
            ((self._dates == 1) & is_asked_for, BY_DATE),
            (signals.identifier > 0, BY_IDENTIFIER),
        ]:
            own = np.maximum(own, worth * pointed_at)
        if question.required is None:
            own = np.maximum(own, BESIDE * self._around(own)[FELT - 2 : FELT + 3].max(axis=0))
        else:
            own = np.maximum(own, BY_IDENTIFIER) * (self.terms & question.required != 0)
        return np.array(np.interp(own, _EVIDENCE, _RELEVANCE), np.float32)

    def _signals(self, matches: Words, counts: Floats, everywhere: Floats) -> Signals:
        question, known = self.question, everywhere[~np.isnan(everywhere)]
        # The best match of words is worth little if it holds little of the query.
        coverage = self._coverage.max()
        words = coverage * _shares(matches.bm25[self.places])
        assumed = known.max(initial=ASSUMED_SIMILARITY) * words
        meaning = np.maximum(np.where(np.isnan(self.similarities), assumed, self.similarities), 0)
        is_many = len(known) > ORDINARY
        floor = max(np.partition(known, -ORDINARY)[-ORDINARY], 0) if is_many else 0
        usual = max(known.mean(), 0) if is_many else 0
        strength = np.maximum(words + 2 * (meaning - floor), 0)
        is_reply, is_identifier = (
            self.has(Trait.IS_REPLY),
            question.identifiers >> np.arange(counts.shape[1]) & 1,
        )
        identifiers = question.weights * is_identifier
        nearby = _SHARES @ self._around(meaning) / (_SHARES @ (self._near < len(meaning)))
        shared = (_SHARES @ self._around(counts).reshape(len(_SHARES), -1)).reshape(counts.shape)
        strengths, before, after = (
            self._around(strength),
            self._near[FELT - 1],
            self._near[FELT + 1],
        )
        return Signals(
            words=words,
            meaning=meaning,
            nearby_words=coverage * _shares(saturated(shared) @ question.weights),
            nearby_meaning=np.maximum(nearby - usual, 0),
            nearby_best=(strengths * _FELT).max(axis=0),
            answer=strengths[FELT - 1] * self.has(Trait.ASKS).take(before, mode="clip") * ~is_reply,
            prompt=strengths[FELT + 1] * is_reply.take(after, mode="clip") * ~is_reply,
            conversation=matches.by_thread()[self._threads],
            named=question.named[self.places],
            date=self._dates,
            time=self.has(Trait.TELLS_WHEN)
            * question.asks_when
            * (self.corpus.is_turn[self.places]),
            identifier=(counts > 0) @ identifiers / (identifiers.sum() or 1),
        )

    def _around(self, values: NDArray[Any]) -> NDArray[Any]:
        """A layer for each step from -FELT to FELT, with the value of that turn, or 0."""
        return np.concatenate([values, np.zeros_like(values[:1])]).take(self._near, axis=0)


class Standing(NamedTuple):
    """What can change about a memory, and so is read with its text."""

    id: int
    occurred_at: datetime
    importance: int
    confidence: float
    emotion: str
    is_archived: bool
    overtaken_by: int | None
    is_surely_overtaken: bool
    # For an answer, its episode.
    exchange: int | None
    uses: int | None
    last_used_at: datetime | None
    # What feedback makes of it, from -1 to 1.
    merit: float | None


class Multipliers(NamedTuple):
    activation: float
    importance: float
    confidence: float
    emotion: float
    archived: float
    feedback: float
    substance: float
    # Above 1 for a fact that was raised over the older words which it replaces.
    current: float = 1.0
    # Below 1 for one that nearly repeats a better result.
    variety: float = 1.0


class Ranked(NamedTuple):
    id: int
    score: float
    relevance: float
    multipliers: Multipliers
    standing: Standing
    # Its row in the pool, if it has one; and from there, the following.
    row: int | None = None
    terms: int = 0
    similarity: float = 0.0
    traits: int = 0
    reranked: float = 0.0
    answer: int | None = None

    def raised_over(self, other: "Ranked") -> "Ranked":
        score = 1.001 * other.score
        current = self.multipliers.current * score / (self.score or 1)
        return self._replace(
            score=score,
            relevance=max(self.relevance, other.relevance),
            multipliers=self.multipliers._replace(current=current),
        )


class Ranking:
    def __init__(self, pool: Pool, least_relevance: float, weights: Signals = WEIGHTS) -> None:
        self._pool, self._weights, self._least = pool, weights, least_relevance
        self._sums: Floats = np.array(weights, np.float32) @ np.array(pool.signals, np.float32)
        self._substance, self._relevance = substance_in(pool), pool.relevance()
        self._ids = pool.columns["id"]

    def finalists(self, wanted: int) -> list[int]:
        """Of those that have something to do with the question."""
        related = np.flatnonzero((self._relevance >= self._least) & (self._relevance > 0))
        scores = (self._sums * self._substance)[related]
        best = np.lexsort((self._ids[related], scores))[::-1]
        leading = best[: max(COMPARED, wanted + SPARE)]
        spread = scores[leading] * self._variety(related[leading])
        facts = best[self._pool.has(Trait.IS_FACT)[related[best]]][:FACTS]
        chosen = related[
            np.concatenate([leading[(-spread).argsort(kind="stable")[: wanted + SPARE]], facts])
        ]
        return list(set(self._ids[chosen].tolist()))

    def ranked(
        self, found: Sequence[Standing], now: datetime, reranked: Mapping[int, float]
    ) -> list[Ranked]:
        """`found` has the finalists, and the successors, answers and episodes that they lead to."""
        rows = is_among(
            np.array([standing.id for standing in found], np.int64), self._ids
        ).nonzero()[0]
        row_of = dict(zip(self._ids[rows].tolist(), rows.tolist(), strict=True))
        ranked = [self._scored(s, row_of.get(s.id), now, reranked.get(s.id, 0)) for s in found]
        ranked = _as_exchanges(_current_first(_facts_first(ranked), self._pool))
        ranked = _best_first([item for item in ranked if item.relevance >= (self._least or 1e-9)])
        variety = self._variety(np.array([item.row or 0 for item in ranked], np.intp)).tolist()
        return _best_first(list(map(_varied, ranked, variety)))

    def shares(self, item: Ranked) -> dict[str, float]:
        parts = dict.fromkeys((_SHOWN_AS.get(name, name) for name in Signals._fields), 0.0)
        shown_as = _SHOWN_AS
        if item.row is None:
            return parts
        if not self._pool.corpus.is_turn[self._pool.places[item.row]]:
            # Its "context" was only its own words and meaning again.
            own = "words" if item.terms else "meaning"
            again = {"nearby_meaning": "meaning", "nearby_words": "words", "conversation": "words"}
            shown_as = shown_as | again | {"nearby_best": own}
        for name, values, weight in zip(
            Signals._fields, self._pool.signals, self._weights, strict=True
        ):
            parts[shown_as.get(name, name)] += weight * float(values[item.row])
        parts |= {"rerank": item.reranked} if item.reranked else {}
        return {name: part / (sum(parts.values()) or 1) for name, part in parts.items()}

    def _scored(
        self, standing: Standing, row: int | None, now: datetime, reranked: float
    ) -> Ranked:
        if row is None:
            return Ranked(standing.id, 0, 0, _multipliers(standing, now, 1), standing)
        pool, multipliers = self._pool, _multipliers(standing, now, self._substance.item(row))
        score = (self._sums.item(row) + reranked) * math.prod(multipliers)
        known = pool.terms.item(row), pool.similarities.item(row), pool.columns["traits"].item(row)
        return Ranked(
            standing.id,
            score,
            self._relevance.item(row),
            multipliers,
            standing,
            row,
            *known,
            reranked,
        )

    def _variety(self, rows: Places) -> Floats:
        """For each of these, which are best first: what is left after repeating those before it."""
        signs = self._pool.corpus.signs(self._pool.places[rows])
        if signs is None:
            return np.ones(len(rows), np.float32)
        has_vector = np.asarray(signs.any(axis=1))
        alike = (
            likeness(signs[:, None], signs[None], 64 * signs.shape[1])
            * has_vector
            * has_vector[:, None]
        )
        figures = self._pool.columns["figures"][rows]
        alike *= (figures == figures[:, None]) | (figures == 0) | (figures[:, None] == 0)
        # Passages under one heading are embedded with it, and so are alike without repeating.
        is_passage = self._pool.has(Trait.IS_PASSAGE)[rows]
        alike *= (alike >= SAME) | ~(is_passage & is_passage[:, None])
        repeats = (
            ((alike - ALIKE) / (SAME - ALIKE)).clip(0, 1) * np.tri(len(rows), k=-1, dtype=bool)
        ).sum(axis=1)
        variety: Floats = np.maximum(REPEATING**repeats, LEAST_VARIETY)
        return variety


def _pooled(corpus: Corpus, words: Words, similarities: Floats, pointed_at: NDArray[Any]) -> Places:
    if len(corpus) <= SCORED_WHOLE:
        return np.arange(len(corpus))
    # What happened then, or is theirs, may match too weakly to be among the best of all.
    both = _shares(words.bm25) + 2 * similarities + 3 * pointed_at
    best = np.concatenate([words.best, highest(similarities, POOLED), highest(both, 2 * POOLED)])
    turns = best[corpus.is_turn[best], None] + np.arange(-2, 3)
    return np.union1d(best, turns.clip(0, len(corpus) - 1))


def _shares(scores: NDArray[Any]) -> NDArray[Any]:
    shares: NDArray[Any] = scores / (scores.max() or 1)
    return shares


def _nearness(moments: NDArray[np.float64], periods: Sequence[Period]) -> Floats:
    nearness = np.zeros(len(moments), np.float32)
    for start, end in ((first.timestamp(), last.timestamp()) for first, last in periods):
        missed_by = (
            np.maximum((moments - end) / DAYS_AFTER, (start - moments) / DAYS_BEFORE) / 86_400
        )
        is_within = (start <= moments) & (moments < end)
        np.maximum(nearness, np.where(is_within, 1, NEAR_MISS * (1 - missed_by)), out=nearness)
    return nearness


def substance_in(pool: Pool) -> Floats:
    lengths = pool.columns["length"].astype(np.float32)
    lost = BREVITY * np.log((1 + FULL_TURN) / (1 + np.minimum(lengths, FULL_TURN)))
    lost += ASKING * pool.has(Trait.ENDS_ASKING) + VAGUENESS * (pool.columns["figures"] == 0)
    lost *= pool.corpus.is_turn[pool.places] & ~pool.has(Trait.HAS_AGENT) & ~pool.has(Trait.IS_FACT)
    if not pool.question.asks_the_agent:
        lost += REPLYING * pool.has(Trait.IS_REPLY) * np.minimum(lengths / LONG_REPLY, 1)
    substance: Floats = 1 - lost
    return substance


def _best_first(ranked: list[Ranked]) -> list[Ranked]:
    return sorted(ranked, key=attrgetter("score", "id"), reverse=True)


def _varied(item: Ranked, variety: float) -> Ranked:
    if variety == 1 or item.multipliers.current > 1:
        return item
    return item._replace(
        score=item.score * variety, multipliers=item.multipliers._replace(variety=variety)
    )


def _facts_first(ranked: list[Ranked]) -> list[Ranked]:
    """What an agent said is no evidence, so the best fact on the same matter comes before it."""
    facts = _best_first([item for item in ranked if item.traits & Trait.IS_FACT])
    raised = {item.id: item for item in ranked}

    def is_on_its_matter(fact: Ranked, said: Ranked) -> bool:
        return bool(fact.terms & said.terms) or fact.similarity >= SAME_MATTER * said.similarity

    for said in (item for item in ranked if item.traits & Trait.HAS_AGENT):
        near = (fact for fact in facts if said.score <= fact.score * MOST_RAISED_OVER_AGENT)
        fact = next((fact for fact in near if is_on_its_matter(fact, said)), None)
        if fact and raised[fact.id].score <= said.score:
            raised[fact.id] = fact.raised_over(said)
    return list(raised.values())


def _as_exchanges(ranked: list[Ranked]) -> list[Ranked]:
    """An episode and its answer are one result, with the better of their scores."""
    answer_of = {item.standing.exchange: item.id for item in ranked if item.standing.exchange}
    if not answer_of:
        return ranked
    best: dict[int, Ranked] = {}
    for item in sorted(ranked, key=attrgetter("score")):
        episode = item.standing.exchange or item.id
        relevance = max(item.relevance, best.get(episode, item).relevance)
        best[episode] = item._replace(
            id=episode, answer=answer_of.get(episode), relevance=relevance
        )
    return list(best.values())


def _current_first(ranked: list[Ranked], pool: Pool) -> list[Ranked]:
    """Where an old statement answers, the fact that overtook it leads.

    But one word, or a code, is a search for whatever has it, however old.
    """
    own = {item.id: item for item in ranked}
    raised, question = dict(own), pool.question
    is_one_word = len((question.gist or "").split()) == 1
    overtaken = [item.standing for item in ranked if item.standing.overtaken_by]
    # Oldest first, so that a fact which was itself overtaken passes its place on.
    for standing in sorted(overtaken, key=attrgetter("occurred_at")):
        old, new = raised[standing.id], own.get(standing.overtaken_by or 0)
        if not new or raised[new.id].score > old.score or _is_singled_out(question, old, new):
            continue
        is_sought = old.terms & question.identifiers or (is_one_word and old.terms)
        is_sure = standing.is_surely_overtaken and not is_sought
        if is_sure or own[old.id].score <= new.score * MOST_RAISED:
            raised[new.id] = new.raised_over(old)
    return list(raised.values())


def _is_singled_out(question: Question, old: Ranked, new: Ranked) -> bool:
    """As "the sales team's seats" tells the sales team's from the support team's."""
    had, has = old.terms, new.terms
    is_narrower = has and had != has and had & has == has
    return bool(is_narrower) and (has.bit_count() > 1 or question.coverage(had) >= SINGLED_OUT)


def _multipliers(memory: Standing, now: datetime, substance: float) -> Multipliers:
    return Multipliers(
        activation=1 + ACTIVATION * math.tanh((_base_level(memory, now) - ORDINARY_ACTIVATION) / 4),
        importance=1 + IMPORTANCE * (memory.importance - 5) / 5,
        confidence=1 - CONFIDENCE * (1 - memory.confidence),
        emotion=1 + EMOTION * (memory.emotion.lower() not in {"", "neutral"}),
        archived=1 - ARCHIVED * memory.is_archived,
        feedback=1 + FEEDBACK * (memory.merit or 0),
        substance=substance,
    )


def _base_level(memory: Standing, now: datetime) -> float:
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


def _root_hours(now: datetime, then: datetime) -> float:
    return math.sqrt(1 + abs((now - then).total_seconds()) / 3600)
