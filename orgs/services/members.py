"""Members: joining, roles, grants and leaving."""

from collections.abc import Callable
from uuid import UUID

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone

from orgs.access import Access, in_org
from orgs.models import Account, AccountOrg, Invite, Person, Role
from orgs.schemas import MemberChange, NewMember, ScopeGrant
from orgs.scopes import Level
from orgs.selectors.access import access_of_member
from orgs.selectors.people import access_member
from orgs.selectors.scopes import prefetched_grants
from orgs.services.accounts import end_logins, mark_address_verified
from orgs.services.jobs import open_job
from orgs.services.people import get_or_create_person
from orgs.services.records import journal
from orgs.services.scopes import describe_grants, give_grants
from soulkeep.lib.errors import Conflict, Forbidden, NotFound

ERASE_JOB = "erase_person"


@in_org
def add_member(access: Access, new: NewMember) -> Person:
    """Add a member with no invite. Only the operator can vouch for an address like this."""
    person = enrol(access, vouched_account(access, new), role=new.role)
    give_grants(access, new.scopes, person=person)
    journal_joining(access, person)
    return access_member(access, person.user_id)


def vouched_account(access: Access, new: NewMember) -> Account:
    if not access.is_operator:
        raise Forbidden("Members join by invite.")
    account, _ = Account.objects.get_or_create(
        email=new.email, defaults={"name": new.name or "", "password": make_password(None)}
    )
    mark_address_verified(account)
    return account


@in_org
def enrol(access: Access, account: Account, *, role: Role) -> Person:
    """Make an account a member. Someone already known by its address keeps their memory."""
    require_joinable(access, account)
    person = _locked(get_or_create_person(access, account.email))
    if person.is_member:
        raise Conflict(f"{account.email} is already a member.")
    if open_job(ERASE_JOB, person.id).exists():
        raise Conflict(f"{account.email} is being erased; try again when that is done.")
    if person.account_id not in {None, account.id}:
        raise Conflict(f"{account.email} is an alias of another account's member.")
    person.account, person.role, person.offboarded_at = account, role, None
    person.name, person.company = account.name, None
    person.save()
    AccountOrg.objects.create(account=account, org=access.org)
    return person


def require_joinable(access: Access, account: Account) -> None:
    if account.confined_to_id not in {None, access.org.id}:
        raise Conflict(
            f"The account of {account.email} came from another org's invite link, which proves "
            "no address. Use the link in the invite's mail, or reset the password by mail first; "
            "or the operator can vouch for it with `soulkeep user add`."
        )


def journal_joining(
    access: Access, person: Person, *, is_founder: bool = False, cause: UUID | None = None
) -> UUID:
    payload = {
        "person": str(person.id),
        "role": person.role,
        "grants": describe_grants(person.grants.select_related("node")),
        "is_founder": is_founder,
    }
    return journal(access, "user.joined", payload, cause=cause)


@in_org
def change_member(access: Access, user_id: str, change: MemberChange) -> Person:
    person = _member_to_manage(access, user_id, new_role=change.role)
    if change.role and change.role != person.role:
        person.role = change.role
        person.save(update_fields=["role"])
    if change.scopes is not None:
        person.grants.all().delete()
        give_grants(access, change.scopes, person=person)
    drop_invites_beyond_reach(access, person)
    person = access_member(access, user_id)
    grants = describe_grants(person.grants.all())
    journal(
        access, "user.changed", {"person": str(person.id), "role": person.role, "grants": grants}
    )
    return person


@in_org
def invites_ended_by(access: Access, person: Person, change: Callable[[], object]) -> list[str]:
    """The addresses whose invites this change to a member would end. It is tried, and undone."""
    access.require_admin("manage members")
    addresses = person.invites.values_list("email", flat=True)
    if not (before := set(addresses.all())):
        return []
    with transaction.atomic():
        change()
        after = set(addresses.all())
        transaction.set_rollback(True)
    return sorted(before - after)


@in_org
def grant_scope(access: Access, user_id: str, grant: ScopeGrant) -> Person:
    kept = [held for held in _held(access, user_id) if held.scope != grant.scope]
    return change_member(access, user_id, MemberChange(scopes=[*kept, grant]))


@in_org
def revoke_scope(access: Access, user_id: str, scope: str) -> Person:
    held = _held(access, user_id)
    kept = [grant for grant in held if grant.scope != scope]
    if kept == held:
        raise NotFound(f"{user_id} has no grant on {scope}.")
    return change_member(access, user_id, MemberChange(scopes=kept))


@in_org
def offboard_member(access: Access, user_id: str) -> None:
    """End a membership, its logins, keys and grants. Their memory stays, and no key opens it."""
    end_membership(access, _member_to_manage(access, user_id, new_role=Role.MEMBER))


@in_org
def end_membership(access: Access, person: Person) -> None:
    """The caller has checked that it may end, and holds the person's lock."""
    person.offboarded_at = timezone.now()
    person.save(update_fields=["offboarded_at"])
    person.keys.filter(revoked_at=None).update(revoked_at=person.offboarded_at)
    person.grants.all().delete()
    person.company_grants.all().delete()
    person.invites.all().delete()
    AccountOrg.objects.filter(account=person.account_id, org=access.org).delete()
    # A login for their other orgs goes on, and no longer opens this one.
    if person.account and not AccountOrg.objects.filter(account=person.account).exists():
        end_logins(person.account)
    journal(access, "user.left", {"person": str(person.id)})


def require_power_over(access: Access, role: str | None) -> None:
    if role == Role.OWNER and access.role != Role.OWNER:
        raise Forbidden("Only an owner can manage owners.")


def _member_to_manage(access: Access, user_id: str, *, new_role: Role | None) -> Person:
    access.require_admin("manage members")
    # Locked first, so that two owners cannot each remove the other.
    owners = Person.objects.filter(role=Role.OWNER, offboarded_at=None).order_by("id")
    owner_ids = [owner.id for owner in owners.select_for_update(no_key=True)]
    person = _locked(access_member(access, user_id))
    require_power_over(access, person.role)
    require_power_over(access, new_role)
    if owner_ids == [person.id] and new_role not in {None, Role.OWNER}:
        raise Conflict("An org needs an owner; make someone else one first.")
    return person


def drop_invites_beyond_reach(access: Access, inviter: Person) -> None:
    """An invite rests on its sender's right to make it."""
    theirs = access_of_member(inviter)
    for invite in inviter.invites.prefetch_related(prefetched_grants()):
        if not _could_make(theirs, invite):
            journal(access, "user.invite_revoked", {"invite": str(invite.id)})
            invite.delete()


def _could_make(inviter: Access, invite: Invite) -> bool:
    if inviter.is_admin:
        return invite.role != Role.OWNER or inviter.role == Role.OWNER
    managed = [inviter.reach.covers(grant.scope, Level.MANAGE) for grant in invite.grants.all()]
    return invite.role == Role.MEMBER and bool(managed) and all(managed)


def _held(access: Access, user_id: str) -> list[ScopeGrant]:
    grants = _member_to_manage(access, user_id, new_role=None).grants.select_related("node")
    return [ScopeGrant.parse(grant) for grant in describe_grants(grants)]


def _locked(person: Person) -> Person:
    return Person.objects.select_for_update().get(id=person.id)
