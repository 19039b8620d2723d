"""Invites: single-use, expiring and stored hashed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.urls import reverse
from django.utils import timezone

from common.crypto import sha256_hex
from common.errors import Conflict, Forbidden, Invalid, NotFound
from common.throttle import throttle
from orgs import tokens
from orgs.access import Access, in_org
from orgs.models import Account, Invite, Role
from orgs.schemas import Acceptance, Joined, NewInvite
from orgs.selectors.access import access_of_key, person_named
from orgs.selectors.people import visible_invites
from orgs.services.keys import journal_key, mint_key
from orgs.services.members import enrol, journal_joining, require_power_over
from orgs.services.records import journal
from orgs.services.scopes import describe_grants, give_grants
from orgs.tenancy import org_transaction

LIFETIME = timedelta(days=7)
PASSWORD_ATTEMPTS = 5
UNUSABLE = "This invite does not exist, has expired or has been used."


class Invitation(NamedTuple):
    invite: Invite
    token: str

    @property
    def url(self) -> str:
        return settings.PUBLIC_URL + reverse("join", args=[self.token])


@in_org
def invite_member(access: Access, new: NewInvite) -> Invitation:
    """Invite an address. A newer invite replaces an open one."""
    access.require_admin("invite people")
    require_power_over(access, new.role)
    known = person_named(new.email)
    if known and known.is_member:
        raise Conflict(f"{new.email} is already a member.")
    token = tokens.new_token(tokens.INVITE, access.org.id)
    invite, _ = Invite.objects.update_or_create(
        org=access.org,
        email=new.email,
        defaults={
            "inviter": access.member,
            "role": new.role,
            "token_hash": sha256_hex(token),
            "expires_at": timezone.now() + LIFETIME,
        },
    )
    invite.grants.all().delete()
    give_grants(access, new.scopes, invite=invite)
    payload = {"invite": str(invite.id), "role": new.role, "grants": describe_grants(new.scopes)}
    journal(access, "user.invited", payload)
    return Invitation(invite, token)


@in_org
def revoke_invite(access: Access, invite_id: UUID) -> None:
    deleted, _ = visible_invites(access).filter(id=invite_id).delete()
    if not deleted:
        raise NotFound("No such invite.")
    journal(access, "user.invite_revoked", {"invite": str(invite_id)})


@contextmanager
def open_invite(token: str) -> Iterator[Invite]:
    """The invite that a token, as the only credential, opens; locked, in its org's transaction."""
    org_id = tokens.org_of(token, tokens.INVITE)
    if org_id is None:
        raise NotFound(UNUSABLE)
    with org_transaction(org_id):
        usable = Invite.objects.filter(token_hash=sha256_hex(token), expires_at__gt=timezone.now())
        invite = usable.select_related("org").select_for_update(of=["self"]).first()
        if invite is None:
            raise NotFound(UNUSABLE)
        yield invite


def accept_invite(acceptance: Acceptance) -> Joined:
    with open_invite(acceptance.token) as invite:
        # The inviter's rights were checked when it was made, and it is deleted if they change.
        inviter = Access.operator(invite.org)
        person = enrol(inviter, _account_for(invite, acceptance), role=Role(invite.role))
        invite.grants.update(invite=None, person=person)
        key, token = mint_key(inviter, name="First key", member=person)
        joiner = access_of_key(key)
        invite.delete()
        journal_joining(joiner, person)
        journal_key(joiner, key)
    return Joined(user_id=person.user_id, api_key=token)


def _account_for(invite: Invite, acceptance: Acceptance) -> Account:
    """An existing account must prove itself; its password is never set from here."""
    if account := Account.objects.filter(email=invite.email).first():
        if not account.has_usable_password():
            raise Forbidden(
                "This address has an account with no password; the operator can add it to the org "
                "with `soulkeep user add`."
            )
        refusal = "Too many attempts at this account's password; wait a minute."
        throttle(f"passwords:{account.id}", per_minute=PASSWORD_ATTEMPTS, refusal=refusal)
        if not account.check_password(acceptance.password):
            raise Forbidden("This address already has an account; give that account's password.")
        return account
    account = Account(email=invite.email, name=acceptance.name, confined_to=invite.org)
    try:
        validate_password(acceptance.password, account)
    except ValidationError as error:
        raise Invalid.field("password", error.messages[0]) from None
    account.set_password(acceptance.password)
    try:
        account.save()
    except IntegrityError:
        raise Conflict("This address has just been given an account; try again.") from None
    return account
