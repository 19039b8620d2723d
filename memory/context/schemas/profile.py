"""What an agent needs to know of a person before any question."""

from datetime import date
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from orgs.schemas import CompanyNaming
from soulkeep.lib.schemas import Output

USUAL_TOKENS = 1000

ProfileKind = Literal[
    "identity",
    "field",
    "company_field",
    "request",
    "preference",
    "promise",
    "problem",
    "plan",
    "circumstance",
    "company",
    "conversation",
]


class ProfileQuery(CompanyNaming):
    max_tokens: Annotated[int, Field(ge=1, le=100_000)] = Field(
        USUAL_TOKENS, description="A budget for `text`, at four bytes a token."
    )


class ProfileItem(Output):
    kind: ProfileKind
    content: str
    memory_id: UUID | None = Field(description="Null for a name, and for core memory.")
    sources: list[UUID] = Field([], description="The episodes that it was drawn from.")
    said_on: date | None = None
    owner: str | None = Field(None, description="Of an open item: `agent` or `person`.")
    due: date | None = None
    is_overdue: bool = False


class Profile(Output):
    text: str
    items: list[ProfileItem] = Field(description="In the order of `text`.")
    left_out: int = Field(description="How many more did not fit.")
