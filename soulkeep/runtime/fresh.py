"""Making a new database's tables from the models, in a tenth of the time that migrating takes.

A test holds the two ways to the same result.
"""

from importlib import import_module

from django.apps import apps
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState

# What these make, no model describes.
_FUNCTIONS = ("orgs.migrations.0002_destroy_org", "souls.migrations.0004_delete_soul")


def is_empty(connection: BaseDatabaseWrapper) -> bool:
    return MigrationRecorder.Migration._meta.db_table not in connection.introspection.table_names()


def create_tables(connection: BaseDatabaseWrapper) -> None:
    """In one transaction, with every migration recorded as applied."""
    with connection.schema_editor() as editor:
        editor.execute("CREATE EXTENSION IF NOT EXISTS vector")
        editor.create_model(MigrationRecorder.Migration)
        for model in apps.get_models():
            editor.create_model(model)
        # Our constraints queue their own statements, and a key needs its target's index.
        queued = filter(None, editor.deferred_sql)
        editor.deferred_sql = sorted(queued, key=lambda sql: "FOREIGN KEY" in str(sql))
        for name in _FUNCTIONS:
            migration = import_module(name).Migration(name, name.partition(".")[0])
            migration.apply(ProjectState(), editor)
        MigrationRecorder(connection).migration_qs.bulk_create(
            MigrationRecorder.Migration(app=app, name=name)
            for app, name in MigrationLoader(None).disk_migrations
        )
