"""What one person may do, and the names that find them, become the other's."""

from django.utils import timezone

from orgs.access import Access
from orgs.company_schemas import CompanyGrantChange
from orgs.models import ApiKey, DirectoryUser, Person
from orgs.schemas import MemberChange, ScopeGrant
from orgs.scopes import Level
from orgs.services.companies import affiliate, grant_company
from orgs.services.directory_groups import apply_groups
from orgs.services.members import change_member, offboard_member
from orgs.services.records import journal
from orgs.services.scopes import describe_grants


def merge_rights(access: Access, gone: Person, kept: Person) -> None:
    _merge_listing(access, gone, kept)
    if gone.is_member:
        _merge_membership(access, gone, kept)
    if gone.company:
        if kept.is_external and kept.company is None:
            affiliate(access, kept, gone.company)
        journal(access, "user.company_changed", {"person": str(gone.id), "company": None})


def _merge_membership(access: Access, gone: Person, kept: Person) -> None:
    keys = ApiKey.objects.filter(member=gone)
    if gone.account and gone.account.confined_to_id:
        # Nobody proved that address, and proving the other's would not end these.
        keys.filter(revoked_at=None).update(revoked_at=timezone.now())
    keys.update(member=kept)
    gone.invites.update(inviter=kept)
    held = [*gone.grants.select_related("node"), *kept.grants.select_related("node")]
    companies = list(gone.company_grants.select_related("company"))
    offboard_member(access, gone.user_id)
    grants = list(map(ScopeGrant.parse, describe_grants(held)))
    change_member(access, kept.user_id, MemberChange(scopes=grants))
    for grant in companies:
        if not kept.company_grants.filter(company=grant.company, level=Level.WRITE).exists():
            named = {"company": grant.company.name, "user_id": kept.user_id, "level": grant.level}
            grant_company(access, CompanyGrantChange.parse(named))


def _merge_listing(access: Access, gone: Person, kept: Person) -> None:
    """The identity provider goes on managing them by the id that it has."""
    theirs = DirectoryUser.objects.filter(person=gone).first()
    own = DirectoryUser.objects.filter(person=kept).first()
    if theirs is None:
        return
    is_managed = theirs.is_provisioned or theirs.memberships.exists()
    if not (is_managed and theirs.is_active) or (own and own.is_provisioned):
        theirs.delete()
        return
    if own:
        own.memberships.exclude(group__in=theirs.memberships.values("group")).update(user=theirs)
        own.delete()
    DirectoryUser.objects.filter(id=theirs.id).update(person=kept)
    apply_groups(access, [theirs.id])
