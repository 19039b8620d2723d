"""Putting a backup's tables in place of the database's, in one transaction.

The tables are made by our own migrations, up to those that the backup had. So no SQL in a file is
ever run, and a backup opens on any version of PostgreSQL that Soulkeep runs on.
"""

from zipfile import ZipFile

from django.db import connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from psycopg import sql

from soulkeep.backups import catalogue, media
from soulkeep.backups.catalogue import MIGRATIONS, Connection, names
from soulkeep.backups.manifest import Manifest, Table
from soulkeep.backups.unfinished import UNFINISHED
from soulkeep.lib.errors import Invalid
from soulkeep.lib.files import blocks
from soulkeep.lib.progress import Progress, advance
from soulkeep.runtime import fresh
from soulkeep.runtime.owner import unbound
from soulkeep.runtime.schema import ADMIN

_DROP_FUNCTIONS = """
SELECT format('DROP FUNCTION IF EXISTS %s CASCADE', oid::regprocedure) FROM pg_proc
WHERE pronamespace = to_regnamespace(quote_ident(current_schema())) AND proname ^@ 'soulkeep_'
"""
# Each with the statement that drops it, and the one that makes it again.
_PLAIN_INDEXES = """
SELECT format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
FROM pg_index JOIN pg_class ON pg_class.oid = indrelid
WHERE indrelid = ANY(%s::regclass[]) AND relkind = 'r' AND NOT indisunique AND NOT indisexclusion
"""
_FOREIGN_KEYS = """
SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
    format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', conrelid::regclass, conname,
        pg_get_constraintdef(oid))
FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY(%s::regclass[]) AND conparentid = 0
"""


def check_release(manifest: Manifest) -> None:
    if set(manifest.migrations) - MigrationLoader(None).graph.nodes.keys():
        raise Invalid(
            f"This backup is of a later release's database ({manifest.release}); upgrade first."
        )


def load(admin: Connection, backup: ZipFile, manifest: Manifest) -> None:
    with transaction.atomic(ADMIN):
        if not _has_tables_for(admin, manifest):
            _create_tables(admin, manifest)
        with unbound(admin):
            _fill(admin, backup, manifest)
        admin.execute(f"CREATE TABLE IF NOT EXISTS {UNFINISHED} ()")


def _fill(admin: Connection, backup: ZipFile, manifest: Manifest) -> None:
    # Tables can then be filled in any order, and each index is built once.
    every = [table.name for table in manifest.tables]
    put_off = [
        pair for query in (_PLAIN_INDEXES, _FOREIGN_KEYS) for pair in admin.execute(query, [every])
    ]
    for drop, _ in put_off:
        admin.execute(drop)
    admin.execute(sql.SQL("TRUNCATE {}").format(names(every)))
    for table in manifest.tables:
        _copy_in(admin, table, backup)
    media.load_files(admin, backup)
    admin.execute(sql.SQL("ANALYZE {}").format(names(every)))
    for number, (_, create) in enumerate(put_off):
        advance(Progress("Building indexes and keys", number, len(put_off)))
        admin.execute(create)


def _has_tables_for(admin: Connection, manifest: Manifest) -> bool:
    is_same_release = set(catalogue.applied_migrations(admin)) == set(manifest.migrations)
    return is_same_release and _shape(catalogue.tables(admin)) == _shape(manifest.tables)


def _create_tables(admin: Connection, manifest: Manifest) -> None:
    advance(Progress("Creating the tables", 0, None))
    doomed = [MIGRATIONS, *(table.name for table in catalogue.tables(admin))]
    admin.execute(sql.SQL("DROP TABLE IF EXISTS {} CASCADE").format(names(doomed)))
    for (drop,) in admin.execute(_DROP_FUNCTIONS):
        admin.execute(drop)
    with unbound(admin):
        _migrate_to(set(manifest.migrations))
    if not _has_tables_for(admin, manifest):
        raise Invalid(
            "This backup has tables or columns that its migrations do not make; nothing was "
            "changed."
        )


def _migrate_to(wanted: set[tuple[str, str]]) -> None:
    executor = MigrationExecutor(connections[ADMIN])
    graph = executor.loader.graph
    if wanted == graph.nodes.keys():
        fresh.create_tables(connections[ADMIN])
        return
    # Only the last: they are listed in any order, and Django goes back to one it has passed.
    needed = {parent.key for key in wanted for parent in graph.node_map[key].parents}
    executor.migrate(sorted(wanted - needed))


def _shape(tables: list[Table]) -> dict[str, set[str]]:
    return {table.name: set(table.columns) for table in tables}


def _copy_in(admin: Connection, table: Table, backup: ZipFile) -> None:
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(
        sql.Identifier(table.name), names(table.columns)
    )
    done = 0
    with backup.open(table.member) as member, admin.cursor() as cursor:
        with cursor.copy(statement) as rows:
            for block in blocks(member):
                advance(Progress(f"Loading {table.name}", done, table.rows))
                rows.write(block)
                done += block.count(b"\n")
        if cursor.rowcount != table.rows:
            raise Invalid(f"The backup's {table.member} has been changed; nothing was restored.")
    for column, last in table.counters.items():
        admin.execute(
            "SELECT setval(pg_get_serial_sequence(quote_ident(%s), %s), %s)",
            [table.name, column, last],
        )
