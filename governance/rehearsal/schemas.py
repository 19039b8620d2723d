from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field

from soulkeep.lib.schemas import Input, Output, Text, not_blank

# Each costs two calls to the model, for which the reviewer waits.
MOST_QUESTIONS = 5

Question = Annotated[Text, Field(max_length=1000), AfterValidator(not_blank)]
QuestionList = Annotated[list[Question], Field(max_length=MOST_QUESTIONS)]


class Questions(Input):
    questions: QuestionList = Field(examples=[["Can I have a refund?"]])


class Rehearsing(Input):
    questions: QuestionList | None = Field(None, description="By default, the soul's saved ones.")


class Prompts(Output):
    prompt_before: str
    prompt_after: str


class Answered(Output):
    question: str
    before: str
    after: str
    memory_ids: list[UUID] = Field(description="The shared memories that both were given.")


class Rehearsal(Prompts):
    answers: list[Answered]
    unanswered: list[str]
    problem: str | None = Field(description="Why not every question was answered.")
