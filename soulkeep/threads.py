"""Running Django behind the ASGI entry, on threads that the orgs take turns at."""

from typing import Any, cast

from a2wsgi import WSGIMiddleware
from django.conf import settings
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Scope

from common.turns import FairPool, lane
from orgs import tokens


def on_threads(wsgi: Any) -> ASGIApp:
    """Django's own ASGI handler starts a thread for each request, without bound, and reads the
    whole body before a view can refuse it. A fixed pool bounds the database connections too.
    """
    middleware = WSGIMiddleware(wsgi)
    middleware.executor = FairPool(settings.WEB_THREADS, "django")
    return cast(ASGIApp, middleware)


def choose_lane(scope: Scope) -> None:
    """By the org that the key names. It is checked later, and a false one gains only a 401.

    All that bears no key, such as the console, shares one more lane.
    """
    if scope["type"] == "http":
        token = Headers(scope=scope).get("authorization", "").partition(" ")[2].strip()
        lane.set(tokens.org_of(token, tokens.API_KEY))
