from django.db.models import QuerySet

from common.errors import NotFound
from orgs.access import Access, in_org
from orgs.models import Invite, Person
from orgs.schemas import normal_user_id
from orgs.selectors.scopes import prefetched_grants


def visible_people(access: Access) -> QuerySet[Person]:
    """Admins see everyone; a member sees only themselves."""
    people = Person.objects.prefetch_related("aliases", prefetched_grants()).order_by("user_id")
    if access.is_admin:
        return people
    return people.filter(id=access.member.id) if access.member else people.none()


@in_org
def access_person(access: Access, user_id: str) -> Person:
    person = visible_people(access).filter(aliases__name=normal_user_id(user_id)).first()
    if person is None:
        raise NotFound("No such person.")
    return person


@in_org
def access_member(access: Access, user_id: str) -> Person:
    person = access_person(access, user_id)
    if not person.is_member:
        raise NotFound("No such member.")
    return person


def visible_invites(access: Access) -> QuerySet[Invite]:
    access.require_admin("see invites")
    return Invite.objects.order_by("email")


@in_org
def count_members(access: Access) -> int:
    access.require_auditor("count members")
    return Person.objects.filter(account__isnull=False, offboarded_at=None).count()
