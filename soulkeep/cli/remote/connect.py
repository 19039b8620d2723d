"""`soulkeep connect`."""

from pathlib import Path
from typing import Annotated

import typer

from soulkeep.cli.remote.options import JsonFlag, KeyOption, UrlOption
from soulkeep.editors import connecting
from soulkeep.editors.configs import CONFIGS, Editor
from soulkeep.editors.remote import Server
from soulkeep.lib.terminal import print_json, say

app = typer.Typer()


@app.command()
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
    as_json: JsonFlag = False,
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
    if as_json:
        print_json(outcome)
    else:
        say(_in_words(outcome))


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
