"""Recognising the reply scores of format 1, which counted words and so must reach no prompt."""

import re

NOTE_PREFIX = "Scored "
_FIGURES = r"Strongest on \w+ \([\d.]+\), weakest on \w+ \([\d.]+\)\."
_SCORED = rf"^({NOTE_PREFIX}\d|(Success|Failure) pattern: as ).*{_FIGURES}$"
_IN_AN_INSIGHT = re.compile(r"My replies do best on \w+ \([\d.]+\) and worst on \w+ \([\d.]+\)\.")


def is_old_score(content: str) -> bool:
    return re.match(_SCORED, content, re.DOTALL) is not None


def without_old_scores(insight: str) -> str:
    return _IN_AN_INSIGHT.sub("", insight).strip()
