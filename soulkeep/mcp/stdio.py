"""MCP on standard input and output, until the client closes them."""

from functools import partial
from typing import Any

from mcp.server import Server
from mcp.server.stdio import stdio_server

from soulkeep.lib.bridge import in_thread
from soulkeep.mcp.callers import LocalChoice, Options, admit
from soulkeep.mcp.relay import Relay, connections, endpoint
from soulkeep.mcp.server import server_for


async def serve_locally(key: str, options: Options) -> None:
    caller = partial(admit, key, options, LocalChoice())
    await in_thread(caller)  # A wrong key is refused now, in one sentence.
    await _run(server_for(options, caller))


async def relay_to(url: str, key: str, options: Options) -> None:
    async with connections(key) as http:
        relay = Relay(endpoint(url, options), http)
        await relay.check()
        await _run(relay.server())


async def _run(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
