"""Companies, who belongs to each, and which members are granted it."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from orgs.access import Access, in_org
from orgs.company_schemas import Affiliation, CompanyExport, CompanyGrantChange
from orgs.locks import lock_against_erasure
from orgs.models import Company, CompanyGrant, Opening, Person
from orgs.selectors.companies import NO_COMPANY, access_company, company_named
from orgs.selectors.people import IS_MEMBER, access_member, access_person
from orgs.services.records import journal
from orgs.tenancy import before_commit
from soulkeep.lib.errors import Conflict, Forbidden, Invalid, NotFound
from soulkeep.lib.prepared import insert

ERASE_COMPANY_JOB = "erase_company"
BEING_ERASED = "This company is being erased; try again when that is done."
ONLY_EXTERNAL = "Only an external person can belong to a company; a member is granted it."


@in_org
def get_or_create_company(access: Access, name: str) -> Company:
    """The caller decides what may be done with it, and a refusal rolls the creation back."""
    while not (company := company_named(name)):
        insert([Company(org=access.org, name=name)], ignore_conflicts=True)
    return company


def companies_touched(companies: Iterable[Company], people: Iterable[Person]) -> set[UUID]:
    """To lock against erasure: those that are named, and those that people may be leaving."""
    named = {company.id for company in companies}
    return named and named | {person.company_id for person in people if person.company_id}


def require_open(company: Company) -> None:
    """Asked again, since the lock against erasure was taken after it was read."""
    if not Company.objects.filter(id=company.id, closed_at=None).exists():
        raise Conflict(BEING_ERASED)


def affiliate(access: Access, person: Person, company: Company | None) -> None:
    """Make it their only company. The caller has the right to, and the lock against erasure."""
    company_id = company.id if company else None
    if person.company_id == company_id:
        return
    external, now = Person.objects.filter(id=person.id, account=None), timezone.now()
    if not external.update(company=company, company_since=now):
        raise Invalid.field("company", ONLY_EXTERNAL)
    person.company, person.company_since = company, now
    before_commit(_Moves(access), is_first=True).companies[person.id] = company_id


class _Moves:
    """Journaled as the transaction ends, since the journal's lock comes after a write's."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self.companies: dict[UUID, UUID | None] = {}

    def __call__(self) -> None:
        people = Person.objects.filter(id__in=self.companies).order_by("id")
        for person_id, company_id in people.values_list("id", "company"):
            if company_id == self.companies[person_id]:  # Or a savepoint has undone it.
                moved = {"person": str(person_id), "company": company_id and str(company_id)}
                journal(self._access, "user.company_changed", moved)


@in_org
def set_company(access: Access, asked: Affiliation) -> Person:
    access.require_admin("change a person's company")
    person = access_person(access, asked.user_id)
    company = get_or_create_company(access, asked.company) if asked.company else None
    touched = filter(None, [company.id if company else None, person.company_id])
    lock_against_erasure(access, None, person, companies=touched)
    if company:
        require_open(company)
    affiliate(access, person, company)
    return person


@in_org
def grant_company(access: Access, change: CompanyGrantChange) -> Company:
    access.require_admin("grant a company")
    company, member = access_company(access, change.company), access_member(access, change.user_id)
    lock_against_erasure(access, None, member, companies=[company.id])
    require_open(company)
    # As offboarding locks them, so that no grant outlives it.
    if not Person.objects.select_for_update(no_key=True).filter(IS_MEMBER & Q(id=member.id)):
        raise NotFound("No such member.")
    held: dict[str, Any] = {"org": access.org, "company": company, "person": member}
    if change.level == "none":
        CompanyGrant.objects.filter(**held).delete()
    else:
        CompanyGrant.objects.update_or_create(defaults={"level": change.level}, **held)
    named = {"company": str(company.id), "person": str(member.id), "level": change.level}
    journal(access, "company.grant_changed", named)
    return access_company(access, change.company)


@in_org
def open_company(access: Access, asked: CompanyExport) -> Company:
    """For an export: by a service key, or on the record by an admin, who needs no grant."""
    access.require_content()
    if access.member and not access.is_admin:
        raise Forbidden("Only an admin or a service key can export a company.")
    company = company_named(asked.company)
    if company is None or company.closed_at:
        raise NotFound.field("company", NO_COMPANY)
    if access.is_admin:
        if not asked.reason.strip():
            raise Invalid.field("reason", "Say why; it is kept with the company.")
        opener = {"opener": access.member, "reason": asked.reason}
        Opening.objects.create(org=access.org, company=company, is_export=True, **opener)
    journal(access, "company.exported", {"company": str(company.id)})
    return company
