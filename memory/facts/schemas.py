"""Open items, as they go in and out."""

from datetime import date, datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, ConfigDict, Field

from memory.facts.statements import Details
from memory.models import Memory
from orgs.schemas import CompanyNaming
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Output, Prose, not_blank

Kind = Literal["promise", "problem"]
Owner = Literal["agent", "person"]
Status = Literal["open", "done", "dropped"]

OWNER = "Who must act: `agent`, for the org, or `person`."


class NewOpenItem(CompanyNaming):
    model_config = ConfigDict(json_schema_extra={"examples": [{"content": "Send the quote."}]})

    content: Annotated[Prose, AfterValidator(not_blank), Field(max_length=600)]
    kind: Kind = "promise"
    owner: Owner = Field("agent", description=OWNER)
    due: date | None = None


class OpenItemChange(CompanyNaming):
    model_config = ConfigDict(json_schema_extra={"examples": [{"status": "done"}]})

    status: Status | None = None
    owner: Owner | None = Field(None, description=OWNER)
    due: date | Literal[""] | None = Field(None, description="Empty takes the date away.")


class OpenItemQuery(CompanyNaming, PageQuery):
    status: Status = "open"
    overdue: bool = Field(False, description="Only open ones whose day has gone by.")


class OpenItem(Output):
    id: UUID = Field(description="Of its memory.")
    content: str
    kind: Kind
    owner: Owner = Field(description=OWNER)
    status: Status
    due: date | None
    is_overdue: bool
    closed_on: date | None
    occurred_at: datetime
    sources: list[UUID]

    @classmethod
    def of_memory(cls, memory: Memory, today: date) -> Self:
        details = Details.of(memory.metadata)
        return cls.of(
            memory,
            id=memory.public_id,
            owner=str(details.owner or "agent"),
            is_overdue=details.is_overdue(today),
            kind=str(details.kind),
            status=str(details.status),
            **details.model_dump(include={"due", "closed_on"}),
        )
