"""What a query asks for: its terms, identifiers, speakers and dates. No database."""

import math
from bisect import bisect
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from itertools import accumulate

import regex

from memory.periods import Period, dates_in
from memory.terms import identifiers_in, is_stop_word, speaker_terms, terms_of, tokens_of

# Which terms a memory holds is one bit for each, in a bigint. The rarest are kept.
MOST_TERMS = 62
# In a very large space the commonest terms, which say least and cost most, are left out too.
MOST_POSTINGS = 200_000
# Numbers that count, measure or date things, and terms such as B2B, are ordinary words.
_QUANTITY = regex.compile(
    r"(?i)\p{Sc}\s?\d[\d.,]*\w*|(?<![\w#./:@-])(?:\d[\d.,]{0,30}\s?%|\d+(?:st|nd|rd|th|[ap]m|k|x)"
    r"|\d\d?|\d\d?[:.]\d\d?|[\d,]{0,30}00|199\d|20[0-3]\d|[a-z]*\d[a-z]*)(?![\w@]|[./:,-]\w)"
)
# With a date and no more than these, a query asks for whatever happened then.
_WHATEVER = """
    happen discuss talk say said tell told mention ask agree decide learn note write wrote work go
    went done new news update summary summarise summarize recap anything everything something
    remember recall know show list give event memory conversation chat thing please
"""

_WORD = regex.compile(r"(\p{L}[\p{L}\p{M}]*)(?:['’]s\b)?")  # noqa: RUF001


class Wording:
    """A query, before the index has been asked about it."""

    def __init__(self, text: str, *, language: str, now: datetime) -> None:
        self.text, self.language = text, language
        self.periods, undated = dates_in(text, now)
        self.terms = list(dict.fromkeys(terms_of(text, language)))
        self.is_only_identifiers = not self.periods and all(map(identifiers_in, text.split()))
        codes = undated if self.is_only_identifiers else _QUANTITY.sub(" ", undated)
        self.identifiers = identifiers_in(codes)
        subject = [word for word in tokens_of(undated) if not is_stop_word(word, "english")]
        self.is_only_dates = (
            bool(self.periods) and set(terms_of(" ".join(subject), "english")) <= _whatever()
        )

    @cached_property
    def possible_speakers(self) -> dict[str, set[str]]:
        """Words that could be names, with the terms that would index them as speakers.

        Where capitals are used they count, so that "mark it paid" does not name Mark.
        """
        uses_capitals = not self.text.islower()
        words = [match[1] for match in _WORD.finditer(self.text)]
        return {
            word: speaker_terms(word)
            for place, word in enumerate(words)
            if not (uses_capitals and word.islower())
            and not (is_stop_word(word, self.language) and (place == 0 or word.islower()))
        }


@dataclass(frozen=True)
class Question:
    """A query, weighed against the visible spaces. Sets of terms are bits, in `weights`' order."""

    language: str
    # The rarity (BM25's IDF) of each term that some memory holds.
    weights: dict[str, float]
    # The same, summed over all of the query's terms, held or not.
    total_weight: float
    identifiers: int
    # For a query of nothing but identifiers: a memory must hold one of these.
    required: int | None
    speakers: frozenset[str]
    speaker_words: int
    periods: list[Period]
    is_only_dates: bool
    # What is left for the embedder, if anything.
    gist: str | None

    @classmethod
    def weigh(cls, wording: Wording, holders: Mapping[str, int], memories: int) -> "Question":
        """`holders` says how many of the visible `memories` hold each term."""
        rarity = {
            term: math.log(1 + (max(memories - holders[term], 0) + 0.5) / (holders[term] + 0.5))
            for term in wording.terms
        }
        held = sorted((term for term in rarity if holders[term]), key=holders.__getitem__)
        kept = min(MOST_TERMS, bisect(list(accumulate(holders[t] for t in held)), MOST_POSTINGS))
        weights = {term: rarity[term] for term in held[: kept or 1]}
        names = {
            word: known
            for word, terms in wording.possible_speakers.items()
            if (known := {term for term in terms if holders[term]})
        }
        numbered = identifiers_in(" ".join(wording.terms)) | wording.identifiers
        return cls(
            language=wording.language,
            weights=weights,
            total_weight=sum(rarity.values()) - sum(rarity[term] for term in held[len(weights) :]),
            identifiers=_bits(weights, wording.identifiers),
            required=_bits(weights, numbered) if wording.is_only_identifiers else None,
            speakers=frozenset().union(*names.values()),
            speaker_words=_bits(weights, terms_of(" ".join(names), wording.language)),
            periods=wording.periods,
            is_only_dates=wording.is_only_dates,
            gist=None if wording.is_only_identifiers else _gist(wording, names),
        )

    def weight_of(self, terms: int) -> float:
        return sum(weight for bit, weight in enumerate(self.weights.values()) if terms >> bit & 1)

    def coverage(self, terms: int) -> float:
        return self.weight_of(terms) / (self.total_weight or 1)


def _bits(order: Collection[str], terms: Collection[str]) -> int:
    return sum(1 << bit for bit, term in enumerate(order) if term in terms)


def _gist(wording: Wording, names: Collection[str]) -> str | None:
    """The query less its speakers, whose names would make all that they said look like a match."""
    rest = _WORD.sub(lambda word: "" if word[1] in names else word[0], wording.text)
    return " ".join(rest.split()) if _WORD.search(rest) else None


@cache
def _whatever() -> set[str]:
    return set(terms_of(_WHATEVER, "english"))
