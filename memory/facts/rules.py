"""The few English clauses whose meaning is exact, and when one rules out another. No database.

A rule must match a clause from end to end, so it can say neither more nor less than was said.
They give the graph its edges, and let a new home or employer replace the old with certainty.
"""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

import regex

from memory.facts.statements import Details, Kind, Reader, Statement, Typed
from memory.learning.language import names
from memory.learning.language.entities import NAME, is_no_name
from memory.learning.language.words import has_content
from memory.periods import Dated, relative_dates
from memory.terms import terms_of

CALLED, HOME, EMPLOYER, LIKES, DISLIKES = "name", "home", "employer", "likes", "dislikes"
# "I have moved to Altura": a home or an employer, until something says which.
MOVE = "move"
SINGLE_VALUED = (CALLED, HOME, EMPLOYER)


class Attribute(NamedTuple):
    importance: int
    says: str
    # If its values are nodes of the graph: the edge from the person, and the kind of node.
    relation: str = ""
    kind: str = names.NAMED


ATTRIBUTES = {
    CALLED: Attribute(9, "is called"),
    EMPLOYER: Attribute(8, "works at", "works_at", names.ORGANIZATION),
    HOME: Attribute(7, "lives in", "lives_in", names.PLACE),
    MOVE: Attribute(8, "has moved to", "moved_to"),
    "origin": Attribute(6, "is from", "is_from", names.PLACE),
    "manager": Attribute(7, "reports to", "reports_to", names.PERSON),
    "project": Attribute(6, "is working on", "works_on", names.PROJECT),
    "uses": Attribute(6, "uses", "uses", names.TECHNOLOGY),
    LIKES: Attribute(6, "likes", "likes", names.TOPIC),
    DISLIKES: Attribute(6, "dislikes", "dislikes", names.TOPIC),
}
_ATTRIBUTE_OF_KIND = {names.PLACE: HOME, names.ORGANIZATION: EMPLOYER}

_AM, _HAVE = r"I(?:'m| am)", r"I(?:'ve| have)?"
_NAMED, _THING = rf"(?-i:{NAME})", r"\p{L}+(?: \p{L}+)?"
_IN_A_ROLE = r"(?P<more> (?:as an?|(?:in|on) the) [\w -]+)?"
_BEGAN = r"(?: (?P<when>[\w ]{5,30}))?"


class _Rule(NamedTuple):
    attribute: str
    pattern: regex.Pattern[str]
    says: str
    is_negated: bool


def _rule(
    attribute: str, opening: str, says: str = "", *, then: str = "", negated: bool = False
) -> _Rule:
    value = _THING if attribute in {LIKES, DISLIKES} else _NAMED
    pattern = regex.compile(rf"(?:{opening}) (?P<value>{value}){then}", regex.I)
    return _Rule(attribute, pattern, says or ATTRIBUTES[attribute].says, negated)


_RULES = [
    _rule(CALLED, rf"my name(?: is|'s)|{_AM} called"),
    _rule(HOME, rf"I live in|{_AM} (?:based|living) in"),
    _rule(HOME, "I no longer live in", "no longer lives in", negated=True),
    _rule(EMPLOYER, rf"I work (?:at|for)|{_AM} working at", then=_IN_A_ROLE),
    _rule(EMPLOYER, rf"{_HAVE} (?:joined|started at)", then=_BEGAN),
    _rule(EMPLOYER, "I no longer work (?:at|for)", "no longer works at", negated=True),
    _rule(EMPLOYER, rf"{_HAVE} (?:left|quit)", "has left", negated=True),
    _rule(MOVE, rf"{_HAVE} (?:moved|relocated) to", then=_BEGAN),
    _rule("origin", rf"{_AM} from|I come from"),
    _rule("manager", "I report to|my manager is"),
    _rule("project", rf"I work on|{_AM} working on"),
    _rule("uses", "I use"),
    _rule("uses", rf"I no longer use|{_HAVE} stopped using", "no longer uses", negated=True),
    *(_rule(LIKES, f"I {verb}", f"{verb}s") for verb in ("like", "love", "enjoy", "prefer")),
    _rule(LIKES, "I no longer like", "no longer likes", negated=True),
    _rule(DISLIKES, "I (?:dislike|don't like|do not like)"),
    _rule(DISLIKES, "I hate", "hates"),
]
_BETWEEN_CLAUSES = regex.compile(r",? and (?=I\b|\p{Ll})|, (?=I\b|[Mm]y\b)")
_OF_SELF = regex.compile(r"(?:I|my|we|our)\b", regex.I)
_NOW = regex.compile(r"(?<=^I(?:'m| am|'ve| have)?) (?:now|just)\b| now$")
_ALSO = regex.compile(r"(?<=^I(?:'m| am)?) also\b| too$")


class Clause(NamedTuple):
    typed: Typed
    says: str
    since: Dated | None = None
    says_more: bool = False

    def statement(self, quotation: str) -> Statement:
        attribute, since = self.typed.attribute, self.since
        details = Details(
            kind=Kind.PREFERENCE if attribute in {LIKES, DISLIKES} else Kind.CIRCUMSTANCE,
            read_by=Reader.RULE,
            attribute=attribute,
            holds_from=since.first if since and since.first == since.last else None,
        )
        began = f" (since {_period(since)})" if since else ""
        text = f"User {self.says} {self.typed.value}{began}."
        return Statement(text, quotation, ATTRIBUTES[attribute].importance, details, self.typed)


class Parsed(NamedTuple):
    clauses: list[Clause]
    # Whether they are all that the sentence says.
    is_whole: bool


def parse(sentence: str, today: date) -> Parsed:
    """`today` is the day on which it was said, where it was said."""
    sentence = sentence.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").rstrip(".! ")
    clauses, is_whole = list[Clause](), True
    for place, words in enumerate(_BETWEEN_CLAUSES.split(sentence)):
        has_subject = bool(_OF_SELF.match(words))
        if clause := _clause(words if has_subject or not clauses else f"I {words}", today):
            clauses.append(clause)
        elif has_subject and len(words.split()) > 2:
            is_whole = False
        elif place or has_content(words):  # "On weekends, …" or "…, I think" qualifies it.
            return Parsed([], is_whole=False)
    return Parsed(clauses, is_whole and bool(clauses) and not any(c.says_more for c in clauses))


def _clause(words: str, today: date) -> Clause | None:
    words, additions = _ALSO.subn("", _NOW.sub("", words))
    for rule in _RULES:
        if match := rule.pattern.fullmatch(words):
            value, when = match["value"], match.groupdict().get("when")
            dates = relative_dates(when, today) if when else []
            since = next((d for d in dates if d.words == when and d.first <= today), None)
            if (when and not since) or not _is_value(rule.attribute, value):
                return None
            says_more = bool(match.groupdict().get("more"))  # It may then be a second job.
            typed = Typed(rule.attribute, value, rule.is_negated, not (additions or says_more))
            return Clause(typed, rule.says, since, says_more)
    return None


def _is_value(attribute: str, value: str) -> bool:
    words = value.split()
    if attribute in {LIKES, DISLIKES}:
        return not any(map(is_no_name, words))
    # "May" may end a surname, but "Monday" ends no town.
    if is_no_name(words[0 if attribute == CALLED else -1]):
        return False
    # One leaves towns and joins Zoom, too.
    unlikely = {EMPLOYER: [names.PLACE], HOME: [], MOVE: []}.get(attribute)
    return unlikely is None or names.kind_of(value) not in [*unlikely, names.TECHNOLOGY]


def _period(when: Dated) -> str:
    first, after = when.first, when.last + timedelta(1)
    if first.day == after.day == 1:
        months = 12 * (after.year - first.year) + after.month - first.month
        if months == 1 or (months == 12 and first.month == 1):
            return f"{first:%Y-%m}" if months == 1 else f"{first:%Y}"
    return str(when) if first == when.last else f"some time from {when}"


def key_of(value: str) -> str:
    return " ".join(dict.fromkeys(terms_of(value, "english")))[: names.LONGEST_KEY]


def agrees(one: Typed, other: Typed) -> bool:
    is_alike = (one.attribute, one.is_negated) == (other.attribute, other.is_negated)
    return is_alike and key_of(one.value) == key_of(other.value)


def conflicts(one: Typed, other: Typed) -> bool:
    if {one.attribute, other.attribute} == {LIKES, DISLIKES}:
        return key_of(one.value) == key_of(other.value) and not (one.is_negated or other.is_negated)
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
    differs_in_scale = one.attribute == HOME and (
        names.is_country(one.value) != names.is_country(other.value)
    )
    return not (_within(one, other) or _within(other, one) or differs_in_scale)


def _within(part: Typed, whole: Typed) -> bool:
    return set(key_of(part.value).split()) <= set(key_of(whole.value).split())


def meaning_of_move(move: Typed, kinds: Iterable[str], earlier: Iterable[Typed]) -> Typed | None:
    """The home or the employer that "I have moved to X" names, if anything says which."""
    named = {names.kind_of(move.value), *kinds}
    known = {_ATTRIBUTE_OF_KIND[kind] for kind in named if kind in _ATTRIBUTE_OF_KIND}
    known = known or {typed.attribute for typed in earlier} & {HOME, EMPLOYER}
    return move._replace(attribute=known.pop()) if len(known) == 1 else None


def restated(move: Statement, meant: Typed) -> Statement:
    text = move.text.replace(ATTRIBUTES[MOVE].says, ATTRIBUTES[meant.attribute].says, 1)
    details = move.details.model_copy(update={"attribute": meant.attribute})
    return move._replace(text=text, details=details, typed=meant)
