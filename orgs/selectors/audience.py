"""Who can read a scope."""

from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from orgs.access import Access, in_org
from orgs.models import ApiKey, Grant, Person, Role
from orgs.models.people import ADMIN_ROLES
from orgs.scopes import SUBTREE, Level, lineage, node_of
from orgs.selectors.keys import is_usable
from orgs.selectors.people import IS_MEMBER
from orgs.selectors.scopes import access_scope, prefetched_grants

MOST_NAMED = 50


class Audience(NamedTuple):
    admins: int
    members: int
    keys: int
    # Of those, the keys that may read it while they serve a customer or other outsider.
    outsider_keys: int
    # The first of them. Admins are told all names, a team lead the members', and others none.
    named_people: list[Person]
    named_keys: list[ApiKey]
    more_people: int


@in_org
def audience_of(
    access: Access, scope: str, *, soul_id: UUID | None = None, is_open_to_all: bool = False
) -> Audience:
    """Those who read what is shared with `scope`; with `soul_id`, less keys confined elsewhere."""
    if not access.is_admin:
        access_scope(access, scope, need=Level.WRITE)
    grants = Grant.objects.filter(_reads(scope))
    admins = Person.objects.filter(IS_MEMBER, role__in=ADMIN_ROLES)
    members = Person.objects.filter(IS_MEMBER, role__in=[Role.MEMBER, Role.REVIEWER])
    keys = ApiKey.objects.filter(is_usable(), member=None)
    if not is_open_to_all:
        members = members.filter(id__in=grants.values("person"))
        keys = keys.filter(id__in=grants.values("key"))
    if soul_id:
        keys = keys.filter(Q(soul_ids=None) | Q(soul_ids__contains=[soul_id]))

    named = Person.objects.none()
    if access.is_admin:
        named = admins | members
    elif access.reach.covers(scope, Level.MANAGE):
        named = members
    people = list(named.prefetch_related(prefetched_grants()).order_by("user_id")[:MOST_NAMED])
    return Audience(
        admins=admins.count(),
        members=members.count(),
        keys=keys.count(),
        outsider_keys=keys.filter(id__in=grants.filter(for_outsiders=True).values("key")).count(),
        named_people=people,
        named_keys=list(keys.order_by("name")[:MOST_NAMED]) if access.is_admin else [],
        more_people=named.count() - len(people),
    )


def _reads(scope: str) -> Q:
    """`Grants.reads`, as a filter on grants."""
    node = node_of(scope)
    reads = Q(subtree=True, node__name__in=lineage(scope)) | Q(node__name=node)
    return reads | Q(node__name__startswith=f"{node}:") if scope.endswith(SUBTREE) else reads
