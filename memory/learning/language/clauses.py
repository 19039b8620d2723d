"""Cutting a sentence into clauses about its speaker, each in one standard form."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

_SPELLED_OUT = [
    (regex.compile(rf"\b{short}\b", regex.I), long)
    for short, long in [
        ("i'?m", "I am"),
        ("i'?ve", "I have"),
        ("i'd", "I would"),
        ("i'll", "I will"),
        ("i", "I"),
        ("don'?t", "do not"),
        ("can'?t", "cannot"),
        ("haven'?t", "have not"),
        ("isn'?t", "is not"),
        ("(?:my |the )?name's", "my name is"),
        ("me and my \\w+(?= live| share| moved| have)", "I"),
        ("he's", "he is"),
        ("she's", "she is"),
        (r"my \w+(?: \p{Lu}\w+)? and I(?= live| moved| have| are)", "I"),
        ("we(?:'ve| have)(?= got| two| three| twins)", "I have"),
        ("we(?= live | moved to | relocated )", "I"),
    ]
]
_JOINS = r"and|but|so|because|since|as|though|although|plus|cos|that|while|now|given"
_VERBS = (
    r"am|have|do|live|work|use|like|love|prefer|hate|speak|report|manage|lead|run|cannot|now"
    r"|based|sit|teach|own|hold|enjoy|grew|moved|joined|look after"
)
# Tried only from the start of a run of spaces, or time would grow by the square of its length.
_GAP = r"(?:(?<!\s)\s+)?"
_BREAK = regex.compile(
    rf"({_GAP}(?:[;:!()\u2013\u2014]| - |,|\.\.\.)\s+|{_GAP}[(\u2013\u2014]\s*"
    rf"|\s(?=(?:{_JOINS}) (?:I|my)\b)|\s(?=(?:and|but) (?:{_VERBS})\b))",
    regex.I,
)
_LEAD_IN = regex.compile(
    rf"(?:(?:{_JOINS}|hi|hey|hello|morning|ok|okay|oh|well|yes|yeah|no|nope|also|actually|btw"
    rf"|fyi|fwiw|tbh|ps|ugh|lol"
    r"|honestly|personally|just|now|please|note|remember|nowadays|these days|sorry|thanks|anyway"
    r"|for (?:context|the record|reference)|by the way|heads up|you know|bear in mind"
    r"|keep in mind|long[ -]term|eventually"
    r"|one day(?= I (?:want|hope|would|aim|plan))|day to day|turns out|where(?= I)"
    r"|(?:yesterday|today|tomorrow|(?:last|next|this) \w+)(?= I\b)) )*",
    regex.I,
)
_ADVERB = (
    r"really|actually|currently|now|still|just|also|mostly|mainly|usually|always|generally|only"
    r"|much|absolutely|totally|definitely|recently|finally|normally|typically|honestly|genuinely"
    r"|strongly|primarily|quite|personally|officially|already|pretty|fairly|very|basically"
    r"|technically|since|slowly|permanently|do(?= (?:love|like|prefer|use|work|live))"
)
_ADVERBS = regex.compile(rf"^((?:am |have |do |would )?)(?:(?:{_ADVERB}) )+", regex.I)
_DENIAL = regex.compile(r"^(?:(am) (?:not|no longer)|do not|no longer) ", regex.I)
_ENDED = regex.compile(r"\b(?:no longer|any ?more|any longer)\b", regex.I)
_ADDITIVE = regex.compile(r"\b(?:also|too|as well|both|part[- ]time|half the|second)\b", regex.I)
# Typed notes drop the subject, and often its verb: "Based in Leeds, allergic to nuts."
_UNDERSTOOD = regex.compile(
    rf"(?:(?:{_ADVERB}) )?(?:(?P<am>(?:based|living|located) (?:in|out of)|allergic to"
    rf"|originally from|fluent in"
    r"|(?:on|in|part of) the (?=(?:\w+ ){1,3}team)|(?:not )?a (?:big |huge )?fan|learning"
    r"|studying|taking|picking up|flying to|residing in|asthmatic|teaching myself|doing an? "
    r"|training for|working (?:on|towards)|off (?=\d|from|next|all)|away (?=\d|from|next)"
    r"|on (?:\w+ )?leave|no longer (?:in|at|with|on|a)|vegan|vegetarian|pescatarian|co?eliac"
    r"|(?:type \d )?diabetic|colou?r ?blind|lactose|dyslexic|reporting to)|(?P<have>been"
    r"|got (?=an? |two|three|twins))|(?P<was>born)|(?P<a>(?:big|huge|massive|keen"
    r"|lifelong) (?:\w+ ){0,2}fan\b)|prefer|live in|work (?:at|for)|report to|cannot stand"
    r"|no longer|moved|relocated|joined|switched|grew up|stopped|stepped down|transferred"
    r"|enrolled|do not (?:use|work|live)|quit|gave up|left|(?:got )?promoted|spent|hate|love"
    r"|started)",
    regex.I,
)
_PREDICATIVE = regex.compile(
    r"^(?:(?:speaking |in my (?:job|role) )?as (?=an? |the )|being )(.{3,60}?)(?:,| (?=I ))",
    regex.I,
)
_CARRIED_ON = regex.compile(rf"(?:{_VERBS})\b", regex.I)
# "I don't only work at Norvik" denies the adverb, and not the rest.
_PARTLY_DENIED = regex.compile(
    r"\bnot (?:only|just|always|usually|normally|mostly|mainly|quite|totally|officially)\b", regex.I
)
_DEGREE = regex.compile(
    rf"(?:am |have |do )?(?:(?:{_ADVERB}) )*?"
    r"(mostly|mainly|usually|generally|normally|typically|primarily|basically) ",
    regex.I,
)
# After any other word, "that I ..." may be doubted, denied or hoped for.
_VOUCHES = regex.compile(
    r"(?:^|\b(?:note|remember|know|mind|aware|mention|add|forget|given|now|is|fyi|you"
    r"|heads up))\W*$",
    regex.I,
)
# What follows one of these holds only at times, or not at all.
_SETS_ASIDE = regex.compile(
    r"^(?:until \w+|on (?:\w+days|weekends)|in (?:the )?(?:summer|winter)|sometimes)$|\bis not$"
    r"|'s not$",
    regex.I,
)
# An item opens no list of its own, or time would grow by the square of their number.
_OF_OWN = regex.compile(r"my .+ (?:is|are) ", regex.I)
_CONTINUES = regex.compile(r"\s*[,;(]\s*")
_CONJUNCTION = regex.compile(r"\b(?:and|or|plus)\b|&", regex.I)
# With one of these, a piece is a remark of its own, and no item of a list.
_NO_ITEM = regex.compile(
    r"^(?:as|at|by|for|from|in|on|to|with|any|both|all|just|mostly|always|since)\b"
    r"|\b(?:I|we|you|he|she|it|they|me|this|that|there|here|is|are|was|were|has|have|had|do|does"
    r"|can|could|will|would|should|not|no|never|but|so|though|please|pls|thanks|cheers|sorry|btw"
    r"|fyi|lol|haha|tbh|only|instead|(?-i:(?!jelly)\p{Ll}{3,}ly)\W*$"
    r"|what|which|who|how|why|where|when|need|want)\b|n't|\?",
    regex.I,
)


class Clause(NamedTuple):
    # What follows "I", or else the whole clause.
    text: str
    is_of_self: bool
    is_denied: bool
    # It says that something has stopped, and not that it never was.
    has_ended: bool
    # It says "also", and so does not rule another value out.
    is_additive: bool
    # "Mostly" or "usually", without which a fact would say more than the clause.
    degree: str = ""
    # The items that follow, if the clause opens a list: ", shellfish and eggs".
    more: str = ""


def clauses_of(sentence: str) -> Iterator[Clause]:
    for pattern, long in _SPELLED_OUT:
        sentence = pattern.sub(long, sentence)
    sentence = _PREDICATIVE.sub(r"I am \1, ", sentence)
    was_of_self, is_first = False, True
    parts = _BREAK.split(sentence)
    for place in range(0, len(parts), 2):
        piece = parts[place]
        if place and piece.lower().startswith("that ") and not _VOUCHES.search(parts[place - 2]):
            return
        lead_in = _LEAD_IN.match(piece)
        text = piece[lead_in.end() if lead_in else 0 :].strip()
        if text.endswith("?") or not text.strip(".! "):
            continue
        is_of_self = True
        if text.startswith("I "):
            text = text[2:]
        elif (is_first or was_of_self) and (understood := _UNDERSTOOD.match(text)):
            verb = {"a": "am a"}.get(understood.lastgroup or "", understood.lastgroup)
            text = f"{verb} {text}" if verb else text
        else:
            is_joined = piece.lower().startswith(("and ", "but "))
            is_of_self = was_of_self and is_joined and bool(_CARRIED_ON.match(text))
        was_of_self, is_first = is_of_self, False
        if place and _SETS_ASIDE.search(parts[place - 2]):
            continue
        if _PARTLY_DENIED.search(text):
            continue
        degree = _DEGREE.match(text)
        text, denials = _DENIAL.subn(lambda m: "am " * bool(m[1]), _ADVERBS.sub(r"\1", text))
        yield Clause(
            _ADVERBS.sub(r"\1", text).rstrip(".!), "),
            is_of_self,
            is_denied=bool(denials),
            has_ended=bool(_ENDED.search(piece)),
            is_additive=bool(_ADDITIVE.search(piece)),
            degree=degree[1].lower() if degree else "",
            more=_items(parts[place + 1 :]) if is_of_self or _OF_OWN.match(text) else "",
        )


def _items(parts: list[str]) -> str:
    """`parts` are breaks and pieces by turns."""
    items = []
    for mark, piece in zip(parts[::2], parts[1::2], strict=True):
        item = piece.strip(".!) ")
        words = item.removeprefix("and ")
        if not item or not _CONTINUES.fullmatch(mark) or _NO_ITEM.search(item):
            break
        if _UNDERSTOOD.match(words) or _CARRIED_ON.match(words):
            break
        items.append(f" ({item})" if "(" in mark else f", {item}")
    # A list ends at its last "and"; past that, only a word or two can be an item and no remark.
    while items and len(items[-1].split()) > 3 and not _CONJUNCTION.search(items[-1]):
        items.pop()
    return "".join(items)
