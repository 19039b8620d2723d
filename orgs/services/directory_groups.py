"""An identity provider's groups, and the roles and grants that being in them gives.

Only the difference that a change makes is applied, so what was given by hand stays.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from orgs.access import Access, in_org
from orgs.directory_schemas import GroupEntry, GroupMapping
from orgs.models import DirectoryGroup, DirectoryMembership, DirectoryUser, Person, Role
from orgs.schemas import MemberChange, ScopeGrant
from orgs.scopes import Level
from orgs.selectors.access import as_grants
from orgs.selectors.directory import access_group, name_key, users_in
from orgs.selectors.scopes import prefetched_grants
from orgs.services.members import change_member
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from orgs.services.scopes import describe_grants, give_grants
from soulkeep.lib.errors import Invalid, Taken

_RANKS = list(Role)


class Rights(NamedTuple):
    role: Role = Role.MEMBER
    levels: Mapping[str, Level] = {}

    def __or__(self, other: "Rights") -> "Rights":
        rising = sorted([*self.levels.items(), *other.levels.items()], key=lambda g: g[1].rank)
        return Rights(max(self.role, other.role, key=_RANKS.index), dict(rising))


@in_org
def save_group(access: Access, group: DirectoryGroup | None, entry: GroupEntry) -> DirectoryGroup:
    """A new one, or one that the caller read under the org's lock."""
    access.require_admin("provision groups")
    lock_org(access)
    group, key = group or DirectoryGroup(org=access.org), name_key(entry.name)
    if DirectoryGroup.objects.filter(name_key=key).exclude(id=group.id).exists():
        raise Taken(f"The displayName {entry.name} is taken.")
    group.name, group.name_key, group.external_id = entry.name, key, entry.external_id or ""
    group.updated_at = timezone.now()
    group.save()
    before, after = _user_ids(group), set(entry.member_ids)
    joining, leaving = after - before, before - after
    known = DirectoryUser.objects.filter(id__in=joining).values_list("id", flat=True)
    if unknown := joining - set(known):
        raise Invalid.field("members", f"{min(unknown)} is no user's id; groups cannot be nested.")
    with _following(access, joining | leaving):
        DirectoryMembership.objects.filter(group=group, user__in=leaving).delete()
        rows = [DirectoryMembership(org=access.org, group=group, user_id=i) for i in joining]
        DirectoryMembership.objects.bulk_create(rows, batch_size=1000)
    counts = {"joined": len(joining), "left": len(leaving)}
    journal(access, "directory.group_saved", {"group": str(group.id), **counts})
    return access_group(access, group.id)


@in_org
def remove_group(access: Access, group: DirectoryGroup) -> None:
    access.require_admin("provision groups")
    with _following(access, _user_ids(group)):
        DirectoryGroup.objects.filter(id=group.id).delete()
    journal(access, "directory.group_removed", {"group": str(group.id)})


@in_org
def map_group(access: Access, group_id: UUID, mapping: GroupMapping) -> DirectoryGroup:
    """Say what a group gives. It holds at once for those who are in it."""
    access.require_admin("map groups")
    lock_org(access)
    group = access_group(access, group_id)
    with _following(access, _user_ids(group)):
        DirectoryGroup.objects.filter(id=group.id).update(role=mapping.role or "")
        group.grants.all().delete()
        give_grants(access, mapping.scopes, group=group)
    given = {"role": mapping.role, "grants": describe_grants(mapping.scopes)}
    journal(access, "directory.group_mapped", {"group": str(group.id), **given})
    return access_group(access, group.id)


def apply_groups(access: Access, user_ids: Collection[UUID]) -> None:
    """For those who have just become members, and so have had nothing from them."""
    _apply(access, dict.fromkeys(user_ids, Rights()))


@contextmanager
def _following(access: Access, user_ids: Collection[UUID]) -> Iterator[None]:
    before = _given_to(user_ids)
    yield
    _apply(access, before)


def _user_ids(group: DirectoryGroup) -> set[UUID]:
    return set(users_in(group).values_list("id", flat=True))


def _given_to(user_ids: Collection[UUID]) -> dict[UUID, Rights]:
    users = defaultdict(list)
    memberships = DirectoryMembership.objects.filter(user__in=user_ids)
    for group_id, user_id in memberships.values_list("group", "user"):
        users[group_id].append(user_id)
    given = dict.fromkeys(user_ids, Rights())
    for group in DirectoryGroup.objects.filter(id__in=users).prefetch_related(prefetched_grants()):
        rights = Rights(Role(group.role or Role.MEMBER), as_grants(group.grants.all()).levels)
        for user_id in users[group.id]:
            given[user_id] |= rights
    return given


def _apply(access: Access, before: Mapping[UUID, Rights]) -> None:
    after = _given_to(before)
    changed = DirectoryUser.objects.filter(id__in=[i for i in before if before[i] != after[i]])
    for user in changed.select_related("person").order_by("id"):
        if user.person.is_member:
            _shift(access, user.person, before[user.id], after[user.id])


def _shift(access: Access, member: Person, before: Rights, after: Rights) -> None:
    held = Rights(Role(member.role), as_grants(member.grants.select_related("node")).levels)
    own = Rights(
        Role.MEMBER if held.role == before.role else held.role,
        {scope: level for scope, level in held.levels.items() if before.levels.get(scope) != level},
    )
    wanted = own | after
    # An owner reaches every scope, and only another owner may change them.
    if wanted != held and held.role != Role.OWNER:
        grants = [ScopeGrant(scope=scope, level=level) for scope, level in wanted.levels.items()]
        change_member(access, member.user_id, MemberChange(role=wanted.role, scopes=grants))
