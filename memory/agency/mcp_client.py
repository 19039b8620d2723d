"""Talking to an MCP server. Each visit has a connection of its own. No database."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import httpx2
from django.conf import settings

from memory.agency.models import ToolServer
from memory.agency.sealing import opened
from soulkeep.lib import outbound
from soulkeep.lib.errors import BadGateway, Invalid
from soulkeep.lib.schemas import clipped, is_storable

if TYPE_CHECKING:
    from mcp import Client

Json = dict[str, Any]
Result = TypeVar("Result")

LISTING_SECONDS, CALL_SECONDS = 30, 50
MOST_TOOLS, DEFINITION_BYTES, RESULT_BYTES = 500, 64_000, 32_000


class Outcome(NamedTuple):
    # What the server offers now, by name.
    offered: dict[str, Json]
    # None if the tool was not as expected, and so was not called.
    text: str | None = None
    is_error: bool = False
    # An error that does not say that the tool did nothing: a proxy's, or an unreadable answer.
    is_in_doubt: bool = False


class Unanswered(BadGateway):
    """The call was sent, so it may have taken effect."""


def list_tools(server: ToolServer) -> dict[str, Json]:
    return _visit(server, _definitions, LISTING_SECONDS)


def call_tool(server: ToolServer, name: str, expected: Json, arguments: Json) -> Outcome:
    from mcp.shared.exceptions import MCPError
    from mcp_types import (
        CONNECTION_CLOSED,
        INTERNAL_ERROR,
        INVALID_REQUEST,
        PARSE_ERROR,
        REQUEST_TIMEOUT,
    )

    is_sent = False

    async def call(client: "Client") -> Outcome:
        nonlocal is_sent
        offered = await _definitions(client)
        if offered.get(name) != expected:
            return Outcome(offered)
        is_sent = True
        try:
            result = await client.call_tool(name, arguments)
        except MCPError as error:
            if error.code in {CONNECTION_CLOSED, REQUEST_TIMEOUT}:
                raise
            is_in_doubt = error.code in {INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR}
            message = clipped(error.message, RESULT_BYTES)
            return Outcome(offered, message, is_error=True, is_in_doubt=is_in_doubt)
        return Outcome(offered, _text_of(result.model_dump(mode="json")), result.is_error)

    try:
        return _visit(server, call, CALL_SECONDS)
    except BadGateway as failure:
        raise (Unanswered(failure.detail) if is_sent else failure) from None


def _visit(
    server: ToolServer, work: Callable[["Client"], Awaitable[Result]], seconds: float
) -> Result:
    statuses: list[int] = []

    async def run() -> Result:
        async with asyncio.timeout(seconds), _connected(server, statuses) as client:
            return await work(client)

    try:
        return asyncio.run(run())
    except Exception as error:  # noqa: BLE001 - the SDK's errors come in groups, and quote the server.
        raise BadGateway(f"The tool server failed: {_cause_of(error, statuses)}.") from None


def _cause_of(error: BaseException, statuses: list[int]) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, Invalid):
        return (error.errors[0].message if error.errors else error.detail).rstrip(".")
    if isinstance(error, TimeoutError):
        return "it took too long"
    if statuses and statuses[-1] >= 300:
        return f"it answered {statuses[-1]}; check its address and headers"
    return outbound.cause_of(error)


@asynccontextmanager
async def _connected(server: ToolServer, statuses: list[int]) -> AsyncIterator["Client"]:
    # Slow to import, and most processes never need it.
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    async def note(response: httpx2.Response) -> None:
        statuses.extend([response.status_code] * (response.request.method == "POST"))

    async with AsyncExitStack() as stack:
        if server.command:
            if (listed := settings.TOOL_COMMANDS.get(server.command)) is None:
                raise Invalid("the operator has no such command in SOULKEEP_TOOL_COMMANDS")
            program = StdioServerParameters(
                command=listed.command, args=listed.args, env=listed.env
            )
            # Its log may quote what it was sent.
            transport = stdio_client(program, stack.enter_context(open(os.devnull, "w")))  # noqa: PTH123, SIM115
        else:
            http = httpx2.AsyncClient(
                transport=outbound.GuardedTransport(server.url, settings.LIMITS.body_bytes),
                headers=opened(server.sealed_headers),
                timeout=CALL_SECONDS,
                event_hooks={"response": [note]},
                trust_env=False,
            )
            transport = streamable_http_client(
                server.url, http_client=await stack.enter_async_context(http)
            )
        yield await stack.enter_async_context(
            Client(transport, cache=None, validate_tool_results=False)
        )


async def _definitions(client: "Client") -> dict[str, Json]:
    found: dict[str, Json] = {}
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            hints = tool.annotations.model_dump(exclude_none=True) if tool.annotations else {}
            found[tool.name] = {
                "description": tool.description or "",
                "input_schema": tool.input_schema,
                "annotations": hints,
            }
            written = json.dumps([tool.name, found[tool.name]], ensure_ascii=False, allow_nan=False)
            if len(written) > DEFINITION_BYTES or "\\u0000" in written or not is_storable(written):
                raise Invalid("one of its tools' definitions is too long, or is not valid text")
        if len(found) > MOST_TOOLS:
            raise Invalid(f"it has over {MOST_TOOLS} tools")
        if not (cursor := page.next_cursor):
            return found


def _text_of(result: Json) -> str:
    parts = [
        part.get("resource", part).get("text", part.get("uri") or f"[{part['type']}]")
        for part in result["content"]
    ]
    text = "\n".join(parts)
    if not text and (structured := result.get("structured_content")) is not None:
        text = json.dumps(structured, ensure_ascii=False)
    shown = clipped(text, RESULT_BYTES)
    return shown + "\n[The rest was cut.]" * (len(shown) < len(text))
