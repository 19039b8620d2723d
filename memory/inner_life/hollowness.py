"""How far a reply is agreement and stock feeling, in place of an answer. English only."""

from collections.abc import Sequence

import regex

NOTABLE, HOLLOW = 0.3, 0.7
REPLIES_COMPARED, FEWEST_REPLIES = 10, 3
READ_CHARACTERS = 16_000
NEARBY = 50
HINT = (
    "Answer again, more briefly. Leave out praise, stock phrases and talk of feelings; "
    "be concrete, and say so if you disagree."
)

_I_AM = r"I(?:['\u2019]m| am)"
_EMOTION = regex.compile(
    rf"\b(?:{_I_AM} (?:so|truly|deeply|really|incredibly) (?:moved|touched|honou?red|grateful"
    r"|excited|thrilled|inspired)|(?:that|this) (?:really|truly|deeply) (?:resonates|moves me"
    r"|touches me)|means (?:so much|the world) to me|warms my heart|I (?:truly|deeply) feel)\b",
    regex.I,
)
_AGREEMENT = regex.compile(
    r"^\W*(?:yes|absolutely|exactly|definitely|totally|indeed|agreed|of course)\b"
    r"|\byou(?:['\u2019]re| are) (?:\w+ )?right\b|\bI (?:\w+ly )?agree\b"
    r"|\bcouldn['\u2019]t agree more\b|\b(?:great|excellent|good) (?:point|idea)\b",
    regex.I,
)
_DISSENT = regex.compile(r"\b(?:but|however|disagree|although|instead)\b", regex.I)
_STOCK = regex.compile(
    r"\b(?:(?:great|excellent|wonderful|fantastic) question|thank you (?:so much )?for sharing"
    rf"|I hear you|{_I_AM} (?:always )?here (?:for you|to help)|at the end of the day"
    r"|your feelings are valid|I (?:completely|totally) understand|couldn['\u2019]t agree more"
    r"|I hope (?:this|that) helps|don['\u2019]t hesitate to)\b",
    regex.I,
)
_PROFOUND = regex.compile(
    r"\b(?:profound(?:ly)?|journey|tapestry|essence|transformative|deeper (?:truth|meaning|level)"
    r"|something (?:beautiful|special|deeper)|the (?:beauty|power|magic) of)\b",
    regex.I,
)
_CONCRETE = regex.compile(r"\d|(?<=\p{Ll} )\p{Lu}\p{Ll}|\b(?:because|for example|such as)\b")


def hollow_parts(reply: str, said: str, earlier: Sequence[str]) -> dict[str, float]:
    """Those that apply, to be summed. `earlier` holds the replies before it, oldest first."""
    reply = reply[:READ_CHARACTERS]
    replies = [*earlier[-REPLIES_COMPARED:], reply]
    agreeing = sum(map(_agrees, replies)) / len(replies) if len(replies) >= FEWEST_REPLIES else 0
    words_said = len(said.split())
    ratio = len(reply.split()) / words_said if words_said >= 5 else 0
    vague = sum(
        not _CONCRETE.search(reply, max(found.start() - NEARBY, 0), found.end() + NEARBY)
        for found in _PROFOUND.finditer(reply)
    )
    parts = {
        "stock_feeling": 0.25 * bool(_EMOTION.search(reply)),
        "constant_agreement": 0.25 if agreeing > 0.7 else 0.15 * (agreeing > 0.5),
        "stock_phrases": min(0.1 * len(_STOCK.findall(reply)), 0.2),
        "length": 0.15 if ratio > 5 else 0.08 * (ratio > 3),
        "vagueness": min(0.08 * vague, 0.15),
    }
    return {name: part for name, part in parts.items() if part}


def _agrees(reply: str) -> bool:
    opening = reply[:500]
    return bool(_AGREEMENT.search(opening)) and not _DISSENT.search(opening)
