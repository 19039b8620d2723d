"""Asking a model to judge a reply by some criteria."""

from collections.abc import Mapping
from statistics import fmean
from typing import Annotated, Self

from pydantic import BaseModel, Field

from memory.llm.tasks import Long, as_data
from orgs.services.jobs import Setback

JUDGED_CHARACTERS = 8000


class Verdict(BaseModel):
    """A score of None is for a criterion that the model could not judge."""

    scores: dict[str, Annotated[float, Field(strict=True, ge=0, le=1)] | None]
    learning: Long = ""

    @staticmethod
    def prompt(said: str, reply: str, criteria: Mapping[str, str]) -> str:
        questions = "".join(f"- {name}: {question}\n" for name, question in criteria.items())
        return (
            "Below is one exchange between a person and an assistant. Judge the assistant's reply "
            f"by each criterion, from 0 (not at all) to 1 (wholly):\n{questions}"
            "Give null for one that the exchange does not let you judge. Answer with one JSON "
            'object only:\n{"scores": {CRITERION: NUMBER}, "learning": ONE SENTENCE, with no '
            "scores, on what to repeat or to do differently}\n"
        ) + as_data({"person": said[:JUDGED_CHARACTERS], "assistant": reply[:JUDGED_CHARACTERS]})

    def within(self, criteria: Mapping[str, str]) -> Self:
        verdict = self.model_copy(update={"scores": {n: self.scores.get(n) for n in criteria}})
        if not verdict.judged:
            raise Setback("The model's answer scores none of the criteria.")
        return verdict

    @property
    def judged(self) -> dict[str, float]:
        return {name: score for name, score in self.scores.items() if score is not None}

    @property
    def overall(self) -> float:
        return round(fmean(self.judged.values()), 3)
