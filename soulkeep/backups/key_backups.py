"""Backing up the key store, and restoring it.

A key backup lasts a few days, so that a destroyed key is soon nowhere. The latest opens every
earlier data backup, since a key keeps its old versions.
"""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from orgs import erasure_list
from orgs.encryption import backup_list, lifecycle, merging, store
from orgs.encryption.backup_list import Listed
from orgs.encryption.merging import Records
from soulkeep.backups.key_files import SUFFIX, KeyFile, found_at
from soulkeep.lib.errors import Conflict, Invalid, Refusal
from soulkeep.lib.files import locked
from soulkeep.lib.terminal import note

logger = logging.getLogger(__name__)

FOLDER = "soulkeep-keys"
# Workers tend them hourly, and each must be gone by its time.
EARLY = timedelta(hours=2)
# A partial file that nothing has written to for this long has no writer.
ABANDONED = timedelta(hours=12)


class KeysBackedUp(NamedTuple):
    path: Path
    expires_at: str
    keys: int
    # Missing from the store, or damaged there, and so taken from the key backup before.
    carried_over: int


def folder_beside(backup: Path) -> Path:
    return Path(settings.KEY_BACKUP_DIR or backup.parent / FOLDER)


def back_up(folder: Path) -> KeysBackedUp:
    if not store.orgs():
        raise Conflict(f"The key store, {store.folder()}, has no keys; check SOULKEEP_KEY_DIR.")
    destroy_listed_keys()
    folder = folder.resolve()
    with _turn():
        for backup in backup_list.listed():
            if backup.path.parent == folder and not backup.is_ours:
                backup.model_copy(update={"is_ours": True}).save()
        made = _write(folder)
        _tend()
        for backup in _expiring():  # A worker could not tell whether it was only out of its reach.
            if not backup.path.exists():
                backup.strike_off()
    return made


def tend() -> None:
    """Delete those whose time has come. A folder's last is first replaced by a new one."""
    if _expiring():
        with _turn():
            _tend()


def overdue() -> list[Path]:
    now = timezone.now()
    return [each.path for each in _expiring() if each.expires_at < now and each.path.exists()]


def read(path: Path) -> list[KeyFile]:
    whole, damaged = found_at(path)
    for each in damaged:
        note(f"Passing over {each}, which is damaged.", style="yellow")
    return whole


def restore(files: list[KeyFile], org_ids: Collection[UUID] | None = None) -> int:
    """It only adds keys and tombstones, so it is safe beside a running server."""
    held = {org_id for file in files for org_id in file.manifest.orgs}
    wanted = held if org_ids is None else held.intersection(org_ids)
    changed = sum(
        merging.take_in(org_id, [file.records(org_id) for file in files]) for org_id in wanted
    )
    known = {backup.path for backup in backup_list.listed()}
    for path, manifest in files:
        if path not in known and wanted.intersection(manifest.orgs):
            times = {"made_at": manifest.made_at, "expires_at": manifest.expires_at}
            Listed(path=path, is_ours=False, **times).save()
    destroy_listed_keys()
    return changed


def destroy_listed_keys(*, even_unconfirmed: bool = False) -> None:
    """Those that a crash spared, or that a key backup from before their erasure brought back."""
    for entry in erasure_list.entries():
        if entry.is_confirmed or even_unconfirmed:
            with suppress(Invalid, FileNotFoundError):  # A restore refuses a damaged entry.
                erased = entry.read()
                lifecycle.destroy_as_of(erased.org, erased.keys, entry.listed_at)


def _write(folder: Path) -> KeysBackedUp:
    now, earlier = timezone.now(), _latest_in(folder)
    expires_at = now + backup_list.lifetime()
    path = folder / f"{now:%Y%m%dT%H%M%S%fZ}-until-{expires_at:%Y%m%dT%H%MZ}{SUFFIX}"
    keys = carried_over = 0

    def orgs() -> Iterator[tuple[UUID, Records]]:
        nonlocal keys, carried_over
        for org_id in sorted({*store.orgs(), *(earlier.manifest.orgs if earlier else ())}):
            own = merging.in_store(org_id)
            records = merging.merged(org_id, [own, earlier.records(org_id) if earlier else {}])
            living = {holder for holder, record in records.items() if record.versions}
            keys, carried_over = keys + len(living), carried_over + len(living - own.keys())
            yield org_id, records

    # Listed first, so that no receipt and no crash can overlook it.
    (listed := Listed(path=path, made_at=None, expires_at=expires_at)).save()
    try:
        listed.made_at = KeyFile.written(path, orgs(), expires_at).manifest.made_at
    finally:
        if path.exists():
            listed.save()
        else:
            listed.strike_off()
    return KeysBackedUp(path, expires_at.isoformat(timespec="seconds"), keys, carried_over)


def _latest_in(folder: Path) -> KeyFile | None:
    made = [(each.made_at, each.path) for each in backup_list.listed() if each.made_at]
    for _, path in sorted(made, reverse=True):
        if path.parent == folder:
            with suppress(Invalid, FileNotFoundError):
                return KeyFile.at(path)
    return None


def _tend() -> None:
    expiring = _expiring()
    for folder in {each.path.parent for each in expiring}:
        try:
            _tend_folder(folder, [each for each in expiring if each.path.parent == folder])
        except (OSError, Refusal) as error:
            logger.error("The key backups in %s could not be renewed: %s", folder, error)


def _tend_folder(folder: Path, expiring: list[Listed]) -> None:
    if not folder.is_dir():
        return
    ours, latest = [each for each in expiring if each.is_ours], _latest_in(folder)
    if latest and latest.path in {each.path for each in ours}:
        _write(folder)
    for backup in expiring:
        if backup.is_ours:
            backup.path.unlink(missing_ok=True)
        if not backup.path.exists():
            backup.strike_off()
    if any(each.made_at is None for each in ours):  # Its writer was killed.
        for partial in folder.glob(".partial-*"):
            if partial.stat().st_mtime < (timezone.now() - ABANDONED).timestamp():
                partial.unlink()


def _expiring() -> list[Listed]:
    soon = timezone.now() + EARLY
    return [each for each in backup_list.listed() if each.expires_at < soon]


@contextmanager
def _turn() -> Iterator[None]:
    backup_list.folder().mkdir(mode=0o700, exist_ok=True)
    with locked(backup_list.folder() / ".lock"):
        yield
