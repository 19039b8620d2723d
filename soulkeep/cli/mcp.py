"""`soulkeep mcp`."""

import asyncio
from typing import Annotated

import typer

from soulkeep.lib.errors import Invalid


def serve(
    url: Annotated[
        str | None,
        typer.Option(envvar="SOULKEEP_URL", help="Relay to this server, with no local database."),
    ] = None,
    key: Annotated[str | None, typer.Option(envvar="SOULKEEP_KEY", help="An API key.")] = None,
    soul: Annotated[str | None, typer.Option(help="Use only this soul.")] = None,
    tools: Annotated[str | None, typer.Option(help="`all`, the default, or `everyday`.")] = None,
) -> None:
    """Serve MCP on standard input and output, with the access of an API key."""
    # The SDK is slow to import, and no other command needs it.
    from soulkeep.mcp import stdio
    from soulkeep.mcp.callers import Options

    options, key = Options.of(soul=soul, tools=tools), (key or "").strip()
    if not key:
        raise Invalid("Give an API key, in SOULKEEP_KEY or with --key.")
    asyncio.run(stdio.relay_to(url, key, options) if url else stdio.serve_locally(key, options))
