"""The entry that gunicorn serves."""

import gc
import os
from collections.abc import Callable
from importlib import import_module

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from django.utils.module_loading import import_string
from starlette.types import ASGIApp, Receive, Scope, Send

from soulkeep.lib import logs
from soulkeep.proxies import behind_proxies
from soulkeep.threads import choose_lane, on_threads

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulkeep.settings")

_django = on_threads(get_wsgi_application())
# These wait on models and clients, and so are async. Their models can be imported only now.
_gateway: ASGIApp = import_string("soulkeep.gateway.http.application")
_mcp: ASGIApp = import_string("soulkeep.mcp.http.application")
_oauth = import_module("soulkeep.oauth.http")
_activity = import_module("soulkeep.api.activity")
_observed: Callable[[ASGIApp], ASGIApp] = import_string("soulkeep.monitoring.requests.observed")


async def _route(scope: Scope, receive: Receive, send: Send) -> None:
    choose_lane(scope)
    if scope["type"] == "lifespan" or scope["path"].rstrip("/") == "/mcp":
        logs.note(route="/mcp")
        await _mcp(scope, receive, send)
    elif scope["type"] == "http" and scope["path"].startswith("/v1/"):
        await _gateway(scope, receive, send)
    elif scope["type"] == "http" and scope["path"] in _oauth.ROUTES:
        logs.note(route=scope["path"])
        await _oauth.application(scope, receive, send)
    elif scope["type"] == "http" and _activity.PATH.fullmatch(scope["path"]):
        logs.note(route="/api/v1/souls/<str:soul>/activity/stream")
        await _activity.application(scope, receive, send)
    else:
        await _django(scope, receive, send)


application = behind_proxies(_observed(_route))

# Loaded now, so that the first request waits for neither, and forked processes share both.
get_resolver().check()
import_string("memory.embedders.warm_up")()
gc.freeze()  # Or every full collection would walk, and so copy, all that was just loaded.
