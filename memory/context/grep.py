"""Searching with a caller's regular expression, in bounded time and memory. No database."""

import time
from math import prod

import regex

from soulkeep.lib.errors import Invalid

SECONDS = 2.0
LONGEST_PATTERN = 500
_MOST_UNROLLED = 200_000
_AROUND, _MOST_MATCHED = 60, 200

_ESCAPE = regex.compile(r"\\.", regex.S)
# Recursion has no bound, and comments and verbose mode could hide a count from `_REPEAT`.
_UNUSUAL_GROUP = regex.compile(r"\(\?(?![:=!>]|<[=!]|P<|P=|[-ims]+[:)])")
_REPEAT = regex.compile(r"(?<=(?P<group>[)}]))?(?:\{(?P<least>\d+)|\+)")


class Search:
    """One pattern, with one allowance of time for all the texts that it is tried on."""

    def __init__(self, pattern: str) -> None:
        _require_compilable(pattern)
        try:
            self._pattern = regex.compile(pattern, regex.I, cache_pattern=False)
        except (regex.error, OverflowError, RecursionError, ValueError):
            raise Invalid.field("pattern", "Is not a valid regular expression.") from None
        self._deadline = time.monotonic() + SECONDS

    def snippet(self, text: str) -> str | None:
        """The first match, with the words around it."""
        left = self._deadline - time.monotonic()
        try:
            if left <= 0:
                raise TimeoutError
            found = self._pattern.search(text, timeout=left, concurrent=True)
        except (TimeoutError, MemoryError):
            message = f"The search was stopped after {SECONDS:g} seconds; use a simpler pattern."
            raise Invalid.field("pattern", message) from None
        if found is None:
            return None
        start = max(0, found.start() - _AROUND)
        end = min(found.end(), found.start() + _MOST_MATCHED) + _AROUND
        return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def _require_compilable(pattern: str) -> None:
    """Compiling copies a repeat's body for each required round, so nested counts multiply."""
    if len(pattern) > LONGEST_PATTERN:
        raise Invalid.field("pattern", f"Is over {LONGEST_PATTERN} characters.")
    bare = _ESCAPE.sub("_", pattern)
    if _UNUSUAL_GROUP.search(bare):
        message = "Recursion, conditions, comments and flags other than i, m and s are not offered."
        raise Invalid.field("pattern", message)
    repeats = [(bool(r["group"]), int(r["least"] or 1) + 1) for r in _REPEAT.finditer(bare)]
    nested = prod(copies for of_group, copies in repeats if of_group)
    longest = max((copies for of_group, copies in repeats if not of_group), default=1)
    if len(pattern) * nested * longest > _MOST_UNROLLED:
        raise Invalid.field("pattern", "Has too many repeats, or too large a count.")
