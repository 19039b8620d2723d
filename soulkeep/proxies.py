"""Who a request came from, and how. Only the proxies that the operator names are believed."""

from typing import Any, cast
from urllib.parse import urlsplit

from django.conf import settings
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware


def behind_proxies(application: ASGIApp) -> ASGIApp:
    if settings.TRUSTED_PROXIES:
        trusting = ProxyHeadersMiddleware(cast(Any, application), settings.TRUSTED_PROXIES)
        return cast(ASGIApp, trusting)
    public = urlsplit(settings.PUBLIC_URL)
    if public.scheme != "https":
        return application

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        # Some proxy ends TLS for that name, so the links in answers must keep to it.
        if scope["type"] == "http" and Headers(scope=scope).get("host") == public.netloc:
            scope["scheme"] = "https"
        await application(scope, receive, send)

    return serve
