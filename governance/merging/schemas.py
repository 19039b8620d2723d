from typing import Annotated

from pydantic import Field, StrictBool

from orgs.models import Role
from orgs.schemas import GrantOut, UserId
from soulkeep.lib.schemas import Input, Output


class Merge(Input):
    user_id: Annotated[UserId, Field(description="Becomes an alias.", examples=["slack:U04AB"])]
    into: Annotated[UserId, Field(description="The person who stays.")]
    apply: StrictBool = Field(False, description="Without it, this is a preview.")


class Merged(Output):
    applied: bool
    user_id: str = Field(description="Of the person who stays; and likewise `role`.")
    role: Role | None
    aliases: list[str] = Field(description="What passes to them, as does all that follows.")
    memories: int
    souls: int = Field(description="Those that knew the other person.")
    scopes: list[GrantOut]
    keys: int = Field(description="Keys and OAuth connections that still work.")
    holds: int
    warnings: list[str]
