"""`soulkeep mcp`."""

import asyncio
from typing import Annotated

import typer

from soulkeep.lib.errors import Invalid
from soulkeep.mcp import stdio
from soulkeep.mcp.callers import Options
from soulkeep.runtime import installation

app = typer.Typer()


@app.command("mcp")
def serve_mcp(
    url: Annotated[
        str | None,
        typer.Option(envvar="SOULKEEP_URL", help="Relay to this server, with no local database."),
    ] = None,
    key: Annotated[str | None, typer.Option(envvar="SOULKEEP_KEY", help="An API key.")] = None,
    soul: Annotated[str | None, typer.Option(help="Use only this soul.")] = None,
    tools: Annotated[str | None, typer.Option(help="`all`, the default, or `everyday`.")] = None,
) -> None:
    """Serve MCP on standard input and output, with the access of an API key."""
    options, key = Options.of(soul=soul, tools=tools), (key or "").strip()
    if not key:
        raise Invalid("Give an API key, in SOULKEEP_KEY or with --key.")
    if url:
        asyncio.run(stdio.relay_to(url, key, options))
    else:
        with installation.ready():
            asyncio.run(stdio.serve_locally(key, options))
