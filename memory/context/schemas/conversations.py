"""Conversations that are kept word for word."""

from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from pydantic import AfterValidator, ConfigDict, Field, StrictInt, model_validator

from memory.context.compaction import Level
from memory.context.grep import LONGEST_PATTERN
from memory.models import Memory
from orgs.schemas import CompanyNaming, ScopeName
from soulkeep.lib.schemas import Label, Output, Prose, Verbatim, not_blank

DEFAULT_BUDGET = 100_000
_MOST_TOKENS = 10_000_000


class Thread(CompanyNaming):
    conversation: Label = Field("default", description="The conversation's name.")
    scope: ScopeName | None = Field(None, description="For a conversation shared with this scope.")


class NewMessage(Thread):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"role": "user", "content": "Tea or coffee?"}]}
    )

    role: Label = Field(description="Who spoke, such as `user` or `assistant`.")
    content: Annotated[Prose, AfterValidator(not_blank)]
    receipt: UUID | None = Field(
        None, description="For an agent's message: of the context that it was made from."
    )


class Assembly(Thread):
    max_tokens: Annotated[StrictInt, Field(ge=1, le=_MOST_TOKENS)] = DEFAULT_BUDGET
    system_reserve: Annotated[StrictInt, Field(ge=0, le=_MOST_TOKENS)] = Field(
        0, description="Tokens of `max_tokens` to leave unused."
    )

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.system_reserve > self.max_tokens:
            raise ValueError("`system_reserve` must not be more than `max_tokens`")
        return self


class Grep(Thread):
    pattern: Annotated[Verbatim, Field(min_length=1, max_length=LONGEST_PATTERN)] = Field(
        description="A regular expression. Case is ignored.", examples=["tea|coffee"]
    )
    limit: Annotated[StrictInt, Field(ge=1, le=200)] = 20


class Expansion(CompanyNaming):
    node_id: Label = Field(description="A node's id from assemble, or a message's id.")
    offset: Annotated[StrictInt, Field(ge=0, le=10**9)] = 0
    limit: Annotated[StrictInt, Field(ge=1, le=1000)] = 200


class Ingested(Output):
    message_id: UUID
    state: Memory.State = Field(description="One that awaits review is not yet counted or served.")
    total_messages: int
    total_tokens: int


class NodeOut(Output):
    id: str
    level: Level
    role: str | None = Field(description="For a verbatim node.")
    content: str
    token_count: int
    seq_range: list[int] = Field(description="Its first and last messages, counted from 1.")


class Assembled(Output):
    node_count: int
    total_tokens: int
    compaction_applied: bool
    nodes: list[NodeOut] = Field(description="Oldest first. Together they cover every message.")


class Hit(Output):
    message_id: UUID
    seq: int
    role: str
    snippet: str


class Hits(Output):
    count: int
    results: list[Hit] = Field(description="Newest first.")


class MessageOut(Output):
    id: UUID
    role: str
    content: str
    seq: int


class Expanded(Output):
    node_id: str
    level: Level
    original_count: int
    messages: list[MessageOut]
    next_offset: int | None = Field(description="For the rest, if `limit` held some back.")


class Described(Output):
    total_messages: int
    total_nodes: int = Field(description="Compacted ones, at the default budget.")
    total_tokens: int
    compaction_stats: dict[str, int]
    date_range: list[datetime | None]
