"""Which needs a person meets, for a view that opens only what is about them."""

from django.db.models import Q

from memory.models import ADMINS, BONDED_PEOPLE, Space
from orgs.access import Access, Reach
from orgs.models import Grant, Person
from orgs.selectors.access import access_of_member, as_grants
from orgs.selectors.companies import level_in


def held_by(access: Access, person: Person) -> list[str]:
    """An admin's download is handed to the person, so it is bound by what they may read too."""
    ranks = []
    if person.is_member:
        own = access_of_member(person)
        theirs, ranks = own.shared, [ADMINS, BONDED_PEOPLE] * (own.is_admin and access.is_admin)
    elif access.is_admin:
        served = Grant.objects.filter(for_outsiders=True, key__revoked_at=None)
        theirs = Reach((as_grants(served.select_related("node")),))
    else:
        theirs = access.shared
    shared = Space.objects.filter((access.shared & theirs).readable() | Q(owner=person))
    companies = Space.objects.filter(
        Q(company__grants__person=person) | Q(company__in=[person.company_id])
    )
    granted = [
        i for i, company in companies.values_list("id", "company") if level_in(access, company)
    ]
    return [*map(str, [person.id, *shared.values_list("id", flat=True), *granted]), *ranks]
