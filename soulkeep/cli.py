"""The tree of commands, put together from each app's own."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

import cognition.cli.conversations
import cognition.cli.learning
import cognition.cli.settings
import continuity.cli.gates
import continuity.cli.people
import continuity.cli.seed
import continuity.cli.tending
import governance.cli.evolution
import governance.cli.interview
import governance.cli.keys
import governance.cli.orgs
import governance.cli.privacy
import governance.cli.proof
import governance.cli.souls
import governance.cli.usage
import integrations.cli.editors
import integrations.cli.mcp
import memory.cli.documents
import memory.cli.governing
import memory.cli.memories
import memory.cli.reviews
import orgs.cli.invites
import orgs.cli.keys
import orgs.cli.oversight
import orgs.cli.scopes
import orgs.cli.users
import portability.cli.archives
import portability.cli.exporting
import portability.cli.importing
import portability.cli.orgs
import souls.cli.souls
import souls.cli.templates
import workers.cli.heartbeats
import workers.cli.routines
import workers.cli.upkeep
from common.terminal import JsonFlag, print_json, print_table, say
from soulkeep import __version__
from soulkeep.commands import backups, serving
from soulkeep.runtime import doctor, installation, up

app = typer.Typer(add_completion=False)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"soulkeep {__version__}")
        raise typer.Exit


@app.callback()
def soulkeep(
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
app.command("mcp")(_here_or_remote(integrations.cli.mcp.serve))
app.command("connect")(integrations.cli.editors.connect)

_add_group(
    "org",
    "Create and inspect orgs.",
    governance.cli.orgs.app,
    governance.cli.proof.org_app,
    governance.cli.usage.app,
    orgs.cli.oversight.org_app,
    portability.cli.orgs.app,
)
_soul = _add_group(
    "soul",
    "Create souls, and store and recall their memories.",
    governance.cli.souls.app,
    souls.cli.souls.app,
    memory.cli.memories.app,
    memory.cli.governing.app,
    cognition.cli.learning.app,
    cognition.cli.conversations.app,
    workers.cli.routines.app,
    workers.cli.upkeep.app,
    governance.cli.interview.app,
    continuity.cli.seed.app,
    workers.cli.heartbeats.app,
    continuity.cli.tending.app,
    continuity.cli.gates.app,
    continuity.cli.people.app,
    governance.cli.evolution.app,
    governance.cli.proof.soul_app,
    portability.cli.importing.app,
    portability.cli.exporting.app,
    portability.cli.archives.soul_app,
)
_soul.command("inject")(_here_or_remote(integrations.cli.editors.inject))
_add_group("archive", "Copies of souls, in stores.", portability.cli.archives.archive_app)
_add_group(
    "attachment",
    "What came with an import, and has no owner.",
    portability.cli.archives.attachment_app,
)
_add_group("knowledge", "Documents that a soul can cite.", memory.cli.documents.app)
_add_group("template", "Role templates for new souls.", souls.cli.templates.app)
_add_group(
    "user",
    "People, roles and grants.",
    orgs.cli.users.app,
    orgs.cli.invites.app,
    governance.cli.keys.user_app,
    governance.cli.privacy.app,
)
_add_group("scope", "The org's scope tree.", orgs.cli.scopes.app)
_add_group("key", "API keys.", governance.cli.keys.key_app, orgs.cli.keys.app)
_add_group("review", "Memories that wait for review.", memory.cli.reviews.app)
_add_group(
    "decision", "Agents' proposals, and people's corrections.", memory.cli.reviews.decision_app
)
_add_group(
    "schedule",
    "When souls reflect, dream and run their other routines.",
    cognition.cli.settings.schedule_app,
)
_add_group(
    "engine", "The org's language model, which is optional.", cognition.cli.settings.engine_app
)
_add_group("hold", "Legal holds.", orgs.cli.oversight.hold_app)
_add_group("webhook", "Journal events, posted to an address.", orgs.cli.oversight.webhook_app)
