"""A database that a release made and filled opens under today's code, with nothing changed."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
import time_machine

from tests.cast import Caller
from tests.operations.databases import SpareDatabase
from tests.servers import Installation

pytestmark = pytest.mark.operations

# Add each release's commit.
RELEASES = ["26a859b", "49fb6cd459a5e25fab416e76f933d9688320bca6"]
ROOT = Path(__file__).resolve().parents[2]
# Each new table adds rows to these.
GROWING = {"django_migrations", "django_content_type", "auth_permission"}


def checked_out(commit, folder):
    try:
        tree = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError):
        pytest.skip(f"This checkout lacks the commit {commit}; `git fetch --unshallow` gets it.")
    folder.mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=tree.stdout, check=True)
    return folder


def columns_of(connection):
    return dict(
        connection.execute(
            """SELECT table_name, string_agg(quote_ident(column_name), ', ')
            FROM information_schema.columns WHERE table_schema = 'public' GROUP BY table_name"""
        ).fetchall()
    )


def rows_of(connection, columns):
    return {
        table: sorted(connection.execute(f"SELECT ROW({names})::text FROM {table}"))
        for table, names in columns.items()
    }


def changed_tables(before, after):
    kept = {table for table in GROWING if set(before[table]) <= set(after[table])}
    return {table for table in before if before[table] != after[table]} - kept


def cut_to(old, new):
    """`new`, without the fields that `old` lacks: an answer may grow."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: cut_to(old[name], new[name]) for name in old.keys() & new.keys()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    # A page's cursor is sealed afresh each time.
    return old if all("cursor=" in str(value) for value in (old, new)) else new


def changed_answers(noted):
    for key, method, path, body, status, answer in noted:
        response = Caller(key).send(method, path, body)
        if (response.status_code, cut_to(answer, response.json())) != (status, answer):
            yield path, answer, response.json()


@pytest.mark.parametrize("commit", RELEASES)
def test_a_releases_database_and_its_backup_are_upgraded(
    commit, command, superuser, settings, tmp_path
):
    release, noted = checked_out(commit, tmp_path / "release"), tmp_path / "noted.json"
    settings.ERASURE_LIST_DIR = tmp_path / "erasures"
    with SpareDatabase.created(superuser, "released") as database:
        environment = Installation(tmp_path, **database.environment).environment
        environment |= {"PYTHONPATH": str(release), "DJANGO_SETTINGS_MODULE": "soulkeep.settings"}
        environment["SOULKEEP_ARCHIVE_DIR"] = str(settings.ARCHIVE_DIR)
        script = Path(__file__).with_name("fill_release.py")
        subprocess.run([sys.executable, "-P", script, noted], env=environment, check=True)
        told = json.loads(noted.read_text())
        assert Path(told["code"]).is_relative_to(release)
        assert sum(status == 200 for *_, status, _ in told["answers"]) > 150

        with database.in_use() as connection:
            columns = columns_of(connection)
            before = rows_of(connection, columns)
            assert sum(map(bool, before.values())) > 50
            assert command("backup", tmp_path / "before").code == 0
            assert rows_of(connection, columns) == before

            assert command("migrate").code == 0

            assert changed_tables(before, rows_of(connection, columns)) == set()
            with time_machine.travel(datetime.fromisoformat(told["at"]), tick=False):
                assert list(changed_answers(told["answers"])) == []
            upgraded = columns_of(connection).keys()

            assert command("restore", tmp_path / "before", "--replace", "--json").json["valid"]

            assert columns_of(connection).keys() == upgraded
            journaled = {"orgs_journal", "orgs_journalentry", "django_migrations"}
            assert changed_tables(before, rows_of(connection, columns)) == journaled
            key, _, recall, *_ = told["answers"][-1]
            Caller(key).remember(recall.removesuffix("/recall"), "Written after the upgrade")
