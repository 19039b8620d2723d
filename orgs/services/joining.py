"""Accepting an invite. Its token is the only credential."""

from collections.abc import Iterator
from contextlib import contextmanager

from allauth.mfa.utils import is_mfa_enabled
from django.db import IntegrityError
from django.db.models import Q
from django.utils import timezone

from orgs import tokens
from orgs.access import Access
from orgs.models import Account, Invite, Person, Role
from orgs.schemas import Acceptance, Joined
from orgs.scopes import Level
from orgs.selectors.access import access_of_member, person_named
from orgs.services.accounts import choose_password, mark_address_verified, require_password
from orgs.services.keys import journal_key, store_key
from orgs.services.members import enrol, journal_joining, require_power_over
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.errors import Conflict, Forbidden, NotFound

UNUSABLE = "This invite does not exist, has expired or has been used."


@contextmanager
def open_invite(token: str) -> Iterator[Invite]:
    """The invite that a token opens; locked, in its org's transaction."""
    org_id = tokens.org_of(token, tokens.INVITE)
    if org_id is None:
        raise NotFound(UNUSABLE)
    with org_transaction(org_id):
        opened = Q(token_hash=sha256_hex(token)) | Q(mailed_token_hash=sha256_hex(token))
        usable = Invite.objects.filter(opened, expires_at__gt=timezone.now())
        invite = usable.select_related("org").select_for_update(of=["self"]).first()
        if invite is None:
            raise NotFound(UNUSABLE)
        yield invite


def invited_account(invite: Invite) -> Account | None:
    return Account.objects.filter(email=invite.email).first()


def joins_by_password(account: Account) -> bool:
    return account.has_usable_password() and not is_mfa_enabled(account)


def accept_invite(acceptance: Acceptance) -> Joined:
    """Join, and get a first key."""
    with open_invite(acceptance.token):
        joiner = access_of_member(person := join_with_password(acceptance))
        key, token = store_key(joiner, name="First key", member=person)
        journal_key(joiner, key)
    return Joined(user_id=person.user_id, api_key=token)


def join_with_password(acceptance: Acceptance) -> Person:
    """An existing account must prove itself; its password is never set from here."""
    with open_invite(acceptance.token) as invite:
        account = invited_account(invite)
        if account is None:
            account = _new_account(invite, acceptance)
        elif joins_by_password(account):
            require_password(account, acceptance.password)
        else:
            raise Forbidden(
                "This address has an account that a password alone does not open; open the "
                "invite's link in a browser, and sign in."
            )
        return _join(invite, account, acceptance.token)


def join_signed_in(token: str, account: Account) -> Person:
    with open_invite(token) as invite:
        if account.email != invite.email:
            raise Forbidden(f"This invite is for {invite.email}.")
        return _join(invite, account, token)


def _join(invite: Invite, account: Account, token: str) -> Person:
    if _is_mailed(invite, token):  # One person has shown both the account and its mail.
        mark_address_verified(account, keeps_password=True, keeps_second_factor=True)
    if invite.inviter:
        _recheck(invite, invite.inviter, account)
    person = enrol(Access.operator(invite.org), account, role=Role(invite.role))
    invite.grants.update(invite=None, person=person)
    invite.delete()
    journal_joining(access_of_member(person), person)
    return person


def _is_mailed(invite: Invite, token: str) -> bool:
    return sha256_hex(token) == invite.mailed_token_hash


def _recheck(invite: Invite, inviter: Person, account: Account) -> None:
    """The inviter's rights, and what the org knows of the address, may have changed since."""
    access = access_of_member(inviter)
    scopes = [grant.scope for grant in invite.grants.select_related("node")]
    manages = invite.role == Role.MEMBER and all(
        access.reach.covers(s, Level.MANAGE) for s in scopes
    )
    if not (inviter.is_member and (access.is_admin or manages)):
        raise NotFound(UNUSABLE)
    require_power_over(access, invite.role)
    if not access.is_admin and account.confined_to_id and person_named(invite.email):
        raise Conflict(
            "The org now holds memory for this address, which a copied link cannot open. Use the "
            "link in the invite's mail, or ask an admin for an invite."
        )


def _new_account(invite: Invite, acceptance: Acceptance) -> Account:
    confined_to = None if _is_mailed(invite, acceptance.token) else invite.org
    account = Account(email=invite.email, name=acceptance.name, confined_to=confined_to)
    choose_password(account, acceptance.password)
    try:
        account.save()
    except IntegrityError:
        raise Conflict("This address has just been given an account; try again.") from None
    return account
