"""Exchanges, and what a soul learns from them."""

from datetime import datetime
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from memory.schemas import Scopes
from orgs.schemas import CompanyNaming, Naming
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import (
    NOT_SCREENED,
    Label,
    LocalMoment,
    Metadata,
    Output,
    Prose,
    limited,
    storable_json,
)
from souls.models import Soul


class Sides(CompanyNaming):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"user_input": "I use Vim.", "agent_output": "Noted."}]}
    )

    user_input: Prose
    agent_output: Prose
    scope: Scopes = Field([], description="Share it with this scope, as being about the person.")
    domain: Label | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.user_input.strip() or self.agent_output.strip()):
            raise ValueError("`user_input` and `agent_output` must not both be blank")
        return self


def _storable_messages(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    for message in messages:
        storable_json(message)
    return messages


class Circumstances(CompanyNaming):
    """Whose some words are, and where and when they were said."""

    scope: Scopes = Field([], description="Share it with this scope, as being about the person.")
    domain: Label | None = None
    channel: Label | None = None
    occurred_at: LocalMoment | None = Field(
        None, description='By default, now. "Yesterday" is reckoned from it, at its own offset.'
    )
    conversation: Label | None = None
    metadata: Metadata = {}


class Exchange(Circumstances):
    """One exchange as its two sides, or any number as `messages`."""

    model_config = Sides.model_config

    user_input: Prose = ""
    agent_output: Prose = ""
    # Only what is kept of them is screened: instructions, say, may well hold a key.
    messages: Annotated[
        list[dict[str, Any]],
        AfterValidator(limited("batch_size", "items", len)),
        AfterValidator(_storable_messages),
        NOT_SCREENED,
    ] = Field(
        [],
        description="In OpenAI's or Anthropic's form. Each may have `name`, `user_id` and "
        "`occurred_at`. Those that were sent before are not stored again.",
    )

    receipt: UUID | None = Field(
        None,
        description="Of the context that the reply was made from, whose memories it cites.",
    )

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        has_sides = bool(self.user_input.strip() or self.agent_output.strip())
        if has_sides == bool(self.messages):
            raise ValueError(
                "Give `messages`, or `user_input` and `agent_output`, which must not both be blank"
            )
        return self


class Observed(Output):
    mood: Soul.Mood
    energy: float
    memory_ids: list[UUID] = Field(
        description="Each episode, then its files and its tools' results. A job draws the facts."
    )
    focus: str
    emotion: str | None
    significance: float | None
    warnings: list[str] = Field([], description="Of files that were not read, or not kept.")


class Criterion(Output):
    name: str
    score: float
    passed: bool


class Evaluated(Output):
    rubric: str
    overall_score: float = Field(description="The mean of `criteria`; 0 if there are none.")
    criteria: list[Criterion] = Field(description="Those that the org's language model judged.")
    unjudged: list[str] = Field(description="The others: with no model, all of them.")
    learning: str
    eval_history_size: int


class Lesson(Output):
    id: UUID = Field(description="Of the procedural memory that holds it.")
    lesson: str
    domain: str
    score: float
    confidence: float
    skill_id: str


class Learned(Output):
    learning_event: Lesson | None
    reason: str | None = Field(description="Why there is none.")
    unjudged: list[str] = Field(description="The criteria that could not be judged.")


class SkillOut(Output):
    id: str
    name: str
    level: int
    xp: int
    xp_to_next: int


class Skills(Output):
    total: int
    skills: list[SkillOut]


class SelfImageOut(Output):
    domain: str
    confidence: float
    evidence_count: int


class SelfModel(Output):
    self_images: list[SelfImageOut]
    self_insight: str | None


class EventQuery(Naming, PageQuery):
    pass


class EventOut(Output):
    id: UUID
    theme: str
    episode_count: int
    started_at: datetime
    last_updated: datetime


class Prompt(Output):
    prompt: str
