from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool

from memory.schemas import MemoryOut
from orgs.oversight_schemas import Receipt
from orgs.schemas import AnchorVerdict, Email, Naming, PersonOut, TimeZone, UserId, Verdict
from soulkeep.lib.schemas import (
    Identifier,
    Input,
    Label,
    Moment,
    Output,
    Prose,
    Text,
    Verbatim,
    bytes_limited,
)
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
    jobs_pending: int = Field(
        description="Jobs that are running, due, or waiting for a conversation to pause."
    )
    memories_unembedded: int
    memories_unindexed: int = Field(description="Still stemmed for the previous language.")


class Anchor(Input):
    service: Literal["arweave", "timestamp"]
    proof: Verbatim = Field(
        min_length=1,
        max_length=100_000,
        description="A transaction's id, or a response of RFC 3161 in base64.",
    )


class NewCheckpoint(Input):
    anchor: bool = Field(False, description="Anchor its digest outside the server. For admins.")


class SignedCheckpoint(Input):
    id: UUID | None = None
    created_at: Moment | None = None
    statement: Text
    public_key: Label
    signature: Label
    anchor: Anchor | None = None


class CheckpointOut(Output):
    id: UUID
    created_at: datetime
    statement: str
    public_key: str
    signature: str
    anchor: Anchor | None


class Verifying(Input):
    checkpoint: SignedCheckpoint | None = Field(None, description="One downloaded earlier.")


class OrgVerdict(Verdict):
    discrepancies: list[str] = Field(
        description="Where the tables or chains differ from the record."
    )
    anchor: AnchorVerdict | None = None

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


class ExportRequest(OpenRequest):
    mentions: StrictBool = Field(False, description="Also what others said of them. For admins.")


class Erasing(Input):
    redact_mentions: bool = Field(
        False, description="Also redact each sentence that has their name, id or an alias."
    )


class MentionQuery(Input):
    user_id: UserId | None = Field(None, description="Their name, id and aliases are looked for.")
    names: Annotated[list[Identifier], Field(max_length=20)] = Field(
        [], description="What else others call them; or, with no `user_id`, all to look for."
    )


class MentionSearch(MentionQuery):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"names": ["Tom Becker"], "reason": "An access request."}]}
    )

    reason: Prose = Field(description="Those whose words you see are shown it, without the names.")


class MentionRedaction(MentionQuery):
    model_config = ConfigDict(json_schema_extra={"examples": [{"names": ["Tom Becker"]}]})

    ids: Annotated[list[Identifier], Field(max_length=10_000)] | None = Field(
        None, description="Only these, from a search for the same names. By default, all."
    )


class MentionOut(Output):
    id: str
    sentence: str
    held_in: Literal["memory", "decision", "core", "proposal"]
    space: Literal["personal", "company", "shared"]
    soul_id: UUID
    scope: list[str]
    company: str | None
    is_held: bool = Field(description="Whether a legal hold keeps it from being redacted.")


class Mentions(Output):
    names: list[str] = Field(description="All that were looked for.")
    mentions: list[MentionOut]


class RedactedMentions(Output):
    sentences: int
    rewritten: int = Field(description="Memories that stay, with `[redacted]` in their place.")
    erased: int = Field(description="Memories that had nothing else, or were drawn from them.")
    also: dict[str, int] = Field(description="What else went, such as decisions and proposals.")
    receipt: Receipt | None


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
    files: list[dict[str, Any]] = Field(description="Pictures and sounds, in base64.")
    core: list[dict[str, Any]]
    learnt: list[dict[str, Any]]
    inner_life: list[dict[str, Any]]
    mutations: list[dict[str, Any]]
    reviews: list[dict[str, Any]]
    decisions: list[dict[str, Any]]
    keys: list[dict[str, Any]]
    connections: list[dict[str, Any]]
    peers: list[dict[str, Any]] = Field(description="Whether their memory may travel to each.")
    directory: list[dict[str, Any]]
    company_grants: list[dict[str, Any]]
    reads: list[dict[str, Any]]
    readers: list[dict[str, Any]]
    calls: list[dict[str, Any]]
    tasks: list[dict[str, Any]]
    feedback: list[dict[str, Any]]
    openings: list[dict[str, Any]]


class MentionedData(PersonalData):
    mentions: list[MentionOut] = Field([], description="Only if they were asked for.")

    model_config = ConfigDict(json_schema_serialization_defaults_required=False)


class CompanyData(Output):
    """The outline of a company's export."""

    company: str
    people: list[str] = Field(description="Their `user_id`s. Only an admin is given them.")
    memories: list[dict[str, Any]]
    learnt: list[dict[str, Any]]
    inner_life: list[dict[str, Any]]
