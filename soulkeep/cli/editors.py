"""`soulkeep soul inject` and `soulkeep connect`, which change files in the current folder."""

from pathlib import Path
from typing import Annotated

import typer
from django.utils import timezone

from memory.schemas import MOST_RECALLED
from soulkeep.cli.base import OrgOption, operator
from soulkeep.cli.soul.identity import UserOption
from soulkeep.editors import block, connecting, local
from soulkeep.editors.configs import CONFIGS, KEY_VARIABLE, Editor
from soulkeep.editors.remote import Server
from soulkeep.lib.terminal import (
    JsonFlag,
    YesFlag,
    confirm,
    note,
    pointless_option,
    print_json,
    report,
    say,
)

UrlOption = Annotated[
    str | None, typer.Option("--url", envvar="SOULKEEP_URL", help="The server's address.")
]
KeyOption = Annotated[
    str | None, typer.Option("--key", envvar=KEY_VARIABLE, help="An API key for that server.")
]


def inject(
    target: Annotated[block.Target, typer.Argument(help="The editor.")],
    soul: Annotated[
        str | None, typer.Option(help="A name, id or DID. By default, the oldest soul.")
    ] = None,
    memories: Annotated[
        int, typer.Option("--memories", "-m", min=0, max=MOST_RECALLED, help="Recent episodes.")
    ] = 10,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings.")] = False,
    directory: Annotated[
        str | None, pointless_option("--dir", "-d", instead="name the soul with --soul")
    ] = None,
    user: UserOption = None,
    url: UrlOption = None,
    key: KeyOption = None,
    yes: YesFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a soul's identity and recent memories into an editor's rules file."""
    file = block.rules_file(Path.cwd(), target)
    if url:
        server = Server(url, key)
        server.check()
        portrait = server.portrait(soul, user, memories)
    else:
        portrait = local.portrait(operator(org), soul, user, memories)
    content = file.encode(block.with_block(file, block.render(portrait, timezone.now())))
    is_changed = content != file.content
    if is_changed and portrait.is_personal and file.may_be_committed():
        note(
            f"This puts personal memory into {file.name}, which may be committed: "
            "Git does not ignore it.",
            style="yellow",
        )
        if not yes:
            confirm("Write it anyway?")
    if is_changed:
        file.write(content)
    name = portrait.soul.name
    outcome = {
        "target": target,
        "file": file.path,
        "soul": name,
        "memories": len(portrait.episodes),
        "personal": portrait.is_personal,
        "changed": is_changed,
    }
    if as_json or not quiet:
        done = f"Wrote {name} into {file.name}." if is_changed else f"{file.name} is up to date."
        report(outcome, done, as_json)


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
