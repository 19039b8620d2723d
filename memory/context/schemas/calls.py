"""The audit of contexts, and their receipts."""

from datetime import datetime
from uuid import UUID

from pydantic import Field

from memory.context.models import Call
from memory.context.schemas.context import Receipt
from orgs.schemas import Naming
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Identifier, Moment, Output


class CallFilter(Naming):
    soul: Identifier | None = None
    conversation: Identifier | None = None
    since: Moment | None = None
    until: Moment | None = Field(None, description="Calls before it.")


class CallQuery(CallFilter, PageQuery):
    pass


class CallOut(Output):
    id: UUID
    created_at: datetime
    soul_id: UUID
    door: Call.Door
    actor: str
    request_digest: str
    model: str
    route: str
    route_reason: str
    status: int
    error: str
    milliseconds: int
    tokens: int
    observation: str


class ListedCall(CallOut):
    user_id: str | None = Field(description="Null for nobody, for someone new, and to an auditor.")


class OpenedCall(CallOut):
    conversation: str
    receipt: Receipt
    # Those of its memories that the reader may see now.
    memories: dict[UUID, str]
