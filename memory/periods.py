"""Finding the dates that a query or a remark names, in words or as ISO 8601. No database.

Date libraries give instants and guess freely. Recall needs whole periods ("May 2023"), and must
not take "you may" or "invoice 2041" for one.
"""

import calendar
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from memory.date_locales import NOT_COUNTING
from memory.date_phrases import Kind, looks_ahead, phrases_in

# "In June" names no year, so it means any of this many Junes.
YEARS_MEANT = 10
MOST_DATES = 8

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_COUNTS = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_THEN_YEAR = rf"(?:(?:, ?| of | ){_YEAR})"
_UNIT = r"(?P<unit>day|week|month|quarter|year)s?"
_COUNT = rf"(?P<count>\d{{1,3}}|a|{'|'.join(_COUNTS)})"

_AHEAD = re.compile(
    r"\b(?:will|going to|due|until|starts?|starting|begins?|plan|need|(?:am|is|are) (?:\w+ing"
    r"|off|out|away|on))\b|['\N{RIGHT SINGLE QUOTATION MARK}](?:ll|m (?:\w+ing|off|out|away"
    r"|on))\b",
    re.IGNORECASE,
)

Days = tuple[date, date]
Reader = Callable[[dict[str, str], date], Iterator[Days]]


class Period(NamedTuple):
    start: datetime
    end: datetime


class Dates(NamedTuple):
    periods: list[Period]
    # The query without them, so that a year is not then taken for an identifier.
    rest: str


def dates_in(query: str, now: datetime) -> Dates:
    """The periods that `query` names, by the calendar of `now`'s time zone."""
    found: list[Days] = []
    rest = " ".join(unicodedata.normalize("NFC", query).split())
    for start, end, _, kind, parts in phrases_in(rest):
        with suppress(ValueError, OverflowError):
            # As in English, "in two days" may be how long something took.
            if kind != "ahead" and (days := list(_READERS[kind](parts, now.date()))):
                found += days
                rest = _blanked(rest, start, end)
    for pattern, read in _RULES:
        for match in list(pattern.finditer(rest))[:MOST_DATES]:
            parts = {name: text.lower() for name, text in match.groupdict().items() if text}
            days = []
            with suppress(ValueError, OverflowError):  # Off the end of the calendar.
                days = list(read(parts, now.date()))
            if days:
                found += days
                rest = _blanked(rest, *match.span())
    periods = [
        Period(*(datetime.combine(day, time(), now.tzinfo) for day in days)) for days in found
    ]
    return Dates(periods, rest)


class Dated(NamedTuple):
    words: str
    first: date
    last: date

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first} to {self.last}"


def relative_dates(sentence: str, today: date, *, is_ahead: bool = False) -> list[Dated]:
    """The phrases that mean other days once `today` has passed, in the order they are said."""
    found, whole = {}, unicodedata.normalize("NFC", sentence)
    sentence = whole
    for phrase in phrases_in(whole):
        start, stop, _, kind, parts = phrase
        sentence = _blanked(sentence, start, stop)
        is_coming = is_ahead or parts["side"] == "next" or looks_ahead(whole, phrase)
        if "year" not in parts and (is_coming or kind != "ahead"):
            with suppress(ValueError, OverflowError, StopIteration):
                first, end = _meant(_READERS[kind], parts, today, is_coming)
                found[start] = Dated(whole[start:stop], first, end - timedelta(1))
    is_ahead = is_ahead or bool(_AHEAD.search(whole))
    for pattern, read in [*_RULES, *(_IF_AHEAD if is_ahead else [])]:
        for match in list(pattern.finditer(sentence))[:MOST_DATES]:
            parts = {name: text.lower() for name, text in match.groupdict().items() if text}
            sentence = _blanked(sentence, *match.span())
            if "year" in parts:
                continue
            with suppress(ValueError, OverflowError, StopIteration):
                first, end = _meant(read, parts, today, is_ahead or parts.get("side") == "next")
                found[match.start()] = Dated(match[0], first, end - timedelta(1))
    return [dated for _, dated in sorted(found.items())]


def _blanked(text: str, start: int, end: int) -> str:
    return text[:start] + " " * (end - start) + text[end:]


def _meant(read: Reader, parts: dict[str, str], today: date, is_ahead: bool) -> Days:
    """A weekday or a month can lie on either side of today; the sentence's tense says which."""
    is_ahead = is_ahead and parts.get("side") != "last"
    if read is _on_the_calendar:
        years = list(read(parts, _moved(today, "year", 1)))
        coming, past = (d for d in years[::-1] if d[1] > today), (d for d in years if d[0] <= today)
        return next(coming if is_ahead else past)
    if read is _weekday and is_ahead:
        parts = parts | {"side": "next"}
    return next(read(parts, today))


def _on_the_calendar(parts: dict[str, str], today: date) -> Iterator[Days]:
    years = (
        [int(parts["year"])] if "year" in parts else range(today.year, today.year - YEARS_MEANT, -1)
    )
    name = parts.get("month", "1")
    month = int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1
    for year in years:
        with suppress(ValueError):  # Such as 30 February.
            first = date(year, month, int(parts.get("day", 1)))
            if "quarter" in parts:
                yield _unit_around(first.replace(month=3 * int(parts["quarter"])), "quarter")
            else:
                yield _unit_around(first, next(u for u in ("day", "month", "year") if u in parts))


def _near_today(parts: dict[str, str], today: date) -> Iterator[Days]:
    steps = {"yesterday": -1, "last": -1, "tomorrow": 1, "next": 1}
    unit = parts.get("unit", "day")
    yield _unit_around(_moved(today, unit, steps.get(parts["which"], 0)), unit)


def _ago(parts: dict[str, str], today: date) -> Iterator[Days]:
    yield _unit_around(_moved(today, parts["unit"], -_count(parts)), parts["unit"])


def _up_to_today(parts: dict[str, str], today: date) -> Iterator[Days]:
    yield _moved(today, parts["unit"], -_count(parts)), today + timedelta(1)


def _ahead(parts: dict[str, str], today: date) -> Iterator[Days]:
    yield _unit_around(_moved(today, parts["unit"], _count(parts)), parts["unit"])


def _weekday(parts: dict[str, str], today: date) -> Iterator[Days]:
    step = 1 if parts["side"] == "next" else -1
    days = step * (_WEEKDAYS.index(parts["weekday"]) - today.weekday()) % 7 or 7
    yield _unit_around(today + timedelta(step * days), "day")


def _two_days_off(parts: dict[str, str], today: date) -> Iterator[Days]:
    yield _unit_around(today + timedelta(-2 if "before" in parts else 2), "day")


def _days_off(parts: dict[str, str], today: date) -> Iterator[Days]:
    yield _unit_around(today + timedelta(int(parts["days"])), "day")


def _count(parts: dict[str, str]) -> int:
    word = parts.get("count", "a")
    return int(word) if word.isdigit() else 1 if word == "a" else _COUNTS.index(word)


def _moved(day: date, unit: str, steps: int) -> date:
    if unit not in _MONTHS_IN:
        return day + timedelta(steps * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + steps * _MONTHS_IN[unit], 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _unit_around(day: date, unit: str) -> Days:
    if unit == "week":
        day -= timedelta(day.weekday())
    elif unit in _MONTHS_IN:
        day = date(day.year, day.month - (day.month - 1) % _MONTHS_IN[unit], 1)
    return day, _moved(day, unit, 1)


_READERS: dict[Kind, Reader] = {
    "calendar": _on_the_calendar,
    "recent": _up_to_today,
    "ago": _ago,
    "ahead": _ahead,
    "near": _near_today,
    "day": _days_off,
    "weekday": _weekday,
}
# The most exact first: what one rule has read, the later ones do not see.
_RULES: list[tuple[re.Pattern[str], Reader]] = [
    (re.compile(rf"(?<![\w/#-])(?:{pattern})(?![\w/-])", re.IGNORECASE | re.ASCII), read)
    for pattern, read in [
        (rf"{_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?", _on_the_calendar),
        (rf"{_DAY} (?:of )?{_MONTH}{_THEN_YEAR}?", _on_the_calendar),
        (rf"{_MONTH} (?:the )?{_DAY}{_THEN_YEAR}?", _on_the_calendar),
        (rf"{_MONTH}{_THEN_YEAR}", _on_the_calendar),
        (rf"q(?P<quarter>[1-4]){_THEN_YEAR}", _on_the_calendar),
        (
            rf"(?P<side>in|during|last|this|early|late|mid|(?:end|start) of)[ -]{_MONTH}",
            _on_the_calendar,
        ),
        (rf"(?:in|during|throughout|early|late|mid)[ -]{_YEAR}{NOT_COUNTING}", _on_the_calendar),
        (rf"(?:last|past) {_COUNT} {_UNIT}", _up_to_today),
        (rf"(?:past|in the last) {_UNIT}", _up_to_today),
        (rf"{_COUNT} {_UNIT} ago", _ago),
        (rf"{_COUNT} {_UNIT} from (?:now|today)", _ahead),
        (r"the day (?:(?P<before>before) yesterday|after tomorrow)", _two_days_off),
        # "The last week of May" and "her last day" count from somewhere else than today.
        (r"(?<!the )(?P<which>this|last|next) (?P<unit>week|month|quarter|year)", _near_today),
        (r"(?P<which>yesterday|today|tomorrow)", _near_today),
        (r"(?P<which>last|this) (?:night|morning|afternoon|evening)", _near_today),
        (rf"(?P<side>last|on|next) (?P<weekday>{'|'.join(_WEEKDAYS)})", _weekday),
    ]
]
# In the past tense, these say how long something took and since when.
_IF_AHEAD: list[tuple[re.Pattern[str], Reader]] = [
    (re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE | re.ASCII), read)
    for pattern, read in [
        (rf"(?:with)?in {_COUNT} {_UNIT}", _ahead),
        (rf"(?P<side>this|by|before|until|from) (?P<weekday>{'|'.join(_WEEKDAYS)})", _weekday),
    ]
]
