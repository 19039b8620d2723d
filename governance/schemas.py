from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from memory.schemas import MemoryOut
from orgs.schemas import Email, Naming, PersonOut, TimeZone, Verdict
from soulkeep.lib.schemas import Input, Label, Moment, Output, Prose, Text, Verbatim, bytes_limited
from souls.schemas import NewSoul


class Fleet(Input):
    souls: list[NewSoul]


class RealOrg(Input):
    name: Label
    founder_name: Label
    founder_email: Email
    password: Verbatim
    fleet: Label | None = None
    time_zone: TimeZone = "UTC"
    remove_demo: bool = True


class OrgStatus(Output):
    id: UUID
    org: str
    org_name: str
    purpose: str
    values: list[str]
    time_zone: str
    language: str
    root_did: str
    public_key: str
    created_at: datetime
    event_count: int
    last_event_ts: datetime
    journal_head: str
    user_count: int
    agent_count: int
    scopes: list[str]


class Backlog(Output):
    jobs_pending: int = Field(description="Jobs that are running, or queued and due.")
    memories_unembedded: int
    memories_unindexed: int = Field(description="Still stemmed for the previous language.")


class SignedCheckpoint(Input):
    id: UUID | None = None
    created_at: Moment | None = None
    statement: Text
    public_key: Label
    signature: Label


class CheckpointOut(Output):
    id: UUID
    created_at: datetime
    statement: str
    public_key: str
    signature: str


class Verifying(Input):
    checkpoint: SignedCheckpoint | None = Field(None, description="One downloaded earlier.")


class OrgVerdict(Verdict):
    discrepancies: list[str] = Field(
        description="Where the tables or chains differ from the record."
    )

    @property
    def faults(self) -> list[str]:
        failure = self.first_failure
        return (
            [f"The journal is damaged: {failure.reason}."] if failure else []
        ) + self.discrepancies


class PublicKey(Output):
    public_key: str


class Queued(Output):
    job_id: UUID


class OpenRequest(Naming):
    reason: Prose = Field("", description="An admin must give one, which the person is shown.")


class OpenSearch(OpenRequest):
    query: Annotated[Verbatim, bytes_limited("query_bytes")] = Field(
        "", description="Else, the newest."
    )


class Opened(Output):
    memories: list[MemoryOut]


class PersonalData(Output):
    """The outline of an export, which is streamed and never built whole."""

    person: PersonOut
    memories: list[dict[str, Any]]
    core: list[dict[str, Any]]
    learnt: list[dict[str, Any]]
    inner_life: list[dict[str, Any]]
    mutations: list[dict[str, Any]]
    reviews: list[dict[str, Any]]
    decisions: list[dict[str, Any]]
    keys: list[dict[str, Any]]
    company_grants: list[dict[str, Any]]
    reads: list[dict[str, Any]]
    readers: list[dict[str, Any]]
    calls: list[dict[str, Any]]
    feedback: list[dict[str, Any]]
    openings: list[dict[str, Any]]


class CompanyData(Output):
    """The outline of a company's export."""

    company: str
    people: list[str] = Field(description="Their `user_id`s. Only an admin is given them.")
    memories: list[dict[str, Any]]
    learnt: list[dict[str, Any]]
    inner_life: list[dict[str, Any]]
