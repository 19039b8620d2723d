"""How an org is doing, for those who run it."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from django.db.models import Count
from django.db.models.functions import TruncDate
from django.utils import timezone

from memory.models import Document
from orgs.access import Access, in_org
from orgs.models import ApiKey, Invite, Person
from orgs.selectors.keys import is_usable
from orgs.selectors.people import IS_UNGRANTED, count_members
from orgs.selectors.records import journal_entries
from souls.selectors.chain import count_changes_between
from souls.selectors.souls import working_souls

DAYS = 14
SOON = timedelta(days=7)


class Day(NamedTuple):
    date: date
    soul_changes: int
    events: int


class Overview(NamedTuple):
    members: int
    souls: int
    documents: int
    service_keys: int
    expiring_keys: int
    open_invites: int
    expired_invites: int
    members_without_grants: int


@in_org
def activity(access: Access) -> list[Day]:
    zone = access.org.zone
    today = timezone.now().astimezone(zone).date()
    days = [today + timedelta(offset) for offset in range(1 - DAYS, 2)]
    midnights = [datetime.combine(day, time(), zone) for day in days]
    recent = journal_entries(access).filter(timestamp__gte=midnights[0]).order_by()
    events = dict(recent.values_list(TruncDate("timestamp", tzinfo=zone)).annotate(Count("id")))
    changes = count_changes_between(access, midnights)
    return [Day(day, n, events.get(day, 0)) for day, n in zip(days, changes, strict=False)]


@in_org
def overview(access: Access) -> Overview:
    access.require_admin("see the org's overview")
    now, keys = (
        timezone.now(),
        ApiKey.objects.filter(is_usable(), member=None, purpose=ApiKey.Purpose.API),
    )
    return Overview(
        members=count_members(access),
        souls=working_souls(access).count(),
        documents=Document.objects.count(),
        service_keys=keys.count(),
        expiring_keys=keys.filter(expires_at__lt=now + SOON, rotated_at=None).count(),
        open_invites=Invite.objects.filter(expires_at__gt=now).count(),
        expired_invites=Invite.objects.filter(expires_at__lte=now).count(),
        members_without_grants=Person.objects.filter(IS_UNGRANTED).count(),
    )
