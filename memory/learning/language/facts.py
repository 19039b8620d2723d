"""Lasting facts that a person states about themselves. When unsure, it finds none."""

from collections.abc import Iterator
from datetime import date, timedelta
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
    r"(?:the )?(?P<part>(?:north|south|east|west|central) )?"
    rf"(?P<name>(?>{NAME}(?:(?:'s| and| am"
    rf"|(?<=Department|Institute|Cent(?:re|er)|Office) for) (?!I\b){NAME})?(?:'s$)?))"
)
_TRAILING = (
    r"but|so|because|since|when|whenever|which|who|though|although|now|these days|any ?more"
    r"|any longer|too|btw|by the way|please|pls|tbh|lol|thanks|as well|at the moment|at all"
    r"|and (?:it|we|the rest|can|need|would)|can you|could you|what|how|where|is there"
)
# "I hate meetings when they overrun" is not about all meetings, so these stay in a phrase.
_NARROWING = r"(?:when|whenever|which|who|where|but (?:only|not))\b"
_PHRASE_END = regex.compile(rf" (?!{_NARROWING})(?:{_TRAILING})\b", regex.I)
_LIST_END = regex.compile(
    rf" (?!as well as)(?:{_TRAILING}|and (?:I|want|looking|(?:\w+ ){{1,2}}(?:is|are|has|was)))\b",
    regex.I,
)
_REGION = regex.compile(rf"(?:, {NAME}(?: and {NAME})?)+")
_SPAN = r"(?:years?|months?|weeks?|decades?|ages|while|work|good|life|job)\b"
# What may follow a name. Anything else may be the rest of it, or may change what is said of it.
_AFTER_NAME = regex.compile(
    rf"\W*$|\.? (?!{_NARROWING})(?:{_TRAILING}|and|as|with|from|in|at|near|last|this|yesterday"
    r"|today|recently|already|again|here|currently|originally|nowadays|permanently|full[- ]time"
    r"|part[- ]time|on (?:the|an?|\d|\w+day\b)|back in|right now|instead|by trade|\w+ing"
    r"|directly|after|before|out of|over (?:in|at)|to (?:be|join|start|work|study)|fwiw|fyi"
    r"|for (?-i:\p{Lu}(?=\w+$))\w+"
    rf"|(?:for|all|about|over|an?|\w+(?= years| months| weeks)) (?:\w+ ){{0,3}}{_SPAN}"
    r"|\w+ days ago)\b",
    regex.I,
)
# What may follow a listed word. A noun would make another thing of it: "a dog allergy".
_AFTER_WORD = regex.compile(
    rf"\W*$|[,;)]| \(| (?:{_TRAILING}|and|or|at|in|on|for|with|from|as|by|of|under|aged|here|this"
    r"|that|to|is|are|every|all|most|after|before|during|too|also|speaker|well|myself|inside"
    r"|fwiw|fyi|still|over|any|you|I|(?:pretty|quite|very|fairly|really) well"
    r"|last|next|once|twice|again|an? (?:few|couple|lot|bit)|\w+ (?:years?|months?|weeks?|days)"
    r"|\w+ly|\w+ing|\w+ed|\d+)\b",
    regex.I,
)
_LISTED = frozenset(
    {LIKES, DISLIKES, "health", "family", "uses", "knows", "studies", "schedule", "project"}
)
_ITEMISED = frozenset({"health", "uses", "knows", "studies"})
_BETWEEN_ITEMS = regex.compile(r",? (?:and|or) |, ")
_JOINED = regex.compile(r"/| (?:and|or|&|plus|as well as) ", regex.I)
# Each of these takes back or limits what its sentence seems to say.
_HEDGED = regex.compile(
    r"\b(?:in (?:my (?:dreams|head|mind|heart)|spirit|name only|a past life|(?:the|this|my) (?:game"
    r"|story|novel))|on paper|supposedly|allegedly|as little as|or so I|or at least|or not"
    r"|last I checked|yeah no|(?<!\w )(?:I (?:think|guess|believe|hope|lied)|not really"
    r"|not sure|probably|possibly|hopefully|sort of|kind of|kinda|almost|not quite|not yet"
    r"|I used to|or did|or was|no wait|scratch that)(?=\W*$|[,)]))\b",
    regex.I,
)
# These limit their own clause, so a fact that leaves one out is not kept.
_LIMITED = regex.compile(
    r"\b(?:nowhere|anywhere|neither|hardly|barely|rarely|never|except|apart from|until|till"
    r"|temporarily|probably|possibly|(?:sort|kind) of$|wannabe|aspiring|former|ex|fake|would-be"
    r"|future|retired|failed|not|no(?! longer)|zero|at heart|in training|in my family"
    r"|as a (?:child|kid|teenager|student)"
    r"|(?:blind|deaf) to)\b",
    regex.I,
)
# A home or a diet that holds only at these times is not theirs in general.
_AT_TIMES = regex.compile(
    r"\b(?:(?:on|at) (?:the )?(?:\w+days|weekends?)|(?:in|during|for) (?:the )?(?:summers?|winters?"
    r"|week|holidays|lent))\b",
    regex.I,
)
_NEXT_POINT = regex.compile(r" (?:so|because|since|and) ", regex.I)
# A denial holds only with all its words: "I don't use Slack at night" does not give up Slack.
_NOTHING_MORE = regex.compile(
    r"\W*$| (?:any ?more|any longer|now|at all|these days|btw|though|either|so|because|since|but"
    r"|after|to join|for (?-i:\p{Lu})\w+$|in the (?:spring|summer|autumn|fall|winter)|a while back"
    r"|and|last|yesterday|recently|here|in (?:\d|(?-i:\p{Lu}))|(?:\w+ ){1,3}ago)",
    regex.I,
)
_QUALIFIED = regex.compile(
    r"\b(?:alone|with \w+ in|as an?|nights|north|south|east|west|central|\w+ly (?:allergic"
    r"|intolerant)|strictly|fluent|native|am (?:an?|the) .+ (?:at|with|for))\b",
    regex.I,
)
_COMPARED = regex.compile(r"\b(?:as (?:much|well)|than|enough|that much)\b", regex.I)
_EXCEPTED = regex.compile(
    r"(?:,| but| \() ?(?:except|apart from|other than|(?:but )?only|(?:I )?eat)\b", regex.I
)
_UNDONE = regex.compile(
    r"\b(?:and|but|then) (?:I |then |have )*(?:left|quit|resigned|moved (?:back|away|on)|came back"
    r"|went back|rejoined)\b(?! (?-i:\p{Lu}))",
    regex.I,
)
# One joins and leaves people and places, too: "I joined Bo for lunch".
_OUTING = regex.compile(
    r"\b(?:at \d|for (?:lunch|dinner|coffee|drinks|the)|(?:on|in) (?:an?|the) (?:call|meeting|car"
    r"|chat)|this (?:morning|afternoon)|(?:year|month|\d) and (?-i:(?!I\b)\p{Lu}))",
    regex.I,
)
_BEGINS = regex.compile(
    r"\b(?:since|as of|joined|started|moved|relocated|emigrated|settled|took|taken|got|left|quit"
    r"|resigned|stopped)\b",
    regex.I,
)
_THING_END = regex.compile(
    rf" (?:{_TRAILING}|for|at|on|in|to|with|as|from|that|every|all|daily|this|last|next|until"
    rf"|after|before|(?:(?:an?|\d+|two|three|six) )?(?:few |couple of )?\w+ (?:ago|back))\b",
    regex.I,
)
# A value that starts with one of these points at the conversation, and means nothing outside it.
_POINTING = word_set("""
    it its this that these those them you your yours he she him her his they their what how when
    where why which whatever something anything nothing everything one both either here there so i
    we me myself is are was been being not none nobody less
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
    # When it began, if no day was named. It is only told: `when` would date it to the first day.
    since: str = ""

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
            return f"User {self.says} (since {self.since})." if self.since else f"User {self.says}."
        if self.attribute == PLAN:
            return f"User {self.says.replace(self.when.words, f'{self.when.words} ({self.when})')}."
        return f"User {self.says} (since {self.when.first})."


def statements_in(text: str, today: date) -> list[Statement]:
    """`today` is the day on which it was said, where it was said."""
    found: dict[tuple[str, str], Statement] = {}
    is_uncased = text.replace("I", "i").islower()
    for sentence in own_sentences(text):
        for statement in _statements(sentence, today, is_uncased=is_uncased):
            # A list's last items can look like a statement of their own.
            if not any(_is_item_of(statement, other) for other in found.values()):
                found.setdefault((statement.attribute, statement.key), statement)
        if len(found) >= MOST_FACTS:
            break
    return [statement for statement in found.values() if statement.key][:MOST_FACTS]


def _is_item_of(part: Statement, whole: Statement) -> bool:
    is_alike = (part.attribute, part.is_negated) == (whole.attribute, whole.is_negated)
    return is_alike and part.sentence == whole.sentence and f", {part.value}" in whole.value


def _statements(sentence: str, today: date, *, is_uncased: bool) -> Iterator[Statement]:
    if _HEDGED.search(sentence):
        return
    clauses = list(clauses_of(sentence))
    is_of_nobody_else = not _SOMEONE_ELSE.search(sentence)
    for clause in clauses:
        taken = set()
        ways = [(way, way.pattern.match) for way in (OF_SELF if clause.is_of_self else OF_OWN)]
        if is_of_nobody_else and not (clause.is_denied or _DOUBTED.search(clause.text)):
            ways += [(way, way.pattern.search) for way in CUED]
        for way, find in ways:
            match = None if way.attribute in taken else find(clause.text)
            value = match and _whole_value(way, match, clause, is_uncased=is_uncased)
            if match and value and (statement := _state(way, match, value, clause, sentence)):
                words = sentence if len(clauses) == 1 else clause.text
                dated = _dated(statement, words, today)
                if dated and _is_faithful(statement, clause, way):
                    taken.add(way.attribute)
                    yield from _each_item(dated)
    whole = Clause(sentence, is_of_self=False, is_denied=False, has_ended=False, is_additive=False)
    for way in PRESUPPOSED if not _BYGONE.search(sentence) else ():
        match = way.pattern.search(sentence)
        value = match and _value(way, match, "", is_uncased=is_uncased)
        if match and value and (statement := _state(way, match, value, whole, sentence)):
            yield statement


def _each_item(statement: Statement) -> list[Statement]:
    """One fact for each, so that outgrowing one allergy does not retire the others."""
    says, value = statement.says, statement.value
    items = _BETWEEN_ITEMS.split(value)
    is_plain = all(len(item.split()) <= 2 and not _LIMITED.search(item) for item in items)
    is_all = " or " not in value or statement.is_negated or says.startswith("cannot")
    is_list = "," in value and (" and " in value or " or " in value or "allergic to" in says)
    if statement.attribute not in _ITEMISED or not (is_plain and is_all and is_list):
        return [statement]
    return [statement._replace(value=item, says=says.replace(value, item)) for item in items]


def _is_faithful(statement: Statement, clause: Clause, way: Phrasing) -> bool:
    """Whether nothing that limits the statement was left out of it."""
    attribute, value = statement.attribute, statement.value
    before, _, after = clause.text.partition(value.removesuffix(clause.more))
    beside = _NEXT_POINT.split(after, maxsplit=1)[0]
    if way.is_retraction and not clause.is_of_self:
        return True  # Its own words deny, and follow the value: "Bo is not my manager".
    if attribute != PLAN and _LIMITED.search(f"{before} {beside}"):
        return False
    if attribute == "family" and _LIMITED.search(value):
        return False
    if attribute in {HOME, "health"} and _AT_TIMES.search(beside):
        return False
    if statement.is_negated and not _NOTHING_MORE.match(after):
        return False
    if clause.is_denied and (_QUALIFIED.search(before) or _COMPARED.search(value)):
        return False
    onward = statement.sentence.partition(statement.value)[2]
    if (exception := _EXCEPTED.search(onward)) and exception[0] not in statement.value:
        return False
    return not (attribute in {"role", HOME, EMPLOYER, MOVE} and _UNDONE.search(onward))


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
    # Not to love a thing is not to dislike it, and not to live outside a town is to live in it.
    is_mild = verb in {"loves", "adores", "prefers"} and not clause.has_ended
    if clause.is_denied and (is_mild or clause.degree or verb.startswith("outside")):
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
    elif clause.degree:
        verb, _, rest = says.partition(" ")
        says = f"is {clause.degree} {rest}" if verb == "is" else f"{clause.degree} {says}"
    is_firm = way.is_firm and not clause.is_additive
    return Statement(attribute, value, says, sentence, is_negated, is_firm)


def _dated(statement: Statement, words: str, today: date) -> Statement | None:
    when = next(iter(relative_dates(words, today)), None)
    if statement.attribute == PLAN:
        is_dated = when or _CALENDAR.search(statement.value)
        is_brief = when and when.last <= today
        return statement._replace(when=when) if is_dated and not is_brief else None
    if when is None or statement.attribute not in {HOME, EMPLOYER, MOVE}:
        return statement
    # "I work at Norvik this week" names a stay, and not a beginning.
    if when.first > today or not _BEGINS.search(words):
        return None
    if when.first == when.last:
        return statement._replace(when=when)
    return statement._replace(since=_period(when))


def _period(when: Dated) -> str:
    first, after = when.first, when.last + timedelta(1)
    if first.day == after.day == 1:
        months = 12 * (after.year - first.year) + after.month - first.month
        if months == 1 or (months == 12 and first.month == 1):
            return f"{first:%Y-%m}" if months == 1 else f"{first:%Y}"
    return f"some time from {when}"


def _negated(says: str, *, has_ended: bool) -> str:
    verb, _, rest = says.partition(" ")
    if verb == "is":
        return f"is {'no longer' if has_ended else 'not'} {rest}"
    if has_ended:
        return f"no longer {says}"
    base = {"has": "have", "goes": "go"}.get(verb, verb.removesuffix("s"))
    return f"does not {base} {rest}"


def _whole_value(
    way: Phrasing, match: regex.Match[str], clause: Clause, *, is_uncased: bool
) -> str | None:
    """The value with the rest of its list, or nothing if it may be a part of something longer."""
    rest = clause.text[match.end() :]
    value = _value(way, match, rest, is_uncased=is_uncased)
    if value is None:
        return None
    if way.shape != "exact":
        after = rest.partition(value)[2]
    elif match.end("value") < match.end():
        return value
    elif way.attribute in _LISTED and _JOINED.match(rest):
        end = _LIST_END.search(rest)
        cut = end.start() if end else len(rest)
        value, after = value + rest[:cut], rest[cut:]
    elif "allerg" in match[0] and " to " in match[0] and _is_a_noun(rest):
        value, after = value + rest, ""  # "Peanut butter", "bee stings".
    elif _AFTER_WORD.match(rest):
        after = rest
    else:
        return None
    # Duties come in lists and addresses in parts, but what follows a job title is something else.
    is_open = way.attribute in {"role", "contact"} and way.shape != "exact"
    if (is_open or way.attribute in _LISTED) and not after:
        value += clause.more
    elif way.attribute in {HOME, MOVE, "origin"} and not after:
        # "Paris, Texas" is not Paris; any other lone name may be whoever is spoken to.
        region = clause.more.removeprefix(", ")
        is_place = " and " in region or region.isupper() or names.kind_of(region) == names.PLACE
        value += clause.more if is_place and _REGION.fullmatch(clause.more) else ""
    elif way.attribute == EMPLOYER and not after and " and " in clause.more:
        value += clause.more if _REGION.fullmatch(clause.more) else ""
    return None if GAP in value or len(value.split()) > 2 * MOST_VALUE_WORDS else value


def _is_a_noun(rest: str) -> bool:
    return len(rest.split()) == 1 and not _AFTER_WORD.match(rest)


def _value(way: Phrasing, match: regex.Match[str], rest: str, *, is_uncased: bool) -> str | None:
    if way.shape == "exact":
        value = str(match["value"]).strip()
        is_a_name = way.attribute in {"name", "manager"}
        return None if is_a_name and any(map(is_no_name, value.split())) else value
    if way.shape == "organization":
        name = _name(rest, is_uncased=is_uncased)
        return name if name and names.kind_of(name) == names.ORGANIZATION else None
    if way.shape == "name":
        is_event = way.attribute == EMPLOYER and _BEGINS.search(match[0])
        return None if is_event and _OUTING.search(rest) else _name(rest, is_uncased=is_uncased)
    rest = rest.lstrip()
    end = (_THING_END if way.shape == "thing" else _PHRASE_END).search(rest)
    value = rest[: end.start() if end else None].strip(" .")
    words = value.lower().split()
    if (
        not 0 < len(words) <= MOST_VALUE_WORDS
        or words[0] in _POINTING
        or words[-1] == "only"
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
        if not match or not _AFTER_NAME.match(rest, match.end()):
            return None
        name, words = match["name"], match["name"].split()
        # "May" ends a surname; "Monday" is no part of a town's name.
        if is_no_name(words[-1]) and (all(map(is_no_name, words)) or match.end() < len(rest)):
            return None
        return match["part"] + name if match["part"] and names.is_country(name) else name
    end = _THING_END.search(rest)
    if end and not _AFTER_NAME.match(rest, end.start()):
        return None
    words = rest[: end.start() if end else None].split()
    is_plausible = 0 < len(words) <= 3 and all(
        regex.fullmatch(r"(?:st\.|(?:[odl]')?[\p{L}&-]+)", word) for word in words
    )
    if not is_plausible or words[0] in _FIGURATIVE | _POINTING or any(map(is_no_name, words)):
        return None
    return " ".join(words)
