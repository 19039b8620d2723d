"""The server's answers."""

from datetime import date, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict


class Result(BaseModel):
    """Fields that are not declared, such as a newer server's, are kept as attributes."""

    model_config = ConfigDict(extra="allow", frozen=True)


class SoulInfo(Result):
    id: str
    did: str
    name: str


class Citation(Result):
    document_id: str
    title: str
    page: int | None = None
    slide: int | None = None
    sheet: str | None = None
    heading: str | None = None
    url: str | None = None


class Document(Result):
    id: str
    external_id: str | None
    title: str
    scope: str
    url: str | None
    digest: str | None
    version: int
    passage_count: int
    warnings: list[str] = []


class Source(Result):
    id: str
    name: str
    kind: str
    scope: str
    documents: int
    is_syncing: bool
    synced_at: datetime | None
    counts: dict[str, int]
    error: str | None
    failures: list[dict[str, str]]


class Media(Result):
    type: str
    url: str
    read_by: str | None


class Memory(Result):
    id: str
    content: str
    layer: str
    domain: str
    user_id: str | None
    company: str | None = None
    scope: list[str]
    importance: int
    emotion: str | None
    state: str
    occurred_at: datetime
    recorded_at: datetime
    metadata: dict[str, Any]
    source: Citation | None = None
    media: Media | None = None


class StoredMedia(Memory):
    text: str
    warnings: list[str]


class Recalled(Memory):
    score: float
    relevance: float


class Observed(Result):
    mood: str
    energy: float
    memory_ids: list[str]


class Match(Result):
    id: str
    kind: str
    text: str
    goes: bool


class Forgotten(Result):
    applied: bool
    count: int
    layers: dict[str, int]
    matches: list[Match]


class ProfileItem(Result):
    kind: str
    content: str
    memory_id: str | None


class Profile(Result):
    text: str
    items: list[ProfileItem]


class OpenItem(Result):
    id: str
    content: str
    owner: str
    status: str
    due: date | None
    is_overdue: bool


class OwnField(Result):
    name: str
    description: str
    of_company: bool


class Brief(Result):
    worth_remembering: str
    never_keep: str
    fields: list[OwnField]


class PastValue(Result):
    value: str
    state: str
    occurred_at: datetime


class FieldValue(OwnField):
    value: str | None
    memory_id: str | None
    company: str | None
    history: list[PastValue] | None


class Context(Result):
    messages: list[dict[str, Any]]
    receipt: dict[str, Any]


class Feedback(Result):
    id: str
    rating: str
    lesson_id: str | None


class Claim(Result):
    text: str
    verdict: str
    memory_ids: list[str]


class CheckedReply(Result):
    claims: list[Claim]
    caveat: str | None
    hollowness: float
    hint: str | None


class Step(Result):
    number: int
    kind: str
    status: str
    tool_name: str
    arguments: dict[str, Any] | None


class Task(Result):
    id: str
    goal: str
    status: str
    result: str
    error: str
    due_at: datetime | None
    steps: list[Step]

    @property
    def waiting(self) -> Step | None:
        """The call that needs a decision, if one does."""
        return next((step for step in self.steps if step.status == "waiting"), None)
