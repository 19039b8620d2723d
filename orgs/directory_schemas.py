"""What goes into and comes out of the directory's services."""

from typing import Literal, Self
from uuid import UUID

from pydantic import Field

from orgs.models import DirectoryGroup, Role
from orgs.schemas import Email, GrantList, GrantOut
from soulkeep.lib.schemas import Identifier, Input, Label, Metadata, Output


class UserEntry(Input):
    user_name: Identifier
    external_id: Identifier | None = None
    address: Email | None = Field(None, description="Without one, they cannot sign in.")
    full_name: Label | None = None
    is_active: bool
    attributes: Metadata


class GroupEntry(Input):
    name: Identifier
    external_id: Identifier | None = None
    member_ids: list[UUID]


class GroupMapping(Input):
    role: Literal["member", "reviewer", "auditor", "admin"] | None = Field(
        None, description="Left out, the group gives no role. Owners are made by hand."
    )
    scopes: GrantList = []


class GroupOut(Output):
    id: UUID
    name: str
    external_id: str | None
    members: int
    role: Role | None
    scopes: list[GrantOut]

    @classmethod
    def of_group(cls, group: DirectoryGroup) -> Self:
        """As `visible_groups` gives it."""
        return cls.of(
            group,
            external_id=group.external_id or None,
            role=group.role or None,
            scopes=list(group.grants.all()),
        )
