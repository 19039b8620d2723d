"""Writing a backup: every table from one snapshot, while the servers go on writing."""

from collections.abc import Iterator
from datetime import timedelta
from io import BufferedWriter
from pathlib import Path
from typing import Any, NamedTuple, cast
from zipfile import ZIP_DEFLATED, ZipFile

from django.db import transaction
from django.utils import timezone
from psycopg import sql

from memory.services.encrypting import ENCRYPT_JOB
from orgs import erasure_list
from orgs.models import ListedErasure
from soulkeep import __version__
from soulkeep.backups import catalogue, key_names, media
from soulkeep.backups.catalogue import Connection, has_table, names, value
from soulkeep.backups.manifest import NAME, BackedUpOrg, Manifest, Table
from soulkeep.backups.unfinished import UNFINISHED
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.files import BLOCK_BYTES, saving_privately
from soulkeep.lib.progress import counted
from soulkeep.runtime.owner import bound_tables, enter_org
from soulkeep.runtime.schema import ADMIN

# The operator may prune the list of older entries.
LIST_CHECKED_FOR = timedelta(days=30)

_DONE = ListedErasure._meta.db_table
_ORG_FIELDS = ("id", "name", "sealed_seed", "is_keyed", "is_encrypting")
_ORGS = f"""
SELECT org.id, org.name, encode(key.sealed_seed, 'hex'),
    to_jsonb(org) ->> 'keyed_at' IS NOT NULL, -- An earlier release has no such column.
    coalesce((SELECT status <> 'done' FROM orgs_job WHERE org_id = org.id AND kind = '{ENCRYPT_JOB}'
        ORDER BY created_at DESC LIMIT 1), false)
FROM orgs_org AS org
JOIN orgs_journal AS journal ON journal.org_id = org.id
JOIN orgs_signingkey AS key ON key.id = journal.key_id ORDER BY org.name
"""


class BackedUp(NamedTuple):
    manifest: Manifest
    unlisted_erasures: int


def back_up(path: Path, *, overwrite: bool) -> BackedUp:
    """It migrates nothing, so a new release can back up an old one's database before upgrading."""
    _require_room(path, overwrite)
    with catalogue.as_admin() as admin:
        if not has_table(admin, "orgs_org"):
            raise Conflict("The database is empty, so there is nothing to back up.")
        if has_table(admin, UNFINISHED):  # It would take its erasures for ones that never happened.
            raise Conflict("A restore was cut short; run it again before you make a backup.")
        list_id = erasure_list.identify()
        unlisted = _tend_list(admin) if has_table(admin, _DONE) else 0
        with saving_privately(path) as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as backup:
                manifest = _dump(admin, backup, list_id)
            _require_room(path, overwrite)  # Again: it may have taken hours.
    return BackedUp(manifest, unlisted)


def _require_room(path: Path, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise Invalid(f"{path} is not a file.")
    if path.exists() and not overwrite:
        raise Conflict(f"{path} exists; choose another name, or add --force.")


def _dump(admin: Connection, backup: ZipFile, list_id: str) -> Manifest:
    with admin.transaction():
        admin.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        bound = bound_tables(admin)
        orgs = [row for _ in _turns(admin, bool(bound)) for row in admin.execute(_ORGS)]
        manifest = Manifest(
            release=__version__,
            made_at=timezone.now(),
            erasure_list=list_id,
            migrations=catalogue.applied_migrations(admin),
            orgs=[BackedUpOrg(**dict(zip(_ORG_FIELDS, row, strict=True))) for row in orgs],
            tables=catalogue.tables(admin),
        )
        for table in manifest.tables:
            _copy_out(admin, table, backup, is_bound=table.name in bound)
        if has_table(admin, media.TABLE):
            for _ in _turns(admin, media.TABLE in bound):
                media.save_files(admin, backup)
    for org in manifest.orgs:
        if org.is_keyed:
            key_names.save(backup, org)
    backup.writestr(NAME, manifest.model_dump_json(indent=1))
    return manifest


def _turns(admin: Connection, is_bound: bool) -> Iterator[None]:
    """One, for a role that sees every row; else one inside each org."""
    if not is_bound:
        yield
        return
    for (org_id,) in admin.execute("SELECT id FROM orgs_org ORDER BY name"):
        enter_org(admin, org_id)
        yield


def _copy_out(admin: Connection, table: Table, backup: ZipFile, *, is_bound: bool) -> None:
    statement = sql.SQL("COPY (SELECT {} FROM {}) TO STDOUT").format(
        names(table.columns), sql.Identifier(table.name)
    )
    member = backup.open(table.member, "w", force_zip64=True)
    with BufferedWriter(cast(Any, member), BLOCK_BYTES) as buffer, admin.cursor() as cursor:
        table.rows = 0
        for _ in _turns(admin, is_bound):
            with cursor.copy(statement) as rows:
                for row in counted(rows, f"Saving {table.name}"):
                    buffer.write(row)
            table.rows += cursor.rowcount
    table.counters = catalogue.counters(admin, table)


def _tend_list(admin: Connection) -> int:
    """Settle what crashes left unconfirmed, and count the recent erasures that the list lacks."""
    recent = ListedErasure.objects.using(ADMIN).filter(
        listed_at__gt=timezone.now() - LIST_CHECKED_FOR
    )
    done, entries = set(recent.values_list("id", flat=True)), erasure_list.entries()
    for entry in entries:
        if not entry.is_confirmed:
            _settle(admin, entry)
    return len(done - {entry.id for entry in entries})


def _settle(admin: Connection, entry: erasure_list.Entry) -> None:
    with transaction.atomic(ADMIN):
        # If its transaction is still open, this insert waits to see how it ends.
        _, never_happened = ListedErasure.objects.using(ADMIN).get_or_create(id=entry.id)
        transaction.set_rollback(True, ADMIN)
    if not never_happened:
        entry.confirm()
    # Of an org that is not here, this database can say nothing.
    elif value(admin, "SELECT count(*) FROM orgs_org WHERE id = %s", entry.read().org):
        entry.path.unlink(missing_ok=True)
