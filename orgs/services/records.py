"""Appending to the journal and to trust chains.

Appending locks the head until commit, so it is a transaction's last step: chains first, in order
of soul id, then the journal.
"""

import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import TypeVar, cast
from uuid import UUID, uuid4

from django.db.models import Q
from django.utils import timezone

from orgs import signing
from orgs.access import Access, in_org
from orgs.models import (
    Delivery,
    Head,
    Journal,
    JournalEntry,
    Org,
    Record,
    SigningKey,
    Webhook,
)
from orgs.models.webhooks import DELIVER_JOB
from orgs.scopes import WHOLE_ORG
from orgs.selectors.records import SEED_BYTES, SEEDS, seed_of
from orgs.services.jobs import enqueue
from soulkeep.lib.crypto import canonical_json, master_key, seal, sha256_hex
from soulkeep.lib.errors import JUST_DELETED, Conflict
from soulkeep.lib.prepared import Prepared, defer, defer_insert

_WEBHOOKS = Prepared(Webhook.objects.all())

AnyHead = TypeVar("AnyHead", bound=Head)


def start_records(
    model: type[AnyHead], org: Org, *, seed: bytes | None = None, **fields: object
) -> AnyHead:
    """Create a journal or a chain, with a new key of its own unless it brings one."""
    head_id = uuid4()
    key = _new_key(org.id, head_id, seed)
    return cast(AnyHead, model._default_manager.create(id=head_id, org=org, key=key, **fields))


def _new_key(org_id: UUID, head_id: UUID, seed: bytes | None = None) -> SigningKey:
    seed = seed or secrets.token_bytes(SEED_BYTES)
    return SigningKey.objects.create(
        org_id=org_id,
        signs=head_id,
        public_key=signing.public_key_of(seed),
        sealed_seed=seal(seed, master_key(SEEDS)),
    )


def rotate(head: Head, announce: Callable[[dict[str, str]], object]) -> str:
    """Give a locked head a new key. `announce` appends the old key's last record."""
    successor = _new_key(head.org_id, head.id)
    announce({"public_key": successor.public_key})
    type(head)._default_manager.filter(id=head.id).update(key=successor)
    return successor.public_key


def replace_lost_key(head: Head) -> str:
    """For a head whose seed did not come with it, and which so cannot announce its successor."""
    successor = _new_key(head.org_id, head.id)
    type(head)._default_manager.filter(id=head.id).update(key=successor)
    return successor.public_key


@in_org
def rotate_journal_key(access: Access) -> str:
    access.require_owner("rotate the org's signing key")
    return rotate(lock_head(Journal, Q()), partial(journal, access, "key.rotated"))


def lock_head(model: type[AnyHead], which: Q) -> AnyHead:
    # A rotation while we wait for the lock leaves the joined key unmatched, and so no row.
    found = _locking(model).filter(which) or _locking(model).filter(which)
    if not found:
        raise Conflict(JUST_DELETED)
    return cast(AnyHead, found[0])


@cache
def _locking(model: type[Head]) -> Prepared[Head]:
    return Prepared(model._default_manager.select_for_update(of=["self"], no_key=True), "key")


def append(head: Head, record: Record, payload: Mapping[str, object]) -> None:
    """Link, sign and store `record`. The caller got `head` from `lock_head`."""
    record.org_id = head.org_id
    record.seq, record.prev_hash = head.length, head.tip
    record.timestamp = timezone.now()
    record.payload_json = canonical_json(payload)
    record.payload_hash = sha256_hex(record.payload_json)
    record.public_key = head.key.public_key
    message = signing.message_of(record)
    record.signature = signing.sign(message, seed_of(head.key))
    defer_insert([record])
    advance = f"UPDATE {head._meta.db_table} SET length = %s, tip = %s WHERE id = %s"
    defer(advance, [record.seq + 1, sha256_hex(message), head.id])


@in_org
def journal(
    access: Access,
    action: str,
    payload: Mapping[str, object],
    *,
    scope: Sequence[str] = (WHOLE_ORG,),
    cause: UUID | None = None,
    trace: UUID | None = None,
    actor: str | None = None,
) -> UUID:
    """Record a governance event. The payload must hold no person's name, address or words.

    A job that finishes what someone asked for names them as `actor`.
    """
    head = lock_head(Journal, Q())
    entry = JournalEntry(
        journal=head,
        actor=actor or access.actor,
        action=action,
        scope=list(scope or [WHOLE_ORG]),
        causation_id=cause,
        correlation_id=trace,
    )
    append(head, entry, payload)
    for webhook in _WEBHOOKS.filter(Q()):
        if not webhook.disabled_at and action.startswith(tuple(webhook.events) or ""):
            delivery = Delivery.objects.create(org=access.org, webhook=webhook, entry=entry)
            enqueue(access, DELIVER_JOB, delivery.id)  # A new row, so no lock to wait for.
    return entry.id
