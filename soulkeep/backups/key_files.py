"""A key backup is a zip file: a manifest, and each org's records, wrapped as in the store."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple, Self
from uuid import UUID
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.utils import timezone
from pydantic import BaseModel, TypeAdapter, ValidationError

from orgs.encryption.merging import Records
from soulkeep.lib.errors import Invalid
from soulkeep.lib.files import saving_privately

SUFFIX, MANIFEST = ".keys", "manifest.json"
_RECORDS = TypeAdapter(Records)


class KeyManifest(BaseModel):
    format: Literal["soulkeep-keys-1"]
    made_at: datetime
    expires_at: datetime
    orgs: list[UUID]


class KeyFile(NamedTuple):
    path: Path
    manifest: KeyManifest

    @classmethod
    def at(cls, path: Path) -> Self:
        with _opened(path) as file:
            if file.testzip():
                raise BadZipFile
            return cls(path.resolve(), KeyManifest.model_validate_json(file.read(MANIFEST)))

    @classmethod
    def written(
        cls, path: Path, orgs: Iterable[tuple[UUID, Records]], expires_at: datetime
    ) -> Self:
        org_ids = []
        with saving_privately(path) as stream, ZipFile(stream, "w", ZIP_DEFLATED) as file:
            for org_id, records in orgs:
                file.writestr(f"{org_id}.json", _RECORDS.dump_json(records))
                org_ids.append(org_id)
            manifest = KeyManifest(
                format="soulkeep-keys-1",
                made_at=timezone.now(),
                expires_at=expires_at,
                orgs=org_ids,
            )
            file.writestr(MANIFEST, manifest.model_dump_json(indent=1))
        return cls(path, manifest)

    def records(self, org_id: UUID) -> Records:
        if org_id not in self.manifest.orgs:
            return {}
        with _opened(self.path) as file:
            return _RECORDS.validate_json(file.read(f"{org_id}.json"))


def found_at(path: Path) -> tuple[list[KeyFile], list[Path]]:
    """That file, or those in that folder, newest first; and any in the folder that are damaged."""
    if not path.is_dir():
        return [KeyFile.at(path)], []
    whole, damaged = [], []
    for each in sorted(each for each in path.iterdir() if each.suffix == SUFFIX):
        try:
            whole.append(KeyFile.at(each))
        except Invalid:
            damaged.append(each)
    return sorted(whole, key=lambda file: file.manifest.made_at, reverse=True), damaged


@contextmanager
def _opened(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as file:
            yield file
    except (BadZipFile, EOFError, KeyError, RuntimeError, ValidationError, zlib.error):
        raise Invalid(f"{path} is damaged, or is not a key backup; nothing was changed.") from None
