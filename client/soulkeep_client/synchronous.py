"""The blocking client."""

from collections.abc import Callable
from time import sleep
from typing import Concatenate, ParamSpec, Self, TypeVar

import httpx

from soulkeep_client.calls import answers, knowledge, memories, profiles, routes, souls, tasks
from soulkeep_client.methods import Handle, described_as
from soulkeep_client.results import SoulInfo
from soulkeep_client.retries import Retries
from soulkeep_client.wire import Call, connection, pause_or_raise

P = ParamSpec("P")
T = TypeVar("T")


def _on_soul(call: Callable[Concatenate[str, P], Call[T]]) -> "Callable[Concatenate[Soul, P], T]":
    def method(soul: "Soul", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return soul._keep._send(call(soul.id, *args, **kwargs))

    return described_as(call, method)


def _on_server(call: Callable[P, Call[T]]) -> "Callable[Concatenate[Soulkeep, P], T]":
    def method(keep: "Soulkeep", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return keep._send(call(*args, **kwargs))

    return described_as(call, method)


def _giving_soul(call: Callable[P, Call[SoulInfo]]) -> "Callable[Concatenate[Soulkeep, P], Soul]":
    def method(keep: "Soulkeep", /, *args: P.args, **kwargs: P.kwargs) -> "Soul":
        return Soul(keep, keep._send(call(*args, **kwargs)))

    return described_as(call, method)


class Soul(Handle):
    """A soul on the server, as `Soulkeep.birth`, `soul` and `awaken` give it."""

    def __init__(self, keep: "Soulkeep", info: SoulInfo) -> None:
        super().__init__(info)
        self._keep = keep

    observe = _on_soul(memories.observe)
    remember = _on_soul(memories.remember)
    remember_media = _on_soul(memories.remember_media)
    get_media = _on_soul(memories.get_media)
    recall = _on_soul(memories.recall)
    forget = _on_soul(memories.forget)
    profile = _on_soul(profiles.profile)
    add_open_item = _on_soul(profiles.add_open_item)
    change_open_item = _on_soul(profiles.change_open_item)
    brief = _on_soul(profiles.brief)
    set_brief = _on_soul(profiles.set_brief)
    fields = _on_soul(profiles.fields)
    set_fields = _on_soul(profiles.set_fields)
    prompt = _on_soul(answers.prompt)
    seed = _on_soul(souls.seed)
    card = _on_soul(souls.card)
    check_reply = _on_soul(answers.check_reply)
    context = _on_soul(answers.context)
    feedback = _on_soul(answers.feedback)
    add_document = _on_soul(knowledge.add_document)
    remove_document = _on_soul(knowledge.remove_document)
    connect_source = _on_soul(knowledge.connect_source)
    sources = _on_soul(knowledge.sources)
    sync_source = _on_soul(knowledge.sync_source)
    remove_source = _on_soul(knowledge.remove_source)
    export = _on_soul(souls.export)
    give_task = _on_soul(tasks.give_task)


class Soulkeep:
    """`url` and `key` default to SOULKEEP_URL and SOULKEEP_KEY. Threads may share one."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = 30,
        retries: Retries | None = None,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._http = httpx.Client(**connection(url, key), timeout=timeout, transport=transport)
        self._retries = retries or Retries()

    birth = _giving_soul(souls.birth)
    soul = _giving_soul(souls.soul)
    awaken = _giving_soul(souls.awaken)
    task = _on_server(tasks.task)
    decide = _on_server(tasks.decide)
    cancel_task = _on_server(tasks.cancel_task)
    request = _on_server(routes.request)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _send(self, call: Call[T]) -> T:
        request, attempt = call.request(self._http), 0
        while True:
            attempt += 1
            try:
                response = self._http.send(request)
            except httpx.RequestError as error:
                sleep(pause_or_raise(error, self._retries, attempt))
                continue
            if response.is_success:
                return call.result(response)
            sleep(pause_or_raise(response, self._retries, attempt))
