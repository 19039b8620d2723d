from datetime import datetime
from uuid import UUID

from pydantic import Field

from common.schemas import Input, Label, Output, Text
from orgs.schemas import Email, TimeZone
from souls.schemas import NewSoul


class Fleet(Input):
    souls: list[NewSoul]


class RealOrg(Input):
    name: Label
    founder_name: Label
    founder_email: Email
    password: Text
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
