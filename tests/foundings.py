"""Founding an org takes longer than most tests, so each process does it once and keeps the rows."""

from uuid import uuid4

from django.apps import apps
from psycopg import sql

from orgs import tokens
from orgs.encryption import store
from orgs.models import Org
from soulkeep.lib.crypto import sha256_hex
from tests.cast import Company

UNCHECKED = "SET LOCAL session_replication_role = replica"


def _tables():
    return [model._meta.db_table for model in apps.get_models()]


def empty_tables(superuser):
    superuser.execute(";".join([UNCHECKED, *(f"DELETE FROM {table}" for table in _tables())]))


class Founding:
    def __init__(self, name, superuser):
        """The database must be empty, and is left so."""
        self._superuser, self._first = superuser, Company(name)
        org_id = self._first.org.id
        self._keys = {each: store.read(org_id, each) for each in (org_id, *store.holders(org_id))}
        statements = [UNCHECKED]
        for table in _tables():
            [(rows,)] = superuser.execute(f"SELECT json_agg(t)::text FROM {table} t")
            if rows:
                source = f"json_populate_recordset(NULL::{table}, {sql.quote(rows)})"
                statements.append(f"INSERT INTO {table} SELECT * FROM {source}")
        self._script = ";".join(statements)
        empty_tables(superuser)

    def again(self):
        """Under a new id and key, since caches and the erasure list outlive a test."""
        first, org_id = self._first, uuid4()
        key = tokens.new_token(tokens.API_KEY, org_id)
        self._superuser.execute(
            self._script.replace(str(first.org.id), str(org_id))
            .replace(sha256_hex(first.owner.key), sha256_hex(key))
            .replace(f'"hint":"{first.owner.key[-4:]}"', f'"hint":"{key[-4:]}"')
        )
        for holder_id, record in self._keys.items():
            store.write(org_id, org_id if holder_id == first.org.id else holder_id, record)
        return first.copy_as(Org.objects.get(id=org_id), key)
