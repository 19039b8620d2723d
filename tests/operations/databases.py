"""Another database on the tests' PostgreSQL, set up as an operator's own would be."""

from contextlib import contextmanager

import psycopg
from django.conf import settings
from django.db import connections
from psycopg.conninfo import make_conninfo

from soulkeep.runtime.installation import current_home


class SpareDatabase:
    """Its admin role owns it and bypasses policies, but is no superuser."""

    def __init__(self, name):
        self.name, self.owner, home = name, f"{name}_owner", current_home()
        self._superuser_url = make_conninfo(home.database_url("soulkeep_admin"), dbname=name)
        self.environment = {
            "DATABASE_URL": make_conninfo(home.database_url("soulkeep"), dbname=name),
            "DATABASE_ADMIN_URL": make_conninfo(
                host=str(home.database_sockets), dbname=name, user=self.owner, password="x"
            ),
            "SOULKEEP_KEY_DIR": str(settings.KEY_DIR),
            "REDIS_URL": settings.REDIS_URL,
            "SOULKEEP_MASTER_KEY": home.master_key.read_text().strip(),
        }

    @classmethod
    @contextmanager
    def created(cls, superuser, name="spare", attributes="BYPASSRLS"):
        spare = cls(name)
        superuser.execute(f"CREATE ROLE {spare.owner} LOGIN {attributes} PASSWORD 'x'")
        superuser.execute(f"CREATE DATABASE {name} OWNER {spare.owner}")
        try:
            with spare.superuser() as connection:
                connection.execute("CREATE EXTENSION vector")
            yield spare
        finally:
            superuser.execute(f"DROP DATABASE {name} WITH (FORCE)")
            superuser.execute(f"DROP ROLE {spare.owner}")

    def superuser(self):
        return psycopg.connect(self._superuser_url, autocommit=True)

    @contextmanager
    def in_use(self):
        """This process's commands and requests go to it. Gives a connection that sees all."""
        default, admin = (connections[alias].settings_dict for alias in ("default", "admin"))
        before = dict(default), dict(admin)
        connections.close_all()
        default["NAME"] = self.name
        admin.update(NAME=self.name, USER=self.owner, PASSWORD="x")
        try:
            with self.superuser() as connection:
                yield connection
        finally:
            connections.close_all()
            default.update(before[0])
            admin.update(before[1])
