"""The audit of contexts, and their receipts."""

from datetime import datetime
from uuid import UUID

from memory.context.models import Call
from memory.context.schemas.context import Receipt
from soulkeep.lib.schemas import Output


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


class OpenedCall(CallOut):
    conversation: str
    receipt: Receipt
    # Those of its memories that the reader may see now.
    memories: dict[UUID, str]
