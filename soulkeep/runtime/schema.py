"""The database's tables, policies and privileges: what they should be, and making them so."""

from functools import cache

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import ProgrammingError, connection, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from psycopg import sql

from orgs.constraints import POLICY_NAME, OrgPolicy
from orgs.models import TenantModel
from orgs.tenancy import ORG_SETTING
from soulkeep.runtime import fresh
from soulkeep.runtime.owner import unbound

ADMIN = "admin"
MIGRATION_LOCK = 0x50_11_CE_E9
PRIVILEGES = ("SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE")

# Policies are OR-ed, so any second one is a hole.
_GUARDED_TABLES = """
SELECT relname FROM pg_class JOIN pg_policy ON polrelid = pg_class.oid
WHERE relrowsecurity AND relforcerowsecurity AND pg_table_is_visible(pg_class.oid)
GROUP BY relname
HAVING bool_and(coalesce(
    polcmd = '*' AND %(rule)s = pg_get_expr(polqual, polrelid)
    AND %(rule)s = pg_get_expr(polwithcheck, polrelid), false
))
"""
# `OrgPolicy`'s rule, as PostgreSQL prints it back.
_RULE = f"(org_id = ( SELECT (current_setting('{ORG_SETTING}'::text))::uuid AS current_setting))"
_HELD_PRIVILEGES = """
SELECT name, privilege FROM unnest(%s::text[]) AS name, unnest(%s::text[]) AS privilege
WHERE has_table_privilege(to_regclass(name), privilege)
"""


def has_admin_role() -> bool:
    return ADMIN in settings.DATABASES


def is_migrated() -> bool:
    try:
        applied = MigrationRecorder(connection).applied_migrations()
    except ProgrammingError:  # The server's role may not yet read the list of migrations.
        return False
    return _migrations() <= applied.keys()


def tenant_models() -> list[type[Model]]:
    return [model for model in apps.get_models() if issubclass(model, TenantModel)]


def unguarded_tables() -> list[str]:
    """Tenant tables that lack the forced policy, or have a further one."""
    with connection.cursor() as cursor:
        cursor.execute(_GUARDED_TABLES, {"rule": _RULE})
        guarded = {table for (table,) in cursor}
    return sorted({model._meta.db_table for model in tenant_models()} - guarded)


def misgranted_tables() -> list[str]:
    """Tables on which the server's role may do more, or less, than it needs."""
    wanted = _wanted_privileges()
    with connection.cursor() as cursor:
        cursor.execute(_HELD_PRIVILEGES, [list(wanted), list(PRIVILEGES)])
        held = set(cursor)
    differences = held ^ {(table, name) for table, names in wanted.items() for name in names}
    return sorted({table for table, _ in differences})


def create_server_role() -> None:
    """Create the role that `DATABASE_URL` names, unless it exists."""
    server = settings.DATABASES["default"]
    with connections[ADMIN].cursor() as cursor:
        cursor.execute("SELECT FROM pg_roles WHERE rolname = %s", [server["USER"]])
        if not cursor.rowcount:
            statement = sql.SQL("CREATE ROLE {} LOGIN PASSWORD %s").format(_server_role())
            cursor.execute(statement.as_string(), [server["PASSWORD"] or None])


def bring_up_to_date() -> None:
    with connections[ADMIN].cursor() as cursor:
        # Held until the connection closes, so that two hosts never migrate at once.
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    with connections[ADMIN].wrap_database_errors, unbound(connections[ADMIN].connection):
        if fresh.is_empty(connections[ADMIN]):
            fresh.create_tables(connections[ADMIN])
            # As `migrate` does, for Django's content types and permissions.
            emit_post_migrate_signal(verbosity=0, interactive=False, db=ADMIN)
        else:
            call_command("migrate", database=ADMIN, verbosity=0, skip_checks=True)
    unguarded, role = unguarded_tables(), _server_role().as_string()
    with transaction.atomic(ADMIN), connections[ADMIN].cursor() as cursor:
        for model in tenant_models():
            if model._meta.db_table in unguarded:
                cursor.execute(";".join(OrgPolicy(name=POLICY_NAME).statements(model)))
        # Not in the migrations, because each installation names its own role.
        for table, privileges in _wanted_privileges().items():
            cursor.execute(f"REVOKE ALL ON {table} FROM {role}")
            cursor.execute(f"GRANT {', '.join(privileges)} ON {table} TO {role}")
        cursor.execute(
            f"GRANT EXECUTE ON FUNCTION soulkeep_destroy_org, soulkeep_delete_soul TO {role}"
        )


@cache
def _migrations() -> set[tuple[str, str]]:
    """The last of each app. Read once, since `/readyz` asks all day."""
    return set(MigrationLoader(None).graph.leaf_nodes())


def _server_role() -> sql.Identifier:
    return sql.Identifier(str(settings.DATABASES["default"]["USER"]))


def _wanted_privileges() -> dict[str, tuple[str, ...]]:
    # Never TRUNCATE, which ignores row-level security.
    return {"django_migrations": ("SELECT",)} | {
        model._meta.db_table: tuple(
            name
            for name in PRIVILEGES[:-1]
            if name not in getattr(model, "withheld_privileges", ())
        )
        for model in apps.get_models(include_auto_created=True)
    }
