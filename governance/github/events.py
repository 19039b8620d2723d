"""An `issues` or `pull_request` event, as the text of a document. No database."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

from pydantic import AliasChoices, AwareDatetime, BaseModel, Field, ValidationError

from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import clipped

KINDS = {"issues": "issue", "pull_request": "pull_request"}
BODY_BYTES = 60_000


class _Named(BaseModel):
    name: str = Field("", validation_alias=AliasChoices("login", "name"))


class _Repository(BaseModel):
    id: int
    full_name: str


class _Item(BaseModel):
    number: int
    title: str
    body: str | None = None
    state: str
    state_reason: str | None = None
    draft: bool = False
    merged_at: datetime | None = None
    html_url: str
    updated_at: AwareDatetime
    user: _Named | None = None
    assignees: list[_Named | None] = []
    labels: list[_Named] = []


class Event(BaseModel):
    action: str
    repository: _Repository
    item: _Item = Field(validation_alias=AliasChoices(*KINDS.values()))
    is_pull_request: bool = False

    @classmethod
    def read(cls, kind: str, body: str | bytes) -> Self:
        try:
            event = cls.model_validate_json(body)
        except ValidationError:
            raise Invalid(f"This is not one of GitHub's `{kind}` events.") from None
        return event.model_copy(update={"is_pull_request": kind == "pull_request"})

    @property
    def external_id(self) -> str:
        """By the repository's id, which a rename leaves."""
        return f"github:{self.repository.id}/{self.item.number}"

    @property
    def is_gone(self) -> bool:
        """A transferred issue is announced again by its new repository."""
        return self.action in {"deleted", "transferred"}

    @property
    def title(self) -> str:
        named = f"{self.repository.full_name}#{self.item.number}: {self.item.title}"
        return " ".join(clipped(named, 200).split())

    @property
    def text(self) -> str:
        item = self.item
        state = (
            "merged"
            if item.merged_at
            else "a draft"
            if item.draft and item.state == "open"
            else item.state
        )
        reason = (
            f" as {item.state_reason.replace('_', ' ')}"
            if item.state == "closed" and item.state_reason
            else ""
        )
        facts: dict[str, Sequence[_Named | None]] = {
            "Opened by": [item.user],
            "Assigned to": item.assignees,
            "Labels:": item.labels,
        }
        lines = [f"This {'pull request' if self.is_pull_request else 'issue'} is {state}{reason}."]
        lines += [
            f"{label} {names}."
            for label, named in facts.items()
            if (names := ", ".join(each.name for each in named if each))
        ]
        return clipped(f"# {self.title}\n\n{' '.join(lines)}\n\n{item.body or ''}", BODY_BYTES)
