"""What goes into and comes out of the services for OAuth connections."""

from datetime import datetime
from typing import Literal, Self
from uuid import UUID

from pydantic import Field

from orgs.clients import place_of
from orgs.models import Connection
from orgs.policy import policy_of
from soulkeep.lib.schemas import Input, Label, Output, Verbatim


class ConnectionRequest(Input):
    """What a client asks for, once its id and redirect have been checked."""

    client_id: Verbatim
    client_name: Label
    redirect_uri: Verbatim
    is_redirect_named: bool
    code_challenge: Verbatim
    state: Verbatim | None = None
    issuer: Verbatim
    resource: Verbatim
    wants_write: bool
    soul: Verbatim | None = Field(None, description="The one that the client's address names.")


class ConnectionOut(Output):
    id: UUID
    client_name: str = Field(description="As the client gave it.")
    client_id: str
    returns_to: str = Field(description="The host, or the app's scheme, that was given access.")
    user_id: str
    soul_id: UUID
    level: Literal["read", "write"]
    is_allowed: bool = Field(description="False while the org's policy shuts this client out.")
    created_at: datetime
    last_used_at: datetime | None

    @classmethod
    def of_connection(cls, connection: Connection) -> Self:
        key, policy = connection.key, policy_of(connection.org)
        return cls.of(
            connection,
            client_name=key.name,
            returns_to=place_of(connection.redirect_uri),
            user_id=key.member and key.member.user_id,
            soul_id=key.soul_ids and key.soul_ids[0],
            level="write" if connection.may_write else "read",
            is_allowed=policy.admits_client(connection.client_id, connection.redirect_uri),
            last_used_at=key.last_used_at,
        )
