"""Making and destroying data keys in step with the database, whose transactions they are not in."""

from collections.abc import Collection
from datetime import datetime
from functools import partial
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from orgs.access import Access, in_org
from orgs.encryption import backup_list, lifecycle, store
from orgs.models import Org
from orgs.services.erasure_list import is_replaying, list_erasure
from orgs.services.jobs import enqueue

DESTROY_KEY_JOB = "destroy_key"


def create_org_key(org: Org) -> None:
    """Before its row is saved."""
    lifecycle.create(org.id)
    org.keyed_at = timezone.now()


@in_org
def destroy_keys(access: Access, holder_ids: Collection[UUID]) -> None:
    """Once this commits, and not before: a rollback could not bring a key back.

    A job does it again, in case this process dies in between. A destroyed org can have no job, so
    there the erasure list stands in.
    """
    if not holder_ids:
        return
    if is_replaying() and access.org.id in holder_ids:
        return  # The store may hold the key of the org as it was imported afterwards.
    list_erasure(access, keys=sorted(holder_ids))
    if access.org.id not in holder_ids:
        for holder_id in sorted(holder_ids):
            enqueue(access, DESTROY_KEY_JOB, holder_id)
    transaction.on_commit(partial(lifecycle.destroy, access.org.id, holder_ids), robust=True)


def destroy_key(access: Access, holder_id: UUID) -> bool:
    lifecycle.destroy(access.org.id, [holder_id])
    return False


def copies_unreadable_from(access: Access, holder_ids: Collection[UUID]) -> datetime:
    """When no copy of these keys is left, if they are destroyed now."""
    records = [store.read(access.org.id, holder_id) for holder_id in holder_ids]
    made = [
        record.versions[0].created_at if record.versions else access.org.created_at
        for record in records
        if record
    ]
    return backup_list.last_expiry(min(made)) if made else timezone.now()


def end_keys(access: Access, holder_ids: Collection[UUID]) -> dict[str, object]:
    """Destroy them, and give what the erasure's signed record is to say of that."""
    destroy_keys(access, holder_ids)
    moment = copies_unreadable_from(access, holder_ids)
    return {"keys_destroyed": True, "copies_unreadable_from": moment.isoformat(timespec="seconds")}
