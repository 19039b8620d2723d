from contextlib import suppress
from typing import cast

from allauth.account.utils import perform_login
from allauth.account.views import PasswordResetView
from django.contrib.auth import logout, update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from orgs.models import Account, Org
from orgs.schemas import Acceptance
from orgs.services import accounts, joining, mail
from soulkeep.console.base import choose_org
from soulkeep.console.errors import refusal_page
from soulkeep.lib.errors import NotFound, Refusal

# A cookie, not the session: sessions are stored, and an invite's token never is.
INVITE_COOKIE = "soulkeep_invite"


def sign_in(request: HttpRequest, account: Account, org: Org | None = None) -> HttpResponse:
    """By way of allauth, so that a second factor is still asked for."""
    if request.user != account:
        logout(request)
    if org:
        choose_org(request, org)
    return cast(HttpResponse, perform_login(request, account))


def inviting_org(request: HttpRequest, email: str) -> Org | None:
    """The org whose invite, to this address, the browser has lately opened."""
    with suppress(NotFound), joining.open_invite(request.COOKIES.get(INVITE_COOKIE, "")) as invite:
        return invite.org if invite.email == email else None
    return None


@never_cache
@require_GET
def sign_in_by_link(request: HttpRequest, token: str) -> HttpResponse:
    try:
        return sign_in(request, accounts.redeem_sign_in_link(token))
    except Refusal as refusal:
        return refusal_page(request, refusal)


@never_cache
@require_http_methods(["GET", "POST"])
def join(request: HttpRequest, token: str) -> HttpResponse:
    try:
        with joining.open_invite(token) as invite:
            account = joining.invited_account(invite)
    except Refusal as refusal:
        return refusal_page(request, refusal)
    is_signed_in = request.user == account
    name = request.POST.get("name", invite.name)
    context = {"title": f"Join {invite.org.name}", "invite": invite, "name": name}
    context |= {"account": account, "is_signed_in": is_signed_in}
    context["has_form"] = is_signed_in or not account or joining.joins_by_password(account)
    status = 200
    if request.method == "POST":
        try:
            if account and is_signed_in:
                choose_org(request, joining.join_signed_in(token, account).org)
                update_session_auth_hash(request, account)  # A mailed link ends other logins.
                return redirect("admin:index")
            password = request.POST.get("password")
            acceptance = Acceptance.of(
                token=token, name=invite.email if account else name, password=password
            )
            person = joining.join_with_password(acceptance)
            return sign_in(request, cast(Account, person.account), invite.org)
        except Refusal as refusal:
            context["error"], status = refusal.detail, refusal.status
    response = render(request, "signin/join.html", context, status=status)
    response.set_cookie(
        INVITE_COOKIE, token, 3600, secure=request.is_secure(), httponly=True, samesite="Lax"
    )
    return response


class ResetPassword(PasswordResetView):  # type: ignore[misc]
    def get_template_names(self) -> list[str]:
        return ["account/password_reset.html" if mail.is_configured() else "signin/no_mail.html"]
