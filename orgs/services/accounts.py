"""Accounts: proving an address, links that sign in, and ending logins."""

from contextlib import suppress
from functools import partial

from allauth.account.forms import default_token_generator as reset_tokens
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import IntegrityError, connection, transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from orgs.access import Access
from orgs.models import Account, AccountOrg, ApiKey, Person
from orgs.selectors.keys import is_usable, keys_held_or_issued_by
from orgs.selectors.people import access_member
from orgs.services.records import journal
from orgs.tenancy import run_in_org
from soulkeep.lib.errors import Forbidden, Invalid, NotFound
from soulkeep.lib.schemas import as_uuid
from soulkeep.lib.throttle import throttle

PASSWORD_ATTEMPTS = 5


def choose_password(account: Account, password: str) -> None:
    try:
        validate_password(password, account)
    except ValidationError as error:
        raise Invalid.field("password", error.messages[0]) from None
    account.set_password(password)


def require_password(account: Account, password: str) -> None:
    refusal = "Too many attempts at this account's password; wait a minute."
    throttle(f"passwords:{account.id}", per_minute=PASSWORD_ATTEMPTS, refusal=refusal)
    if not account.check_password(password):
        raise Forbidden("This address already has an account; give that account's password.")


def mark_address_verified(
    account: Account, *, keeps_password: bool = False, keeps_second_factor: bool = False
) -> None:
    """The address's owner has turned up. Whoever made the account from a link may be another,
    so all that they could get back in with ends, but for what the owner has just shown.
    """
    org = account.confined_to
    if org is None:
        return
    if not keeps_password:
        account.set_unusable_password()
    account.login_round += 1
    with transaction.atomic():
        account.save(update_fields=["password", "login_round"])
        if not keeps_second_factor:
            Authenticator.objects.filter(user=account).delete()
    account.confined_to = None
    run_in_org(org.id, partial(_end_unverified_credentials, Access.operator(org), account))


def _end_unverified_credentials(access: Access, account: Account) -> None:
    """The account counts as verified only once they have ended, so a crash cannot spare them."""
    # Issuing waits for this lock, and then finds its own credential ended.
    person = Person.objects.select_for_update(no_key=True).filter(account=account).first()
    Account.objects.filter(pk=account.pk).update(confined_to=None)
    if person is None:
        return
    keys = list(keys_held_or_issued_by(person).filter(is_usable()).values_list("id", flat=True))
    invites = list(person.invites.values_list("id", flat=True))
    ApiKey.objects.filter(id__in=keys).update(revoked_at=timezone.now())
    person.invites.all().delete()
    cause = journal(access, "user.address_verified", {"person": str(person.id)})
    for key_id in keys:
        journal(access, "credential.revoked", {"key": str(key_id)}, cause=cause)
    for invite_id in invites:
        journal(access, "user.invite_revoked", {"invite": str(invite_id)}, cause=cause)


def account_vouched_by_provider(email: str, name: str, *, is_invited: bool) -> Account:
    """The account of an address that the sign-in provider has verified. There is no sign-up."""
    account = Account.objects.filter(email=email).first()
    if account is None and not is_invited:
        raise NotFound(f"{email} has no account here; open the link in your invite first.")
    if account is None:
        account = Account(email=email, name=name)
        account.set_unusable_password()
        account.save()
    mark_address_verified(account)
    return account


def end_logins(account: Account) -> None:
    Account.objects.filter(pk=account.pk).update(login_round=F("login_round") + 1)


def operators_link(access: Access, user_id: str, *, to_reset: bool = False) -> str:
    """A link that signs a member in, or lets them choose a password."""
    # An account may belong to several orgs, so no org's admin may have one.
    if not access.is_operator:
        raise Forbidden("Only the operator can make a sign-in link.")
    account = Account.objects.get(pk=access_member(access, user_id).account_id or "")
    if to_reset:
        return reset_link(account)
    token = f"{account.id.hex}-{_SignInTokens().make_token(account)}"
    return settings.PUBLIC_URL + reverse("sign_in_by_link", args=[token])


def reset_link(account: Account) -> str:
    key = [user_pk_to_url_str(account), reset_tokens.make_token(account)]
    return settings.PUBLIC_URL + reverse("account_reset_password_from_key", args=key)


@transaction.atomic
def redeem_sign_in_link(token: str) -> Account:
    account_id, _, proof = token.partition("-")
    account = Account.objects.select_for_update().filter(id__in=[as_uuid(account_id)]).first()
    if account is None or not _SignInTokens().check_token(account, proof):
        raise NotFound("This link has been used or has expired; the operator can make another.")
    account.last_login = timezone.now()
    account.save(update_fields=["last_login"])
    return account


class _SignInTokens(PasswordResetTokenGenerator):
    key_salt = "sign-in link"

    def _make_hash_value(self, user: Account, timestamp: int) -> str:
        """It works once, because signing in changes `last_login`."""
        return f"{user.pk}{user.password}{user.login_round}{user.last_login}{timestamp}"


def delete_account_if_unused(account: Account) -> None:
    if AccountOrg.objects.filter(account=account).exists():
        return
    account_id = str(account.id)
    # An org that they have left still refers to it, and only the key's own check can see that.
    with suppress(IntegrityError), transaction.atomic():
        account.delete()
        connection.check_constraints()
    for session in Session.objects.iterator():
        if session.get_decoded().get(SESSION_KEY) == account_id:
            session.delete()
