"""The `soulkeep` command. Only the part that is asked for is imported, since Django is slow to."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup

from soulkeep import __version__


class Entry(NamedTuple):
    summary: str
    # Under `soulkeep.cli`. Those in `remote` need only an address and a key, and no Django.
    modules: tuple[str, ...]


def _entry(summary: str, *modules: str) -> Entry:
    return Entry(summary, modules)


_ORG = ("org", "org.files", "org.proof", "org.settings")
_SOUL = (
    *("birth", "evolution", "exporting", "fields", "identity", "importing", "inner_life"),
    *("learning", "memories", "profiles", "rehearsal", "routines"),
)

# A module's `app` is the group of this name, or else holds the command of this name.
ENTRIES = {
    "up": _entry("Run everything on this machine, until Ctrl-C.", "server"),
    "doctor": _entry("Check the installation, and say how to mend it.", "server"),
    "migrate": _entry("Bring the database up to date.", "server"),
    "web": _entry("Serve REST, MCP, the gateway and the console.", "server"),
    "worker": _entry("Run background jobs.", "server"),
    "scheduler": _entry("Wake the workers for what is due.", "server"),
    "fetch-model": _entry("Download the models now.", "server"),
    "rotate-master-key": _entry("Seal every stored secret under a new master key.", "master_key"),
    "wrap-master-key": _entry("Print the master key, wrapped by a key service.", "master_key"),
    "encryption": _entry("Rotate data keys, and see how far encryption has got.", "encryption"),
    "backup": _entry("Save the whole database, and its keys apart.", "backups"),
    "restore": _entry("Restore a backup, and verify every org.", "backups"),
    "backup-keys": _entry("Save the key store alone.", "backups"),
    "restore-keys": _entry("Add the keys that the key store lacks, from a key backup.", "backups"),
    "replay-erasures": _entry("Erase again, after a restore by PostgreSQL's own tools.", "backups"),
    "connect": _entry("Connect an editor or a coding agent to a server.", "remote.connect"),
    "mcp": _entry("Serve MCP on standard input and output.", "mcp"),
    "org": _entry("Create and inspect orgs.", *_ORG),
    "soul": _entry(
        "Create souls, and store and recall their memories.",
        "soul",
        *(f"soul.{name}" for name in _SOUL),
    ),
    "archive": _entry("Copies of souls, in stores.", "archive"),
    "attachment": _entry("What came with an import, and has no owner.", "attachment"),
    "knowledge": _entry("Documents that a soul can cite.", "knowledge", "remote.sync"),
    "source": _entry("Folders, S3 prefixes and websites that keep documents current.", "source"),
    "peer": _entry("Other servers that a soul is kept in step with.", "peer"),
    "template": _entry("Role templates for new souls.", "template"),
    "user": _entry("People, roles and grants.", "user"),
    "company": _entry("The companies that external people belong to.", "company"),
    "scope": _entry("The org's scope tree.", "scope"),
    "key": _entry("API keys.", "key"),
    "review": _entry("Memories that wait for review.", "review"),
    "decision": _entry("Agents' proposals, and people's corrections.", "decision"),
    "schedule": _entry("When souls reflect, dream and run their other routines.", "schedule"),
    "engine": _entry("The org's language model, which is optional.", "engine"),
    "tool": _entry("MCP servers, and the tools that souls may use.", "tool"),
    "hold": _entry("Legal holds.", "hold"),
    "channel": _entry("Souls in Slack, Telegram and WhatsApp.", "channel"),
    "webhook": _entry("Journal events, posted to an address.", "webhook"),
}
# The `soulkeep-cli` distribution has this same code, without the server's dependencies.
HAS_SERVER = find_spec("celery") is not None and find_spec("unfold") is not None

_root = typer.Typer(add_completion=False)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"soulkeep {__version__}")
        raise typer.Exit


@_root.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show it.")
    ] = False,
) -> None:
    """Identity and memory for a company's AI agents. On a server, Django's commands work too."""


def build(*wanted: str, remote_only: bool = False) -> TyperGroup:
    """These entries in full, and the others as no more than their line in `--help`."""
    root = typer.main.get_group(_root)
    has_server = HAS_SERVER and not remote_only
    for name, entry in ENTRIES.items():
        if modules := [m for m in entry.modules if has_server or not _needs_server(m)]:
            command = _load(name, modules) if name in wanted else TyperCommand(name)
            command.help, command.short_help = command.help or entry.summary, entry.summary
            root.commands[name] = command
    return root


def needs_django(name: str) -> bool:
    """One that is not ours may be Django's own."""
    return HAS_SERVER and (name not in ENTRIES or any(map(_needs_server, ENTRIES[name].modules)))


def is_aimed_elsewhere(arguments: list[str]) -> bool:
    """A sync that is given an address is as quick to start on a server as on a laptop."""
    has_url = any(each.partition("=")[0] == "--url" for each in arguments)
    return arguments[:2] == ["knowledge", "sync"] and (has_url or bool(os.getenv("SOULKEEP_URL")))


def _needs_server(module: str) -> bool:
    return not module.startswith("remote.")


def _load(name: str, modules: list[str]) -> TyperCommand | TyperGroup:
    merged = typer.Typer(name=name, no_args_is_help=True, add_completion=False)
    imported = [import_module(f"soulkeep.cli.{module}") for module in modules]
    for app in dict.fromkeys(module.app for module in imported):
        merged.add_typer(app)
    group = typer.main.get_group(merged)
    found = group.commands.get(name, group)
    assert isinstance(found, TyperCommand | TyperGroup)
    return found
