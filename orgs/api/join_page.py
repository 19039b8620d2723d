"""The page behind an invite's link."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from common.errors import Refusal
from orgs.schemas import Acceptance
from orgs.services.invites import accept_invite, open_invite

TEMPLATE = "pages/join.html"


@never_cache
@require_http_methods(["GET", "POST"])
def join(request: HttpRequest, token: str) -> HttpResponse:
    name, password = request.POST.get("name"), request.POST.get("password")
    context: dict[str, object] = {"name": name}
    try:
        with open_invite(token) as invite:
            context["invite"] = invite
        if request.method == "POST":
            acceptance = Acceptance.of(token=token, name=name, password=password)
            context["joined"] = accept_invite(acceptance)
    except Refusal as refusal:
        return render(request, TEMPLATE, context | {"error": refusal.detail}, status=refusal.status)
    return render(request, TEMPLATE, context)
