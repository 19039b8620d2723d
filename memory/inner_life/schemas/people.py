"""Follow-ups, reply checks and the activity feed."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool, StrictInt

from memory.inner_life.claims import Verdict
from memory.inner_life.hollowness import REPLIES_COMPARED
from memory.inner_life.models import FollowUp
from memory.inner_life.models.people import FollowUpKind
from orgs.schemas import CompanyNaming, Listeners, Naming, TimeZone
from soulkeep.lib.schemas import Moment, Output, Prose


class OutreachChange(Naming):
    enabled: StrictBool | None = None
    time_zone: TimeZone | None = Field(None, description="By default, the org's.")
    from_hour: Annotated[StrictInt, Field(ge=0, le=23)] | None = None
    until_hour: Annotated[StrictInt, Field(ge=1, le=24)] | None = None


class OutreachOut(Output):
    enabled: bool
    time_zone: str
    from_hour: int
    until_hour: int
    engagement: float
    unanswered: int
    back_off: float = Field(description="How many times longer than usual it now waits.")
    weights: dict[str, float] = Field(description="For each kind; ratings move it from 1.")
    next_at: datetime | None


class FollowUpOut(Output):
    id: UUID
    soul_id: UUID
    soul_name: str
    user_id: str
    kind: FollowUpKind
    text: str
    memory_ids: list[UUID]
    created_at: datetime
    answered_at: datetime | None
    rating: FollowUp.Rating | None


class Feedback(Naming):
    rating: FollowUp.Rating


class Reply(CompanyNaming):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"reply": "You told me that you prefer tea."}]}
    )

    reply: Prose
    user_input: Prose = Field("", description="What it answers.")
    earlier_replies: Annotated[list[Prose], Field(max_length=REPLIES_COMPARED)] | None = Field(
        None, description="Oldest first. By default, those in the person's latest exchanges."
    )
    audience: Listeners = []
    with_model: StrictBool = Field(False, description="Let the model overrule the rules.")


class CheckedClaim(Output):
    text: str
    kind: Literal["recall", "date", "number"]
    verdict: Verdict
    memory_ids: list[UUID]


class CheckedReply(Output):
    claims: list[CheckedClaim]
    unchecked: int = Field(description="Claims past the eighth.")
    caveat: str | None = Field(description="To add to the reply, if its claims call for one.")
    hollowness: float = Field(description="From 0 to 1.")
    hollow_parts: dict[str, float]
    hint: str | None = Field(description="For writing it again, if it is hollow.")


class ActivityQuery(Naming):
    since: Moment | None = None
    limit: Annotated[int, Field(ge=1, le=200)] = 50


class Event(Output):
    id: str
    type: str
    ts: datetime
    source: UUID = Field(description="The soul.")
    about: UUID = Field(description="The memory, report, proposal or the like.")
    summary: str = Field(description="In plain words, and with none of anyone's own.")


class Activity(Output):
    results: list[Event]
    next: None = None
