"""A backup is a zip file: this manifest, and each table's rows as PostgreSQL's COPY writes them."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal
from uuid import UUID
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel, ValidationError

from soulkeep.lib.errors import Invalid

NAME = "manifest.json"


class Table(BaseModel):
    name: str
    columns: list[str]
    rows: int = 0
    # For each column that counts by itself, the last number that it gave out.
    counters: dict[str, int] = {}

    @property
    def member(self) -> str:
        return f"tables/{self.name}.copy"


class BackedUpOrg(BaseModel):
    id: UUID
    name: str
    sealed_seed: str  # Of its journal's key, in hex: only the right master key opens it.
    is_keyed: bool = False
    is_encrypting: bool = False


class Manifest(BaseModel):
    format: Literal["soulkeep-backup-1"] = "soulkeep-backup-1"
    release: str
    made_at: datetime
    erasure_list: str
    migrations: list[tuple[str, str]]
    orgs: list[BackedUpOrg]
    tables: list[Table]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables)


@contextmanager
def opened(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """A member's checksum is tested as it is read, so damage may show only inside the block."""
    with _refusing_damage(path), ZipFile(path) as backup:
        try:
            manifest = Manifest.model_validate_json(backup.read(NAME))
            for table in manifest.tables:
                backup.getinfo(table.member)
        except (KeyError, ValidationError, RuntimeError):
            raise Invalid(
                f"{path} is not a backup that this release can read; `soulkeep org import` takes "
                "an org's export, and `soulkeep soul import` a soul."
            ) from None
        yield backup, manifest


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, EOFError, NotImplementedError, zlib.error):
        raise Invalid(f"{path} is damaged, or is not a backup; nothing was changed.") from None
