"""What goes into and comes out of the tenancy services."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID
from zoneinfo import available_timezones

import Stemmer
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    model_validator,
)
from pydantic_core import from_json

from orgs.models import ApiKey, Grant, Invite, Person, Role
from orgs.roster_columns import Column
from orgs.scopes import GRAMMAR, Level, parse_grants
from soulkeep.lib.schemas import Identifier, Input, Label, Moment, Output, Prose, Verbatim, storable

NO_STEMMING = "none"


def _scope(name: str) -> str:
    if not GRAMMAR.fullmatch(name):
        raise ValueError(
            "Must be `org` and then parts of a-z, 0-9, _ or -, joined by colons and perhaps "
            "ending in `:*`, such as org:sales:*"
        )
    return name


def _email(address: str) -> str:
    try:
        validate_email(address)
    except ValidationError:
        raise ValueError("Is not an email address") from None
    return address.lower()


def _time_zone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError("Must be a time zone such as UTC or Europe/Lisbon")
    return name


def _language(name: str) -> str:
    known = [*Stemmer.algorithms(), NO_STEMMING]
    if name.lower() not in known:
        raise ValueError(f"Must be one of {', '.join(known)}")
    return name.lower()


def normal_user_id(name: str) -> str:
    """Addresses compare without case; other ids, such as `slack:U04AB`, keep theirs."""
    return name.lower() if "@" in name else name


ScopeName = Annotated[Identifier, AfterValidator(_scope), Field(examples=["org:sales:*"])]
Email = Annotated[Identifier, AfterValidator(_email), Field(examples=["ana@example.com"])]
UserId = Annotated[Identifier, AfterValidator(normal_user_id), Field(examples=["customer-17"])]
CompanyName = Annotated[Identifier, Field(examples=["norvik"])]
TimeZone = Annotated[Label, AfterValidator(_time_zone), Field(examples=["Europe/Lisbon"])]
Language = Annotated[Label, AfterValidator(_language), Field(examples=["english"])]
Values = Annotated[list[Label], Field(max_length=50)]


class ScopeGrant(Input):
    scope: ScopeName
    level: Level = Level.WRITE


def _bare_name_means_write(item: object) -> object:
    return {"scope": item} if isinstance(item, str) else item


class OrJsonSchema:
    """Documents a second form of a field, which a validator turns into the first."""

    def __init__(self, other: dict[str, object]) -> None:
        self.other = other

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, object]:
        return {"anyOf": [self.other, handler(schema)]}


OR_ONE_SCOPE = OrJsonSchema({"type": "string", "examples": ["org:sales:*"]})

GrantList = Annotated[
    list[Annotated[ScopeGrant, BeforeValidator(_bare_name_means_write), OR_ONE_SCOPE]],
    Field(max_length=500, description="Each is `{scope, level}`, or a bare name, meaning write."),
]


class NewOrg(Input):
    name: Label
    purpose: Prose = ""
    values: Values = []
    founder_name: Label | None = None
    founder_email: Email | None = None
    scopes: list[ScopeName] = []
    fleet: Label | None = None
    time_zone: TimeZone = "UTC"
    language: Language = "english"

    @model_validator(mode="after")
    def _founder_has_an_address(self) -> Self:
        if self.founder_name and not self.founder_email:
            raise ValueError("The founder needs an email address as well as a name")
        return self


class OrgChange(Input):
    time_zone: TimeZone | None = Field(None, description="For times and dates with no offset.")
    language: Language | None = Field(None, description="For stemming; or `none`.")


class NewScope(Input):
    name: Annotated[ScopeName, Field(examples=["org:sales"])]
    display_name: Label | None = Field(None, description="For people to read, in any script.")


class ScopeChange(Input):
    display_name: Label | None = Field(None, description="Left out, it is cleared.")


class ScopeMove(Input):
    to: Annotated[ScopeName, Field(examples=["org:revenue"])]
    apply: StrictBool = Field(False, description="Without it, this is a preview.")


class Naming(Input):
    user_id: UserId | None = Field(None, description="Whose personal memory: an id or an alias.")


class CompanyNaming(Naming):
    company: CompanyName | None = Field(
        None,
        description=(
            "Alone, it means the company's own memory. Beside `user_id`, storing something puts "
            "that external person in the company."
        ),
    )


Listeners = Annotated[
    list[UserId],
    Field(
        max_length=200,
        description=(
            "Who else will hear the answer. If anyone will, personal memory stays out, and only "
            "scopes that all may read are used."
        ),
    ),
]


class NewAlias(Input):
    user_id: UserId
    alias: Annotated[UserId, Field(examples=["slack:U04AB"])]


class NewInvite(Input):
    email: Email
    name: Label | None = None
    role: Role = Role.MEMBER
    scopes: GrantList = []


class NewMember(NewInvite):
    pass


def _written_out(value: object) -> object:
    return parse_grants(value) if isinstance(value, str) else value


def _from_json(value: object) -> object:
    return from_json(storable(value)) if isinstance(value, str) else value


class BulkInvite(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "ana@example.com"}]})

    text: Verbatim | None = Field(
        None, description="CSV, in place of an uploaded CSV or XLSX file."
    )
    role: Role = Field(Role.MEMBER, description="For rows that give none.")
    scopes: Annotated[GrantList, BeforeValidator(_written_out)] = Field(
        [], description="For rows that give none. In a form: `org:sales:*,org:hr=read`."
    )
    columns: Annotated[dict[Column, Verbatim], BeforeValidator(_from_json)] = Field(
        {}, description="A heading or a letter for each, or empty for none. In a form, JSON."
    )
    teams: Annotated[
        dict[Verbatim, ScopeName | Literal[""]], BeforeValidator(_from_json), Field(max_length=500)
    ] = Field({}, description="The scope for a team's name, or empty for none. In a form, JSON.")
    team_level: Level = Field(Level.WRITE, description="What people may do in their team's scope.")
    apply: bool = Field(False, description="Without it, this is a preview.")


class Acceptance(Input):
    token: Identifier
    name: Annotated[Label, Field(examples=["Ana"])]
    password: Annotated[Verbatim, Field(min_length=1, max_length=1024)]


class MemberChange(Input):
    role: Role | None = None
    scopes: GrantList | None = Field(None, description="Replaces all of the member's grants.")


class NewKey(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "Bot", "kind": "service", "scopes": ["org:*"]}]}
    )

    name: Label
    kind: Literal["service", "member", "scim"]
    scopes: GrantList = []
    outsider_scopes: GrantList = []
    members: StrictBool = Field(False, description="Whether the key may act for members.")
    souls: Annotated[list[Label], Field(min_length=1, max_length=500)] | None = Field(
        None, description="Confine the key to these souls."
    )
    expires_at: Moment | None = None
    daily_tokens: Annotated[StrictInt, Field(ge=0, le=10**12)] | None = Field(
        None, description="The most of the language model's tokens that it may spend in a day."
    )

    @model_validator(mode="after")
    def _member_keys_serve_one_person(self) -> Self:
        if self.kind == "member" and (self.members or self.outsider_scopes):
            raise ValueError("Only a service key can have `members` or `outsider_scopes`")
        reach = self.scopes or self.outsider_scopes or self.members or self.souls
        if self.kind == "scim" and (reach or self.daily_tokens is not None):
            raise ValueError(
                "A SCIM key opens no soul or memory; give only `name` and `expires_at`"
            )
        return self


class KeyRotation(Input):
    overlap_seconds: Annotated[StrictInt, Field(ge=0, le=30 * 86_400)] = Field(
        86_400, description="How long the old key keeps working."
    )
    expires_at: Moment | None = Field(None, description="By default, the old key's.")


class GrantOut(Output):
    scope: str
    level: Level


def write_grants(grants: Iterable[GrantOut | Grant]) -> str:
    """As `parse_grants` reads them."""
    return ", ".join(f"{grant.scope}={grant.level}" for grant in grants)


class ScopeOut(Output):
    id: UUID
    name: str
    display_name: str


class ScopeContents(Output):
    scopes: list[str] = Field(description="It, and those below it.")
    souls: list[str]
    memories: int
    members: int = Field(description="Those with a grant there; and likewise keys and invites.")
    keys: int
    invites: int


class ScopeMoved(ScopeContents):
    name: str
    is_merge: bool
    applied: bool


class PersonOut(Output):
    user_id: str
    name: str
    kind: Literal["member", "external", "offboarded"]
    role: Role | None
    is_paused: bool
    company: str | None
    aliases: list[str]
    scopes: list[GrantOut]
    created_at: datetime

    @classmethod
    def of_person(cls, person: Person) -> Self:
        return cls.of(
            person,
            role=person.role or None,
            company=person.company and person.company.name,
            aliases=sorted(a.name for a in person.aliases.all() if a.name != person.user_id),
            scopes=list(person.grants.all()),
        )


class KeyOut(Output):
    id: UUID
    name: str
    kind: Literal["service", "member", "scim"]
    status: Literal["active", "expired", "revoked"]
    hint: str
    user_id: str | None
    scopes: list[GrantOut]
    outsider_scopes: list[GrantOut]
    members: bool
    souls: list[UUID] | None
    daily_tokens: int | None
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None

    @classmethod
    def of_key(cls, api_key: ApiKey, **extra: object) -> Self:
        grants = api_key.grants.all()
        return cls.of(
            api_key,
            user_id=api_key.member.user_id if api_key.member else None,
            scopes=[grant for grant in grants if not grant.for_outsiders],
            outsider_scopes=[grant for grant in grants if grant.for_outsiders],
            members=api_key.acts_for_members,
            souls=api_key.soul_ids,
            **extra,
        )


class ShownOnce:
    """Marks a secret, which a repeated request gets as null."""


Secret = Annotated[str | None, ShownOnce, Field(description="Shown once; null in a replay.")]


class IssuedKey(KeyOut):
    key: Secret


class InviteOut(Output):
    id: UUID
    email: str
    name: str
    role: Role
    scopes: list[GrantOut]
    expires_at: datetime
    mailed_at: datetime | None
    mail_status: Invite.Mail = Field(description="`none` for an invite that is only a link.")
    mail_error: str = Field(description="Why its mail was refused or delayed.")

    @classmethod
    def of_invite(cls, invite: Invite, **extra: object) -> Self:
        return cls.of(invite, scopes=list(invite.grants.all()), **extra)


class IssuedInvite(InviteOut):
    url: Secret
    token: Secret
    mail_queued: bool
    warnings: list[str]


class RowFate(Output):
    row: int = Field(description="As a spreadsheet numbers it.")
    email: str
    name: str
    role: str
    scopes: list[GrantOut]
    fate: Literal["invite", "skip", "error"]
    reason: str


class BulkReport(Output):
    applied: bool
    rows: list[RowFate]
    columns: dict[str, str] = Field(description="The letter of each column that was used.")
    teams: dict[str, str] = Field(description="Each team that is named, and its scope if any.")
    urls: Annotated[dict[str, str] | None, ShownOnce] = Field(
        description="Each invited address's link. Shown once; null in a replay."
    )
    mail_queued: bool
    warnings: list[str]


class Joined(Output):
    user_id: str
    api_key: str


class Identity(Output):
    org: str
    role: Role
    user_id: str | None
    key: KeyOut


class JournalEntryOut(Output):
    seq: int
    id: UUID
    timestamp: datetime
    actor: str
    action: str
    scope: list[str]
    causation_id: UUID | None
    payload: dict[str, Any]
    prev_hash: str
    public_key: str
    signature: str


class FailureOut(Output):
    seq: int
    reason: str


class Verdict(Output):
    valid: bool
    length: int
    first_failure: FailureOut | None


class AnchorVerdict(Output):
    service: str
    status: Literal["confirmed", "pending", "unchecked", "invalid"]
    anchored_at: datetime | None = Field(None, description="The checkpoint existed by then.")
    detail: str = Field("", description="Why it is unchecked.")

    @property
    def sentence(self) -> str:
        where = "Arweave" if self.service == "arweave" else "a time-stamping service"
        if self.anchored_at:
            return f"Anchored with {where} on {self.anchored_at:%Y-%m-%d at %H:%M} UTC."
        return f"Its anchor with {where} is {self.status}. {self.detail}".strip()


class JobOut(Output):
    id: UUID
    kind: str
    status: Literal["queued", "running", "done", "failed"]
    attempts: int
    error: str
    is_cancelled: bool
    progress: dict[str, Any] | None = Field(description="A long job's `stage`, `done` and `total`.")
    result: dict[str, Any] | None
    created_at: datetime
    finished_at: datetime | None
