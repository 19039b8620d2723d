"""What goes into and comes out of imports, exports and archives."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictBool

from governance.copies.models import Archive
from memory.models import Item
from orgs.schemas import FailureOut, Naming, ScopeName, TimeZone, UserId
from soulkeep.lib.code_pages import CodePage
from soulkeep.lib.dates import Order
from soulkeep.lib.documents import load_json
from soulkeep.lib.errors import Invalid
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Identifier, Input, Label, Output, Verbatim

Format = Literal[
    "soul",
    "json",
    "yaml",
    "md",
    "soul-md",
    "soulspec",
    "tavern",
    "tavern-png",
    "a2a",
    "seed",
    "knowledge-graph",
]


def _pairs(value: object) -> object:
    """A form or a command gives text: JSON, or `old=new` with commas or line ends between."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("{"):
        try:
            return load_json(value)
        except Invalid as fault:
            raise ValueError(fault.detail) from None
    pairs = [part.partition("=") for part in re.split("[,\n]", value) if part.strip()]
    if not all(sign for _, sign, _ in pairs):
        raise ValueError("Must be pairs such as user-ana=ana@example.com")
    return {old.strip(): new for old, _, new in pairs}


def _address(url: str) -> str:
    if not re.fullmatch(r"https?://\S+", url):
        raise ValueError("Must be an http or https address")
    return url


Password = Annotated[Verbatim, Field(min_length=1, max_length=1000)]
UserMap = Annotated[
    dict[UserId, UserId],
    BeforeValidator(_pairs),
    Field(description="From a `user_id` in the file to someone's here."),
]


class Reading(Input):
    users: UserMap = {}
    time_zone: TimeZone | None = Field(
        None, description="Of times with no offset. By default the file's own, or else the org's."
    )
    dry_run: bool = Field(False, description="Report, but store nothing.")


class SoulImport(Reading):
    password: Password | None = None
    name: Label | None = None
    scope: ScopeName | None = Field(None, description="By default the file's own, or `org:*`.")
    copy_: bool = Field(False, alias="copy", description="Give it a new DID.")
    accept_tampered: bool = Field(False, description="Take a chain that does not verify.")

    model_config = ConfigDict(serialize_by_alias=True)


class MemoryImport(Reading, Naming):
    scope: ScopeName | None = Field(None, description="With `user_id`: for records with neither.")
    date_order: Order | None = Field(None, description="For a column of dates that fits both.")
    encoding: CodePage | None = Field(None, description="For a file that is not UTF-8 or UTF-16.")


class OrgImport(Reading):
    password: Password | None = None
    name: Label | None = None
    accept_tampered: bool = False
    secrets: Literal["refuse", "redact", "allow"] | None = Field(
        None, description="The org's policy on secrets from now on, which the file must meet too."
    )


class CardQuery(Input):
    url: Annotated[Verbatim, Field(max_length=2000), AfterValidator(_address)] | None = Field(
        None, description="The agent's own address, for an A2A card."
    )


class ExportQuery(Naming, CardQuery):
    format: Format = "soul"
    whole: bool = Field(True, description="For an admin: everyone's memory, on the record.")
    private_key: bool = Field(False, description="Include it; for an admin's whole export.")
    time_zone: TimeZone | None = Field(None, description="To write times in; by default the org's.")


class SoulExport(ExportQuery):
    password: Password | None = None


class OrgExport(Input):
    password: Password | None = None


class Destruction(OrgExport):
    name: Identifier = Field(description="The org's name, typed out.")
    confirm: StrictBool = False
    i_mean_it: StrictBool = False
    erase: StrictBool = Field(False, description="Write no export, and leave no archive open.")


class SoulDeletion(Input):
    erase: bool = Field(False, description="Revoke all of its archives too.")


class ChainReport(Output):
    length: int
    valid: bool
    first_failure: FailureOut | None
    is_continued: bool = Field(description="If not, new entries go into a segment of their own.")


class Imported(Output):
    imported: dict[str, int] = Field(description="Memories by layer, in any state.")
    people: int
    warnings: list[str]
    dry_run: bool


class ImportedSoul(Imported):
    id: UUID | None = Field(description="Null in a dry run.")
    did: str
    name: str
    scope: str
    format: str
    time_zone: str
    chain: ChainReport
    attachment_id: UUID | None = Field(description="What came with it that has no owner.")


class ImportedOrg(Output):
    org: str
    id: UUID | None
    name: str
    root_did: str
    members: int
    souls: int
    events: int
    scopes: list[str]
    warnings: list[str]
    dry_run: bool


class Destroyed(Output):
    archive: str = Field(description="The file's name, in the archive folder; empty with `erase`.")
    sha256: str


class AttachmentOut(Output):
    id: UUID
    soul_id: UUID | None
    soul_name: str | None
    is_held: bool
    item_count: int
    created_at: datetime


class ItemQuery(PageQuery):
    kind: Item.Kind | None = None


class ItemOut(Output):
    id: UUID
    kind: Item.Kind
    key: str
    content: str | None = Field(description="JSON. Null for what may quote personal memory.")

    @classmethod
    def of_item(cls, item: Item) -> Self:
        is_shown = item.kind not in Item.UNREAD
        return cls.of(item, content=bytes(item.content).decode() if is_shown else None)


class NewArchives(Input):
    tiers: Annotated[list[Archive.Tier], Field(max_length=10)] = Field(
        [], description="By default, the server's SOULKEEP_ARCHIVE_TIERS."
    )


class ArchiveQuery(PageQuery):
    soul: Label | None = Field(None, description="A name, id or DID; the soul may be gone.")


class ArchiveOut(Output):
    id: UUID
    soul_id: UUID
    soul_name: str
    did: str
    tier: Archive.Tier
    reference: str
    size: int
    is_encrypted: bool
    checkpoint_id: UUID | None = Field(description="For `blockchain`: the anchored one.")
    created_at: datetime
    revoked_at: datetime | None


class ArchiveStatus(ArchiveOut):
    is_available: bool | None = Field(description="Null if its store did not answer.")


class EternalStatus(Output):
    results: list[ArchiveStatus] = Field(description="The newest in each tier.")


class Revoked(ArchiveOut):
    is_removed: bool = Field(description="If not, the store keeps bytes that nothing can open.")


class AgentCardOut(Output):
    name: str
    description: str
    supportedInterfaces: list[dict[str, Any]]  # noqa: N815
    defaultInputModes: list[str]  # noqa: N815
    defaultOutputModes: list[str]  # noqa: N815
    protocolVersion: str  # noqa: N815
    preferredTransport: str  # noqa: N815
    url: str
    version: str
    provider: dict[str, Any]
    capabilities: dict[str, Any]
    skills: list[dict[str, Any]]
    extensions: dict[str, Any]
