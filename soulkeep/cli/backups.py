"""`backup`, `restore` and `replay-erasures`."""

from pathlib import Path
from typing import Annotated

import typer
from django.conf import settings
from django.utils import timezone

from orgs import erasure_list
from soulkeep.backups import dumping, restoring
from soulkeep.backups.replay import Unconfirmed
from soulkeep.cli.base import command, wants_json
from soulkeep.cli.output import report, warn
from soulkeep.lib.crypto import master_key_source
from soulkeep.lib.terminal import note, print_json, say, showing_progress
from soulkeep.runtime import installation

app = typer.Typer()

UnconfirmedOption = Annotated[
    Unconfirmed | None, typer.Option(help="What to do with erasures that a crash left in doubt.")
]


@command(app, on_org=False, opens_database=False)
def backup(
    path: Annotated[Path, typer.Argument(help="A new file, or a folder to put one in.")],
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file.")] = False,
) -> None:
    """Save the whole database, as it is at one moment. The servers can go on running."""
    if path.is_dir():
        path /= f"soulkeep-{timezone.now():%Y%m%dT%H%M%SZ}.backup"
    with installation.database_running(), showing_progress():
        manifest, unlisted = dumping.back_up(path, overwrite=force)
    summary = {
        "path": path,
        "bytes": path.stat().st_size,
        "made_at": manifest.made_at,
        "orgs": len(manifest.orgs),
        "rows": manifest.rows,
        "unlisted_erasures": unlisted,
    }
    report(summary, "Saved {path} (orgs: {orgs}, rows: {rows:,}).".format(**summary))
    warn(
        f"The master key is NOT in this backup, and it cannot be restored without it. Keep a copy "
        f"somewhere else; it comes from {master_key_source()}."
    )
    note(
        f"Also keep the erasure list, {erasure_list.folder()}, and any archives, "
        f"{settings.ARCHIVE_DIR}. The backup holds everyone's memory, unencrypted."
    )
    if unlisted:
        warn(
            f"Recent erasures that are missing from the erasure list: {unlisted:,}. Every host "
            "must share SOULKEEP_ERASURE_LIST_DIR, or a restore will bring erased data back."
        )


@command(app, on_org=False, opens_database=False)
def restore(
    path: Annotated[Path, typer.Argument(help="A file from `soulkeep backup`.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Delete every org that the database holds now.")
    ] = False,
    without_list: Annotated[
        bool, typer.Option("--without-erasure-list", help="Accept that erased data may come back.")
    ] = False,
    unconfirmed: UnconfirmedOption = None,
) -> None:
    """Restore a backup, erase again what has been erased since, and verify every org."""
    with showing_progress():
        restored = restoring.restore(
            path, replace=replace, needs_list=not without_list, unconfirmed=unconfirmed
        )
    _conclude(restored)


@command(app, on_org=False, opens_database=False)
def replay_erasures(unconfirmed: UnconfirmedOption = None) -> None:
    """After a restore by PostgreSQL's own tools: erase again what was erased, and verify."""
    with showing_progress():
        restored = restoring.replay_erasures(unconfirmed)
    _conclude(restored)


def _conclude(restored: restoring.Restored) -> None:
    replayed, orgs = restored
    is_valid = not any(org.faults for org in orgs)
    if wants_json():
        print_json({"valid": is_valid, **replayed._asdict(), "orgs": orgs})
    else:
        say(f"Erasures replayed: {replayed.erasures:,}.")
        for org in orgs:
            counts = f"journal entries: {org.journal_entries:,}, memories: {org.memories:,}"
            say(f"{org.name} {'DOES NOT VERIFY' if org.faults else 'verifies'} ({counts}).")
            for fault in org.faults:
                say(f"  {fault}", style="red")
    if replayed.people_on_hold:
        warn(f"People and companies whose erasure must wait: {replayed.people_on_hold}.")
    warn(
        "Keys, members, passwords and holds are as they were in the backup: revoke, offboard or "
        "place again any that have changed since."
    )
    if not is_valid:
        raise typer.Exit(1)
