"""All that is under `/v1`, as an ASGI application."""

import asyncio
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from memory.context.services import responses
from orgs.access import Access, in_org
from soulkeep.api.authentication import admit, bearer_token
from soulkeep.gateway.calls import count_tokens, prepare, prepare_request
from soulkeep.gateway.protocols import messages_in
from soulkeep.gateway.protocols.messages_out import MessagesTranslator, error_of
from soulkeep.gateway.protocols.responses_in import ResponsesRequest
from soulkeep.gateway.protocols.responses_out import ResponsesTranslator
from soulkeep.gateway.protocols.translating import Translator
from soulkeep.gateway.relay import Connections, Relay
from soulkeep.gateway.requests import ChatRequest
from soulkeep.lib.bodies import read_body
from soulkeep.lib.bridge import in_thread
from soulkeep.lib.documents import load_json
from soulkeep.lib.errors import NotFound, Refusal
from soulkeep.lib.failures import FORESEEN, as_refusal
from soulkeep.lib.logs import note
from soulkeep.lib.schemas import is_storable
from souls.models import Soul
from souls.selectors.souls import access_soul, working_souls

CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
COUNT, MODELS = "/v1/messages/count_tokens", "/v1/models"

_CONNECTIONS: WeakKeyDictionary[asyncio.AbstractEventLoop, Connections] = WeakKeyDictionary()


class _Client:
    def __init__(self, send: Send, *, is_anthropics: bool) -> None:
        self._send, self._has_started, self._is_anthropics = send, False, is_anthropics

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
        theirs = error_of(refusal.status, refusal.detail) if self._is_anthropics else None
        await self.answer(theirs or {"error": error}, refusal.status, **headers)

    async def end(self) -> None:
        if self._has_started:
            await self._send({"type": "http.response.body"})


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    note(route=_route_of(scope["path"]))
    client = _Client(send, is_anthropics=scope["path"].startswith(MESSAGES))
    try:
        await _serve(Request(scope, receive), client)
    except FORESEEN as error:
        await client.refuse(as_refusal(error))
    except ClientDisconnect:
        return
    await client.end()


def _route_of(path: str) -> str:
    """For logs and metrics, which must not hold a response's id: it is a secret."""
    return next((r for r in (CHAT, RESPONSES, COUNT, MESSAGES) if path.startswith(r)), MODELS)


async def _serve(request: Request, client: _Client) -> None:
    token = request.headers.get("x-api-key", "").strip()
    if "authorization" in request.headers or not token:
        token = bearer_token(request)
    access, path = await in_thread(admit, token), request.scope["path"]
    collection, _, name = path[len("/v1/") :].partition("/") if is_storable(path) else ("",) * 3
    match request.method, f"/v1/{collection}", name:
        case "POST", _, _ if path in _POSTED:
            body = await in_thread(load_json, await read_body(request))
            await _while_connected(request, _POSTED[path](access, body, client))
        case "GET", "/v1/models", "":
            listed = await in_thread(_models, access)
            await client.answer({"object": "list", "data": listed, "has_more": False})
        case "GET", "/v1/models", _:
            await client.answer(_model(await in_thread(access_soul, access, name), name))
        case "GET", "/v1/responses", _:
            await client.answer(await in_thread(responses.read_response, access, name))
        case "DELETE", "/v1/responses", _:
            await in_thread(responses.delete_response, access, name)
            await client.answer({"id": name, "object": "response.deleted", "deleted": True})
        case _:
            raise NotFound(f"The gateway has only POST {', '.join(_POSTED)} and GET {MODELS}.")


async def _chat(access: Access, body: object, client: _Client) -> None:
    await Relay(await in_thread(prepare, access, body), client).run(_connections())


async def _respond(access: Access, body: object, client: _Client) -> None:
    def prepared() -> ResponsesTranslator:
        request, thread = ResponsesRequest(body), responses.Thread.begin()
        if request.previous_id:
            thread = responses.resume_thread(access, request.previous_id)
        chat = ChatRequest.parse(request.as_chat(list(thread.items)))
        responses.require_same_party(access, thread, chat.soul, chat.asked.user_id)
        return ResponsesTranslator(prepare_request(access, chat), client, request, thread)

    await _translate(await in_thread(prepared))


async def _message(access: Access, body: object, client: _Client) -> None:
    call = await in_thread(lambda: prepare(access, messages_in.as_chat(body)))
    await _translate(MessagesTranslator(call, client))


async def _count(access: Access, body: object, client: _Client) -> None:
    tokens = await in_thread(lambda: count_tokens(access, messages_in.as_chat(body)))
    await client.answer({"input_tokens": tokens})


_POSTED = {CHAT: _chat, RESPONSES: _respond, MESSAGES: _message, COUNT: _count}


async def _translate(translator: Translator) -> None:
    relay = Relay(translator.call, translator)
    try:
        await relay.run(_connections())
        await translator.finish(relay.answer)
    except FORESEEN as error:
        await translator.fail(as_refusal(error))


def _connections() -> Connections:
    return _CONNECTIONS.setdefault(asyncio.get_running_loop(), Connections())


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
    """With OpenAI's fields and Anthropic's."""
    openai = {
        "object": "model",
        "created": int(soul.created_at.timestamp()),
        "owned_by": "soulkeep",
    }
    anthropic = {"type": "model", "display_name": soul.name, "created_at": soul.created_at}
    return {"id": name} | openai | anthropic
