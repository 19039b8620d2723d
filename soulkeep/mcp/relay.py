"""A server that passes each request on to a remote `/mcp`. It touches no database."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from uuid import uuid4

import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server import Server
from mcp.shared.exceptions import MCPError
from mcp_types.version import LATEST_MODERN_VERSION

from soulkeep.lib.errors import Invalid, Unavailable
from soulkeep.mcp.about import ABOUT
from soulkeep.mcp.callers import Options

Result = TypeVar("Result")

# A dream over a large soul answers only when it is done.
_PATIENCE = httpx2.Timeout(600, connect=10)


def endpoint(url: str, options: Options) -> str:
    """`url` is the server's address, with or without `/mcp`."""
    try:
        given = httpx2.URL(url)
    except httpx2.InvalidURL:
        given = httpx2.URL()
    if given.scheme not in {"http", "https"} or not given.host:
        raise Invalid("--url must be the server's address, such as https://souls.example.com.")
    path = given.path.rstrip("/").removesuffix("/mcp") + "/mcp"
    # A relay has one client, and the protocol's revision that it speaks has no sessions.
    client = given.params.get("client") or uuid4().hex
    chosen = options.model_dump(exclude_unset=True) | {"client": client}
    return str(given.copy_with(path=path).copy_merge_params(chosen))


def connections(key: str) -> httpx2.AsyncClient:
    if not (key.isascii() and key.isprintable()):
        raise Invalid("--key is not an API key.")
    return httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=_PATIENCE)


class Relay:
    def __init__(self, url: str, http: httpx2.AsyncClient) -> None:
        self._url, self._http = url, http

    async def check(self) -> None:
        """So that a wrong address or key is one sentence at the start."""
        try:
            await self._ask(lambda remote: remote.list_prompts())
        except MCPError as error:
            raise Unavailable(f"Cannot use the server: {error.message}") from None

    def server(self) -> Server[Any]:
        ask = self._ask
        return Server(
            **ABOUT,
            on_list_tools=lambda _, p: ask(lambda remote: remote.list_tools()),
            on_call_tool=lambda _, p: ask(lambda remote: remote.call_tool(p.name, p.arguments)),
            on_list_resources=lambda _, p: ask(lambda remote: remote.list_resources()),
            on_list_resource_templates=lambda _, p: ask(lambda r: r.list_resource_templates()),
            on_read_resource=lambda _, p: ask(lambda remote: remote.read_resource(p.uri)),
            on_list_prompts=lambda _, p: ask(lambda remote: remote.list_prompts()),
            on_get_prompt=lambda _, p: ask(lambda remote: remote.get_prompt(p.name)),
        )

    async def _ask(self, question: Callable[[Client], Awaitable[Result]]) -> Result:
        """A client for each request, with no handshake, so that the relay outlives an outage."""
        transport = streamable_http_client(
            self._url, http_client=self._http, keep_open_on_network_error=True
        )
        client = Client(
            transport, mode=LATEST_MODERN_VERSION, cache=None, validate_tool_results=False
        )
        async with client:
            try:
                return await question(client)
            except MCPError as error:
                failure = error.error  # Raised in here, it would leave wrapped in a group.
        if failure.code == types.CONNECTION_CLOSED:
            host = httpx2.URL(self._url).netloc.decode()
            raise MCPError(types.INTERNAL_ERROR, f"There was no answer from {host}.")
        raise MCPError(failure.code, failure.message)
