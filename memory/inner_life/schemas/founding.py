"""The founding interview."""

from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, ConfigDict, Field, StrictBool

from memory.inner_life.interview import QUESTIONS
from orgs.schemas import ScopeName
from soulkeep.lib.schemas import Input, Label, Output, Prose, Text, not_blank
from souls.axioms import Axioms

Answer = Annotated[Text, Field(max_length=2000)]
Needed = Annotated[Answer, AfterValidator(not_blank)]


class Answers(Input):
    """The five that are needed each become an axiom; so do `values` and `doubt`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{q.field: q.example for q in QUESTIONS}]}
    )

    name: Label
    purpose: Needed
    audience: Answer = ""
    priority: Needed
    dissent: Needed
    trust: Needed
    founder: Answer = ""
    values: Answer = ""
    limits: Needed
    doubt: Answer = ""
    tension: Answer = ""


class Charter(Input):
    """A draft, as its founder has reviewed it."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "Tern",
                    "persona": "I am Tern.",
                    "axioms": [f"{q.title}: {q.example}" for q in QUESTIONS if q.title],
                }
            ]
        }
    )

    name: Label
    persona: Annotated[Prose, AfterValidator(not_blank)]
    axioms: Axioms
    founder: Answer = Field("", description="What the soul keeps in mind about the caller.")
    tension: Answer = Field("", description="Becomes its first open contradiction.")
    scope: ScopeName | None = Field(None, description="By default, `org:*`.")
    heartbeat: StrictBool = False


class QuestionOut(Output):
    field: str
    text: str
    example: str
    is_required: bool


class RoundOut(Output):
    title: str
    questions: list[QuestionOut]


class Interview(Output):
    rounds: list[RoundOut]


class Draft(Output):
    charter: Charter = Field(description="Nothing is stored until it is sent back.")
    seed: str
    notes: list[str]


class Founded(Output):
    id: UUID
    did: str
    name: str
    axioms: list[str] = Field(description="Empty while the amendment waits for a second admin.")
    amendment_id: UUID
