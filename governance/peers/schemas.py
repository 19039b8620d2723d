"""What goes into and comes out of pairing."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, Field, StrictBool

from governance.peers.envelopes import WORDS, tidy_phrase
from memory.reading.parts import is_address
from orgs.schemas import Naming, ScopeName, Secret
from soulkeep.lib.schemas import Input, Label, Output, Verbatim

State = Literal["invited", "expired", "pairing", "in_step", "behind", "out_of_touch", "ended"]
EXAMPLE = "https://soulkeep.example/peers/ORG/PEER"
Scopes = Annotated[list[ScopeName], Field(max_length=50)]
PeerName = Annotated[Label, Field(description="What the other server is called here.")]


def _address(text: str) -> str:
    if not is_address(text := text.strip()):
        raise ValueError("Must be the http or https address that the other server showed")
    return text


class NewInvitation(Input):
    name: Annotated[PeerName, Field(examples=["Lisbon office"])]
    scopes: Annotated[Scopes, Field(min_length=1, description="Whose shared memory travels.")]
    both_ways: StrictBool = Field(False, description="The follower's changes come back too.")
    people: StrictBool = Field(False, description="People may agree to their own memory going.")


class Following(Input):
    name: Annotated[PeerName, Field(examples=["Head office"])]
    address: Annotated[Verbatim, AfterValidator(_address), Field(examples=[EXAMPLE])]
    phrase: Annotated[
        Verbatim, AfterValidator(tidy_phrase), Field(examples=["-".join(["lusab"] * WORDS)])
    ]
    scopes: Scopes = Field([], description="Some of those that are offered; by default, all.")
    both_ways: StrictBool = Field(False, description="Send changes back, if that is offered.")
    soul: Label | None = Field(
        None, description="What to call it here. If it is here already, this must name it."
    )


class PeerOut(Output):
    id: UUID
    name: str
    soul_id: UUID
    soul: str
    address: str | None = Field(description="The host's, if this server follows.")
    scopes: list[str]
    sends: bool
    receives: bool
    people: bool
    state: State
    error: str | None = Field(description="Why the last exchange broke off.")
    expires_at: datetime | None = Field(description="Of a phrase that has not been used.")
    heard_at: datetime | None
    sent: int
    received: int
    waiting: int = Field(description="Changes that the peer has yet to take.")
    erasures_waiting: int
    obstacles: dict[str, int] = Field(description="How many it did not take, for each reason.")


class Invitation(Output):
    peer: PeerOut
    address: str
    phrase: Secret


class ConsentChange(Naming):
    agreed: StrictBool = True


class ConsentOut(Output):
    peer_id: UUID
    peer: str
    soul: str
    agreed: bool
