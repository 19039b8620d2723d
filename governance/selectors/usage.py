from pydantic import Field

from memory.selectors.usage import count_media_bytes, count_stored
from orgs.access import Access, in_org
from orgs.quota import quota_of
from orgs.rates import rate_of_org
from orgs.selectors.people import count_people
from soulkeep.lib.schemas import Output
from soulkeep.lib.throttle import uses_this_minute
from souls.selectors.usage import count_souls


class Use(Output):
    used: int | None = Field(description="Null only for requests, while Redis is down.")
    quota: int | None = Field(description="Null if there is none.")


class OrgUsage(Output):
    org: str
    memories: Use = Field(description="In any state, with documents' passages.")
    souls: Use = Field(description="With the retired, and without the root soul.")
    people: Use = Field(description="Members, external people and the offboarded.")
    media_bytes: Use = Field(description="Of pictures and sounds, as they are kept.")
    requests_per_minute: Use = Field(description="Those admitted in this minute of the clock.")

    @property
    def uses(self) -> dict[str, Use]:
        return {
            "Memories": self.memories,
            "Souls": self.souls,
            "People": self.people,
            "Bytes of media": self.media_bytes,
            "Requests this minute": self.requests_per_minute,
        }


@in_org
def org_usage(access: Access) -> OrgUsage:
    access.require_admin("see the org's usage")
    quota, rate = quota_of(access.org), rate_of_org(access.org)
    return OrgUsage(
        org=access.org.slug,
        memories=Use(used=count_stored(access), quota=quota.memories),
        souls=Use(used=count_souls(access), quota=quota.souls),
        people=Use(used=count_people(access), quota=quota.people),
        media_bytes=Use(used=count_media_bytes(access), quota=quota.media_bytes),
        requests_per_minute=Use(used=uses_this_minute(rate.counter), quota=rate.per_minute),
    )
