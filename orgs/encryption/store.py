"""The key store: a folder, apart from the database, so that no dump, log or backup has a key.

Each holder's record is a file of its own, replaced whole. Readers take no lock.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from io import BytesIO
from pathlib import Path
from uuid import UUID

from django.conf import settings
from pydantic import BaseModel, ConfigDict, ValidationError

from soulkeep.lib import files
from soulkeep.lib.errors import Unavailable

SUFFIX = ".key"


class Damaged(Unavailable):
    def __init__(self, holder_id: UUID) -> None:
        super().__init__(f"The key {holder_id} is damaged; run `soulkeep restore-keys`.")


class Version(BaseModel):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    # Random, so that two copies of a store never give one number to two keys.
    id: int
    created_at: datetime
    # The version of the org's key that it is wrapped by; None for the org's own.
    under: int | None
    wrapped: bytes


class Record(BaseModel):
    # Holders whose keys wrap this one, beside the org's. It dies with any of them.
    needs: list[UUID] = []
    # Oldest first. Old ones stay, since backups need them.
    versions: list[Version] = []
    # Every version from before this is gone. Only an org that is imported again has later ones.
    destroyed_at: datetime | None = None


def folder() -> Path:
    return Path(settings.KEY_DIR)


def path_of(org_id: UUID, holder_id: UUID) -> Path:
    name = str(holder_id)
    within = "" if holder_id == org_id else name[:2]
    return folder().joinpath(str(org_id), within, name + SUFFIX)


def read(org_id: UUID, holder_id: UUID) -> Record | None:
    path = path_of(org_id, holder_id)
    try:
        with _reporting("read"):
            return Record.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise Damaged(holder_id) from None


def write(org_id: UUID, holder_id: UUID, record: Record) -> None:
    """It is on disk when this returns. The caller holds `locked`."""
    path = path_of(org_id, holder_id)
    with _reporting("written"):
        _make_folder(path.parent)
        files.save_privately(BytesIO(record.model_dump_json().encode()), path)


@contextmanager
def locked(org_id: UUID) -> Iterator[None]:
    """Be the only writer of an org's keys, on any host."""
    with _reporting("written"):
        _make_folder(own := folder() / str(org_id))
        with files.locked(own / ".lock"):
            yield


def orgs() -> list[UUID]:
    found = folder().iterdir() if folder().exists() else ()
    return sorted(UUID(path.name) for path in found if (path / (path.name + SUFFIX)).is_file())


def holders(org_id: UUID) -> Iterator[UUID]:
    """All but the org itself."""
    return (UUID(path.stem) for path in (folder() / str(org_id)).glob(f"??/*{SUFFIX}"))


def remove_holders(org_id: UUID) -> None:
    for within in (folder() / str(org_id)).glob("??"):
        shutil.rmtree(within)


def _make_folder(path: Path) -> None:
    if not path.is_dir():
        _make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        files.sync_folder(path.parent)


@contextmanager
def _reporting(verb: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        raise Unavailable(
            f"The key store (SOULKEEP_KEY_DIR) cannot be {verb} ({error.strerror})."
        ) from None
