"""The page on which a member lets an OAuth client in. It spans their orgs, as no other does."""

from typing import NamedTuple, cast
from urllib.parse import urlsplit

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from orgs.access import Access
from orgs.clients import LOCAL, is_document, place_of
from orgs.connection_schemas import ConnectionRequest
from orgs.models import Account
from orgs.policy import policy_of
from orgs.selectors.access import access_of_login
from orgs.selectors.orgs import orgs_of
from orgs.services.connections import connect
from orgs.tenancy import org_transaction
from soulkeep.console.errors import refusal_page
from soulkeep.lib.errors import Invalid, Refusal
from soulkeep.oauth.consent import answer_address, read_request
from souls.models import Soul
from souls.selectors.souls import working_souls


class Offer(NamedTuple):
    access: Access
    souls: list[Soul]
    # Why this org has nothing to offer.
    obstacle: str = ""


@never_cache
@login_required
@require_http_methods(["GET", "POST"])
def consent(request: HttpRequest) -> HttpResponse:
    account = cast(Account, request.user)
    try:
        asked = read_request(request.GET.get("request", ""))
        offers = [_offer(access_of_login(account, org), asked) for org in orgs_of(account)]
    except Refusal as refusal:
        return refusal_page(request, refusal)
    if request.method == "GET":
        return _page(request, asked, offers)
    try:
        answer = _decide(request, asked, offers)
    except Refusal as refusal:
        return _page(request, asked, offers, refusal)
    # Not `redirect`, which refuses an app's own scheme.
    return HttpResponse(status=303, headers={"Location": answer_address(asked, **answer)})


def _offer(access: Access, asked: ConnectionRequest) -> Offer:
    if not policy_of(access.org).admits_client(asked.client_id, asked.redirect_uri):
        place = place_of(asked.redirect_uri)
        return Offer(access, [], f"Its admins have not allowed this client, at {place}.")
    if not access.may_read_content:
        return Offer(access, [], "You are an auditor there, and cannot open memory.")
    with org_transaction(access.org.id):
        souls = list(working_souls(access))
    return Offer(access, souls, "" if souls else "It has no soul that you can use.")


def _decide(request: HttpRequest, asked: ConnectionRequest, offers: list[Offer]) -> dict[str, str]:
    if request.POST.get("decision") != "allow":
        return {"error": "access_denied"}
    may_write = request.POST.get("level") == "write"
    for offer in offers:
        for soul in offer.souls:
            if str(soul.id) == request.POST.get("soul"):
                return {"code": connect(offer.access, asked, soul_id=soul.id, may_write=may_write)}
    raise Invalid("Choose one of these souls.")


def _page(
    request: HttpRequest,
    asked: ConnectionRequest,
    offers: list[Offer],
    fault: Refusal | None = None,
) -> HttpResponse:
    souls = [soul for offer in offers for soul in offer.souls]
    meant = (request.POST.get("soul") or asked.soul or "").lower()
    place = place_of(asked.redirect_uri)
    context = {
        "title": f"Connect {asked.client_name}",
        "asked": asked,
        "offers": offers,
        "souls": souls,
        "chosen": next((s for s in souls if meant in {str(s.id), s.name.lower(), s.did}), None),
        "is_read_only": not asked.wants_write or request.POST.get("level") == "read",
        "place": place,
        "is_local": place == LOCAL or place.endswith(":"),
        "publisher": is_document(asked.client_id) and place_of(asked.client_id),
        "error": fault and fault.detail,
    }
    response = render(
        request, "signin/consent.html", context, status=fault.status if fault else 200
    )
    # Browsers hold the form's redirect to this, and also wherever the client then sends them on.
    onward = sorted({"https:", f"{urlsplit(asked.redirect_uri).scheme}:"})
    vars(response)["_csp_update"] = {"form-action": onward}
    return response
