"""Finding the dates that a query names, in English or as ISO 8601. No database.

Date libraries give instants and guess freely. Recall needs whole periods ("May 2023"), and must
not take "you may" or "invoice 2041" for one.
"""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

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

Days = tuple[date, date]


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
    rest = " ".join(query.split())
    for pattern, read in _RULES:
        for match in list(pattern.finditer(rest))[:MOST_DATES]:
            parts = {name: text.lower() for name, text in match.groupdict().items() if text}
            days = []
            with suppress(ValueError, OverflowError):  # Off the end of the calendar.
                days = list(read(parts, now.date()))
            if days:
                found += days
                rest = rest[: match.start()] + " " * len(match[0]) + rest[match.end() :]
    periods = [
        Period(*(datetime.combine(day, time(), now.tzinfo) for day in days)) for days in found
    ]
    return Dates(periods, rest)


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


def _latest_weekday(parts: dict[str, str], today: date) -> Iterator[Days]:
    days_since = (today.weekday() - _WEEKDAYS.index(parts["weekday"])) % 7 or 7
    yield _unit_around(today - timedelta(days_since), "day")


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


# The most exact first: what one rule has read, the later ones do not see.
_RULES: list[tuple[re.Pattern[str], Callable[[dict[str, str], date], Iterator[Days]]]] = [
    (re.compile(rf"(?<![\w/#-])(?:{pattern})(?![\w/-])", re.IGNORECASE | re.ASCII), read)
    for pattern, read in [
        (rf"{_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?", _on_the_calendar),
        (rf"{_DAY} (?:of )?{_MONTH}{_THEN_YEAR}?", _on_the_calendar),
        (rf"{_MONTH} (?:the )?{_DAY}{_THEN_YEAR}?", _on_the_calendar),
        (rf"{_MONTH}{_THEN_YEAR}", _on_the_calendar),
        (rf"q(?P<quarter>[1-4]){_THEN_YEAR}", _on_the_calendar),
        (rf"(?:in|during|last|this|early|late|mid|(?:end|start) of)[ -]{_MONTH}", _on_the_calendar),
        (rf"(?:in|during|throughout|early|late|mid)[ -]{_YEAR}", _on_the_calendar),
        (rf"(?:last|past) {_COUNT} {_UNIT}", _up_to_today),
        (rf"(?:past|in the last) {_UNIT}", _up_to_today),
        (rf"{_COUNT} {_UNIT} ago", _ago),
        # "The last week of May" and "her last day" count from somewhere else than today.
        (r"(?<!the )(?P<which>this|last|next) (?P<unit>week|month|quarter|year)", _near_today),
        (r"(?P<which>yesterday|today|tomorrow)", _near_today),
        (r"(?P<which>last|this) (?:night|morning|afternoon|evening)", _near_today),
        (rf"(?:last|on) (?P<weekday>{'|'.join(_WEEKDAYS)})", _latest_weekday),
    ]
]
