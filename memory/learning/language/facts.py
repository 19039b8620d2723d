"""Lasting facts that a person states about themselves. When unsure, it finds none."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import regex

from memory.learning.language import names
from memory.learning.language.assertions import GAP, own_sentences
from memory.learning.language.attributes import (
    ATTRIBUTES,
    DISLIKES,
    EMPLOYER,
    HOME,
    LIKES,
    MOVE,
    PLAN,
)
from memory.learning.language.clauses import Clause, clauses_of
from memory.learning.language.entities import NAME, is_no_name
from memory.learning.language.phrasings import CUED, OF_OWN, OF_SELF, PRESUPPOSED, Phrasing
from memory.learning.language.words import word_set
from memory.periods import Dated, relative_dates
from memory.terms import terms_of

MOST_FACTS = 20
MOST_VALUE_WORDS = 12

_NAME = regex.compile(
    rf"(?:the )?(?:north|south|east|west|central)? ?({NAME}(?: and {NAME})?)(?!'s|\w)"
)
_TRAILING = (
    r"but|so|because|since|when|whenever|which|who|though|although|now|these days|any ?more"
    r"|any longer|too|btw|by the way|please|pls|tbh|lol|thanks|as well|at the moment|at all"
    r"|and (?:it|we|the rest|can|need|would)|can you|could you|what|how|where|is there"
)
_PHRASE_END = regex.compile(rf" (?:{_TRAILING})\b", regex.I)
_THING_END = regex.compile(
    rf" (?:{_TRAILING}|for|at|on|in|to|with|as|from|that|every|all|daily|this|last|next|until"
    rf"|after|before)\b",
    regex.I,
)
# A value that starts with one of these points at the conversation, and means nothing outside it.
_POINTING = word_set("""
    it its this that these those them you your yours he she him her his they their what how when
    where why which whatever something anything nothing everything one both either here there so i
    we me myself is are was been being not
""")
_OF_THE_MOMENT = regex.compile(
    r"^the (?:\w+ )?(?:first|second|third|last|other|latter|former|idea|sound|look|way|one"
    r"|option|version|draft|plan|suggestion|tone|wording)\b|^option\b|\b(?:right now|for now"
    r"|this time|today|tonight|this (?:morning|afternoon)|it$)",
    regex.I,
)
_FIGURATIVE = word_set("""
    a an the my our fear hope denial meetings spreadsheets constant perpetual night nights home
    back asap crazy old later free peanuts fun full least best once times work early late lunch
""")
_BYGONE = regex.compile(
    r"\b(?:ex|former|late|old|previous|no longer|any ?more|used to|would|died)\b", regex.I
)
_CALENDAR = regex.compile(
    r"\b\d+(?:st|nd|rd|th)\b|\b(?:19|20)\d\d\b|\b(?:Jan|Febr)uary|\b(?:March|April|June|July"
    r"|August|October|\w+ember)\b",
    regex.I,
)
_SOMEONE_ELSE = regex.compile(
    r"(?<!/)\b(?:he|she|they|his|her|their|someone|everyone|people|users?|colleagues?|customers?"
    r"|clients?|patients?|guests?|candidates?|employees?|staff|you (?:are|have)"
    r"|my \w+(?:'s)? (?:is|has|gets|starts))\b(?!/)|(?-i:\p{Lu}\p{Ll}+)(?:'s| is| has| gets"
    r"| starts| goes| will| speaks)\b",
    regex.I,
)
_DOUBTED = regex.compile(
    r"\b(?:no|not|never|might|may|could|would|was|had|policy|cancell?ed|need)\b|n't", regex.I
)
_SWAPS = {"my": "their", "me": "them", "myself": "themselves", "our": "their", "mine": "theirs"}
_OWN_WORDS = regex.compile(rf"\b(?:{'|'.join(_SWAPS)})\b", regex.I)
_IRREGULAR = {"have": "has", "teach": "teaches", "finish": "finishes"}


class Statement(NamedTuple):
    attribute: str
    value: str
    # The fact, after "User".
    says: str
    sentence: str
    is_negated: bool = False
    is_firm: bool = True
    when: Dated | None = None

    @classmethod
    def plain(cls, attribute: str, value: str, sentence: str) -> "Statement":
        return cls(attribute, value, ATTRIBUTES[attribute].says.format(value), sentence)

    def as_about(self, attribute: str) -> "Statement":
        return self._replace(
            attribute=attribute, says=ATTRIBUTES[attribute].says.format(self.value)
        )

    @property
    def key(self) -> str:
        key = " ".join(dict.fromkeys(terms_of(self.value, "english")))[: names.LONGEST_KEY]
        return f"{self.when} {key}" if self.when and self.attribute == PLAN else key

    @property
    def text(self) -> str:
        if self.when is None:
            return f"User {self.says}."
        if self.attribute == PLAN:
            return f"User {self.says.replace(self.when.words, f'{self.when.words} ({self.when})')}."
        return f"User {self.says} (since {self.when.first})."


def statements_in(text: str, today: date) -> list[Statement]:
    """`today` is the day on which it was said, where it was said."""
    found: dict[tuple[str, str], Statement] = {}
    is_uncased = text.replace("I", "i").islower()
    for sentence in own_sentences(text):
        for statement in _statements(sentence, today, is_uncased=is_uncased):
            found.setdefault((statement.attribute, statement.key), statement)
        if len(found) >= MOST_FACTS:
            break
    return [statement for statement in found.values() if statement.key][:MOST_FACTS]


def _statements(sentence: str, today: date, *, is_uncased: bool) -> Iterator[Statement]:
    clauses = list(clauses_of(sentence))
    is_of_nobody_else = not _SOMEONE_ELSE.search(sentence)
    for clause in clauses:
        taken = set()
        ways = [(way, way.pattern.match) for way in (OF_SELF if clause.is_of_self else OF_OWN)]
        if is_of_nobody_else and not (clause.is_denied or _DOUBTED.search(clause.text)):
            ways += [(way, way.pattern.search) for way in CUED]
        for way, find in ways:
            match = None if way.attribute in taken else find(clause.text)
            value = match and _value(way, match, clause.text[match.end() :], is_uncased=is_uncased)
            if match and value and (statement := _state(way, match, value, clause, sentence)):
                dates = relative_dates(sentence if len(clauses) == 1 else clause.text, today)
                if dated := _dated(statement, dates, today):
                    taken.add(way.attribute)
                    yield dated
    whole = Clause(sentence, is_of_self=False, is_denied=False, has_ended=False, is_additive=False)
    for way in PRESUPPOSED if not _BYGONE.search(sentence) else ():
        match = way.pattern.search(sentence)
        value = match and _value(way, match, "", is_uncased=is_uncased)
        if match and value and (statement := _state(way, match, value, whole, sentence)):
            yield statement


def _state(
    way: Phrasing, match: regex.Match[str], value: str, clause: Clause, sentence: str
) -> Statement | None:
    attribute, verb = way.attribute, match.groupdict().get("verb") or ""
    if way.says.startswith("{verb}"):
        first, space, rest = verb.lower().partition(" ")
        verb = _IRREGULAR.get(first, f"{first}s") + space + rest
    value = _OWN_WORDS.sub(lambda word: _SWAPS[word[0].lower()], value)
    says = way.says.format(value, verb=verb)
    if clause.is_denied and (way.is_retraction or attribute in {DISLIKES, MOVE, PLAN}):
        return None
    if clause.is_denied and attribute == "schedule" and not clause.has_ended:
        return Statement(attribute, value, _negated(says, has_ended=False), sentence)
    if clause.is_denied and attribute == LIKES and not clause.has_ended:
        return Statement.plain(DISLIKES, value, sentence)
    if (
        attribute == EMPLOYER
        and names.kind_of(value) in {names.PLACE, names.TECHNOLOGY}
        and "work" not in match[0]
    ):
        return None
    if attribute in {HOME, MOVE} and names.kind_of(value) == names.TECHNOLOGY:
        return None
    is_negated = clause.is_denied or way.is_retraction
    if is_negated:
        says = _negated(says, has_ended=clause.has_ended or way.is_retraction)
    is_firm = way.is_firm and not clause.is_additive
    return Statement(attribute, value, says, sentence, is_negated, is_firm)


def _dated(statement: Statement, dates: list[Dated], today: date) -> Statement | None:
    when = next(iter(dates), None)
    if statement.attribute == PLAN:
        is_dated = when or _CALENDAR.search(statement.value)
        is_brief = when and when.last <= today
        return statement._replace(when=when) if is_dated and not is_brief else None
    if when is None or statement.attribute not in {HOME, EMPLOYER, MOVE}:
        return statement
    return statement._replace(when=when) if when.first <= today else None


def _negated(says: str, *, has_ended: bool) -> str:
    verb, _, rest = says.partition(" ")
    if verb == "is":
        return f"is {'no longer' if has_ended else 'not'} {rest}"
    if has_ended:
        return f"no longer {says}"
    base = {"has": "have", "goes": "go"}.get(verb, verb.removesuffix("s"))
    return f"does not {base} {rest}"


def _value(way: Phrasing, match: regex.Match[str], rest: str, *, is_uncased: bool) -> str | None:
    if way.shape == "exact":
        value = str(match["value"]).strip()
        is_a_name = way.attribute in {"name", "manager"}
        return None if is_a_name and any(map(is_no_name, value.split())) else value
    if way.shape == "organization":
        name = _name(rest, is_uncased=is_uncased)
        return name if name and names.kind_of(name) == names.ORGANIZATION else None
    if way.shape == "name":
        return _name(rest, is_uncased=is_uncased)
    rest = rest.lstrip()
    end = (_THING_END if way.shape == "thing" else _PHRASE_END).search(rest)
    value = rest[: end.start() if end else None].strip(" .")
    words = value.lower().split()
    if (
        not 0 < len(words) <= MOST_VALUE_WORDS
        or words[0] in _POINTING
        or GAP in value
        or "I" in value.split()
    ):
        return None
    is_passing = way.attribute != PLAN and (
        _OF_THE_MOMENT.search(rest) or _OF_THE_MOMENT.search(value)
    )
    return None if is_passing else value


def _name(rest: str, *, is_uncased: bool) -> str | None:
    """Capitals show where a name ends. With none to go by, only a short value will do."""
    if not is_uncased:
        match = _NAME.match(rest)
        words = match[1].split() if match else []
        while words and is_no_name(words[-1]):
            words.pop()
        return " ".join(words) or None
    end = _THING_END.search(rest)
    words = rest[: end.start() if end else None].partition(" and ")[0].split()
    is_plausible = 0 < len(words) <= 3 and all(
        regex.fullmatch(r"[\p{L}&-]+", word) for word in words
    )
    if not is_plausible or words[0] in _FIGURATIVE | _POINTING or any(map(is_no_name, words)):
        return None
    return " ".join(words)
