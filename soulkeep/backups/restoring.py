"""Restoring a backup. All that can be checked is checked before anything changes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import connection

from memory.agency.services.task_upkeep import stop_restored_tasks
from orgs import erasure_list
from orgs.access import Access
from orgs.encryption import lifecycle
from orgs.models import Org, SigningKey
from orgs.selectors.records import seed_of
from orgs.services.records import journal
from soulkeep.backups import catalogue, key_backups, key_names, loading
from soulkeep.backups.catalogue import Connection, has_table, value
from soulkeep.backups.key_files import KeyFile
from soulkeep.backups.key_names import Lack
from soulkeep.backups.manifest import Manifest, opened
from soulkeep.backups.replay import Replayed, Unconfirmed, check_list, replay
from soulkeep.backups.unfinished import UNFINISHED
from soulkeep.backups.verifying import VerifiedOrg, verify_everything
from soulkeep.lib.errors import Conflict, Unavailable
from soulkeep.lib.terminal import note
from soulkeep.runtime import installation, org_keys

# A closed connection is still listed for a moment.
LINGERING_SECONDS = 2

_CONNECTIONS = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = %s"
)


class Restored(NamedTuple):
    replayed: Replayed
    orgs: list[VerifiedOrg]


def restore(
    path: Path,
    *,
    replace: bool,
    needs_list: bool,
    unconfirmed: Unconfirmed | None,
    keys: Path | None = None,
    erase_unreadable: bool = False,
) -> Restored:
    with opened(path) as (_, manifest):
        loading.check_release(manifest)
    _check_master_key(manifest)
    if needs_list:
        _require_list(manifest)
    check_list(org_ids := {org.id for org in manifest.orgs}, unconfirmed)
    beside = key_backups.folder_beside(path)
    key_files = key_backups.read(keys or beside) if keys or beside.is_dir() else []
    lacks = _check_keys(path, key_files, keys or beside, erase_unreadable)
    with _alone():
        with catalogue.as_admin() as admin, opened(path) as (backup, manifest):
            if not replace:
                _require_no_orgs(admin)
            note(f"Loading {manifest.rows:,} rows from {manifest.made_at:%Y-%m-%d %H:%M %Z}…")
            loading.load(admin, backup, manifest)
        key_backups.restore(key_files, org_ids)
        for lack in lacks:
            lifecycle.destroy(lack.org.id, lack.holders)
        installation.mend()
        installation.check_policies()
        org_keys.prepare()
        note("Replaying the erasure list…")
        replayed = replay(unconfirmed)
        _stop_tasks()
        for org in Org.objects.all():
            journal(Access.operator(org), "org.restored", {"as_of": manifest.made_at.isoformat()})
        with catalogue.as_admin() as admin:
            admin.execute(f"DROP TABLE {UNFINISHED}")
        return _verified(replayed)


def replay_erasures(unconfirmed: Unconfirmed | None, *, needs_list: bool = True) -> Restored:
    """For a database that PostgreSQL's own tools have restored."""
    if needs_list and not (erasure_list.identities() or erasure_list.entries()):
        raise Conflict(
            f"There is no erasure list in {erasure_list.folder()}; to erase only those whose keys "
            "were destroyed, add --without-erasure-list."
        )
    with _alone(), installation.ready():
        check_list(set(Org.objects.values_list("id", flat=True)), unconfirmed)
        replayed = replay(unconfirmed)
        _stop_tasks()
        return _verified(replayed)


def _stop_tasks() -> None:
    for org in Org.objects.all():
        stop_restored_tasks(Access.operator(org))


def _verified(replayed: Replayed) -> Restored:
    note("Verifying…")
    return Restored(replayed, verify_everything())


def _check_master_key(manifest: Manifest) -> None:
    try:
        for org in manifest.orgs:
            seed_of(SigningKey(sealed_seed=bytes.fromhex(org.sealed_seed)))
    except (Unavailable, ValueError):
        raise Unavailable(
            "This backup needs the master key that it was made under, which is not in it: put "
            f"that key in {settings.MASTER_KEY_FILE} or SOULKEEP_MASTER_KEY; nothing was changed."
        ) from None


def _check_keys(path: Path, files: list[KeyFile], source: Path, erase: bool) -> list[Lack]:
    with opened(path) as (backup, manifest):
        lacks = key_names.lacking(backup, manifest, files)
        what = "; ".join(key_names.describe(backup, manifest, lack) for lack in lacks)
    if lacks and not erase:
        raise Conflict(
            f"This cannot be opened: {what}. Its keys are neither in the key store, "
            f"{settings.KEY_DIR}, nor in {source}: name the latest key backup with --keys, or give "
            "it up for good with --erase-unreadable; nothing was changed."
        )
    if lacks:
        note(f"This cannot be opened, and will be erased: {what}.", style="yellow")
    return lacks


def _require_list(manifest: Manifest) -> None:
    if manifest.erasure_list not in erasure_list.identities():
        raise Conflict(
            f"This backup's erasure list is not in {erasure_list.folder()}, so whatever has been "
            "erased since would come back: copy the list there, set SOULKEEP_ERASURE_LIST_DIR, or "
            "accept that with --without-erasure-list; nothing was changed."
        )


@contextmanager
def _alone() -> Iterator[None]:
    """The database, running, with no server on it."""
    home = installation.current_home()
    refusal = f"Soulkeep is running from {home.path}; stop it first."
    with home.claimed(refusal), installation.database_running():
        connection.close()
        with catalogue.as_admin() as admin:
            _require_no_servers(admin)
        yield


def _require_no_servers(admin: Connection) -> None:
    role, deadline = settings.DATABASES["default"]["USER"], time.monotonic() + LINGERING_SECONDS
    while count := value(admin, _CONNECTIONS, role):
        if time.monotonic() > deadline:
            raise Conflict(
                f"The role {role} still has connections to the database ({count}); stop the web "
                "servers, workers, schedulers and any pooler first."
            )
        time.sleep(0.05)


def _require_no_orgs(admin: Connection) -> None:
    if has_table(admin, UNFINISHED) or not has_table(admin, "orgs_org"):
        return
    if names := value(admin, "SELECT string_agg(name, ', ' ORDER BY name) FROM orgs_org"):
        raise Conflict(
            f"The database already holds {names}; to delete all of that and restore in its place, "
            "add --replace."
        )
