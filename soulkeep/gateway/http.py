"""`/v1/chat/completions` and `/v1/models`, as an ASGI application."""

import asyncio
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from orgs.access import Access, in_org
from soulkeep.api.authentication import admit, bearer_token
from soulkeep.gateway.calls import prepare
from soulkeep.gateway.relay import Connections, Relay
from soulkeep.lib.bodies import read_body
from soulkeep.lib.bridge import in_thread
from soulkeep.lib.documents import load_json
from soulkeep.lib.errors import NotFound, Refusal
from soulkeep.lib.failures import FORESEEN, as_refusal
from soulkeep.lib.schemas import is_storable
from souls.models import Soul
from souls.selectors.souls import access_soul, working_souls

CHAT, MODELS = "/v1/chat/completions", "/v1/models"

_CONNECTIONS: WeakKeyDictionary[asyncio.AbstractEventLoop, Connections] = WeakKeyDictionary()


class _Client:
    def __init__(self, send: Send) -> None:
        self._send, self._has_started = send, False

    async def start(self, status: int, headers: dict[str, str]) -> None:
        self._has_started = True
        encoded = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        await self._send({"type": "http.response.start", "status": status, "headers": encoded})

    async def write(self, content: bytes) -> None:
        await self._send({"type": "http.response.body", "body": content, "more_body": True})

    async def answer(self, value: object, status: int = 200, **headers: str) -> None:
        await self.start(status, {"content-type": "application/json", **headers})
        await self.write(to_json(value))

    async def refuse(self, refusal: Refusal) -> None:
        error = {
            "message": refusal.detail,
            "type": "server_error" if refusal.status >= 500 else "invalid_request_error",
            "param": refusal.errors[0].field if refusal.errors else None,
            "code": refusal.status.name.lower(),
        }
        if self._has_started:  # Only a stream can have; clients raise on such an event.
            await self.write(b"\n\ndata: " + to_json({"error": error}) + b"\n\n")
            return
        headers = dict(refusal.headers)
        if refusal.status == 409:  # Or the stock client would try again, to no end.
            headers["x-should-retry"] = "false"
        await self.answer({"error": error}, refusal.status, **headers)

    async def end(self) -> None:
        if self._has_started:
            await self._send({"type": "http.response.body"})


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    client = _Client(send)
    try:
        await _serve(Request(scope, receive), client)
    except FORESEEN as error:
        await client.refuse(as_refusal(error))
    except ClientDisconnect:
        return
    await client.end()


async def _serve(request: Request, client: _Client) -> None:
    access, path = await in_thread(admit, bearer_token(request)), request.scope["path"]
    if (request.method, path) == ("POST", CHAT):
        body = await read_body(request)
        call = await in_thread(lambda: prepare(access, load_json(body)))
        connections = _CONNECTIONS.setdefault(asyncio.get_running_loop(), Connections())
        await _while_connected(request, Relay(call, client).run(connections))
    elif request.method == "GET" and path == MODELS:
        await client.answer({"object": "list", "data": await in_thread(_models, access)})
    elif request.method == "GET" and path.startswith(f"{MODELS}/") and is_storable(path):
        name = path.removeprefix(f"{MODELS}/")
        await client.answer(_model(await in_thread(access_soul, access, name), name))
    else:
        raise NotFound(f"The gateway has only POST {CHAT} and GET {MODELS}.")


async def _while_connected(request: Request, work: Coroutine[Any, Any, None]) -> None:
    # The body has been read, so the only message left to come is that the client has gone.
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
        has_left = working.cancel()
    with suppress(asyncio.CancelledError):
        await working
    if has_left:
        raise ClientDisconnect


@in_org
def _models(access: Access) -> list[dict[str, object]]:
    souls = list(working_souls(access))
    names = Counter(soul.name.casefold() for soul in souls)
    return [_model(s, s.name if names[s.name.casefold()] == 1 else str(s.id)) for s in souls]


def _model(soul: Soul, name: str) -> dict[str, object]:
    created = int(soul.created_at.timestamp())
    return {"id": name, "object": "model", "created": created, "owned_by": "soulkeep"}
