"""Hearing a relay in chat completions, and answering the client in its own protocol."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable

from soulkeep.gateway.answers import Answer, Events
from soulkeep.gateway.calls import Prepared, estimate_of
from soulkeep.gateway.protocols.replies import Reply
from soulkeep.gateway.protocols.shapes import Json
from soulkeep.gateway.relay import STREAM_HEADERS, Listener
from soulkeep.lib.errors import BadGateway, Refusal


class Translator(ABC):
    """It streams if the client asked for that, whatever the model's server does."""

    def __init__(self, call: Prepared, client: Listener) -> None:
        self.call, self.reply, self._client = call, Reply(), client
        self._is_streamed = call.request.passed_on.get("stream") is True
        self._events: Events | None = None
        self._status, self._headers, self._has_started = 0, dict[str, str](), False

    @abstractmethod
    def opening(self) -> Iterable[Json]: ...

    @abstractmethod
    def saying(self, text: str) -> Iterable[Json]: ...

    @abstractmethod
    def closing(self) -> Iterable[Json]: ...

    @abstractmethod
    def failing(self, message: str) -> Iterable[Json]: ...

    @abstractmethod
    def whole(self) -> Json: ...

    def upstream_error(self, status: int, body: bytes) -> bytes:
        return body

    async def keep(self) -> None:  # noqa: B027 - most protocols keep nothing.
        """Before the client hears the end, after which it may at once refer to this answer."""

    async def start(self, status: int, headers: dict[str, str]) -> None:
        self._status, self._headers = status, headers
        if status == 200 and "text/event-stream" in headers.get("content-type", ""):
            self._events = Events()

    async def write(self, content: bytes) -> None:
        if self._status != 200:
            await self._answer(self.upstream_error(self._status, content))
            return
        for data in self._events.read(content) if self._events else [content]:
            if (text := self.reply.read(data)) and self._is_streamed:
                await self._send(self.saying(text))

    async def finish(self, answer: Answer) -> None:
        if self._status != 200:
            return
        if self.reply.error or not self.reply.reason:
            cause = self.reply.error or "it ended early, or was no chat completion"
            raise BadGateway(f"The model's server gave no whole answer ({cause}).")
        self.reply.count(answer.usage, estimate_of(self.call, answer))
        await self.keep()
        if self._is_streamed:
            await self._send(self.closing())
        else:
            await self._answer(json.dumps(self.whole()).encode())

    async def fail(self, refusal: Refusal) -> None:
        """In the stream, if that has begun."""
        if not self._has_started:
            raise refusal
        await self._send(self.failing(refusal.detail))

    async def _answer(self, body: bytes) -> None:
        await self._client.start(self._status, self._headers | {"content-type": "application/json"})
        await self._client.write(body)

    async def _send(self, events: Iterable[Json]) -> None:
        if not self._has_started:
            self._has_started = True
            streaming = {"content-type": "text/event-stream"} | STREAM_HEADERS
            await self._client.start(200, self._headers | streaming)
            await self._send(self.opening())
        framed = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        await self._client.write("".join(framed).encode())
