"""Feedback on an answer or a memory."""

from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from pydantic import ConfigDict, Field, model_validator

from memory.context.models import Feedback
from orgs.schemas import CompanyNaming, Naming
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Identifier, Output, Text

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
