"""The page behind an invite's link."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views import View

from common.errors import Refusal
from orgs.schemas import Acceptance
from orgs.services.invites import accept_invite

TEMPLATE = "pages/join.html"


class JoinPage(View):
    def get(self, request: HttpRequest, token: str) -> HttpResponse:
        return render(request, TEMPLATE)

    def post(self, request: HttpRequest, token: str) -> HttpResponse:
        name, password = request.POST.get("name"), request.POST.get("password")
        try:
            joined = accept_invite(Acceptance.of(token=token, name=name, password=password))
        except Refusal as refusal:
            context = {"error": refusal.detail, "name": name}
            return render(request, TEMPLATE, context, status=refusal.status)
        return render(request, TEMPLATE, {"joined": joined})
