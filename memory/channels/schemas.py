from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import Field, StrictBool

from memory.channels.models import ChannelKind
from orgs.schemas import ScopeName
from soulkeep.lib.schemas import Identifier, Input, Output, Verbatim

Credentials = Annotated[
    dict[Identifier, Annotated[Verbatim, Field(max_length=2000)]],
    Field(
        max_length=10,
        description="Telegram: `token`. Slack: `bot_token`, with `app_token` or `signing_secret`. "
        "WhatsApp: `token`, `phone_number_id`, `app_secret` and `verify_token`.",
    ),
]
Scopes = Annotated[list[ScopeName], Field(max_length=50)]
OUTSIDERS = "What a sender who is no member may be told, in a direct message."


class NewChannel(Input):
    kind: ChannelKind
    soul: Identifier
    credentials: Credentials
    api_url: Annotated[Verbatim, Field(max_length=500)] = Field(
        "", description="In place of the service's own address."
    )
    listen: StrictBool | None = Field(
        None,
        description="Fetch events, and take no webhook. By default Slack does with an "
        "`app_token`, and Telegram if the server has no public address.",
    )
    outsider_scopes: Scopes = Field([], description=OUTSIDERS)


class ChannelChange(Input):
    credentials: Credentials | None = Field(None, description="New ones, for the same bot.")
    outsider_scopes: Scopes | None = Field(None, description=OUTSIDERS)


class ChannelOut(Output):
    id: UUID
    kind: ChannelKind
    soul_id: UUID
    soul_name: str
    bot_name: str
    api_url: str | None
    webhook_url: str | None = Field(description="Null if it listens.")
    listens: bool
    outsider_scopes: list[str]
    problem: str | None = Field(description="Why it is not working, as far as is known.")
    checked_at: datetime
    created_at: datetime


class RoomChange(Input):
    scopes: Scopes = Field(description="All that may be read there, beside its own memory.")


class RoomOut(Output):
    id: UUID
    address: str = Field(description="The service's id for it.")
    name: str
    scopes: list[str]
    own_scope: str | None = Field(description="Where what is said there is remembered.")
    heard_at: datetime
