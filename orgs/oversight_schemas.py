"""What goes into and comes out of reviews, holds, openings and webhooks."""

from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import Field, StrictBool, model_validator

from orgs.models import Delivery, Hold, Opening
from orgs.schemas import CompanyName, Naming, ScopeName, Secret, UserId, Values
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Input, Label, Output, Prose, Verbatim


class Confirmation(Output):
    id: UUID
    name: str
    state: Literal["confirmed", "waiting", "not_told"]
    confirmed_at: datetime | None


class Receipt(Output):
    """A journal entry, with all that is needed to check it offline."""

    id: UUID
    message: str = Field(description="What was signed; it holds the SHA-256 of `payload_json`.")
    payload_json: str
    public_key: str
    signature: str
    peers: list[Confirmation] = Field([], description="As they stood when asked; not signed.")


class Decision(Input):
    reason: Prose = ""


class ReviewableOut(Output):
    id: UUID
    status: Literal["pending", "approved", "rejected", "stale"]
    proposer: str
    reason: str
    created_at: datetime
    decider: str
    decision_reason: str
    decided_at: datetime | None


class ByStatus(PageQuery):
    status: Literal["pending", "approved", "rejected", "stale"] | None = None


class ByAction(PageQuery):
    action: Label | None = Field(None, description="Only actions that start with this.")


class NewHold(Input):
    reason: Label
    user_id: UserId | None = None
    company: CompanyName | None = Field(None, description="Its own memory, not its people's.")
    scope: ScopeName | None = Field(None, description="With none of the three, it holds all.")

    @model_validator(mode="after")
    def _holds_one_thing(self) -> Self:
        if self.user_id and self.scope:
            raise ValueError("Give `user_id` or `scope`, not both")
        if self.company and (self.user_id or self.scope):
            raise ValueError("Give `company` without `user_id` or `scope`")
        return self


class HoldOut(Output):
    id: UUID
    user_id: str | None
    company: str | None
    scope: str | None
    reason: str
    created_at: datetime

    @classmethod
    def of_hold(cls, hold: Hold) -> Self:
        return cls.of(
            hold,
            user_id=hold.person and hold.person.user_id,
            company=hold.company and hold.company.name,
            scope=hold.scope or None,
        )


class OpeningOut(Output):
    created_at: datetime
    opener: str
    is_export: bool
    reason: str

    @classmethod
    def of_opening(cls, opening: Opening) -> Self:
        return cls.of(opening, opener=opening.opener_name)


class Pause(Naming):
    paused: StrictBool = True


class NewWebhook(Input):
    url: Annotated[Verbatim, Field(max_length=2000, examples=["https://hooks.example/soulkeep"])]
    events: Values = Field([], description="Prefixes such as `review.`; by default, all events.")


class WebhookOut(Output):
    id: UUID
    url: str
    events: list[str]
    created_at: datetime
    disabled_at: datetime | None = Field(description="Set by a 410, until a delivery is retried.")


class IssuedWebhook(WebhookOut):
    secret: Secret


class DeliveryOut(Output):
    id: UUID
    event: str
    status: Literal["pending", "delivered", "failed"]
    attempts: int
    outcome: str
    attempted_at: datetime | None
    next_attempt_at: datetime | None

    @classmethod
    def of_delivery(cls, delivery: Delivery) -> Self:
        return cls.of(delivery, event=delivery.entry.action)
