import unicodedata
from uuid import UUID

from django.db.models import Count, Prefetch, QuerySet

from orgs.access import Access, in_org
from orgs.models import DirectoryGroup, DirectoryMembership, DirectoryUser
from orgs.selectors.scopes import prefetched_grants
from soulkeep.lib.errors import NotFound


def name_key(name: str) -> str:
    return unicodedata.normalize("NFC", name.lower())


def visible_users(access: Access) -> QuerySet[DirectoryUser]:
    access.require_admin("see the directory")
    groups = Prefetch("memberships", DirectoryMembership.objects.select_related("group"))
    users = DirectoryUser.objects.select_related("person").prefetch_related(groups)
    return users.order_by("created_at", "id")


def visible_groups(access: Access) -> QuerySet[DirectoryGroup]:
    access.require_admin("see the directory")
    groups = DirectoryGroup.objects.annotate(members=Count("memberships__user"))
    return groups.prefetch_related(prefetched_grants()).order_by("created_at", "id")


@in_org
def access_user(access: Access, user_id: UUID | None) -> DirectoryUser:
    user = visible_users(access).filter(id__in=[user_id]).first()
    if user is None:
        raise NotFound("No such user.")
    return user


@in_org
def access_group(access: Access, group_id: UUID | None) -> DirectoryGroup:
    group = visible_groups(access).filter(id__in=[group_id]).first()
    if group is None:
        raise NotFound("No such group.")
    return group


def users_in(group: DirectoryGroup) -> QuerySet[DirectoryUser]:
    return DirectoryUser.objects.filter(memberships__group=group).order_by("created_at", "id")
