"""Making an org's key, rotating keys, and destroying them. No database."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from orgs.encryption import store
from orgs.encryption.keyring import OPEN, ORG_KEYS, KeyDestroyed, add_version, open_key, wrap
from orgs.encryption.store import Record
from soulkeep.lib.crypto import master_key, reseal
from soulkeep.lib.progress import counted


def create(org_id: UUID) -> None:
    """Unless it has one: an org keeps its id through a backup or an export."""
    with store.locked(org_id):
        record = store.read(org_id, org_id) or Record()
        if not record.versions:
            add_version(org_id, org_id, record)


def destroy(org_id: UUID, holder_ids: Collection[UUID]) -> None:
    """For good, with every key that needs one of them. Safe to repeat."""
    with store.locked(org_id):
        for holder_id in holder_ids:
            record = store.read(org_id, holder_id)
            if record is None or record.versions:
                store.write(org_id, holder_id, Record(destroyed_at=timezone.now()))
        if org_id in holder_ids:
            store.remove_holders(org_id)
    OPEN.drop_everywhere([org_id])


def destroy_as_of(org_id: UUID, holder_ids: Collection[UUID], at: datetime) -> None:
    """Again, for an erasure of that time. An org that has been imported since keeps its keys."""
    own = store.read(org_id, org_id) if holder_ids else None
    if not (own and own.versions) or own.versions[0].created_at > at:
        return
    if living := [each for each in holder_ids if not is_destroyed(org_id, each)]:
        destroy(org_id, living)


def is_destroyed(org_id: UUID, holder_id: UUID) -> bool:
    record = store.read(org_id, holder_id)
    return record is not None and not record.versions


def rotate(org_id: UUID) -> int:
    """Give the org's key and each data key a new version, and say how many were given one.

    What is written next uses it. What is stored opens as before, until a job has rewritten it.
    """
    _renew(org_id, org_id)
    holders = list(store.holders(org_id))
    renewed = 0
    for holder_id in counted(holders, "Rotating keys", len(holders)):
        with suppress(KeyDestroyed):
            _renew(org_id, holder_id)
            renewed += 1
    OPEN.drop_everywhere([org_id])
    return renewed + 1


def rewrap(org_id: UUID) -> bool:
    """Put an org's key under the current master key, and say whether it was not."""
    with store.locked(org_id):
        record = store.read(org_id, org_id) or Record()
        before = record.model_copy(deep=True)
        for version in record.versions:
            version.wrapped = reseal(version.wrapped, master_key(ORG_KEYS))
        if record != before:
            store.write(org_id, org_id, record)
    return record != before


def _renew(org_id: UUID, holder_id: UUID) -> None:
    with store.locked(org_id):
        opened = open_key(org_id, holder_id, afresh=True).secrets
        record = store.read(org_id, holder_id) or Record()
        record.versions = [
            wrap(org_id, holder_id, record, version, opened[version.id])
            for version in record.versions
            if version.id in opened
        ]
        add_version(org_id, holder_id, record)
        open_key(org_id, holder_id, afresh=True)
