"""Sending a prepared call to the model. While it thinks, no thread or transaction is held."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Protocol

import httpx2
from django.conf import settings

from memory.llm.dialects import REFUSALS, Negotiation, as_taken_by
from memory.llm.endpoints import key_headers
from soulkeep.gateway import checking
from soulkeep.gateway.answers import EVENT_END, Answer, is_only_usage
from soulkeep.gateway.calls import CLIENT_LEFT, Prepared, conclude, cost_of
from soulkeep.gateway.routing import is_models_fault
from soulkeep.lib.bridge import in_thread
from soulkeep.lib.errors import BadGateway, GatewayTimeout
from soulkeep.lib.outbound import async_transport, cause_of, pinned

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 10
PASSED_HEADERS = ("content-type", "retry-after", "retry-after-ms", "x-request-id", "x-should-retry")
RECEIPT_HEADER = "soulkeep-receipt"
STREAM_HEADERS = {"cache-control": "no-cache", "x-accel-buffering": "no"}


class Listener(Protocol):
    async def start(self, status: int, headers: dict[str, str]) -> None: ...

    async def write(self, content: bytes) -> None: ...


class Connections:
    """Kept for each origin, and of one event loop."""

    def __init__(self) -> None:
        self._pools: dict[tuple[str, bytes], httpx2.AsyncHTTPTransport] = {}

    @asynccontextmanager
    async def posting(self, call: Prepared) -> AsyncIterator[httpx2.Response]:
        """Sent again if the server refuses a field that can be renamed or left out."""
        route = call.routes.current
        messages = as_taken_by(route.endpoint, call.body["messages"])
        body = call.body | {"model": route.model, "messages": messages}
        negotiation = Negotiation(route.endpoint, body, call.added_fields)
        while True:
            async with aclosing(await self._post(call, negotiation.body)) as response:
                status = response.status_code
                if response.is_success:
                    negotiation.remember()
                if status not in REFUSALS:
                    yield response
                    return
                error = await _whole(response)
            if not negotiation.gives_way(status, error):
                stream = httpx2.ByteStream(error)
                yield httpx2.Response(status, headers=response.headers, stream=stream)
                return

    async def _post(self, call: Prepared, body: object) -> httpx2.Response:
        """To the address that was checked, with the org's key alone, and following no redirect."""
        endpoint = call.routes.current.endpoint
        url, key = endpoint.chat_url, endpoint.key
        timeout = httpx2.Timeout(settings.MODEL_SECONDS, connect=CONNECT_SECONDS)
        request = httpx2.Request(
            "POST",
            url,
            content=json.dumps(body).encode(),
            headers={"Content-Type": "application/json"} | (key_headers(url, key) if key else {}),
            extensions={"timeout": timeout.as_dict()},
        )
        origin = (request.url.scheme, request.url.netloc)
        if origin not in self._pools:
            self._pools[origin] = async_transport(url)
        return await self._pools[origin].handle_async_request(pinned(request, call.routes.address))

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()


class Relay:
    def __init__(self, call: Prepared, listener: Listener) -> None:
        self._call, self._listener, self.answer = call, listener, Answer()
        self._is_concluded = False

    async def run(self, connections: Connections) -> None:
        """Cancelling it closes the connection to the model."""
        try:
            while not await self._attempt(connections):
                pass
        except asyncio.CancelledError:
            await self._conclude(CLIENT_LEFT, "client_disconnected")
            raise
        except (httpx2.HTTPError, httpx2.StreamError) as error:
            is_unreached = isinstance(
                error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError
            )
            is_slow = isinstance(error, httpx2.TimeoutException) and not is_unreached
            kind, name = GatewayTimeout if is_slow else BadGateway, type(error).__name__
            await self._conclude(kind.status, name, was_sent=not is_unreached)
            raise kind(f"The model's server gave no whole answer ({cause_of(error)}).") from None

    async def _attempt(self, connections: Connections) -> bool:
        """False if a fallback is to be asked. Once a model has begun to answer, none is."""
        fall_back, has_begun = self._call.routes.fall_back, False
        try:
            async with connections.posting(self._call) as response:
                failure = f"The model's server answered {response.status_code}."
                if is_models_fault(response.status_code) and await in_thread(fall_back, failure):
                    return False
                has_begun = True
                await self._pass_on(response, connections)
        except httpx2.HTTPError as error:
            failure = f"The model's server gave no answer ({cause_of(error)})."
            if has_begun or not await in_thread(fall_back, failure):
                raise
        return has_begun

    async def _pass_on(self, response: httpx2.Response, connections: Connections) -> None:
        status = response.status_code
        if response.is_redirect:
            raise httpx2.TooManyRedirects("None is followed.")
        headers = {
            name: response.headers[name] for name in PASSED_HEADERS if name in response.headers
        }
        headers[RECEIPT_HEADER] = str(self._call.id)
        if status == 200 and "text/event-stream" in headers.get("content-type", ""):
            await self._listener.start(status, headers | STREAM_HEADERS)
            is_edited = self._call.is_checked or self._call.request.lacks_usage
            await self._stream(_in_whole_events(response) if is_edited else response.aiter_raw())
            return
        self.answer.read_whole(content := await _whole(response))
        if status == 200 and self._call.is_checked:
            content = await self._checked(content, connections)
        if response.is_error and (key := self._call.routes.current.endpoint.key):
            content = content.replace(key.encode(), b"[the org's key]")
        await self._conclude(status)
        await self._listener.start(status, headers)
        await self._listener.write(content)

    async def _checked(self, content: bytes, connections: Connections) -> bytes:
        """A hollow answer is asked for once more; if that fails, the first stands."""
        call, checked = self._call, await in_thread(checking.check, self._call, self.answer)
        if checked and checked.hint:
            second = Answer()
            with suppress(httpx2.HTTPError, httpx2.StreamError):
                async with connections.posting(checking.with_hint(call, checked.hint)) as response:
                    second.read_whole(again := await _whole(response))
            if (second.is_finished and second.is_complete) and (
                rechecked := await in_thread(checking.check, call, second)
            ):
                call.wasted_tokens = cost_of(call, self.answer)
                self.answer, content, checked = second, again, rechecked
        return checking.marked(call, content, checked) if checked else content

    async def _stream(self, blocks: AsyncIterator[bytes]) -> None:
        async for block in blocks:
            was_finished = self.answer.is_finished
            self.answer.read_events(block)
            _check_size(self.answer.held_bytes)
            if self._call.request.lacks_usage and is_only_usage(block):
                continue  # A client that did not ask for it expects a choice in every chunk.
            if self._call.is_checked and self.answer.is_finished and not was_finished:
                checked = await in_thread(checking.check, self._call, self.answer)
                block = checking.marked_event(self._call, block, checked) if checked else block
            if self.answer.is_over:
                # A client hangs up on reading the end, and may then recall what it just said.
                events, mark, rest = block.rpartition(b"data:")
                await self._listener.write(events)
                await self._conclude(200)
                block = mark + rest
            await self._listener.write(block)
        await self._conclude(200)

    async def _conclude(self, status: int, error: str = "", *, was_sent: bool = True) -> None:
        if self._is_concluded:
            return
        self._is_concluded = True
        try:
            await asyncio.shield(
                in_thread(
                    conclude, self._call, self.answer, status=status, error=error, was_sent=was_sent
                )
            )
        except Exception as fault:  # noqa: BLE001 - the answer is paid for, and is still sent.
            logger.error("Call %s was not recorded: %s", self._call.id, type(fault).__name__)


async def _whole(response: httpx2.Response) -> bytes:
    body = bytearray()
    async for block in response.aiter_raw():
        body += block
        _check_size(len(body))
    return bytes(body)


async def _in_whole_events(response: httpx2.Response) -> AsyncIterator[bytes]:
    """One at a time, so that one can be added to or held back."""
    held = bytearray()
    async for block in response.aiter_raw():
        searched = max(len(held) - 3, 0)
        held += block
        _check_size(len(held))
        while end := EVENT_END.search(held, searched):
            yield bytes(held[: end.end()])
            del held[: end.end()]
            searched = 0
    if held:
        yield bytes(held)


def _check_size(size: int) -> None:
    if size > settings.LIMITS.body_bytes:
        raise httpx2.ReadError("The answer is too long.")
