"""The tree of commands, put together from each app's own."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

import soulkeep.cli.archives
import soulkeep.cli.documents
import soulkeep.cli.editors
import soulkeep.cli.invites
import soulkeep.cli.issuing
import soulkeep.cli.keys
import soulkeep.cli.mcp
import soulkeep.cli.org_files
import soulkeep.cli.orgs
import soulkeep.cli.oversight
import soulkeep.cli.privacy
import soulkeep.cli.proof
import soulkeep.cli.reviews
import soulkeep.cli.scopes
import soulkeep.cli.settings
import soulkeep.cli.soul.birth
import soulkeep.cli.soul.conversations
import soulkeep.cli.soul.evolution
import soulkeep.cli.soul.exporting
import soulkeep.cli.soul.gates
import soulkeep.cli.soul.governing
import soulkeep.cli.soul.heartbeats
import soulkeep.cli.soul.identity
import soulkeep.cli.soul.importing
import soulkeep.cli.soul.interview
import soulkeep.cli.soul.learning
import soulkeep.cli.soul.memories
import soulkeep.cli.soul.people
import soulkeep.cli.soul.routines
import soulkeep.cli.soul.seed
import soulkeep.cli.soul.tending
import soulkeep.cli.soul.upkeep
import soulkeep.cli.templates
import soulkeep.cli.usage
import soulkeep.cli.users
from soulkeep import __version__
from soulkeep.cli import backups, serving
from soulkeep.lib.terminal import JsonFlag, print_json, print_table, say
from soulkeep.runtime import doctor, installation, up

app = typer.Typer(add_completion=False)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"soulkeep {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show it.")
    ] = False,
) -> None:
    """Identity and memory for a company's AI agents. Django's own commands work here too."""


@app.command("up")
def run_everything(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    demo: Annotated[bool, typer.Option(help="Create a demo org if there is no org.")] = True,
) -> None:
    """Run the database, broker, web server, worker and scheduler, until Ctrl-C."""
    up.run(port=port, with_demo=demo)


@app.command("doctor")
def check_installation(
    fix: Annotated[bool, typer.Option("--fix", help="Create what is missing.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check the installation, and say how to mend it. Exits 1 if something is wrong."""
    findings = doctor.examine(fix=fix)
    healthy = all(finding.status != "failed" for finding in findings)
    if as_json:
        print_json({"ok": healthy, "checks": [finding._asdict() for finding in findings]})
    else:
        print_table(["Check", "Status", "Detail"], findings, empty="")
    if not healthy:
        raise typer.Exit(1)


@app.command()
def migrate() -> None:
    """Bring the database's tables, policies and privileges up to date."""
    with installation.ready():
        say("The database is up to date.")


def _with_database(command: Callable[..., None]) -> Callable[..., None]:
    """Open the database when the command runs, so that `--help` and usage errors need none."""

    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        with installation.ready():
            command(*args, **kwargs)

    return run


def _here_or_remote(command: Callable[..., None]) -> Callable[..., None]:
    """Given a server's address, it needs no database of its own."""

    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        (command if kwargs["url"] else _with_database(command))(*args, **kwargs)

    return run


def _add_group(name: str, summary: str, *parts: typer.Typer) -> typer.Typer:
    group = typer.Typer(help=summary, no_args_is_help=True)
    for command in (command for part in parts for command in part.registered_commands):
        if command.callback:
            group.command(command.name)(_with_database(command.callback))
    app.add_typer(group, name=name)
    return group


app.add_typer(serving.app)
app.add_typer(backups.app)
app.command("mcp")(_here_or_remote(soulkeep.cli.mcp.serve))
app.command("connect")(soulkeep.cli.editors.connect)

_add_group(
    "org",
    "Create and inspect orgs.",
    soulkeep.cli.orgs.app,
    soulkeep.cli.proof.org_app,
    soulkeep.cli.usage.app,
    soulkeep.cli.oversight.org_app,
    soulkeep.cli.org_files.app,
)
_soul = _add_group(
    "soul",
    "Create souls, and store and recall their memories.",
    soulkeep.cli.soul.birth.app,
    soulkeep.cli.soul.identity.app,
    soulkeep.cli.soul.memories.app,
    soulkeep.cli.soul.governing.app,
    soulkeep.cli.soul.learning.app,
    soulkeep.cli.soul.conversations.app,
    soulkeep.cli.soul.routines.app,
    soulkeep.cli.soul.upkeep.app,
    soulkeep.cli.soul.interview.app,
    soulkeep.cli.soul.seed.app,
    soulkeep.cli.soul.heartbeats.app,
    soulkeep.cli.soul.tending.app,
    soulkeep.cli.soul.gates.app,
    soulkeep.cli.soul.people.app,
    soulkeep.cli.soul.evolution.app,
    soulkeep.cli.proof.soul_app,
    soulkeep.cli.soul.importing.app,
    soulkeep.cli.soul.exporting.app,
    soulkeep.cli.archives.soul_app,
)
_soul.command("inject")(_here_or_remote(soulkeep.cli.editors.inject))
_add_group("archive", "Copies of souls, in stores.", soulkeep.cli.archives.archive_app)
_add_group(
    "attachment",
    "What came with an import, and has no owner.",
    soulkeep.cli.archives.attachment_app,
)
_add_group("knowledge", "Documents that a soul can cite.", soulkeep.cli.documents.app)
_add_group("template", "Role templates for new souls.", soulkeep.cli.templates.app)
_add_group(
    "user",
    "People, roles and grants.",
    soulkeep.cli.users.app,
    soulkeep.cli.invites.app,
    soulkeep.cli.issuing.user_app,
    soulkeep.cli.privacy.app,
)
_add_group("scope", "The org's scope tree.", soulkeep.cli.scopes.app)
_add_group("key", "API keys.", soulkeep.cli.issuing.key_app, soulkeep.cli.keys.app)
_add_group("review", "Memories that wait for review.", soulkeep.cli.reviews.app)
_add_group(
    "decision", "Agents' proposals, and people's corrections.", soulkeep.cli.reviews.decision_app
)
_add_group(
    "schedule",
    "When souls reflect, dream and run their other routines.",
    soulkeep.cli.settings.schedule_app,
)
_add_group(
    "engine", "The org's language model, which is optional.", soulkeep.cli.settings.engine_app
)
_add_group("hold", "Legal holds.", soulkeep.cli.oversight.hold_app)
_add_group("webhook", "Journal events, posted to an address.", soulkeep.cli.oversight.webhook_app)
