"""A data backup names the keys that it needs, so that a restore can say which it lacks."""

from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID
from zipfile import ZipFile

from django.db.models import Model
from pydantic import TypeAdapter, ValidationError

from memory.models import Space
from orgs.encryption import merging
from orgs.encryption.keyring import unwrap
from orgs.encryption.merging import Records
from orgs.models import Company, Person
from soulkeep.backups.key_files import KeyFile
from soulkeep.backups.manifest import BackedUpOrg, Manifest
from soulkeep.lib.errors import Conflict, Invalid, Unavailable
from souls.models import Soul

# The ids of each holder's versions, oldest first.
_NAMES = TypeAdapter(dict[UUID, list[int]])
_KINDS: dict[type[Model], str] = {
    Soul: "souls",
    Person: "people",
    Company: "companies",
    Space: "spaces",
}
MOST_NAMED = 3


class Lack(NamedTuple):
    org: BackedUpOrg
    holders: set[UUID]


def save(backup: ZipFile, org: BackedUpOrg) -> None:
    """After the snapshot began: a key is on disk before any row that is under it."""
    records = merging.in_store(org.id)
    names = {holder: [v.id for v in record.versions] for holder, record in records.items()}
    living = {holder: versions for holder, versions in names.items() if versions}
    living.setdefault(org.id, [])  # If the store has lost it, any will have to do.
    backup.writestr(_member(org), _NAMES.dump_json(living))


def lacking(backup: ZipFile, manifest: Manifest, files: list[KeyFile]) -> list[Lack]:
    """What neither the store nor these key backups have, or know to be destroyed."""
    lacks = []
    for org in manifest.orgs:
        copies = [merging.in_store(org.id), *(file.records(org.id) for file in files)]
        if org.id in (records := merging.merged(org.id, copies)):
            _require_master_key(org, records)
        if org.is_keyed and (holders := _lacking(org, _read(backup, org), records)):
            lacks.append(Lack(org, holders))
    return lacks


def describe(backup: ZipFile, manifest: Manifest, lack: Lack) -> str:
    if lack.org.id in lack.holders:
        return f"all of {lack.org.name}"
    parts, others = [], set(lack.holders)
    for model, kind in _KINDS.items():
        if ids := sorted(lack.holders.intersection(_ids_in(backup, manifest, model))):
            some = ", ".join(map(str, ids[:MOST_NAMED])) + (", …" if ids[MOST_NAMED:] else "")
            parts.append(f"{kind}: {len(ids):,} ({some})")
            others.difference_update(ids)
    if others:
        parts.append(f"other keys: {len(others):,}")
    return f"in {lack.org.name}, {', '.join(parts)}"


def _lacking(org: BackedUpOrg, names: dict[UUID, list[int]], records: Records) -> set[UUID]:
    if (own := records.get(org.id)) is None:
        return {org.id}
    if own.destroyed_at and not (own.versions and _is_named(org, names, records)):
        return set()  # It was destroyed after the backup, and will be again.
    lacked = set()
    for holder_id, wanted in names.items():
        record = records.get(holder_id)
        held = [version.id for version in record.versions] if record else []
        if held and wanted and held[0] != wanted[0]:
            raise Conflict(
                f"The key store has other keys for {org.name} than this backup was made under; "
                "set SOULKEEP_KEY_DIR to an empty folder, and give the backup's own with --keys; "
                "nothing was changed."
            )
        if record is None or (held and not set(wanted) <= set(held)):
            lacked.add(holder_id)
    return lacked


def _is_named(org: BackedUpOrg, names: dict[UUID, list[int]], records: Records) -> bool:
    return records[org.id].versions[0].id in names.get(org.id, ())


def _require_master_key(org: BackedUpOrg, records: Records) -> None:
    try:
        for version in records[org.id].versions:
            unwrap(org.id, org.id, records[org.id], version)
    except Unavailable:
        raise Unavailable(
            f"The keys of {org.name} are under another master key than its backup, as after a "
            "rotation: give the later as SOULKEEP_MASTER_KEY and the earlier as "
            "SOULKEEP_PREVIOUS_MASTER_KEY; nothing was changed."
        ) from None


def _read(backup: ZipFile, org: BackedUpOrg) -> dict[UUID, list[int]]:
    try:
        return _NAMES.validate_json(backup.read(_member(org)))
    except (KeyError, ValidationError):
        raise Invalid(
            f"The backup's {_member(org)} has been changed; nothing was restored."
        ) from None


def _ids_in(backup: ZipFile, manifest: Manifest, model: type[Model]) -> Iterator[UUID]:
    for table in manifest.tables:
        if table.name == model._meta.db_table:
            at = table.columns.index("id")
            with backup.open(table.member) as rows:
                yield from (UUID(row.split(b"\t")[at].strip().decode()) for row in rows)


def _member(org: BackedUpOrg) -> str:
    return f"key-names/{org.id}.json"
