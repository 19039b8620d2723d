"""Finding date phrases in languages other than English, for `memory.periods` to reckon.

A text may be too short for its language to be told, so each language that has one of its words is
tried, unless the text's common words are more English than that language's.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from memory.date_locales import LOCALES, NEVER, NOT_COUNTING, library_words
from memory.languages import ENGLISH, code_of, common_words
from memory.terms import fold, is_stop_word

Kind = Literal["calendar", "recent", "ago", "ahead", "near", "day", "weekday"]

MOST_OF_A_KIND = 8

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_UNITS = ("day", "week", "month", "quarter", "year")
_NEAR_DAYS = {"2 day ago": -2, "1 day ago": -1, "0 day ago": 0, "in 1 day": 1, "in 2 day": 2}
# Also names, or other languages' words. With no word to lead them, the language must be clear.
_DOUBTFUL = {
    *("mars", "mai", "maj", "maja", "mayo", "maio", "marco", "marca", "julio", "juli", "juni"),
    *("avril", "abril", "mei", "mar", "mag", "hier", "morgen", "hoy", "ayer", "manana", "domani"),
    *_MONTHS,
}
_ALSO_ENGLISH = {*_MONTHS, "week", "an"}
_ENGLISH = re.compile(rf"(?:(?:in|begin|half|{'|'.join(_MONTHS)}|\d+)\b,? ?)+")
_WORD = re.compile(r"[^\W\d]+")
# "Her last week", and "the last week of May", count from somewhere else than today.
_OWNED = re.compile(r"\b(?:(?:mein|dein|sein|ihr|unser)e[mnrs]?|mijn|haar|onze) $")
# Of a verb or a noun.
_ENDING = r"\w{0,4}|\w?(?:lismy|lysmy|amos|imos|ieron|iste)"
_GREETING = re.compile(r" ?(?:[,!]|zusammen|allemaal)")


class Phrase(NamedTuple):
    start: int
    end: int
    code: str
    kind: Kind
    # As the English rules name them.
    parts: dict[str, str]


def phrases_in(text: str) -> list[Phrase]:
    """Their places are those in `text`, which should be in normal form C."""
    plain = _plain(text)
    words = set(_WORD.findall(plain))
    if not (telling := words & _languages_by_word().keys()):
        return []
    found: list[Phrase] = []
    english = {word for word in words if is_stop_word(word, ENGLISH)}
    codes = {code for word in telling for code in _languages_by_word()[word]}
    common = {code: words & _grammar(code).common for code in LOCALES if code in codes}
    for code in sorted(common, key=lambda each: -len(common[each])):
        if len(english) > len(common[code]):
            break
        if telling <= _ALSO_ENGLISH and not _grammar(code).small_words.search(plain):
            continue
        for phrase in _grammar(code).phrases_in(text, plain):
            if not any(phrase.start < other.end and other.start < phrase.end for other in found):
                found.append(phrase)
    return found


def looks_ahead(sentence: str, phrase: Phrase) -> bool:
    """These languages speak of plans in the present tense."""
    return not _grammar(phrase.code).past.search(sentence.lower())


def asks_for_whatever(query: str, undated: str) -> bool:
    """Whether a query has such a date, and no subject: "Was haben wir gestern besprochen?"."""
    grammars = {_grammar(p.code) for p in phrases_in(unicodedata.normalize("NFC", query))}
    return any(
        all(word in each.common or each.whatever.match(word) for word in _words_of(undated))
        for each in grammars
    )


class _Grammar:
    def __init__(self, code: str) -> None:
        self._code, self._locale = code, LOCALES[code]
        library, locale = library_words(code), self._locale
        self.common = common_words(locale.language)
        months = {w: str(n) for n, name in enumerate(_MONTHS, 1) for w in _in_full(library[name])}
        months |= {w: str(n) for n, w in enumerate(_plain(locale.months).split(), 1)}
        weekdays = {w: name for name in _WEEKDAYS for w in _in_full(library[name]) if len(w) > 4}
        units = {
            word: unit
            for unit, more in zip(_UNITS, locale.units.split(), strict=True)
            for word in map(_plain, [*library.get(unit, []), *more.split("/")])
            if len(word) > 2 or word in {"an", "ar"}
        }
        counts = {
            word: str(n)
            for n, forms in enumerate(_plain(locale.counts).split(), 1)
            for word in forms.split("/")
        }
        near = [(w, n) for k, n in _NEAR_DAYS.items() for w in library["relative-type"].get(k, [])]
        days = {_plain(w): str(n) for w, n in [*near, *locale.near_days] if w != "wcz"}
        self._meanings = {
            "month": months, "weekday": weekdays, "unit": units, "count": counts, "days": days
        }  # fmt: skip
        # No phrase is without one of these.
        named = [*months, *weekdays, *units, *days]
        self.telling = {max(_WORD.findall(name), key=len) for name in named}
        self.telling |= set(_WORD.findall(_plain(locale.in_year))) - {"in"}

    @cached_property
    def small_words(self) -> re.Pattern[str]:
        """Without one, "April" or "week" is for the English rules, and trying ours wastes time."""
        said = self._locale
        around = [said.on_day, said.in_month, said.last, said.this, said.next, said.recent]
        around += [said.ago, said.ago_after, said.ahead, said.last_after, said.next_after]
        return re.compile(rf"\d\.|\b(?!in\b)(?:{_unaccented('|'.join(around))})\b")

    @cached_property
    def past(self) -> re.Pattern[str]:
        return re.compile(rf"\b(?:{self._locale.past})\b")

    @cached_property
    def whatever(self) -> re.Pattern[str]:
        """With an ending, but not as the start of a longer word."""
        return re.compile(rf"(?:{_plain(self._locale.whatever)})(?:{_ENDING})$|\w$")

    @cached_property
    def _rules(self) -> list[tuple[Kind, re.Pattern[str]]]:
        """The most exact first."""
        said = self._locale
        month, weekday, unit, count, days = (
            f"(?P<{name}>{_any_of(words)}" + (r"|\d{1,3})" if name == "count" else ")")
            for name, words in self._meanings.items()
        )
        a_month, a_weekday = _any_of(self._meanings["month"]), _any_of(self._meanings["weekday"])
        year = r"(?P<year>(?:19|20)\d\d)"
        day = r"(?P<day>\d\d?)(?:\. ?|(?:er|o|°|:?e)? )"
        then_year = rf"(?:,? (?:del? )?{year})"
        before = f"(?:(?P<last>{said.last})|(?P<this>{said.this})|(?P<next>{said.next}))[ ']"
        after = f" (?:(?P<last>{said.last_after})|(?P<next>{said.next_after}))"
        on_day = rf"(?:(?P<lead>{said.on_day}) )?(?:(?:{a_weekday}),? (?:(?:{said.on_day}) )?)?"
        # Slavic languages say "week ago" for one.
        counted = f"(?:{count} )?" if self._code in {"pl", "ru"} else f"{count} "
        rules: list[tuple[Kind, str]] = [
            ("calendar", rf"{on_day}{day}(?:de )?{month}{then_year}?"),
            ("calendar", rf"(?:(?P<lead>{said.in_month}) )?{month}{then_year}"),
            ("calendar", rf"(?:(?:{said.in_month}) )?{month}{after}"),
            ("calendar", rf"{before}{month}"),
            ("calendar", rf"(?P<lead>{said.in_month})[ -]{month}"),
            ("calendar", rf"(?P<lead>{said.in_year}) {year}{NOT_COUNTING}(?: roku| году)?"),
            ("recent", rf"(?:{said.recent}) {count} {unit}"),
            ("recent", rf"{count} (?:{said.recent}) {unit}"),
            ("ago", rf"(?:{said.ago}) {count} {unit}"),
            ("ago", rf"{counted}{unit} (?:{said.ago_after})"),
            ("ahead", rf"(?:{said.ahead}) {counted}{unit}"),
            ("near", rf"{before}{unit}(?! des\b| (?:im |von |van )?(?:{a_month})\b)(?:-ci)?"),
            ("near", rf"{unit}{after}"),
            ("day", days),
            ("weekday", rf"{before}{weekday}"),
            ("weekday", rf"{weekday}{after}"),
            ("weekday", weekday if said.every else rf"(?P<lead>{said.on_day}) {weekday}"),
        ]  # fmt: skip
        return [
            (kind, re.compile(rf"(?<![\w/#-])(?<!\d[.,:]){_unaccented(rule)}(?![\w/-])"))
            for kind, rule in rules
        ]

    def phrases_in(self, text: str, plain: str) -> Iterator[Phrase]:
        for kind, rule in self._rules:
            for match in islice(rule.finditer(plain), MOST_OF_A_KIND):
                if self._is_a_date(kind, match, text):
                    yield Phrase(*match.span(), self._code, kind, self._parts_of(match))

    def _parts_of(self, match: re.Match[str]) -> dict[str, str]:
        said = {name: words for name, words in match.groupdict().items() if words}
        side = next((side for side in ("last", "this", "next") if side in said), "on")
        parts = {name: self._meanings.get(name, {}).get(w, w) for name, w in said.items()}
        return parts | {"side": side, "which": side}

    def _is_a_date(self, kind: Kind, match: re.Match[str], text: str) -> bool:
        said, before = match.groupdict(), match.string[max(0, match.start() - 30) : match.start()]
        if _ENGLISH.fullmatch(match[0]):
            return False
        if kind == "near":  # "That day" is not today, nor "the last day" yesterday.
            return self._meanings["unit"][said["unit"]] != "day" and not _OWNED.search(before)
        if kind == "weekday" and match[0] == said["weekday"]:
            return not _ends_with(before, self._locale.every or NEVER)
        if match[0] in {"morgen", "manana"} and self._is_morning(match, before, text):
            return False
        is_led = any(said.get(name) for name in ("lead", "last", "this", "next"))
        is_doubtful = (said.get("month") or match[0]) in _DOUBTFUL and not is_led
        return not is_doubtful or self._is_language_of(match, text)

    def _is_morning(self, match: re.Match[str], before: str, text: str) -> bool:
        if _ends_with(before, self._locale.morning):
            return True
        if before.strip()[-1:].isalnum():  # In German the noun has a capital.
            return match[0] == "morgen" and text[match.start() : match.end()].istitle()
        return match[0] == "morgen" and bool(_GREETING.match(match.string, match.end()))

    def _is_language_of(self, match: re.Match[str], text: str) -> bool:
        plain = match.string
        rest = set(_WORD.findall(f"{plain[: match.start()]} {plain[match.end() :]}"))
        if not rest:
            return match[0] != "hier"
        if any(word in self.common and not is_stop_word(word, ENGLISH) for word in rest):
            others = (_grammar(code).common for code in LOCALES if code != self._code)
            if len(rest & self.common) >= max(len(rest & common) for common in others):
                return match[0] != "hier" or code_of(text) not in {"de", "nl"}
        return code_of(text) == self._code


@cache
def _grammar(code: str) -> _Grammar:
    return _Grammar(code)


@cache
def _languages_by_word() -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for code in LOCALES:
        for word in _grammar(code).telling:
            languages.setdefault(word, []).append(code)
    return languages


def _in_full(forms: Iterable[str]) -> set[str]:
    """Less abbreviations, too many of which are words: "sept", "ago", "so"."""
    plain = set(map(_plain, forms))
    return {w for w in plain if not any(o.startswith(w) and len(o) > len(w) + 1 for o in plain)}


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


def _ends_with(text: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{_unaccented(pattern)}) $", text))


def _words_of(text: str) -> list[str]:
    return _WORD.findall(_plain(text))


def _plain(text: str) -> str:
    """Folded, but letter for letter, so that places stay the same."""
    return text.lower() if text.isascii() else "".join(map(_plain_letter, text))


def _unaccented(pattern: str) -> str:
    return "".join(each if each.isascii() else _plain_letter(each) for each in pattern)


@lru_cache(4096)
def _plain_letter(letter: str) -> str:
    folded = "'" if letter == "\N{RIGHT SINGLE QUOTATION MARK}" else fold(letter)
    return folded if len(folded) == 1 else letter
