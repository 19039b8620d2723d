"""`backup`, `restore` and `replay-erasures`; and `backup-keys` and `restore-keys`."""

from pathlib import Path
from typing import Annotated

import typer
from django.conf import settings
from django.utils import timezone

from orgs import erasure_list
from soulkeep.backups import dumping, key_backups, restoring
from soulkeep.backups.key_backups import KeysBackedUp
from soulkeep.backups.manifest import Manifest
from soulkeep.backups.replay import Unconfirmed
from soulkeep.cli.base import command, wants_json
from soulkeep.cli.output import report, warn
from soulkeep.lib.crypto import master_key_source
from soulkeep.lib.errors import Invalid, Refusal, Unavailable
from soulkeep.lib.terminal import note, print_json, say, showing_progress
from soulkeep.runtime import installation, org_keys

app = typer.Typer()

UnconfirmedOption = Annotated[
    Unconfirmed | None, typer.Option(help="What to do with erasures that a crash left in doubt.")
]
WithoutListFlag = Annotated[
    bool, typer.Option("--without-erasure-list", help="Accept that erased data may come back.")
]


@command(app, on_org=False, opens_database=False)
def backup(
    path: Annotated[Path, typer.Argument(help="A new file, or a folder to put one in.")],
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file.")] = False,
    keys: Annotated[
        Path | None, typer.Option(help="The folder for key backups, if not beside the backup.")
    ] = None,
) -> None:
    """Save the whole database as it is at one moment, and its keys apart. Servers can run on."""
    if path.is_dir():
        path /= f"soulkeep-{timezone.now():%Y%m%dT%H%M%SZ}.backup"
    with installation.database_running(), showing_progress():
        manifest, unlisted = dumping.back_up(path, overwrite=force)
    saved_keys = _keys_for(path, manifest, keys or key_backups.folder_beside(path))
    summary = {
        "path": path,
        "bytes": path.stat().st_size,
        "made_at": manifest.made_at,
        "orgs": len(manifest.orgs),
        "rows": manifest.rows,
        "unlisted_erasures": unlisted,
        "key_backup": saved_keys and saved_keys._asdict(),
    }
    report(summary, "Saved {path} (orgs: {orgs}, rows: {rows:,}).".format(**summary))
    warn(
        f"The master key is NOT in this backup, and it cannot be restored without it. Keep a copy "
        f"somewhere else; it comes from {master_key_source()}."
    )
    if saved_keys:
        warn(f"Nor are the data keys: it opens only with the latest in {saved_keys.path.parent}.")
        _advise(saved_keys)
    if plain := [org.name for org in manifest.orgs if not org.is_keyed]:
        warn(f"It holds the memory of {', '.join(plain)} unencrypted, as the database does.")
    if partly := [org.name for org in manifest.orgs if org.is_encrypting]:
        warn(f"Encryption has not finished in {', '.join(partly)}, so it may hold plain text.")
    note(
        f"Also keep the erasure list, {erasure_list.folder()}, and any archives, "
        f"{settings.ARCHIVE_DIR}."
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
    without_list: WithoutListFlag = False,
    unconfirmed: UnconfirmedOption = None,
    keys: Annotated[
        Path | None, typer.Option(help="A key backup, or their folder, if not beside the backup.")
    ] = None,
    erase_unreadable: Annotated[
        bool, typer.Option("--erase-unreadable", help="Erase for good whatever has lost its key.")
    ] = False,
) -> None:
    """Restore a backup, erase again what has been erased since, and verify every org."""
    with showing_progress():
        restored = restoring.restore(
            path,
            replace=replace,
            needs_list=not without_list,
            unconfirmed=unconfirmed,
            keys=keys,
            erase_unreadable=erase_unreadable,
        )
    _conclude(restored)


@command(app, on_org=False, opens_database=False)
def replay_erasures(
    unconfirmed: UnconfirmedOption = None, without_list: WithoutListFlag = False
) -> None:
    """After a restore by PostgreSQL's own tools: erase again what was erased, and verify."""
    with showing_progress():
        restored = restoring.replay_erasures(unconfirmed, needs_list=not without_list)
    _conclude(restored)


@command(app, on_org=False, opens_database=False)
def backup_keys(
    folder: Annotated[Path, typer.Argument(help="Where key backups are kept.")],
) -> None:
    """Save the key store alone, as `backup` also does. It needs no database."""
    saved = key_backups.back_up(folder)
    report(saved._asdict(), f"Saved {saved.path} (keys: {saved.keys:,}).")
    _advise(saved)


@command(app, on_org=False, opens_database=False)
def restore_keys(
    path: Annotated[Path, typer.Argument(help="A key backup, or their folder.")],
) -> None:
    """Add the keys that the key store lacks. Destroyed ones stay destroyed."""
    if not (files := key_backups.read(path)):
        raise Invalid(f"There is no key backup in {path}.")
    with showing_progress():
        restored = key_backups.restore(files)
    report({"restored": restored}, f"Keys restored to {settings.KEY_DIR}: {restored:,}.")


def _keys_for(path: Path, manifest: Manifest, folder: Path) -> KeysBackedUp | None:
    """After the data, so that it has every key of that moment."""
    if not (keyed := [org for org in manifest.orgs if org.is_keyed]):
        return None
    try:
        org_keys.require_in_store(keyed)
        return key_backups.back_up(folder)
    except (OSError, Refusal) as error:
        raise Unavailable(f"Saved {path}, but NOT its keys. {error}") from None


def _advise(saved: KeysBackedUp) -> None:
    note(
        f"Delete any copy of this key backup by {saved.expires_at}, as erasures' receipts promise."
    )
    if saved.carried_over:
        warn(
            f"Keys that the key store has lost, and that the last key backup still had: "
            f"{saved.carried_over:,}. Run `soulkeep restore-keys {saved.path}`."
        )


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
