"""A new database is made from the models, and an old one by migrations. They must agree."""

import subprocess
import sys

import pytest

from soulkeep.runtime.programs import program
from tests.servers import Installation

pytestmark = pytest.mark.operations

DUMP = """
import subprocess, sys, django
django.setup()
from django.db import connections
from soulkeep.runtime import fresh, installation
from soulkeep.runtime.home import ADMIN_ROLE
if sys.argv[1] == "migrations":
    fresh.is_empty = lambda connection: False
with installation.ready():
    cursor = connections["admin"].cursor()
    cursor.execute("SELECT app, name FROM django_migrations")
    print(*cursor, sep="\\n", flush=True)
    url = installation.current_home().database_url(ADMIN_ROLE)
    # We use no groups, and Django's own two ways differ on the width of this table's id.
    options = ["--schema-only", "--restrict-key=k", "--exclude-table=auth_group_permissions"]
    subprocess.check_call([sys.argv[2], *options, url])
"""


def schema_made_from(source, folder):
    folder.mkdir()
    environment = Installation(folder).environment | {"DJANGO_SETTINGS_MODULE": "soulkeep.settings"}
    command = [sys.executable, "-c", DUMP, source, program("pg_dump")]
    statements = subprocess.check_output(command, env=environment, text=True).split("\n\n")
    # A column that was added later comes last.
    return {frozenset(line.rstrip(",") for line in each.splitlines()) for each in statements}


def test_the_models_and_the_migrations_make_the_same_database(tmp_path):
    direct, migrated = (schema_made_from(way, tmp_path / way) for way in ("models", "migrations"))

    assert len(direct) > 500
    assert [sorted(statement) for statement in direct ^ migrated] == []
