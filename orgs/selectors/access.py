"""Building an Access from a credential, and narrowing it to the person that a request names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from django.db.models import Q

from orgs.access import EVERYWHERE, Access, Reach, in_org
from orgs.models import Account, ApiKey, Grant, Org, Person, Role
from orgs.models.people import ADMIN_ROLES
from orgs.scopes import NO_GRANTS, Grants, Level
from orgs.tenancy import org_transaction
from soulkeep.lib import logs
from soulkeep.lib.errors import Forbidden, NotFound
from soulkeep.lib.postgresql.pipeline import Statement
from soulkeep.lib.prepared import Prepared, fetch_all

_GRANTS = Prepared(Grant.objects.all(), "node")
_KEYS = Prepared(ApiKey.objects.all(), "org", "member")
_PEOPLE = Prepared(Person.objects.all())


def key_with_grants(token_hash: str) -> tuple[ApiKey | None, list[Grant]]:
    """Its own, and its member's. They are read afresh, so a change holds from the next request."""
    keys, own, members = fetch_all(
        _KEYS.statement(Q(token_hash=token_hash)),
        _GRANTS.statement(Q(key__token_hash=token_hash)),
        _GRANTS.statement(Q(person__keys__token_hash=token_hash)),
    )
    return next(iter(_KEYS.instances(keys)), None), _GRANTS.instances(own + members)


def access_of_key(key: ApiKey, rows: Sequence[Grant] | None = None) -> Access:
    logs.note(org_id=key.org_id, key_id=key.id)
    member = key.member
    if rows is None:
        rows = _GRANTS.filter(Q(key=key) | Q(person=member) if member else Q(key=key))
    reach = Reach((as_grants(row for row in rows if row.key_id and not row.for_outsiders),))
    role = Role.MEMBER
    if member:
        members_own = _reach_of(member, [row for row in rows if row.person_id])
        reach = reach & members_own if key.limited_to_grants else members_own
        # An admin's powers would let a limited key lift its own limits.
        if not key.is_limited or member.role == Role.AUDITOR:
            role = Role(member.role)
    return Access(
        org=key.org,
        role=role,
        key=key,
        reach=reach,
        shared=reach,
        outsiders=Reach((as_grants(row for row in rows if row.for_outsiders),)),
        person=member,
    )


def access_of_login(account: Account, org: Org) -> Access:
    with org_transaction(org.id):
        member = _PEOPLE.first(Q(account=account, offboarded_at=None))
        if member is None:
            raise NotFound("No such org.")
        member.org, member.account = org, account
        return access_of_member(member)


def access_of_member(member: Person) -> Access:
    """What a member reaches when signed in."""
    reach = _reach_of(member, _GRANTS.filter(Q(person=member)))
    return Access(
        org=member.org,
        role=Role(member.role),
        key=None,
        login=member,
        reach=reach,
        shared=reach,
        outsiders=Reach((NO_GRANTS,)),
        person=member,
    )


@in_org
def on_behalf_of(access: Access, user_id: str | None) -> Access:
    """The caller's Access while it serves `user_id`, who may not exist yet."""
    if user_id is None:
        return access
    return serving(access, person_named(user_id))


def person_named(user_id: str) -> Person | None:
    """Not for showing: the caller passes them to `serving`, or is an admin."""
    return next(iter(_PEOPLE.instances(*fetch_all(finding_person(user_id)))), None)


def finding_person(user_id: str) -> Statement:
    return _PEOPLE.statement(Q(aliases__name=user_id))


def serving(access: Access, person: Person | None) -> Access:
    if access.is_operator:
        return replace(access, person=person)
    if access.member:
        if person != access.member:
            raise Forbidden("A member's key opens only their own memory; leave out user_id.")
        return access
    if person is None or not person.is_member:
        external = person if person and person.is_external else None
        return replace(access, person=external, shared=access.outsiders)
    if not (access.key and access.key.acts_for_members):
        raise Forbidden("This key cannot act for members; that needs a key made with `members`.")
    replace(access, role=Role(person.role)).require_content()
    both = access.reach & _reach_of(person, _GRANTS.filter(Q(person=person)))
    return replace(access, person=person, reach=both, shared=both)


@in_org
def access_for_audience(access: Access, served: Access, audience: Sequence[str]) -> Access | None:
    """What all of these may hear; or None, if the person served is the only listener."""
    others = {person_named(name) for name in set(audience)} - ({served.person} - {None})
    if not others:
        return None
    holders = [*served.shared.holders]
    for person in others:
        is_auditor = person and person.is_member and person.role == Role.AUDITOR
        if access.key and not access.member and not (is_auditor and access.key.acts_for_members):
            holders += serving(access, person).shared.holders
        elif person and person.is_member:
            holders += _reach_of(person, _GRANTS.filter(Q(person=person))).holders
        else:
            holders.append(NO_GRANTS)
    distinct = {(frozenset(grants.levels), grants.stops_at_rooms): grants for grants in holders}
    shared = Reach(tuple(distinct.values()))
    return replace(served, role=Role.MEMBER, person=None, everyone=False, shared=shared)


def _reach_of(member: Person, grants: list[Grant]) -> Reach:
    if member.role in ADMIN_ROLES:
        return EVERYWHERE
    return Reach((NO_GRANTS if member.role == Role.AUDITOR else as_grants(grants),))


def as_grants(rows: Iterable[Grant]) -> Grants:
    return Grants({row.scope: Level(row.level) for row in rows})
