"""Why a soul said something, and putting it right."""

from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import ConfigDict, Field, model_validator

from memory.context.messages import Message
from memory.context.schemas.calls import CallOut
from memory.feedback.schemas import FeedbackOut
from memory.schemas import MemoryOut
from orgs.oversight_schemas import Receipt
from soulkeep.lib.schemas import Input, Output, Prose, Verbatim, bytes_limited


class Grounds(Input):
    reason: Prose = Field("", description="Needed for another's memory. They are shown it.")


class Question(Input):
    question: Annotated[Verbatim, bytes_limited("text_bytes")] = Field(
        "", description="By default, the one in the exchange, if that was observed."
    )


class Remedy(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"action": "retire"}]})

    action: Literal["correct", "retire", "forget"]
    content: Prose = Field("", description="For `correct`: what the memory should say.")

    @model_validator(mode="after")
    def _has_content_if_it_corrects(self) -> Self:
        if (self.action == "correct") != bool(self.content.strip()):
            raise ValueError("Give `content` to correct a memory, and for nothing else")
        return self


class Mended(Output):
    memory: MemoryOut | None = Field(None, description="The corrected or the retired one.")
    receipt: Receipt | None = Field(None, description="Of the erasure.")


class ExplainedPart(Output):
    kind: str
    tokens: int
    reason: str | None = Field(None, description="Why it was left out.")
    message: int | None = None
    memory_id: UUID | None = None
    memory: MemoryOut | None = Field(None, description="Null if it is gone, or closed to you.")
    successor: MemoryOut | None = Field(None, description="The version that is served now.")


class ExplainedAnswer(Output):
    id: UUID
    soul_id: UUID
    user_id: str | None
    open_until: datetime | None = Field(description="Null if it needed no opening.")
    call: CallOut | None = Field(description="Null for a rated memory, or once it is pruned.")
    conversation: str
    exchange: MemoryOut | None = Field(description="The question and answer, if observed.")
    feedback: FeedbackOut | None
    comment: str | None
    included: list[ExplainedPart]
    omitted: list[ExplainedPart]


class PresentContext(Output):
    messages: list[Message]
    included: list[ExplainedPart]
    omitted: list[ExplainedPart]
