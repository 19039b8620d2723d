"""Choosing, with no language model, the sentences of an exchange that will matter. No database."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import NamedTuple

import regex

from memory.facts import classifiers, rules
from memory.facts.classifiers import Odds, Sentence
from memory.facts.comparing import Comparer
from memory.facts.statements import AGENT_PROMISED, Details, Kind, Owner, Reader, Statement, Status
from memory.learning.language.assertions import LONGEST_SENTENCE, plain_sentences, unpasted
from memory.learning.language.words import has_content, sentences_of
from memory.periods import relative_dates
from memory.terms import tokens_of

# Of each side of an exchange.
SENTENCES_READ = 60
OPENING_WORDS = 3
# The odds at which a sentence is kept; one that a rule reads whole; and one in English that has
# a sign of being quoted, supposed or asked.
LASTING, LASTING_IF_TYPED, LASTING_IF_SUSPECT = 0.58, 0.3, 0.93
# From here, a sentence is kept if it changes something that is already known.
DOUBTFUL = 0.25
PROMISED, PROBLEM, RESOLVED, FRAMING = 0.6, 0.55, 0.25, 0.5
LEAST_IMPORTANCE, PROMISE_IMPORTANCE = 4, 8

# A quotation, or one of our own notes about the user.
_QUOTATION = regex.compile(r"User \p{Ll}+s .*|[\"“„«].*[\"”“»]\W*")
_BETWEEN_CLAUSES = regex.compile(r"[,;] | [-\u2013\u2014] ")
# "…, right?" makes a question of what came before it.
_TAG = regex.compile(r"\S+(?: \S+)? ?\?")
_LIST_MARK = regex.compile(r"^(?:[-*•]|\d{1,2}[.)]) +")


class Sifted(NamedTuple):
    statements: list[Statement]
    # Sentences, of either side, which say that something is done.
    resolutions: list[str]
    doubtful: list[Statement]


def sift(comparer: Comparer, said: str, reply: str, today: date) -> Sifted:
    """`today` is the day on which it was said, where it was said."""
    sifted = Sifted([], [], [])
    plain = set(plain_sentences(said))
    for sentence, odds in _sincere(_sentences(comparer, said), plain):
        if _lasting(odds) >= _bar(sentence.text, plain, today) or _has_lasting_clause(
            comparer, sentence, odds
        ):
            sifted.statements.extend(statements_of(sentence, today))
        elif _lasting(odds) >= DOUBTFUL and _is_plain(sentence.text, plain):
            sifted.doubtful.extend(statements_of(sentence, today))
        if odds["resolution"] >= max(RESOLVED, odds["problem"]):
            sifted.resolutions.append(sentence.text)
    for sentence in _sentences(comparer, reply):
        odds = classifiers.of_agent(sentence)
        if odds["promise"] >= PROMISED:
            sifted.statements.append(_promise(sentence.text, today))
        elif odds["resolution"] >= max(odds.values()):
            sifted.resolutions.append(sentence.text)
    return sifted


def statements_of(sentence: Sentence, today: date) -> list[Statement]:
    """For a person's sentence that is known to be lasting."""
    text, parsed = sentence.text, rules.parse(sentence.text, today)
    if parsed.is_whole:
        return [clause.statement(text) for clause in parsed.clauses]
    odds = classifiers.of_person(sentence)
    kind = likeliest_kind(sentence)
    details = Details(
        kind=kind,
        read_by=Reader.CLASSIFIER,
        holds_until=_last_day(text, today) if kind == Kind.PLAN else None,
        owner=Owner.AGENT if kind == Kind.PROBLEM else None,
        status=Status.OPEN if kind == Kind.PROBLEM else None,
    )
    importance = round(3 * classifiers.importance(sentence) * _lasting(odds) ** 0.5)
    return [Statement(text, text, max(importance, LEAST_IMPORTANCE), details)]


def likeliest_kind(sentence: Sentence) -> Kind:
    odds = classifiers.of_person(sentence)
    # A problem stays open until someone closes it, so it takes more than being the likeliest.
    kinds = (kind for kind in Kind if kind != Kind.PROBLEM or odds[kind] >= PROBLEM)
    return max(kinds, key=lambda kind: odds.get(kind, 0))


def _sentences(comparer: Comparer, text: str) -> list[Sentence]:
    found = (_LIST_MARK.sub("", sentence) for sentence in sentences_of(unpasted(text)))
    own = [s for s in found if len(s) <= LONGEST_SENTENCE and not _QUOTATION.fullmatch(s)]
    return comparer.sentences(list(filter(has_content, own))[:SENTENCES_READ])


def _sincere(sentences: Sequence[Sentence], plain: Collection[str]) -> list[tuple[Sentence, Odds]]:
    """Less what is announced as someone else's words, or is then taken back."""
    found: list[tuple[Sentence, Odds]] = []
    is_after_pretence = False
    for sentence in sentences:
        odds = classifiers.of_person(sentence)
        if odds["frame"] >= FRAMING:
            break
        if odds["retraction"] >= FRAMING:
            del found[-1:]
        elif not is_after_pretence or _is_plain(sentence.text, plain):
            found.append((sentence, odds))
        is_after_pretence |= not _is_plain(sentence.text, plain) and (
            _lasting(odds) + odds["question"] < FRAMING
        )
    return found


def _is_plain(text: str, plain: Collection[str]) -> bool:
    """Whether it at least opens in the speaker's own voice."""
    opening = " ".join(tokens_of(text)[:OPENING_WORDS])
    return any(opening in " ".join(tokens_of(each)) for each in plain)


def _bar(text: str, plain: Collection[str], today: date) -> float:
    if not _is_plain(text, plain):
        return LASTING_IF_SUSPECT
    return LASTING_IF_TYPED if rules.parse(text, today).is_whole else LASTING


def _has_lasting_clause(comparer: Comparer, sentence: Sentence, odds: Odds) -> bool:
    """As in "I'm coeliac, is there a menu?", where the question hides the statement."""
    opening, *rest = _BETWEEN_CLAUSES.split(sentence.text, maxsplit=1)
    if (
        not rest
        or len(opening.split()) < 2
        or _lasting(odds) + odds["question"] + odds["task"] < 0.8
    ):
        return False
    is_plain = plain_sentences(sentence.text.rstrip("?")) and not _TAG.fullmatch(rest[0])
    [clause] = comparer.sentences([f"{opening}."])
    return bool(is_plain) and _lasting(classifiers.of_person(clause)) >= max(
        LASTING, LASTING_IF_SUSPECT - _lasting(odds) / 2
    )


def _lasting(odds: Odds) -> float:
    return sum(odds.get(kind, 0) for kind in Kind)


def _promise(text: str, today: date) -> Statement:
    details = Details(
        kind=Kind.PROMISE,
        read_by=Reader.CLASSIFIER,
        owner=Owner.AGENT,
        due=_last_day(text, today),
        status=Status.OPEN,
    )
    return Statement(AGENT_PROMISED + text, text, PROMISE_IMPORTANCE, details)


def _last_day(text: str, today: date) -> date | None:
    dates = relative_dates(text, today, is_ahead=True)
    return max((dated.last for dated in dates if dated.last >= today), default=None)
