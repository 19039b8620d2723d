"""How much the operator lets an org hold and ask. It is on the org's row, so costs no query."""

from typing import Annotated, Literal

from pydantic import Field

from orgs.models import Org
from soulkeep.lib.schemas import Input

Resource = Literal["memories", "souls", "people", "media_bytes"]
Most = Annotated[int, Field(ge=0, le=10**15)]


class Quota(Input):
    """None means that there is no quota."""

    memories: Most | None = None
    souls: Most | None = None
    people: Most | None = None
    media_bytes: Most | None = None
    requests_per_minute: Most | None = None


def quota_of(org: Org) -> Quota:
    return Quota.parse(org.quota)
