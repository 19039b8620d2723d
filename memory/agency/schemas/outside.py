from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from django.conf import settings
from pydantic import ConfigDict, Field, model_validator

from memory.agency.models import GitHubHook, WorldCheck
from orgs.schemas import ScopeName
from soulkeep.lib.schemas import Input, Output, Text


class NewWorldCheck(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"feeds": ["https://news.example/feed.xml"]}]}
    )

    feeds: list[Annotated[Text, Field(max_length=2000)]] = Field(
        [], max_length=10, description="RSS or Atom."
    )
    tool_id: UUID | None = Field(None, description="A search tool. It is sent each interest.")
    scope: ScopeName | None = Field(None, description="By default, the soul's.")

    @model_validator(mode="after")
    def _looks_somewhere(self) -> Self:
        if not (self.feeds or self.tool_id):
            raise ValueError("Give `feeds` or `tool_id`")
        return self


class WorldCheckOut(Output):
    is_on: bool
    scope: str
    feeds: list[str]
    tool_id: UUID | None
    checked_at: datetime | None
    offered: int = Field(description="How many findings the latest check offered for review.")
    errors: list[str]

    @classmethod
    def of_check(cls, check: WorldCheck | None) -> Self:
        return cls.of(check or WorldCheck(), is_on=check is not None)


class NewGitHubHook(Input):
    scope: ScopeName | None = Field(None, description="By default, the soul's.")


class GitHubHookOut(Output):
    id: UUID
    scope: str
    webhook_url: str
    heard_at: datetime | None

    @classmethod
    def of_hook(cls, hook: GitHubHook, **extra: object) -> Self:
        url = f"{settings.PUBLIC_URL}/hooks/github/{hook.org_id}/{hook.id}"
        return cls.of(hook, webhook_url=url, **extra)


class IssuedGitHubHook(GitHubHookOut):
    secret: str = Field(description="For GitHub to sign with. It is not shown again.")
