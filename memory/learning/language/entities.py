"""The names in a text, and what it says links them."""

from typing import NamedTuple

import regex

from memory.learning.language import names
from memory.learning.language.assertions import plain_sentences
from memory.learning.language.names import NAMED, ORGANIZATION, PERSON, PLACE, PROJECT, TECHNOLOGY
from memory.learning.language.words import PLEASANTRIES, sentences_of, sides_of, word_set
from memory.terms import is_stop_word

MOST_ENTITIES = 30
READ_CHARACTERS = 8000

_LETTERS = r"[\p{L}\p{M}\p{N}&+#-]"
# An apostrophe or a stop inside a word is part of it, unless it starts an English ending.
_WORD = (
    rf"(?:(?:\p{{Lu}}\.){{2,4}}|(?:[dl]'|[ae]l-)?\p{{Lu}}{_LETTERS}{{0,39}}+"
    rf"(?:['\u2019](?!(?i:s|m|d|t|ll|re|ve)\b)\p{{L}}{_LETTERS}{{0,39}}+|\.(?:com|io|ai|js)\b)?+)"
)
_SHORTENED = r"(?:(?:St|Ste|Mt|Ft|Dr|Mr|Mrs|Ms|Prof|(?!I)\p{Lu})\. ?)"
_PARTICLE = (
    r"(?:of(?: the)?|de(?: l[ao]s?)?|d[aeo]s|d[aiou]|del|della|v[ao]n(?: de[nr]?)?|ter|bint?|ibn"
    r"|al|el|l[ae]|y|upon|sur|&)"
)
NAME = rf"{_SHORTENED}{{0,3}}{_WORD}(?: (?:{_PARTICLE} )?{_SHORTENED}{{0,3}}{_WORD}){{0,3}}"
_NAMES = regex.compile(rf"(?<![\w@/.-]){NAME}(?![\w@])")
_LOWER_CASE = regex.compile(r"(?<![\w@/.-])[a-z]{3,20}(?![\w@])")
_NO_NAMES = PLEASANTRIES | word_set("""
    monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays
    fridays january february march april may june july august september october november december
    user agent today tomorrow yesterday dear also fyi btw asap pm eod q1 q2 q3 q4 apparently
    actually anyway everyone nobody someone
""")

# What is said between two names; the relation; and what kind of thing each then is.
_LINKING = [
    (r"(?:now )?works (?:at|for)|(?:has )?joined", "works_at", PERSON, ORGANIZATION),
    (r"is (?:an?|the) [a-z ]{3,30} at", "works_at", PERSON, ORGANIZATION),
    (r"(?:now )?lives in", "lives_in", PERSON, PLACE),
    (r"is (?:based|located|headquartered) in", "based_in", NAMED, PLACE),
    (r"(?:now )?reports to", "reports_to", PERSON, PERSON),
    (r"manages|leads|runs|heads", "leads", PERSON, NAMED),
    (r"owns|acquired|bought", "owns", NAMED, NAMED),
    (r"(?:works|is working) on", "works_on", PERSON, PROJECT),
    (r"(?:works|is working) with", "works_with", PERSON, NAMED),
    (r"uses|runs on|is built on|depends on", "uses", NAMED, NAMED),
    (r"supplies|sells to", "supplies", ORGANIZATION, ORGANIZATION),
    (r"is part of", "part_of", NAMED, NAMED),
]
_RELATIONS = [
    (regex.compile(rf"\b({NAME}) (?:{says}) (?:the )?((?>{NAME}))(?!'s|\w)"), relation, kinds)
    for says, relation, *kinds in _LINKING
]


class Entity(NamedTuple):
    name: str
    kind: str

    @property
    def key(self) -> str:
        return names.key_of(self.name)


class Link(NamedTuple):
    source: str
    relation: str
    target: str


class Chart(NamedTuple):
    entities: dict[str, Entity]
    links: set[Link]


def chart_of(text: str) -> Chart:
    """In an exchange, only the person's own statements link names; the agent may be wrong."""
    said, reply = (side[:READ_CHARACTERS] for side in sides_of(text))
    chart = Chart({}, set())
    for sentence in plain_sentences(said):
        for pattern, relation, kinds in _RELATIONS:
            if match := pattern.search(sentence):
                ends = [
                    _entity(name, kind) for name, kind in zip(match.groups(), kinds, strict=True)
                ]
                source, target = ends
                if (
                    source
                    and target
                    and source.key != target.key
                    and len(chart.entities) < MOST_ENTITIES
                ):
                    chart.entities.update({source.key: source, target.key: target})
                    chart.links.add(Link(source.key, relation, target.key))
    for sentence in sentences_of(f"{said}\n{reply}"):
        for entity in _named_in(sentence):
            if len(chart.entities) < MOST_ENTITIES:
                chart.entities.setdefault(entity.key, entity)
    return chart


def _named_in(sentence: str) -> list[Entity]:
    found = [
        Entity(word, TECHNOLOGY)
        for word in _LOWER_CASE.findall(sentence)
        if word in names.TECHNOLOGIES
    ]
    for match in _NAMES.finditer(sentence) if not sentence.isupper() else ():
        name = match[0]
        # A sentence's first word has a capital whatever it is.
        is_first = not sentence[: match.start()].rpartition(":")[2].strip(" \"'(*-#>")
        if is_first and names.kind_of(name) == NAMED:
            name = name.partition(" ")[2]
        if entity := _entity(name, NAMED):
            found.append(entity)
    return found


def _entity(name: str, presumed: str) -> Entity | None:
    words = name.split()
    while words and is_no_name(words[0]):
        words.pop(0)
    while words and is_no_name(words[-1]):
        words.pop()
    if len(name := " ".join(words)) < 2 or not names.key_of(name):
        return None
    kind = names.kind_of(name)
    return Entity(name, presumed if kind == NAMED else kind)


def is_no_name(word: str) -> bool:
    return word.lower() in _NO_NAMES or is_stop_word(word, "english")
