"""People as an identity provider adds, changes and removes them."""

from dataclasses import replace

from django.contrib.auth.hashers import make_password
from django.utils import timezone

from orgs.access import EVERYWHERE, Access, in_org
from orgs.directory_schemas import UserEntry
from orgs.models import Account, AccountOrg, Alias, ApiKey, DirectoryUser, Opening, Person, Role
from orgs.selectors.access import person_named
from orgs.selectors.directory import access_user, name_key
from orgs.selectors.people import IS_MEMBER
from orgs.services.accounts import delete_account_if_unused
from orgs.services.directory_groups import apply_groups
from orgs.services.jobs import open_job
from orgs.services.members import (
    ERASE_JOB,
    enrol,
    journal_joining,
    offboard_member,
    require_joinable,
)
from orgs.services.orgs import lock_org
from orgs.services.people import get_or_create_person
from orgs.services.records import journal
from soulkeep.lib.errors import Conflict, Forbidden, Taken


def provisioner(access: Access) -> Access:
    """A SCIM key's powers, for the directory's services: those of whoever issued it."""
    key = access.key
    if key is None or key.purpose != ApiKey.Purpose.SCIM:
        raise Forbidden("That needs a key of kind `scim`.")
    return replace(access, role=Role.OWNER if key.manages_owners else Role.ADMIN, reach=EVERYWHERE)


@in_org
def list_new_members(access: Access) -> None:
    """Give an entry to those who have joined in other ways."""
    access.require_admin("see the directory")
    unlisted = Person.objects.filter(IS_MEMBER).exclude(
        id__in=DirectoryUser.objects.values("person")
    )
    rows = [
        DirectoryUser(
            org=access.org,
            person_id=person_id,
            name=email,
            name_key=name_key(email),
            address=email,
            attributes={
                "active": True,
                "emails": [{"value": email, "type": "work", "primary": True}],
            }
            | ({"displayName": name} if name else {}),
        )
        for person_id, name, email in unlisted.values_list("id", "name", "account__email")
    ]
    DirectoryUser.objects.bulk_create(rows, ignore_conflicts=True, batch_size=500)


@in_org
def add_user(access: Access, entry: UserEntry) -> DirectoryUser:
    """A member or an external person with the address keeps their memory, role and grants."""
    access.require_admin("provision people")
    lock_org(access)
    if entry.address:
        _free_address(access, entry.address)
    person = get_or_create_person(access, entry.address or f"scim:{entry.user_name}"[:200])
    user = DirectoryUser.objects.filter(person=person).first()
    if user and user.is_provisioned:
        raise Taken(f"{entry.address or entry.user_name} is already provisioned.")
    if person.account and person.account.email != entry.address:
        raise Taken(f"{entry.address or entry.user_name} is an alias of another member.")
    address = entry.address or ""
    return _store(
        access, user or DirectoryUser(org=access.org, person=person, address=address), entry
    )


@in_org
def change_user(access: Access, user: DirectoryUser, entry: UserEntry) -> DirectoryUser:
    """The caller read `user` under the org's lock."""
    access.require_admin("provision people")
    return _store(access, user, entry)


@in_org
def remove_user(access: Access, user: DirectoryUser) -> None:
    """They are offboarded. Their memory stays until an admin erases it."""
    access.require_admin("provision people")
    if user.person.is_member:
        offboard_member(access, user.person.user_id)
    journal(access, "directory.user_removed", {"person": str(user.person_id)})
    user.delete()


def _free_address(access: Access, address: str) -> None:
    """One who has left keeps their memory, under another name: this may be a new hire."""
    left = Person.objects.filter(account__email=address, offboarded_at__isnull=False).first()
    listed = DirectoryUser.objects.filter(person__account__email=address)
    if not (left and left.account) or open_job(ERASE_JOB, left.id).exists():
        return
    if listed.filter(is_provisioned=True).exists():  # Only deactivated.
        return
    listed.delete()
    name = f"left:{left.id.hex[:8]}:{address}"[:200]
    Alias.objects.filter(person=left, name=address).update(name=name)
    user_id = name if left.user_id == address else left.user_id
    Person.objects.filter(id=left.id).update(user_id=user_id, account=None, role="")
    delete_account_if_unused(left.account)
    journal(access, "user.address_changed", {"person": str(left.id)})


def _store(access: Access, user: DirectoryUser, entry: UserEntry) -> DirectoryUser:
    key, person = name_key(entry.user_name), user.person
    if DirectoryUser.objects.filter(name_key=key).exclude(id=user.id).exists():
        raise Taken(f"The userName {entry.user_name} is taken.")
    if person.is_member and not entry.is_active:
        offboard_member(access, person.user_id)
        person.refresh_from_db()
    if entry.address and entry.address != user.address:
        _readdress(access, person, entry.address)
        user.address = entry.address
    user.name, user.name_key, user.external_id = entry.user_name, key, entry.external_id or ""
    user.attributes, user.is_provisioned, user.updated_at = entry.attributes, True, timezone.now()
    user.is_enabled = entry.is_active
    user.save()
    if entry.is_active and (user.address or person.account_id) and not person.is_member:
        _admit(access, user)
    if entry.full_name:
        Person.objects.filter(id=person.id).update(name=entry.full_name)
    journal(access, "directory.user_saved", {"person": str(person.id), "active": entry.is_active})
    return access_user(access, user.id)


def _admit(access: Access, user: DirectoryUser) -> None:
    """With what their groups give. What they were given by hand ended when they left."""
    person = enrol(access, user.person.account or _account_of(user.address), role=Role.MEMBER)
    journal_joining(access, person)
    apply_groups(access, [user.id])


def _account_of(address: str) -> Account:
    """A new one has no password, so only whoever proves the address can sign in to it."""
    return Account.objects.get_or_create(email=address, defaults={"password": make_password(None)})[
        0
    ]


def _readdress(access: Access, person: Person, address: str) -> None:
    """An account may serve other orgs, so the person moves to another, and none is renamed."""
    if person_named(address) not in {None, person}:
        raise Taken(f"{address} names someone else here; an admin can merge the two.")
    if person.is_member and person.role == Role.OWNER:
        raise Conflict("An owner's address cannot be changed; give them another role first.")
    Alias.objects.get_or_create(org=access.org, name=address, person=person)
    person.user_id, old = address, person.account
    person.account = old and _account_of(address)
    person.save(update_fields=["user_id", "account"])
    if old and person.account:
        require_joinable(access, person.account)
        if AccountOrg.objects.filter(account=old, org=access.org).delete()[0]:
            AccountOrg.objects.create(account=person.account, org=access.org)
        if old.confined_to_id:  # Proving the new address would no longer end them.
            person.keys.filter(revoked_at=None).update(revoked_at=timezone.now())
        delete_account_if_unused(old)
        # Whoever has that address can now read their memory.
        reason = f"The identity provider changed your address to {address}."
        Opening.objects.create(org=access.org, person=person, reason=reason)
    journal(access, "user.address_changed", {"person": str(person.id)})
