"""Which companies a caller may see, and whose memory among them a request opens."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from django.db.models import Count, Prefetch, Q, QuerySet

from orgs.access import Access, in_org
from orgs.models import Company, CompanyGrant, Opening, Person, Role
from orgs.scopes import Level
from orgs.selectors.access import person_named
from soulkeep.lib.errors import NotFound
from soulkeep.lib.prepared import Prepared

NO_COMPANY = "No such company."
UNGRANTED = "No such company, or no grant on it."

_COMPANIES = Prepared(Company.objects.all())
_GRANTS = Prepared(CompanyGrant.objects.all())


def visible_companies(access: Access) -> QuerySet[Company]:
    """Admins see all of them, and a member those that they are granted."""
    companies = Company.objects.all()
    grants = CompanyGrant.objects.select_related("person").order_by("person__user_id")
    if not access.is_admin:
        member = access.member
        grants = grants.filter(person=member) if member and _uses_grants(access) else grants.none()
        companies = companies.filter(id__in=grants.values("company"))
    counted = companies.annotate(people_count=Count("people"))
    return counted.prefetch_related(Prefetch("grants", grants)).order_by("name")


@in_org
def access_company(access: Access, name: str) -> Company:
    return _found(visible_companies(access).filter(name=name))


@in_org
def access_company_by_id(access: Access, company_id: UUID) -> Company:
    return _found(visible_companies(access).filter(id=company_id))


def exports_of(access: Access, company: Company) -> QuerySet[Opening]:
    access.require_admin("see who exported a company")
    return Opening.objects.filter(company=company).select_related("opener").order_by("-created_at")


def company_named(name: str) -> Company | None:
    """Not for showing: the caller asks `level_in` what may be done with it."""
    return _COMPANIES.first(Q(name=name))


@in_org
def level_in(access: Access, company_id: UUID) -> Level | None:
    """A key that could name any of its people may name a company. A member needs a grant."""
    if person := access.person or access.member:
        return _level_of(person, company_id) if _uses_grants(access) else None
    return Level.WRITE


def company_opened(
    served: Access, user_id: str | None, name: str | None, audience: Sequence[str]
) -> UUID | None:
    """The one company whose memory a request sees. A person's own costs no query."""
    person = served.person
    company_id = person.company_id if person else None
    if name:
        named = company_named(name)
        is_open = named and not named.closed_at and level_in(served, named.id)
        if not is_open and person and person.is_member:
            raise NotFound.field("company", UNGRANTED)
        # A read puts nobody in a company, so a stranger gains nothing by naming one.
        is_stranger = user_id is not None and person is None
        company_id = named.id if named and is_open and not is_stranger else None
    if company_id is None:
        return None
    # To open a person is not to open their company.
    if served.is_opened and not level_in(replace(served, person=served.member), company_id):
        return None
    listeners = map(person_named, set(audience))
    return company_id if all(each and _level_of(each, company_id) for each in listeners) else None


def _level_of(person: Person, company_id: UUID) -> Level | None:
    if not person.is_member:
        return Level.READ if person.is_external and person.company_id == company_id else None
    grant = _GRANTS.first(Q(company=company_id, person=person))
    return Level(grant.level) if grant and person.role != Role.AUDITOR else None


def _uses_grants(access: Access) -> bool:
    """A member's key that is limited to some scopes reaches nothing beside them."""
    return access.may_read_content and not (access.key and access.key.limited_to_grants)


def _found(companies: QuerySet[Company]) -> Company:
    company = companies.first()
    if company is None:
        raise NotFound(NO_COMPANY)
    return company
