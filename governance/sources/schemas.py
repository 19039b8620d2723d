import re
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, ConfigDict, Field, StrictBool

from memory.reading.parts import is_address
from orgs.schemas import ScopeName
from soulkeep.lib.file_names import LONGEST_PATH, is_fit
from soulkeep.lib.schemas import Input, Label, Output, Text, Verbatim

MOST_FILES = 50_000


def _must(holds: Callable[[str], object], message: str) -> AfterValidator:
    def check(text: str) -> str:
        if not holds(text):
            raise ValueError(message)
        return text

    return AfterValidator(check)


_Kind = Literal["folder", "s3", "website"]
_Name = Annotated[
    Text,
    _must(
        re.compile(r"\w[\w.-]{0,59}").fullmatch, "Must be up to 60 letters, digits, dots or dashes"
    ),
]
_Line = Annotated[Text, _must(lambda text: not text or is_fit(text), "Must be one short line")]
_Url = Annotated[
    _Line,
    _must(lambda text: not text or is_address(text), "Must be an http or https address"),
]
_Region = Annotated[Text, _must(re.compile("[a-z0-9-]{0,40}").fullmatch, "Is not a region")]
_Key = Annotated[Verbatim, _must(re.compile("[ -~]{0,500}").fullmatch, "Is not a key")]
_Path = Annotated[Verbatim, _must(is_fit, f"Must be one line, of up to {LONGEST_PATH:,} bytes")]
_Digest = Annotated[Verbatim, _must(re.compile("[0-9a-f]{64}").fullmatch, "Must be a SHA-256")]


class SourceChange(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"pictures": True}]})

    scope: ScopeName | None = Field(None, description="Its documents follow a change, by a job.")
    address: _Line | None = Field(None, description="`s3://bucket/prefix`, a sitemap, or a site.")
    endpoint: _Url | None = Field(None, description="Of an S3 store that is not AWS.")
    region: _Region | None = Field(None, description="By default, us-east-1.")
    access_key_id: _Key | None = Field(None, description="With none, the bucket must be public.")
    secret_access_key: _Key | None = None
    base_url: _Url | None = Field(
        None, description="A file's address is its path under this, or in place of `{page}`."
    )
    pictures: StrictBool | None = Field(None, description="Whether pictures are documents too.")
    every_hours: Annotated[int, Field(ge=0, le=8760)] | None = Field(
        None, description="For S3 or a website: 24 by default, or 0 for only on demand."
    )


class NewSource(SourceChange):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "wiki", "kind": "folder"}]})

    name: _Name
    kind: _Kind


class SourceRemoval(Input):
    documents: Literal["keep", "delete"] | None = Field(
        None, description="What becomes of its documents. Required, if it has any."
    )


class SyncRequest(Input):
    allow_empty: StrictBool = Field(False, description="An empty listing removes every document.")


class ListedFile(Input):
    path: _Path
    digest: _Digest | None = Field(None, description="SHA-256 of its bytes, in hex.")
    error: Label | None = Field(None, description="Why it cannot be sent. Its document stays.")


class Push(SyncRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"files": [{"path": "leave.md"}]}]})

    files: Annotated[list[ListedFile], Field(max_length=MOST_FILES, description="All of them.")]
    skipped: Annotated[int, Field(ge=0, le=10**9, description="Only for the report.")] = 0
    dry_run: StrictBool = False


class PushedFile(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"path": "leave.md"}]})

    path: _Path
    error: Label | None = Field(None, description="In place of a file that cannot be sent.")


class Plan(Output):
    sync_id: UUID | None = Field(description="None for a dry run.")
    add: list[str]
    update: list[str]
    rename: dict[str, str] = Field(description="The old path, by the new.")
    remove: list[str]
    unchanged: int
    most_bytes: int = Field(description="The largest file that may be sent.")


class Counts(Output):
    added: int = 0
    updated: int = 0
    renamed: int = 0
    removed: int = 0
    unchanged: int = 0
    skipped: int = 0
    failed: int = 0


class Failure(Output):
    path: str
    error: str


class Taken(Output):
    outcome: str = Field(description="The count that it adds to, such as `added` or `failed`.")
    error: str | None = None


class SourceOut(Output):
    id: UUID
    name: str
    kind: _Kind
    scope: str
    address: str
    endpoint: str
    region: str
    has_credentials: bool
    base_url: str
    pictures: bool
    every_hours: int
    documents: int
    is_syncing: bool = Field(description="A sync has begun, and has not finished.")
    synced_at: datetime | None = Field(description="When a sync last finished.")
    counts: Counts = Field(description="Of the sync under way, or else of the last.")
    error: str | None = Field(description="Why the last sync stopped as a whole.")
    failures: list[Failure] = Field(description="The first twenty files that failed.")
