"""`soulkeep connect`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from soulkeep.cli.remote.options import JsonFlag, KeyOption, UrlOption
from soulkeep.editors import connecting, hermes, hooks
from soulkeep.editors.agents.link import KEY_VARIABLE
from soulkeep.editors.configs import CONFIGS, Editor, title_of
from soulkeep.editors.remote import Server
from soulkeep.lib.errors import Invalid
from soulkeep.lib.terminal import print_json, say

app = typer.Typer()


@app.command()
def connect(
    editor: Annotated[Editor, typer.Argument(help="The editor or agent.")],
    url: UrlOption = None,
    key: KeyOption = None,
    soul: Annotated[str | None, typer.Option(help="Fix the soul: a name, id or DID.")] = None,
    all_tools: Annotated[
        bool, typer.Option("--all-tools", help="Offer every tool, not only the everyday ones.")
    ] = False,
    with_hooks: Annotated[
        bool, typer.Option("--hooks", help="Also recall with each prompt, and observe each turn.")
    ] = False,
    user: Annotated[
        str | None, typer.Option(help="With a service key, whose memory hooks or Hermes use.")
    ] = None,
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Put the files back as they were.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and change nothing.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Connect an editor or a coding agent for the project in this folder, or Hermes for all."""
    is_hermes = editor is Editor.HERMES
    root = hermes.home() if is_hermes else Path.cwd()
    if with_hooks and editor not in hooks.FILES:
        raise Invalid(f"--hooks is for {' and '.join(hooks.FILES)}.")
    if user and not (with_hooks or is_hermes):
        raise Invalid("--user is for --hooks and for hermes.")
    if all_tools and is_hermes:
        raise Invalid("--all-tools is for MCP, and Hermes gets a memory provider.")
    if rollback:
        outcome = connecting.roll_back(root, editor, dry_run=dry_run)
    else:
        server = Server(url, key)
        server.check()
        if soul:
            server.profile(soul)  # A wrong name is easier to mend here than in the editor.
        if is_hermes:
            outcome = connecting.connect_hermes(root, server.link(soul, user), dry_run=dry_run)
        else:
            address = server.mcp_address(soul or None, all_tools=all_tools)
            link = server.link(soul, user) if with_hooks else None
            outcome = connecting.connect(root, editor, address, dry_run=dry_run, hooked_to=link)
    if as_json:
        print_json(outcome)
    else:
        say(_in_words(outcome, root))


def _in_words(outcome: connecting.Outcome, root: Path) -> str:
    editor, address = outcome.editor, outcome.entry["url"]
    title, file = title_of(editor), outcome.file if editor not in CONFIGS else CONFIGS[editor].file
    match outcome.status, outcome.dry_run:
        case "unchanged", _:
            return f"{file} already connects {title} to {address}"
        case "connected", True:
            return f"{file} would connect {title} to {address}"
        case "connected", False:
            undo = f"To undo this: soulkeep connect {editor} --rollback"
            steps = "\n".join(_next_steps(outcome))
            return f"{file} now connects {title} to {address}\n{steps}\n{undo}"
    verb = "would be" if outcome.dry_run else "is"
    names = (path.relative_to(root.resolve()) for path in outcome.files)
    return "\n".join(f"{name} {verb} back as it was." for name in names)


def _next_steps(outcome: connecting.Outcome) -> Iterator[str]:
    if outcome.editor is Editor.HERMES:
        yield f"Set {KEY_VARIABLE} to your key in its `.env`, or wherever you start it."
        return
    yield CONFIGS[outcome.editor].next_step
    if len(outcome.files) > 1:
        yield f"The hooks in {hooks.FILES[outcome.editor]} send it your prompts and the replies."
        if outcome.editor is Editor.CODEX:
            yield "Codex runs them once you have trusted them, under /hooks."
