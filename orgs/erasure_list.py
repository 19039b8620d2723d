"""The erasure list: a folder, apart from the database, that says by id what has been erased.

Each entry is a file of its own, so hosts that share the folder need no lock. It is written before
its transaction commits and renamed afterwards, so no crash can leave an erasure unlisted.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import NamedTuple, Self
from uuid import UUID, uuid4

from django.conf import settings
from pydantic import BaseModel, ConfigDict, ValidationError

from soulkeep.lib.errors import Invalid
from soulkeep.lib.files import save_privately, sync_folder

CONFIRMED, UNCONFIRMED, IDENTITY = ".json", ".unconfirmed", ".list"
_TIME = "%Y%m%dT%H%M%S%fZ"


class Sentences(BaseModel):
    """Taken out of one person's `human` text; or with no person, out of the soul's identity."""

    soul: UUID
    person: UUID | None = None
    digests: list[str]
    did: str = ""  # As a digest. A soul keeps it, and not its id, through an export.


class Redacted(BaseModel):
    """Sentences taken out of a memory that stays."""

    memory: UUID
    # By each one's digest. With its length it can be found again, however text is then split.
    lengths: dict[str, int]

    def found_in(self, texts: Iterable[str], digest: Callable[[str], str]) -> set[str]:
        return {
            piece
            for text in texts
            for length in set(self.lengths.values())
            for start in range(len(text) - length + 1)
            if digest(piece := text[start : start + length]) in self.lengths
        }


class Erased(BaseModel):
    """What one transaction erased."""

    # Passing over what a later release wrote would bring that back.
    model_config = ConfigDict(extra="forbid")

    org: UUID
    memories: list[UUID] = []
    recalled: list[UUID] = []  # Of those in some entry, the ones whose originals a peer may keep.
    rows: dict[str, list[UUID]] = {}  # By model label.
    reasons: dict[str, list[UUID]] = {}  # By model label and field.
    sentences: list[Sentences] = []
    redacted: list[Redacted] = []
    # For an import to know them in a file: digests of the ids that imported memories came with,
    # and of the names of an erased person or company.
    imported_as: dict[UUID, str] = {}
    names: list[str] = []
    vacated_person: UUID | None = None  # They forgot all of their own memory.
    closed_person: UUID | None = None  # Their erasure was accepted, and its job was queued.
    redacts_mentions: bool = False  # That job is to redact what others said of them too.
    erased_person: UUID | None = None
    closed_company: UUID | None = None
    erased_company: UUID | None = None
    deleted_soul: UUID | None = None
    revoked_archive: UUID | None = None
    is_org_destroyed: bool = False
    keys: list[UUID] = []  # The holders of those that it destroyed.

    @property
    def is_empty(self) -> bool:
        return self == Erased(org=self.org)


class Entry(NamedTuple):
    listed_at: datetime
    id: UUID
    is_confirmed: bool = False

    @classmethod
    def at(cls, path: Path) -> Self:
        time, _, entry_id = path.stem.partition("-")
        try:
            listed_at = datetime.strptime(time, _TIME).replace(tzinfo=UTC)
            return cls(listed_at, UUID(entry_id), path.suffix == CONFIRMED)
        except ValueError:
            raise Invalid(f"{path} is not named as an entry of the erasure list is.") from None

    @property
    def path(self) -> Path:
        suffix = CONFIRMED if self.is_confirmed else UNCONFIRMED
        return folder() / f"{self.listed_at.astimezone(UTC):{_TIME}}-{self.id}{suffix}"

    def write(self, erased: Erased) -> None:
        save_privately(BytesIO(erased.model_dump_json(exclude_defaults=True).encode()), self.path)

    def read(self) -> Erased:
        try:
            return Erased.model_validate_json(self.path.read_bytes())
        except ValidationError:
            raise Invalid(
                f"{self.path} is damaged, or is from a later release; replace it from a copy of "
                "the erasure list, or move it away to go on without that erasure."
            ) from None

    def confirm(self) -> None:
        with suppress(FileNotFoundError):  # A backup, and its writer, may both confirm it.
            self.path.rename(self._replace(is_confirmed=True).path)
        sync_folder(folder())


def folder() -> Path:
    return Path(settings.ERASURE_LIST_DIR)


def entries() -> list[Entry]:
    """Oldest first. A copy of the folder may hold one under both names; it is then confirmed."""
    found = sorted(Entry.at(path) for path in _files(CONFIRMED, UNCONFIRMED))
    return list({entry.id: entry for entry in found}.values())


def identities() -> set[str]:
    """They tell the real list from an empty folder. Two lists copied into one have two."""
    return {path.stem for path in _files(IDENTITY)}


def identify() -> str:
    if not identities():
        save_privately(BytesIO(), folder() / f"{uuid4()}{IDENTITY}")
    return min(identities())


def _files(*suffixes: str) -> list[Path]:
    # Not `glob`, which takes a folder that it may not read for an empty one.
    found = folder().iterdir() if folder().exists() else iter(())
    return [path for path in found if path.suffix in suffixes and not path.name.startswith(".")]
