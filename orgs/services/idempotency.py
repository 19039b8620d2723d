"""Doing a write once, however often its request is repeated."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from orgs.access import Access, in_org
from orgs.models import IdempotencyRecord
from soulkeep.lib.crypto import derive_key, salted_digest, seal, unseal
from soulkeep.lib.errors import Conflict, Unprocessable

LIFETIME = timedelta(hours=24)

_ID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Attempt(NamedTuple):
    label: str
    request: object
    # The caller's API key. The record is sealed under it, so the database alone cannot be read.
    token: str


@in_org
def once(access: Access, attempt: Attempt, write: Callable[[], bytes]) -> bytes | None:
    """Run `write` and keep what it returns; if this was done before, return what was kept.

    The record commits with the write, so a twin request waits on its unique key, and a write
    that fails leaves the label free.
    """
    secret = derive_key(attempt.token, "idempotency")
    label, request = salted_digest(secret, attempt.label), salted_digest(secret, attempt.request)
    records = IdempotencyRecord.objects.filter(key=access.key, label_digest=label)
    records.filter(created_at__lt=timezone.now() - LIFETIME).delete()
    record, is_new = records.get_or_create(
        org=access.org, key=access.key, label_digest=label, defaults={"request_digest": request}
    )
    if is_new:
        answer = write()
        record.sealed_answer = seal(answer, secret)
        record.about = list({UUID(found.decode()) for found in _ID.findall(answer)})
        record.save(update_fields=["sealed_answer", "about"])
        return None
    if record.request_digest != request:
        raise Unprocessable("This Idempotency-Key was already used for a different request.")
    if record.sealed_answer is None:
        raise Conflict("This request was carried out, and its answer has since been erased.")
    return unseal(bytes(record.sealed_answer), secret)


@in_org
def is_recorded(access: Access, label: str, token: str) -> bool:
    """If so, `once` will not write. A record in its last minute may be gone by then."""
    digest = salted_digest(derive_key(token, "idempotency"), label)
    lasting = timezone.now() - LIFETIME + timedelta(minutes=1)
    records = IdempotencyRecord.objects.filter(key=access.key, label_digest=digest)
    return records.filter(created_at__gt=lasting).exists()


@in_org
def erase_answers(access: Access, about: list[UUID] | None) -> None:
    """Of these things, or of all. The records stay, so that a retry cannot write them again."""
    kept = IdempotencyRecord.objects.filter(sealed_answer__isnull=False)
    if about is not None:  # An answer with no id in it might quote anything.
        kept = kept.filter(Q(about__overlap=about) | Q(about=[]))
    kept.update(sealed_answer=None)


@in_org
def prune_idempotency_records(access: Access) -> None:
    IdempotencyRecord.objects.filter(created_at__lt=timezone.now() - LIFETIME).delete()
