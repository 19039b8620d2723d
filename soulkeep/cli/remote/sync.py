"""`soulkeep knowledge sync`."""

import sys
from contextlib import AbstractContextManager, closing
from importlib import import_module
from pathlib import Path
from typing import Annotated, cast

import typer

from soulkeep.cli import tree
from soulkeep.cli.remote.folders import Folder, digest_of
from soulkeep.cli.remote.options import JsonFlag, KeyOption, UrlOption
from soulkeep.cli.remote.pushing import Json, RemoteSources, Sources
from soulkeep.editors.remote import Server
from soulkeep.lib.errors import Invalid, NotFound, TooLarge
from soulkeep.lib.progress import Progress, advance
from soulkeep.lib.terminal import note, print_json, say, showing_progress

app = typer.Typer()

# With no terminal, as in CI, a line is written for so many files.
LOGGED_EVERY = 100


@app.command()
def sync(
    soul: Annotated[str, typer.Argument(help="A name, id or DID.")],
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    source: Annotated[str | None, typer.Option(help="Its name; by default, the folder's.")] = None,
    scope: Annotated[
        str | None, typer.Option(help="Connect it to this scope, or move it there. For admins.")
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(help="Set where its files are on the web. For admins.")
    ] = None,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="If it is empty, remove every document.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    url: UrlOption = None,
    key: KeyOption = None,
    org: Annotated[
        str | None, typer.Option(envvar="SOULKEEP_ORG", help="On the server, with no --url.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Bring a soul's documents into step with a folder or a git checkout."""
    name = source or "-".join(folder.resolve().name.lstrip(".").split())
    wanted = {field: v for field, v in {"scope": scope, "base_url": base_url}.items() if v}
    with _opened(soul, url, key, org) as sources, showing_progress():
        known = next((each for each in sources.listed() if each["name"] == name), None)
        if not (known or scope):
            raise NotFound(
                f"{soul} has no source “{name}” that you may write to. Name one with --source; "
                "or, as an admin, connect this one with --scope."
            )
        if known and known["kind"] != "folder":
            raise Invalid(f"The source “{name}” is not a folder; choose another --source.")
        found = Folder(folder, pictures=bool(known and known["pictures"]))
        push = {"files": _listed(found), "skipped": found.skipped.total()}
        push |= {"allow_empty": allow_empty, "dry_run": dry_run}
        changes = {field: v for field, v in wanted.items() if not known or known[field] != v}
        if dry_run:
            outcome = sources.begin(name, push) if known else _first_plan(found)
        else:
            if not known:
                sources.connect({"name": name, "kind": "folder", **changes})
            elif changes:
                sources.change(name, changes)
            outcome = _push(sources, name, found, push)
    if as_json:
        print_json(outcome | {"skipped": found.skipped})
    elif dry_run:
        _show_plan(outcome, changes, found)
    else:
        _show_report(outcome, found)
    if outcome.get("failures"):
        raise typer.Exit(1)


def _opened(
    soul: str, url: str | None, key: str | None, org: str | None
) -> AbstractContextManager[Sources]:
    if url or key or not tree.HAS_SERVER:
        return closing(RemoteSources(Server(url, key), soul))
    # By name, as only a server has what it imports.
    local = import_module("soulkeep.cli.local_sources")
    return cast(AbstractContextManager[Sources], local.opened(soul, org))


def _listed(found: Folder) -> list[Json]:
    files = []
    for path, file in found.files.items():
        try:
            files.append({"path": path, "digest": digest_of(file)})
        except OSError as error:
            files.append({"path": path, "error": _cause(error)})
    return files


def _push(sources: Sources, name: str, found: Folder, push: Json) -> Json:
    plan = sources.begin(name, push)
    due, sync_id = [*plan["rename"], *plan["update"], *plan["add"]], str(plan["sync_id"])
    errors = {}
    for done, path in enumerate(due):
        advance(Progress("Sending", done, len(due)))
        if done and done % LOGGED_EVERY == 0 and not sys.stderr.isatty():
            note(f"Sent {done:,} of {len(due):,}.")
        try:
            if found.files[path].stat().st_size > (most := plan["most_bytes"]):
                raise TooLarge(f"Is over {most:,} bytes (SOULKEEP_LIMIT_UPLOAD_BYTES).")
            taken = sources.send(name, sync_id, {"path": path}, found.files[path])
        except (OSError, TooLarge) as error:
            taken = sources.send(name, sync_id, {"path": path, "error": _cause(error)}, None)
        if taken["error"]:
            errors[path] = taken["error"]
    while (report := sources.finish(name, sync_id))["is_syncing"]:
        advance(Progress("Removing", report["counts"]["removed"], len(plan["remove"])))
    errors |= {failure["path"]: failure["error"] for failure in report["failures"]}
    return report | {"failures": [{"path": p, "error": e} for p, e in sorted(errors.items())]}


def _cause(error: OSError | TooLarge) -> str:
    if isinstance(error, TooLarge):
        return error.detail.removeprefix("file: ")[:200]
    return f"Cannot be opened ({error.strerror})."


def _first_plan(found: Folder) -> Json:
    nothing: Json = {"update": [], "rename": {}, "remove": [], "unchanged": 0}
    return {"sync_id": None, "add": list(found.files), **nothing}


def _show_plan(plan: Json, changes: Json, found: Folder) -> None:
    for field, value in changes.items():
        say(f"Would set its {field.replace('_', ' ')} to {value}")
    for verb in ("add", "update", "remove"):
        for path in plan[verb]:
            say(f"Would {verb} {path}")
    for new, old in plan["rename"].items():
        say(f"Would rename {old} to {new}")
    say(f"Nothing was changed. Up to date: {plan['unchanged']:,}.{_skipped(found)}")


def _show_report(report: Json, found: Folder) -> None:
    for failure in report["failures"]:
        note(f"{failure['path']}: {failure['error']}", style="red")
    counts = [f"{n:,} {name}" for name, n in report["counts"].items() if n and name != "skipped"]
    told = ", ".join(counts) or "no documents"
    say(f"Synced {report['name']} to {report['scope']}: {told}.{_skipped(found)}")


def _skipped(found: Folder) -> str:
    counts = ", ".join(f"{count:,} {why}" for why, count in sorted(found.skipped.items()))
    return counts and f" Skipped: {counts}."
