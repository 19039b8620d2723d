"""The six kinds of help that a soul starts out knowing, and their criteria. No database."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memory.learning.language.names import TECHNOLOGIES
from memory.learning.language.words import stems

DEFAULT_RUBRIC = "technical_helper"
PASS_MARK, SUCCESS, FAILURE = 0.5, 0.8, 0.3
_COMMON = ("completeness", "relevance", "helpfulness")
_QUESTIONS = {
    "completeness": "does it deal with all that was asked?",
    "relevance": "does it keep to what was asked?",
    "helpfulness": "could the person act on it?",
    "specificity": "is it concrete where it needs to be?",
    "originality": "is it fresh, and not formulaic?",
    "clarity": "is it easy to follow?",
    "empathy": "does it respond to how the person feels?",
}


class Rubric(NamedTuple):
    criterion: str
    keywords: frozenset[str]


RUBRICS = {
    DEFAULT_RUBRIC: Rubric(
        "specificity",
        stems("code bug api database deploy server function query test build install script config")
        | stems(" ".join(name for name in TECHNOLOGIES if len(name) > 2)),
    ),
    "problem_solver": Rubric(
        "specificity",
        stems("problem fix broken issue cause solve fail error stuck refund outage ticket reset"),
    ),
    "creative_writer": Rubric(
        "originality", stems("write story poem draft character essay headline slogan tone rewrite")
    ),
    "creative_collaborator": Rubric(
        "originality", stems("idea brainstorm design concept sketch campaign imagine prototype")
    ),
    "knowledge_guide": Rubric(
        "clarity", stems("explain learn meaning difference example understand teach history policy")
    ),
    "emotional_companion": Rubric(
        "empathy", stems("feel stress anxious worried sad lonely overwhelmed upset cope support")
    ),
}


def domain_of(text: str, seeds: Mapping[str, Sequence[str]]) -> tuple[str, int] | None:
    """The domain that shares most keywords with `text`, and how many, if that is two or more."""
    domains = {name: stems(" ".join(words)) for name, words in seeds.items()}
    domains |= {name: r.keywords | domains.get(name, frozenset()) for name, r in RUBRICS.items()}
    terms = stems(text)
    best = max(domains, key=lambda name: len(terms & domains[name]))
    return (best, shared) if (shared := len(terms & domains[best])) >= 2 else None


def rubric_of(domain: str) -> str:
    return domain if domain in RUBRICS else DEFAULT_RUBRIC


def criteria_of(domain: str) -> dict[str, str]:
    """Each with the question that its judge is asked."""
    return {name: _QUESTIONS[name] for name in (*_COMMON, RUBRICS[rubric_of(domain)].criterion)}


def lesson_confidence(overall: float) -> float | None:
    """None if the score is too ordinary to teach anything."""
    distance = max(overall - SUCCESS, FAILURE - overall)
    return round(min(0.5 + 2.5 * distance, 1), 3) if distance >= 0 else None


def self_confidence(evidence: int) -> float:
    return round(min(0.95, 0.1 + 0.85 * (1 - 1 / (1 + 0.1 * evidence))), 3)
