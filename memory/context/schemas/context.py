"""A context, and the receipt for what went into it."""

import json
from typing import Annotated, Any, Literal
from uuid import UUID, uuid4

from pydantic import AfterValidator, ConfigDict, Field, StrictInt

from memory.context.messages import Message
from memory.context.modes import Mode
from orgs.schemas import CompanyNaming, Listeners
from soulkeep.lib.schemas import Label, Output

ROLES = ("system", "developer", "user", "assistant", "tool", "function")
MOST_MESSAGES = 10_000


def _sendable(message: Message) -> Message:
    if message.get("role") not in ROLES:
        raise ValueError(f"`role` must be one of {', '.join(ROLES)}")
    if not isinstance(message.get("content"), str | list | None):
        raise ValueError("`content` must be text, a list of parts, or null")
    try:
        json.dumps(message, ensure_ascii=False, allow_nan=False).encode()
    except (RecursionError, ValueError):
        raise ValueError(
            "Holds text that is not valid Unicode, or a number that is not finite"
        ) from None
    return message


class ContextRequest(CompanyNaming):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"messages": [{"role": "user", "content": "Tea or coffee?"}]}]
        }
    )

    messages: Annotated[
        list[Annotated[dict[str, Any], AfterValidator(_sendable)]],
        Field(
            min_length=1,
            max_length=MOST_MESSAGES,
            description="In OpenAI's form; other fields are kept.",
        ),
    ]
    max_tokens: Annotated[StrictInt, Field(ge=1, le=10**9)] | None = Field(
        None, description="For the whole answer. Without it, every message is kept."
    )
    mode: Mode | None = Field(None, description="By default, it is read from the messages.")
    audience: Listeners = []
    conversation: Label | None = Field(None, description="Kept with the receipt, to find it by.")


class ContextItem(Output):
    kind: str
    memory_id: UUID | None = None
    answer_id: UUID | None = Field(None, description="As on the memory, if its reply was shown.")
    message: int | None = Field(None, description="Its place in the list that was given, from 0.")
    tokens: int


class Omitted(ContextItem):
    reason: Literal["over_budget", "orphaned", "unanswered", "replaced", "in_dialogue"]


class ContextReceipt(Output):
    id: UUID = Field(default_factory=uuid4, description="For `observe` and `feedback`.")
    evidence: Literal["captured", "reconstructed"] = Field(
        description="Only the gateway, which sends it, can say `captured`."
    )
    mode: Mode
    is_personal: bool = Field(description="False for nobody in particular, and for an audience.")
    max_tokens: int | None
    tokens: int
    recalled: int | None = Field(None, description="How many memories the request itself found.")
    included: list[ContextItem]
    omitted: list[Omitted]


# The OpenAPI schema lists shapes by their class names, and an erasure has a receipt too.
Receipt = ContextReceipt


class Context(Output):
    messages: list[dict[str, Any]]
    receipt: Receipt
