"""Django's part in monitoring."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from soulkeep import health
from soulkeep.lib import logs
from soulkeep.monitoring import metrics

Responder = Callable[[HttpRequest], HttpResponse]

PROBES: dict[str, Responder] = {
    "/healthz": health.alive,
    "/readyz": health.ready,
    "/metrics": metrics.scrape,
}


def answer_probes(respond: Responder) -> Responder:
    """First of all, since probes come over plain HTTP, and to each host under its own name."""

    def answer(request: HttpRequest) -> HttpResponse:
        return PROBES.get(request.path, respond)(request)

    return answer


def name_route(respond: Responder) -> Responder:
    """By its pattern: a path can hold a user id or an invite's token."""

    def name(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        if match := request.resolver_match:
            logs.note(route=f"/{match.route}")
        return response

    return name
