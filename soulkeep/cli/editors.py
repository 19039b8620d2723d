"""`soulkeep connect` and `soulkeep mcp`, by which an editor reaches a server."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from soulkeep.cli.base import command
from soulkeep.cli.options import KeyOption, UrlOption
from soulkeep.cli.output import report
from soulkeep.editors import connecting
from soulkeep.editors.configs import CONFIGS, Editor
from soulkeep.editors.remote import Server
from soulkeep.lib.errors import Invalid
from soulkeep.runtime import installation

app = typer.Typer()


@command(app, on_org=False, opens_database=False)
def connect(
    editor: Annotated[Editor, typer.Argument(help="The editor.")],
    url: UrlOption = None,
    key: KeyOption = None,
    soul: Annotated[str | None, typer.Option(help="Fix the soul: a name, id or DID.")] = None,
    all_tools: Annotated[
        bool, typer.Option("--all-tools", help="Offer every tool, not only the everyday ones.")
    ] = False,
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Put the file back as it was before.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and change nothing.")] = False,
) -> None:
    """Add Soulkeep to an editor's MCP servers, for the project in this folder."""
    if rollback:
        outcome = connecting.roll_back(Path.cwd(), editor, dry_run=dry_run)
    else:
        server = Server(url, key)
        server.check()
        if soul:
            server.profile(soul)  # A wrong name is easier to mend here than in the editor.
        address = server.mcp_address(soul or None, all_tools=all_tools)
        outcome = connecting.connect(Path.cwd(), editor, address, dry_run=dry_run)
    report(outcome, _in_words(outcome))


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
    # The SDK is slow to import, and no other command needs it.
    from soulkeep.mcp import stdio
    from soulkeep.mcp.callers import Options

    options, key = Options.of(soul=soul, tools=tools), (key or "").strip()
    if not key:
        raise Invalid("Give an API key, in SOULKEEP_KEY or with --key.")
    if url:
        asyncio.run(stdio.relay_to(url, key, options))
    else:
        with installation.ready():
            asyncio.run(stdio.serve_locally(key, options))


def _in_words(outcome: connecting.Outcome) -> str:
    config, address = CONFIGS[outcome.editor], outcome.entry["url"]
    match outcome.status, outcome.dry_run:
        case "unchanged", _:
            return f"{config.file} already connects {config.title} to {address}"
        case "connected", True:
            return f"{config.file} would connect {config.title} to {address}"
        case "connected", False:
            return (
                f"{config.file} now connects {config.title} to {address}\n{config.next_step}\n"
                f"To undo this: soulkeep connect {outcome.editor} --rollback"
            )
    return f"{config.file} {'would be' if outcome.dry_run else 'is'} back as it was."
