"""Running Django behind the ASGI entry, on threads that the orgs take turns at.

Django's own ASGI handler starts a thread for each request, without bound, and reads the whole body
before a view can refuse it. A fixed pool bounds the database connections too.
"""

import asyncio
from contextlib import closing
from contextvars import copy_context
from io import BytesIO
from typing import Any, cast

from a2wsgi.wsgi import Body, build_environ
from django.conf import settings
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from orgs import tokens
from soulkeep.lib.turns import FairPool, lane

# Passing between the event loop and a thread is slow, and a slow client would hold the thread. So
# up to this much of a request is read before it gets one, and of an answer sent after it is freed.
HELD_BYTES = 64 * 1024
PROBES = ("/healthz", "/readyz", "/metrics")


def on_threads(wsgi: Any) -> ASGIApp:
    threads = FairPool(settings.WEB_THREADS, "django")

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        try:
            environ = await _environ(Request(scope, receive))
        except ClientDisconnect:
            return None
        loop, answer = asyncio.get_running_loop(), _Answer(send)
        await loop.run_in_executor(threads, copy_context().run, answer.make, wsgi, environ)
        return await answer.flush(is_last=True)

    return serve


def choose_lane(scope: Scope) -> None:
    """By the org that the key names. It is checked later, and a false one gains only a 401.

    All that bears no key, such as the console, shares one more lane; but not the probes.
    """
    if scope["type"] == "http" and scope["path"] in PROBES:
        lane.set(PROBES)
    elif scope["type"] == "http":
        token = Headers(scope=scope).get("authorization", "").partition(" ")[2].strip()
        lane.set(tokens.org_of(token, tokens.API_KEY))


async def _environ(request: Request) -> Any:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) <= HELD_BYTES:
        body: Any = BytesIO(await request.body())
    else:
        body = Body(asyncio.get_running_loop(), cast(Any, request.receive))
    return build_environ(cast(Any, request.scope), body)


class _Answer:
    def __init__(self, send: Send) -> None:
        self._send, self._loop = send, asyncio.get_running_loop()
        self._start: Message | None = None
        self._held = bytearray()

    def make(self, wsgi: Any, environ: Any) -> None:
        """On the thread."""
        with closing(wsgi(environ, self._start_response)) as response:
            for chunk in response:
                self._held += chunk
                if len(self._held) > HELD_BYTES:
                    asyncio.run_coroutine_threadsafe(self.flush(), self._loop).result()

    async def flush(self, *, is_last: bool = False) -> None:
        start, body, self._start, self._held = self._start, bytes(self._held), None, bytearray()
        if start:
            await self._send(start)
        await self._send({"type": "http.response.body", "body": body, "more_body": not is_last})

    def _start_response(self, status: str, headers: list[tuple[str, str]]) -> None:
        encoded = [(n.lower().encode("latin1"), v.strip().encode("latin1")) for n, v in headers]
        self._start = {"type": "http.response.start", "status": int(status[:3]), "headers": encoded}
