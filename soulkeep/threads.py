"""Running Django behind the ASGI entry, on threads that the orgs take turns at.

Django's own ASGI handler starts a thread for each request, without bound, and reads the whole body
before a view can refuse it. A fixed pool bounds the database connections too.
"""

from contextlib import suppress
from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.conf import settings
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request, cookie_parser
from starlette.types import ASGIApp, Receive, Scope, Send

from orgs import tokens
from soulkeep.lib.regulars import find_regular
from soulkeep.lib.responding import respond
from soulkeep.lib.turns import Anonymous, FairPool, caller, lane

# A body up to this size is read before it gets a thread, which a slow client would hold.
HELD_BYTES = 64 * 1024
# Where a false key is refused before a body is waited for.
_KEYED = ("/api/v1/", "/v1/", "/mcp", "/scim/")
PROBES = ("/healthz", "/readyz", "/metrics")


def on_threads(wsgi: Any) -> ASGIApp:
    adapter = WSGIMiddleware(wsgi)
    adapter.executor = FairPool(settings.WEB_THREADS, "django")

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if not _is_small(scope):
            await cast(ASGIApp, adapter)(scope, receive, send)
            return
        with suppress(ClientDisconnect):
            await respond(wsgi, adapter.executor, scope, await Request(scope, receive).body(), send)

    return serve


def _is_small(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    declared = headers.get("content-length", "" if "transfer-encoding" in headers else "0")
    return scope["type"] == "http" and declared.isdecimal() and int(declared) <= HELD_BYTES


def choose_lane(scope: Scope) -> None:
    """An org's, for a key or a login that has been found good. All else shares one.

    So a forged one can neither enter an org's lane nor open lanes without number.
    """
    if scope["type"] != "http":
        return
    if scope["path"] in PROBES:
        lane.set(Anonymous.PROBES)
    elif regular := find_regular(secret := _secret_of(Headers(scope=scope))):
        lane.set(regular.org_id)
        caller.set(regular.caller)
    else:
        lane.set(Anonymous.STRANGERS)
        claimed = scope["path"].startswith(_KEYED) and tokens.org_of(secret, tokens.API_KEY)
        caller.set(claimed or (scope.get("client") or [None])[0])


def _secret_of(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    cookies = cookie_parser(headers.get("cookie", ""))
    return headers.get("x-api-key") or cookies.get(settings.SESSION_COOKIE_NAME, "")
