from datetime import date, datetime, time

from django.db.models import Q, QuerySet
from django.utils import timezone

from common.crypto import BrokenSeal, master_key, unseal
from common.errors import Unavailable
from orgs.access import Access, in_org
from orgs.models import Head, Journal, JournalEntry, Record, SigningKey
from orgs.schemas import Verdict
from orgs.selectors.people import access_person
from orgs.signing import first_failure

SEEDS = "signing seeds"


def journal_entries(access: Access) -> QuerySet[JournalEntry]:
    access.require_auditor("read the journal")
    return JournalEntry.objects.order_by("seq")


def search_journal(
    access: Access, *, action: str, person: str, since: date | None, until: date | None
) -> QuerySet[JournalEntry]:
    """Newest first. `person` finds what they did, and what was done to them."""
    entries = journal_entries(access).order_by("-seq")
    if action:
        entries = entries.filter(action=action)
    if person:
        person_id = access_person(access, person).id
        about = Q(payload_json__contains=f'"person":"{person_id}"')
        entries = entries.filter(Q(actor=f"person:{person_id}") | about)
    if since:
        entries = entries.filter(timestamp__gte=datetime.combine(since, time.min, access.org.zone))
    if until:
        entries = entries.filter(timestamp__lte=datetime.combine(until, time.max, access.org.zone))
    return entries


@in_org
def journal_actions(access: Access) -> list[str]:
    actions = journal_entries(access).order_by("action").values_list("action", flat=True)
    return list(actions.distinct())


@in_org
def verify_journal(access: Access) -> Verdict:
    return verify_records(Journal.objects.get(), journal_entries(access))


def verify_records(head: Head, records: QuerySet[Record]) -> Verdict:
    """Check the records up to `head`; any written since it was read are left for next time."""
    failure = first_failure(
        records.filter(seq__lt=head.length).order_by("seq").iterator(),
        keys=set(SigningKey.objects.filter(signs=head.id).values_list("public_key", flat=True)),
        length=head.length,
        tip=head.tip,
        now=timezone.now(),
    )
    return Verdict.of(head, valid=failure is None, first_failure=failure)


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
