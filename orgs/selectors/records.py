from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time
from typing import TypeVar
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from orgs.access import Access, in_org
from orgs.models import Head, Journal, JournalEntry, Person, Record, SigningKey
from orgs.oversight_schemas import Receipt
from orgs.schemas import Verdict
from orgs.selectors.people import audited_person_id
from orgs.signing import first_failure, message_of, public_key_of
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import BrokenSeal, master_key, unseal
from soulkeep.lib.errors import Unavailable

SEEDS = "signing seeds"
SEED_BYTES = 32
# Sealed, before a public key, in place of a seed that an export left behind.
PUBLIC_ONLY = b"public only: "

AnyRecord = TypeVar("AnyRecord", bound=Record)


def journal_entries(access: Access, action: str | None = None) -> QuerySet[JournalEntry]:
    access.require_auditor("read the journal")
    return JournalEntry.objects.filter(action__startswith=action or "").order_by("seq")


def search_journal(
    access: Access, *, action: str, person: str, since: date | None, until: date | None
) -> QuerySet[JournalEntry]:
    """Newest first. `person` finds what they did, and what was done to them."""
    entries = journal_entries(access).order_by("-seq")
    if action:
        entries = entries.filter(action=action)
    if person:
        with org_transaction(access.org.id):
            found = Person.objects.get(id=audited_person_id(access, person))
        theirs = Q(actor__in=found.actors)
        for each in (found.id, *found.former_ids):
            theirs |= Q(payload_json__contains=f'"person":"{each}"')
        entries = entries.filter(theirs)
    if since:
        entries = entries.filter(timestamp__gte=datetime.combine(since, time.min, access.org.zone))
    if until:
        entries = entries.filter(timestamp__lte=datetime.combine(until, time.max, access.org.zone))
    return entries


@in_org
def journal_actions(access: Access) -> list[str]:
    actions = journal_entries(access).order_by("action").values_list("action", flat=True)
    return list(actions.distinct())


def verify_records(
    head: Head, records: QuerySet[AnyRecord], visit: Callable[[AnyRecord], None] = lambda _: None
) -> Verdict:
    """Check the records up to `head`, as a stream. Each that passes is given to `visit`."""

    def stream() -> Iterator[AnyRecord]:
        for record in records.filter(seq__lt=head.length).order_by("seq").iterator(500):
            yield record
            visit(record)

    failure = first_failure(
        stream(), keys=registered_keys(head), length=head.length, tip=head.tip, now=timezone.now()
    )
    return Verdict.of(head, valid=failure is None, first_failure=failure)


def registered_keys(head: Head) -> set[str]:
    """Only those sealed under the master key, which the database alone cannot forge."""
    keys = set()
    for key in SigningKey.objects.filter(signs=head.id):
        with suppress(Unavailable):
            seed = seed_of(key)
            is_public = seed.startswith(PUBLIC_ONLY) and len(seed) != SEED_BYTES
            keys.add(seed.removeprefix(PUBLIC_ONLY).decode() if is_public else public_key_of(seed))
    return keys


@in_org
def receipt_of(access: Access, entry_id: UUID) -> Receipt:
    """For whoever has just caused that entry."""
    entry = JournalEntry.objects.get(id=entry_id)
    return Receipt.of(entry, message=message_of(entry), peers=[])


def own_entries(access: Access, action: str) -> QuerySet[JournalEntry]:
    """What the caller did, newest first."""
    return JournalEntry.objects.filter(actor=access.actor, action=action).order_by("-seq")


def latest_entry(action: str, about: UUID) -> JournalEntry | None:
    """For a job: the request that it carries out, which no retry of the job can lose."""
    entries = JournalEntry.objects.filter(action=action, payload_json__contains=str(about))
    return entries.order_by("-timestamp").first()


def seed_of(key: SigningKey) -> bytes:
    try:
        return unseal(bytes(key.sealed_seed), master_key(SEEDS))
    except BrokenSeal:
        raise Unavailable(
            "The master key is not the one that this database was made with; "
            "restore the original or set SOULKEEP_MASTER_KEY to it."
        ) from None


@in_org
def check_signing_key(access: Access) -> None:
    """Raise unless the master key opens the org's signing key."""
    seed_of(Journal.objects.select_related("key").get().key)
