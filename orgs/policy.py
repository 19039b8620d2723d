"""An org's rules for reviews, secrets and retention. They travel on its row, so cost no query."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, StrictInt, model_validator

from orgs.clients import LOCAL, LOOPBACK, names_of_client
from orgs.models import Org
from orgs.schemas import ScopeName
from orgs.scopes import Grants, Level
from soulkeep.lib.schemas import Identifier, Input, Label, Prose

Days = Annotated[StrictInt, Field(ge=1, le=36_500)]


def _client(entry: str) -> str:
    """A bare origin is taken for its host, as that is what people paste."""
    if re.fullmatch(r"https://[^/\s]+/\S+", entry):
        return entry
    name = re.sub(r"^https?://|(:\d+)?/*$", "", entry.lower())
    if name in LOOPBACK:
        return LOCAL
    if not re.fullmatch(r"[a-z0-9][a-z0-9.+-]*:?", name):
        raise ValueError("Must be a host such as claude.ai, a scheme such as cursor:, or an id")
    return name


ClientName = Annotated[Identifier, AfterValidator(_client), Field(examples=["claude.ai"])]


class Retention(Input):
    kind: Literal["scope", "personal", "companies", "conversations"]
    scope: ScopeName | None = None
    layer: Label | None = Field(None, description="By default, every layer.")
    days: Days = Field(description="Counted from `occurred_at`.")
    then: Literal["erase", "expire"] = "erase"

    def __str__(self) -> str:
        plainer = {"personal": "personal memory", "companies": "companies' memory"}
        what = self.scope or plainer.get(self.kind, self.kind)
        layer = f" ({self.layer})" if self.layer else ""
        return f"{self.then.capitalize()} {what}{layer} after {self.days} days"

    @model_validator(mode="before")
    @classmethod
    def _erases_only_if_meant(cls, data: object) -> object:
        if isinstance(data, dict) and data.get("then", "") is None:
            raise ValueError("`then` is blank; give `erase` or `expire`")
        return data

    @model_validator(mode="after")
    def _names_a_scope_if_it_is_for_one(self) -> Self:
        if (self.kind == "scope") != bool(self.scope):
            raise ValueError("Give `scope` for a rule of a scope, and for no other")
        return self


class Policy(Input):
    separate_approver: StrictBool = Field(False, description="Nobody approves their own proposal.")
    review_scopes: Annotated[list[ScopeName], Field(max_length=500)] = Field(
        [], description="Writes to these wait for review."
    )
    secrets: Literal["refuse", "redact", "allow"] = Field(
        "refuse", description="For text that looks like a credential or a card number."
    )
    retention: Annotated[list[Retention], Field(max_length=100)] = []
    read_log_days: Days = 90
    infer_emotion: StrictBool = Field(True, description="Souls read feeling from what is said.")
    notice: Prose = Field("", description="Shown to every member in My memory.")
    clients: Literal["any", "listed", "none"] = Field(
        "any", description="Which clients members may connect by OAuth."
    )
    allowed_clients: Annotated[list[ClientName], Field(max_length=200)] = Field(
        [], description="For `listed`: hosts, `localhost`, apps' schemes or clients' ids."
    )

    def admits_client(self, client_id: str, redirect_uri: str) -> bool:
        if self.clients == "listed":
            return not names_of_client(client_id, redirect_uri).isdisjoint(self.allowed_clients)
        return self.clients == "any"

    def reviews(self, scopes: Iterable[str]) -> bool:
        """Whether the readers of a reviewed scope would be served what is shared with these."""
        readers = Grants(dict.fromkeys(self.review_scopes, Level.READ))
        return any(map(readers.reads, scopes))


def policy_of(org: Org) -> Policy:
    return Policy.model_validate(org.policy)
