"""How much of a model's answer is believed. No database."""

from collections.abc import Sequence
from datetime import date, timedelta
from difflib import get_close_matches
from enum import StrEnum

import regex

from memory.facts.asking import Filled, Line, Proposed, Quoting, Speaker
from memory.facts.statements import (
    AGENT_PROMISED,
    ITEM_KINDS,
    Details,
    Kind,
    Owner,
    Reader,
    Statement,
    Status,
)
from memory.terms import is_stop_word, tokens_of
from memory.wording import Phrase

IMPORTANCE = {1: 4, 2: 7, 3: 9}
# A day that a model works out may lie this far from the day on which it was said.
FARTHEST = timedelta(days=5 * 366)
# A word may be inflected, or have its spelling mended, and still be the source's.
ALIKE, SHORTEST_PART = 0.8, 5

_DATE = regex.compile(r"\b(?:19|20)\d\d(?:-\d\d){0,2}\b")
_NAME_OR_NUMBER = regex.compile(r"\b\p{Lu}[\p{L}\p{M}]+|\w*\d\w*(?:[.,]\d+)*")
_SPEAKERS = frozenset({"User", "Users", "Agent", "Agenten"})
# Such as an article, which has a capital only for being first.
_BEFORE_A_SPEAKER = regex.compile(r"^\w{1,3}[ '](?=User|Agent)")
# German gives every noun a capital. One that stands alone after an article is hardly ever a name.
_GERMAN_NOUN = regex.compile(
    r"\b(?i:der|die|das|de[mn]|eine?[mnrs]?) \p{Lu}\p{Ll}+\b(?![- ]\p{Lu}|-)"
)


class Verdict(StrEnum):
    BELIEVED = "believed"
    MALFORMED = "malformed"
    NOT_QUOTED = "not_quoted"
    WRONG_SPEAKER = "wrong_speaker"
    INVENTED = "invented"


REASONS = {
    Verdict.MALFORMED: "It lacks a part, or has one of the wrong type.",
    Verdict.NOT_QUOTED: "Its quotation is not in the line that it names.",
    Verdict.WRONG_SPEAKER: "It rests on the agent's or a tool's words, and is no promise.",
    Verdict.INVENTED: "It has a name or a number that the conversation lacks.",
}


class Transcript:
    """The lines that the model was shown."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        self._tokens = [set(tokens_of(line.text)) for line in lines]

    def place_of(self, quoting: Quoting) -> int | None:
        """Of its line, from 0, if the quotation is there."""
        place = quoting.line - 1
        is_there = 0 <= place < len(self._lines) and tokens_of(quoting.quote)
        return (
            place
            if is_there and Phrase(quoting.quote, "english")(self._lines[place].text)
            else None
        )

    def judge(self, proposed: Proposed) -> tuple[Verdict, list[int]]:
        """With the places of the lines that it takes words from, its own first."""
        if not tokens_of(proposed.text):
            return Verdict.MALFORMED, []
        if (place := self.place_of(proposed)) is None:
            return Verdict.NOT_QUOTED, []
        speaker = self._lines[place].speaker
        if speaker != Speaker.USER and (speaker, proposed.kind) != (Speaker.AGENT, Kind.PROMISE):
            return Verdict.WRONG_SPEAKER, []
        text = proposed.text
        if self._names_a_time(proposed, place):
            text = _without_dates(text, self._lines[place].day)
        places = self._places_with(text, place)
        return (Verdict.BELIEVED, places) if places else (Verdict.INVENTED, [])

    def judge_value(self, filled: Filled) -> Verdict:
        if (place := self.place_of(filled)) is None:
            return Verdict.NOT_QUOTED
        if self._lines[place].speaker == Speaker.AGENT:
            return Verdict.WRONG_SPEAKER
        # It may go to a company's space, so it takes nothing from any other line.
        words = _NAME_OR_NUMBER.findall(_without_dates(filled.value, self._lines[place].day))
        is_said = all(
            _is_among(token, self._tokens[place]) for word in words for token in tokens_of(word)
        )
        return Verdict.BELIEVED if is_said else Verdict.INVENTED

    def statement(self, proposed: Proposed, place: int) -> Statement:
        line, is_item = self._lines[place], proposed.kind in ITEM_KINDS
        is_dated = self._names_a_time(proposed, place)
        first, last = (
            day if is_dated and day and abs(day - line.day) <= FARTHEST else None
            for day in (proposed.first, proposed.until)
        )
        is_persons = line.speaker == Speaker.USER and proposed.kind == Kind.PROMISE
        about = proposed.about or "user"
        is_known = about == "company" or Phrase(about, "english")(proposed.text)
        details = Details(
            kind=proposed.kind,
            read_by=Reader.MODEL,
            quotation=proposed.quote,
            about=about if is_known and about.lower() != "user" else None,
            holds_from=None if is_item else first,
            holds_until=None if is_item else last,
            owner=(Owner.PERSON if is_persons else Owner.AGENT) if is_item else None,
            due=(last or first) if is_item else None,
            status=Status.OPEN if is_item else None,
        )
        # Whatever its wording, the agent's line cannot pass for the person's.
        text = AGENT_PROMISED * (line.speaker == Speaker.AGENT) + proposed.text
        return Statement(text, proposed.quote, IMPORTANCE[proposed.importance or 2], details)

    def _names_a_time(self, proposed: Proposed, place: int) -> bool:
        when = proposed.when or ""
        return bool(tokens_of(when)) and Phrase(when, "english")(self._lines[place].text)

    def _places_with(self, text: str, place: int) -> list[int] | None:
        """A name may come from any line, the nearest first; or None, if one comes from none."""
        others = sorted(range(len(self._lines)), key=lambda other: abs(other - place))
        places = [place]
        for word in _NAME_OR_NUMBER.findall(_BEFORE_A_SPEAKER.sub("", _GERMAN_NOUN.sub("", text))):
            for token in (
                () if word in _SPEAKERS or is_stop_word(word, "english") else tokens_of(word)
            ):
                found = next(
                    (p for p in [*places, *others] if _is_among(token, self._tokens[p])), None
                )
                if found is None:
                    return None
                places += [found] * (found not in places)
        return places


def _without_dates(text: str, said_on: date) -> str:
    def unless_far(match: regex.Match[str]) -> str:
        return "" if abs(int(match[0][:4]) - said_on.year) <= FARTHEST.days // 366 else match[0]

    return _DATE.sub(unless_far, text)


def covers(texts: Sequence[str], sentence: str) -> bool:
    """Whether they have all its names and numbers, and so can stand in for it."""
    kept = {token for text in texts for token in tokens_of(text)}
    later_words = sentence if sentence[:1].isdigit() else sentence.partition(" ")[2]
    words = (w for w in _NAME_OR_NUMBER.findall(later_words) if not is_stop_word(w, "english"))
    return all(_is_among(token, kept) for word in words for token in tokens_of(word))


def _is_among(token: str, tokens: set[str]) -> bool:
    if token in tokens:
        return True
    if not token.isalpha():  # "5k" and "10am" hold their numbers.
        return token.isdigit() and any(token in regex.findall(r"\d+", each) for each in tokens)
    if len(token) < SHORTEST_PART:
        return False
    # German capitalises every noun, and joins them.
    parts = (each for each in tokens if len(each) >= SHORTEST_PART)
    is_part = any(each in token or token in each for each in parts)
    return is_part or bool(get_close_matches(token, tokens, 1, ALIKE))
