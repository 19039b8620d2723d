"""Feedback on an answer or a memory, and what it adds up to."""

from datetime import date, datetime
from typing import Annotated, Self
from uuid import UUID

from pydantic import ConfigDict, Field, model_validator

from memory.context.models import Feedback
from orgs.schemas import CompanyNaming, Naming
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Identifier, Input, Output, Text

LONGEST_COMMENT = 2000


class NewFeedback(CompanyNaming):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"rating": "down", "receipt": "5b0c1c0e-6a53-4c58-9d3e-0f6a1c2b7e41"}]
        }
    )

    rating: Feedback.Thumb
    receipt: UUID | None = Field(None, description="The id of the answer's receipt.")
    memory_id: UUID | None = None
    comment: Annotated[Text, Field(max_length=LONGEST_COMMENT)] = Field(
        "", description="It is kept as a lesson, in that person's own memory."
    )

    @model_validator(mode="after")
    def _rates_one_thing(self) -> Self:
        if (self.receipt is None) == (self.memory_id is None):
            raise ValueError("Give exactly one of `receipt` and `memory_id`")
        return self


class FeedbackFilter(Naming):
    soul: Identifier | None = None
    rating: Feedback.Thumb | None = None


class FeedbackQuery(FeedbackFilter, PageQuery):
    pass


class ListedFeedback(Output):
    """It names no memory, since that may be personal."""

    id: UUID
    created_at: datetime
    soul_id: UUID
    user_id: str | None
    rating: Feedback.Thumb
    receipt: UUID | None = Field(description="Null if a memory was rated.")
    has_comment: bool


class FeedbackOut(ListedFeedback):
    memory_id: UUID | None
    lesson_id: UUID | None = Field(description="The memory that holds the comment.")


class WeeksQuery(Input):
    weeks: Annotated[int, Field(ge=1, le=53, description="How many, ending with this one.")] = 12


class Week(Output):
    start: date = Field(description="Its Monday, in the org's time zone.")
    calls: int = 0
    calls_with_memory: int = 0
    found_nothing: int = Field(0, description="Calls whose question recalled no memory.")
    up_with_memory: int = 0
    down_with_memory: int = 0
    up_without_memory: int = 0
    down_without_memory: int = 0
    facts_learnt: int = 0
    facts_corrected: int = Field(0, description="By someone, or by a newer fact.")
    tokens_spent: int = 0


class Weeks(Output):
    is_everyones: bool = Field(description="For an admin. Others get only their own.")
    weeks: list[Week]
