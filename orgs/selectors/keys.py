from collections.abc import Sequence
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from orgs.access import Access, in_org
from orgs.models import ApiKey, JournalEntry, Person
from orgs.selectors.scopes import prefetched_grants
from soulkeep.lib.errors import NotFound

_ISSUING = ["credential.acquired", "credential.rotated"]


def visible_keys(access: Access) -> QuerySet[ApiKey]:
    """Admins see every key and members their own. A service or limited key sees only itself."""
    keys = (
        ApiKey.objects.exclude(purpose__in=[ApiKey.Purpose.CHANNEL, ApiKey.Purpose.CONNECTION])
        .select_related("member")
        .prefetch_related(prefetched_grants())
        .order_by("created_at", "id")
    )
    if access.is_admin:
        return keys
    if access.key and (access.member is None or access.key.is_limited):
        return keys.filter(id=access.key.id)
    return keys.filter(member=access.member, member__isnull=False)


@in_org
def access_key(access: Access, key_id: UUID) -> ApiKey:
    key = visible_keys(access).filter(id=key_id).first()
    if key is None:
        raise NotFound("No such key.")
    return key


@in_org
def own_key(access: Access) -> ApiKey:
    if access.key is None:
        raise NotFound("The command line has no key.")
    return access_key(access, access.key.id)


def keys_held_or_issued_by(person: Person) -> QuerySet[ApiKey]:
    """A service key belongs to the org, so only the journal says who was shown it."""
    issuings = JournalEntry.objects.filter(actor__in=person.actors, action__in=_ISSUING)
    return ApiKey.objects.filter(Q(member=person) | Q(id__in=list(map(_key_issued, issuings))))


@in_org
def service_keys_issued_by(access: Access, person: Person) -> list[ApiKey]:
    """Those that still work. They may have kept a copy, and their leaving ends none."""
    issued = keys_held_or_issued_by(person).values("id")
    return list(visible_keys(access).filter(is_usable(), member=None, id__in=issued))


@in_org
def issuers_of(access: Access, keys: Sequence[ApiKey]) -> dict[str, str]:
    """By each key's id, the actor who was shown it."""
    access.require_admin("see who issued a key")
    if not keys:
        return {}
    named = reduce(or_, (Q(payload_json__contains=str(key.id)) for key in keys))
    since = min(key.created_at for key in keys)
    issuings = JournalEntry.objects.filter(named, action__in=_ISSUING, timestamp__gte=since)
    return {_key_issued(entry): entry.actor for entry in issuings}


def _key_issued(entry: JournalEntry) -> str:
    return str(entry.payload.get("successor") or entry.payload["key"])


def is_usable() -> Q:
    return Q(revoked_at=None) & (Q(expires_at=None) | Q(expires_at__gt=timezone.now()))


@in_org
def keys_acting_for_members(access: Access) -> list[str]:
    """The names of the service keys that can open a member's memory. Every member may know."""
    keys = ApiKey.objects.filter(is_usable(), acts_for_members=True)
    return list(keys.order_by("name").values_list("name", flat=True))
