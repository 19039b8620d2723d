"""The asyncio client."""

from asyncio import sleep, to_thread
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx

from soulkeep_client import calls
from soulkeep_client.methods import Handle, described_as
from soulkeep_client.results import SoulInfo
from soulkeep_client.retries import Retries
from soulkeep_client.wire import Call, connection, pause_or_raise

P = ParamSpec("P")
T = TypeVar("T")


def _on_soul(
    call: Callable[Concatenate[str, P], Call[T]],
) -> "Callable[Concatenate[AsyncSoul, P], Coroutine[Any, Any, T]]":
    async def method(soul: "AsyncSoul", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await soul._keep._send(call(soul.id, *args, **kwargs))

    return described_as(call, method)


def _on_server(
    call: Callable[P, Call[T]],
) -> "Callable[Concatenate[AsyncSoulkeep, P], Coroutine[Any, Any, T]]":
    async def method(keep: "AsyncSoulkeep", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await keep._send(call(*args, **kwargs))

    return described_as(call, method)


def _giving_soul(
    call: Callable[P, Call[SoulInfo]],
) -> "Callable[Concatenate[AsyncSoulkeep, P], Coroutine[Any, Any, AsyncSoul]]":
    async def method(keep: "AsyncSoulkeep", /, *args: P.args, **kwargs: P.kwargs) -> "AsyncSoul":
        prepared = await to_thread(call, *args, **kwargs)  # `awaken` reads a file.
        return AsyncSoul(keep, await keep._send(prepared))

    return described_as(call, method)


class AsyncSoul(Handle):
    """A soul on the server, as `AsyncSoulkeep.birth`, `soul` and `awaken` give it."""

    def __init__(self, keep: "AsyncSoulkeep", info: SoulInfo) -> None:
        super().__init__(info)
        self._keep = keep

    observe = _on_soul(calls.observe)
    remember = _on_soul(calls.remember)
    remember_media = _on_soul(calls.remember_media)
    get_media = _on_soul(calls.get_media)
    recall = _on_soul(calls.recall)
    forget = _on_soul(calls.forget)
    profile = _on_soul(calls.profile)
    add_open_item = _on_soul(calls.add_open_item)
    change_open_item = _on_soul(calls.change_open_item)
    brief = _on_soul(calls.brief)
    set_brief = _on_soul(calls.set_brief)
    fields = _on_soul(calls.fields)
    set_fields = _on_soul(calls.set_fields)
    prompt = _on_soul(calls.prompt)
    seed = _on_soul(calls.seed)
    card = _on_soul(calls.card)
    check_reply = _on_soul(calls.check_reply)
    context = _on_soul(calls.context)
    feedback = _on_soul(calls.feedback)
    add_document = _on_soul(calls.add_document)
    remove_document = _on_soul(calls.remove_document)
    connect_source = _on_soul(calls.connect_source)
    sources = _on_soul(calls.sources)
    sync_source = _on_soul(calls.sync_source)
    remove_source = _on_soul(calls.remove_source)
    export = _on_soul(calls.export)


class AsyncSoulkeep:
    """`url` and `key` default to SOULKEEP_URL and SOULKEEP_KEY. Tasks may share one."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = 30,
        retries: Retries | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._http = httpx.AsyncClient(**connection(url, key), timeout=timeout, transport=transport)
        self._retries = retries or Retries()

    birth = _giving_soul(calls.birth)
    soul = _giving_soul(calls.soul)
    awaken = _giving_soul(calls.awaken)
    request = _on_server(calls.request)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def _send(self, call: Call[T]) -> T:
        request, attempt = call.request(self._http), 0
        while True:
            attempt += 1
            try:
                response = await self._http.send(request)
            except httpx.RequestError as error:
                await sleep(pause_or_raise(error, self._retries, attempt))
                continue
            if not response.is_success:
                await sleep(pause_or_raise(response, self._retries, attempt))
            elif call.moves_a_file:  # Saving it would hold up the loop.
                return await to_thread(call.result, response)
            else:
                return call.result(response)
