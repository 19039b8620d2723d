"""Joining copies of an org's keys. A key that any copy knows to be destroyed stays destroyed."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from orgs.encryption import store
from orgs.encryption.keyring import OPEN
from orgs.encryption.store import Record
from soulkeep.lib.progress import counted

# One org's, by holder.
Records = dict[UUID, Record]


def in_store(org_id: UUID) -> Records:
    """Without any that are damaged, so that a copy takes their place."""
    found = {}
    # The org's last: whatever a rotation has wrapped the others by is then in it.
    for holder_id in [*store.holders(org_id), org_id]:
        with suppress(store.Damaged):
            if record := store.read(org_id, holder_id):
                found[holder_id] = record
    return found


def merged(org_id: UUID, copies: Iterable[Records]) -> Records:
    """Where two copies made different keys for one holder, the earlier in `copies` stands."""
    copies = list(copies)
    own = [copy[org_id] for copy in copies if org_id in copy]
    ended = max((record.destroyed_at for record in own if record.destroyed_at), default=None)
    result: Records = {}
    for copy in copies:
        living = {holder: _after(ended, record) for holder, record in copy.items()}
        if not _is_same_key(result.get(org_id), living.get(org_id)):
            continue
        for holder_id, record in living.items():
            if record:
                result[holder_id] = _joined(result.get(holder_id, record), record)
    if ended:
        result[org_id] = result.get(org_id, Record()).model_copy(update={"destroyed_at": ended})
    return result


def take_in(org_id: UUID, copies: Iterable[Records]) -> int:
    """Merge them into the store, and say how many records changed."""
    with store.locked(org_id):
        before = in_store(org_id)
        after = merged(org_id, [before, *copies])
        changed = [holder for holder in after if after[holder] != before.get(holder)]
        changed.sort(key=lambda holder: holder != org_id)
        for holder_id in counted(changed, "Restoring keys", len(changed)):
            store.write(org_id, holder_id, after[holder_id])
        for holder_id in before.keys() - after.keys():
            store.path_of(org_id, holder_id).unlink()
    if changed:
        OPEN.drop_everywhere([org_id])
    return len(changed)


def _after(ended: datetime | None, record: Record) -> Record | None:
    """What is left of it once its org was destroyed. The org may have been imported again since."""
    if ended is None:
        return record
    if not record.versions:
        return record if record.destroyed_at and record.destroyed_at > ended else None
    versions = [version for version in record.versions if version.created_at > ended]
    return record.model_copy(update={"versions": versions}) if versions else None


def _is_same_key(one: Record | None, other: Record | None) -> bool:
    if not (one and other and one.versions and other.versions):
        return True
    return one.versions[0].id == other.versions[0].id


def _joined(first: Record, second: Record) -> Record:
    if tombstone := next((each for each in (first, second) if not each.versions), None):
        return tombstone
    if not _is_same_key(first, second):
        return first
    known = {version.id for version in first.versions}
    more = [version for version in second.versions if version.id not in known]
    return first.model_copy(update={"versions": [*first.versions, *more]})
