"""Refusals, as pages."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from soulkeep.api import problems
from soulkeep.console.wording import refusal_text
from soulkeep.lib.errors import Forbidden, NotFound, Refusal, TooLarge
from soulkeep.lib.uploads import check_upload_size

HEADINGS = {403: "You cannot do this", 404: "Not found", 409: "Nothing was changed"}

Responder = Callable[[HttpRequest], HttpResponse]


def refusal_context(refusal: Refusal) -> dict[str, object]:
    title = HEADINGS.get(refusal.status, "That did not work")
    return {"title": title, "detail": refusal_text(refusal)}


def refusal_page(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return render(request, "signin/refusal.html", refusal_context(refusal), status=refusal.status)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith(("/console/", "/accounts/")):
        return refusal_page(request, NotFound("There is no such page."))
    return problems.not_found(request, exception)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    """allauth's, when it wants a password confirmed and the account has none."""
    detail = "If your account has no password yet, set one from the account menu and try again."
    return refusal_page(request, Forbidden(detail))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refusal_page(request, Forbidden("The form has expired. Go back, reload, and try again."))


def refuse_large_forms(respond: Responder) -> Responder:
    """Middleware. It goes before the CSRF check, which would read all of an upload."""

    def check(request: HttpRequest) -> HttpResponse:
        declared = request.META.get("CONTENT_LENGTH") or ""
        if declared.isdecimal() and not request.path.startswith(("/api/", "/scim/")):
            try:
                is_soul = request.path == reverse("admin:import_soul")
                check_upload_size(int(declared), "archive_bytes" if is_soul else "upload_bytes")
            except TooLarge as refusal:
                return refusal_page(request, refusal)
        return respond(request)

    return check
