"""The six kinds of help that a soul starts out knowing, and scoring a reply. No database."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memory.learning.language.names import TECHNOLOGIES
from memory.learning.language.sentiment import marker_of
from memory.learning.language.words import stems
from memory.terms import terms_of, tokens_of

DEFAULT_RUBRIC = "technical_helper"
PASS_MARK, SUCCESS, FAILURE = 0.5, 0.8, 0.3
_WEIGHTS = {"helpfulness": 0.8}
_EMPATHY = stems("sorry understand feel hear hard difficult support care tough alone natural glad")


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


class Scores(NamedTuple):
    rubric: str
    criteria: dict[str, float]

    @property
    def overall(self) -> float:
        weights = {name: _WEIGHTS.get(name, 1) for name in self.criteria}
        total = sum(score * weights[name] for name, score in self.criteria.items())
        return round(total / sum(weights.values()), 3)

    @property
    def learning(self) -> str:
        worst, *_, best = sorted(self.criteria, key=self.criteria.__getitem__)
        return (
            f"Strongest on {best} ({self.criteria[best]:.2f}), "
            f"weakest on {worst} ({self.criteria[worst]:.2f})."
        )


def domain_of(text: str, seeds: Mapping[str, Sequence[str]]) -> tuple[str, int] | None:
    """The domain that shares most keywords with `text`, and how many, if that is two or more."""
    domains = {name: stems(" ".join(words)) for name, words in seeds.items()}
    domains |= {name: r.keywords | domains.get(name, frozenset()) for name, r in RUBRICS.items()}
    terms = stems(text)
    best = max(domains, key=lambda name: len(terms & domains[name]))
    return (best, shared) if (shared := len(terms & domains[best])) >= 2 else None


def score(user_input: str, agent_output: str, domain: str | None, language: str) -> Scores:
    rubric = domain if domain and domain in RUBRICS else DEFAULT_RUBRIC
    asked, words = set(terms_of(user_input, language)), tokens_of(agent_output)
    answered = set(terms_of(agent_output, language))
    completeness = min(len(words) / 20, 1)
    relevance = len(asked & answered) / (len(asked) or 1)
    clarity = (completeness + relevance) / 2
    exact = sum(len(word) > 7 or word in TECHNOLOGIES or word.isdigit() for word in words)
    own = {
        "specificity": 2 * exact / (len(words) or 1),
        "originality": 0.5,  # No rule can judge it, so it neither helps nor harms.
        "clarity": clarity,
        "empathy": len(answered & _EMPATHY) / 3,
    }
    criteria = {
        "completeness": completeness,
        "relevance": relevance,
        "helpfulness": clarity * (1.2 if marker_of(agent_output).valence > 0 else 1),
        RUBRICS[rubric].criterion: own[RUBRICS[rubric].criterion],
    }
    return Scores(rubric, {name: round(min(value, 1), 3) for name, value in criteria.items()})


def lesson_confidence(overall: float) -> float | None:
    """None if the score is too ordinary to teach anything."""
    distance = max(overall - SUCCESS, FAILURE - overall)
    return round(min(0.5 + 2.5 * distance, 1), 3) if distance >= 0 else None


def self_confidence(evidence: int) -> float:
    return round(min(0.95, 0.1 + 0.85 * (1 - 1 / (1 + 0.1 * evidence))), 3)
