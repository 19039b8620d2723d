"""What a release stored opens under today's code: its database, its home, and its files."""

import json
import re
import subprocess
import sys
from copy import deepcopy
from datetime import datetime
from operator import itemgetter
from pathlib import Path

import numpy as np
import pytest
import time_machine
from django.apps import apps

from memory.fingerprints import fingerprint_of, unkeyed_fingerprint_of
from memory.masking import unmasked
from memory.models import Embedding, Memory, Space
from memory.services.encrypting import ENCRYPT_JOB
from orgs.access import Access
from orgs.encryption.fields import encrypted_fields
from orgs.encryption.keyring import ENCRYPTED
from orgs.models import Job, Org
from orgs.tenancy import org_transaction
from soulkeep.backups.verifying import verify_everything
from soulkeep.jobs import JOBS
from tests.cast import Caller
from tests.ciphertext import opened
from tests.operations.databases import SpareDatabase
from tests.operations.fill_home import SECRET
from tests.operations.key_stores import lose_keys
from tests.servers import Installation, eventually
from tests.soulkeep.test_up import offline, settled
from workers.foreground import complete

pytestmark = pytest.mark.operations

VERSION_1 = "49fb6cd459a5e25fab416e76f933d9688320bca6"
# Add each release's commit.
RELEASES = ["26a859b", VERSION_1]
ROOT = Path(__file__).resolve().parents[2]
# Each new table adds rows to these.
GROWING = {"django_migrations", "django_content_type", "auth_permission"}
# The word index, and copies of what the vectors hold. They are worked out again.
DROPPED = ["memory_posting.%", "memory_space.term_count", "memory_embedding.signs"]
# Encrypting works these out again under a key.
KEYED = {"memory_memory.fingerprint", "memory_embedding.vector"}
NOT_ENCRYPTING = {
    "orgs_job": f"WHERE kind <> '{ENCRYPT_JOB}'",
    "orgs_duejob": "WHERE NOT EXISTS (SELECT FROM orgs_job "
    f"WHERE orgs_job.id = job_id AND kind = '{ENCRYPT_JOB}')",
}
# What becomes of "is called Sean O.", "lives in Turku", and a fact that was forgotten.
MENDED = {
    "User is called Sean O'Brien.",
    "User lives in Faro.",
    "I live nowhere near Turku",
    "Ich bin Vegetarier.",
}


def checked_out(commit, folder):
    try:
        tree = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError):
        pytest.skip(f"This checkout lacks the commit {commit}; `git fetch --unshallow` gets it.")
    folder.mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=tree.stdout, check=True)
    return folder


def run_on(release, script, installation, argument):
    code = {"PYTHONPATH": str(release), "DJANGO_SETTINGS_MODULE": "soulkeep.settings"}
    command = [sys.executable, "-P", Path(__file__).with_name(script), argument]
    subprocess.run(command, env=installation.environment | code, check=True)


def columns_of(connection):
    return dict(
        connection.execute(
            """SELECT table_name, array_agg(column_name::text)
            FROM information_schema.columns WHERE table_schema = 'public'
            AND NOT table_name || '.' || column_name LIKE ANY(%s) GROUP BY table_name""",
            [DROPPED],
        ).fetchall()
    )


def rows_of(connection, columns, *, is_upgraded=True):
    """With what is encrypted opened, and without the job that encrypts it."""
    models = {model._meta.db_table: model for model in apps.get_models()}
    return {
        table: sorted(rows_in(connection, table, names, models.get(table), is_upgraded))
        for table, names in columns.items()
    }


def rows_in(connection, table, names, model, is_upgraded):
    fields = [field for field in encrypted_fields(model) if field.column in names] if model else []
    others = [name for name in names if name not in {field.column for field in fields}]
    own = ["org_id", fields[0].row_field.column, *(f.column for f in fields)] if fields else []
    selected = ", ".join([f"ROW({quoted(others)})::text", *([quoted(own)] if own else [])])
    query = f"SELECT {selected} FROM {table} {NOT_ENCRYPTING.get(table, '')}"
    for rest, *found in connection.execute(query):
        values = found[2:]
        if is_upgraded:
            values = [value_of(f, *found[:2], v) for f, v in zip(fields, values, strict=True)]
        yield rest, json.dumps(values, sort_keys=True, default=repr)


def quoted(names):
    return ", ".join(f'"{name}"' for name in names)


def value_of(field, org_id, row_id, stored):
    if stored is None:
        return None
    return field.decode(opened(field, org_id, row_id, stored)) if stored else field.blank_value()


def unencrypted_columns(connection):
    return {
        field
        for model in apps.get_models()
        for field in encrypted_fields(model)
        for (stored,) in connection.execute(f'SELECT "{field.column}" FROM {model._meta.db_table}')
        if stored and not stored.startswith(ENCRYPTED)
    }


def encrypt_everything():
    """That job alone: the others would change rows."""
    for org in Org.objects.all():
        with org_transaction(org.id):
            job = Job.objects.get(kind=ENCRYPT_JOB)
        complete(JOBS, Access.operator(org), job.id)


def without_keyed(columns):
    return {t: [n for n in names if f"{t}.{n}" not in KEYED] for t, names in columns.items()}


def keyed_values():
    """What `KEYED` stands for: each vector as the model gave it, and which facts have a digest."""
    vectors, facts = {}, {}
    for org in Org.objects.all():
        with org_transaction(org.id):
            for each in Embedding.objects.all():
                vectors[each.pk] = unmasked(each, Space.objects.get(id=each.space_id))
            for memory in Memory.objects.exclude(fingerprint=None):
                right = {fingerprint_of(memory), unkeyed_fingerprint_of(memory)}
                facts[memory.public_id] = memory.fingerprint in right
    return np.array([vectors[pk] for pk in sorted(vectors)]), facts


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


def drop_scores(answer):
    """A release put its reply scores in prompts and seeds, and the changelog says that they go."""
    if "prompt" in answer:
        answer["prompt"] = re.sub(r" My replies do best on .*?\)\.", "", answer["prompt"])
    if "seed" in answer:
        answer["seed"] = re.sub(
            r".*\.procedural:(Scored_\d|\w+_pattern:_as_).*\n", "", answer["seed"]
        )
        answer["bytes"] = len(answer["seed"].encode())


def sort_graph(graph):
    """A release left ties in the disk's order."""
    graph["nodes"].sort(key=itemgetter("id"))
    graph["edges"].sort(key=itemgetter("valid_from", "source", "relation", "target"))


def drop_what_is_meant_to_change(path, answer, now):
    if path.endswith("/recall"):  # The ranking has changed, but not the best, nor what they hold.
        found = {memory["id"]: memory for memory in now["memories"]}
        old = answer["memories"] = answer["memories"][:3]
        now["memories"] = now["memories"][:1] + [found.get(memory["id"]) for memory in old[1:]]
        for memory in old:
            del memory["score"]
    elif path.endswith("/agent-card.json") and not answer["skills"]:  # A2A requires one.
        del answer["skills"]
    elif path == "/api/v1/status":  # No worker has run.
        assert now["memories_unindexed"] > answer.pop("memories_unindexed")
    elif path == "/api/v1/jobs":  # The upgrade has queued one.
        now["results"] = [job for job in now["results"] if job["kind"] != ENCRYPT_JOB]
    elif path == "/api/v1/templates":  # Ours have gained their standing rules.
        for template in answer["results"]:
            if template["name"] in {"Analyst", "Arrow", "Cyborg", "Flash", "Harbor"}:
                del template["source"]


def changed_answers(noted):
    for key, method, path, body, status, answer in noted:
        response = Caller(key).send(method, path, body)
        if status == 200 and path == "/api/v1/usage":  # It counts these very requests too.
            del answer["requests_per_minute"]["used"]
        if status == 200 and path.partition("?")[0].endswith(("/prompt", "/seed")):
            drop_scores(answer)
        now = response.json()
        if isinstance(now, dict) and "prompt" in now:  # A prompt has gained a section.
            now["prompt"] = re.sub(r"## Their profile .*\n(>.*\n)+\n", "", now["prompt"])
        if status == response.status_code == 200:
            drop_what_is_meant_to_change(path, answer, now)
            if path.partition("?")[0].endswith("/graph"):
                sort_graph(answer)
                sort_graph(now)
        if (response.status_code, cut_to(answer, now)) != (status, answer):
            yield path, answer, now


@pytest.mark.parametrize("commit", RELEASES)
def test_a_releases_database_and_its_backup_are_upgraded(
    commit, command, superuser, settings, tmp_path
):
    release, noted = checked_out(commit, tmp_path / "release"), tmp_path / "noted.json"
    settings.ERASURE_LIST_DIR, settings.KEY_DIR = tmp_path / "erasures", tmp_path / "keys"
    with SpareDatabase.created(superuser, "released") as database:
        archives = {"SOULKEEP_ARCHIVE_DIR": str(settings.ARCHIVE_DIR)}
        installation = Installation(tmp_path, **database.environment, **archives)
        run_on(release, "fill_release.py", installation, noted)
        told = json.loads(noted.read_text())
        assert Path(told["code"]).is_relative_to(release)
        assert sum(status == 200 for *_, status, _ in told["answers"]) > 150

        with database.in_use() as connection:
            columns = columns_of(connection)
            before = rows_of(connection, columns, is_upgraded=False)
            unkeyed = rows_of(connection, without_keyed(columns), is_upgraded=False)
            assert sum(map(bool, before.values())) > 50
            assert "Acme, Globex unencrypted" in command("backup", tmp_path / "before").err
            assert rows_of(connection, columns, is_upgraded=False) == before

            assert command("migrate").code == 0

            assert changed_tables(before, rows_of(connection, columns)) == set()
            of_souls = deepcopy([each for each in told["answers"] if "/souls/" in each[2]])
            with time_machine.travel(then := datetime.fromisoformat(told["at"]), tick=False):
                assert list(changed_answers(told["answers"])) == []
            upgraded = columns_of(connection).keys()

            lose_keys()  # As on a new host.
            assert command("restore", tmp_path / "before", "--replace", "--json").json["valid"]

            assert columns_of(connection).keys() == upgraded
            journaled = {"orgs_journal", "orgs_journalentry", "django_migrations"}
            assert changed_tables(before, rows_of(connection, columns)) == journaled
            assert len(unencrypted_columns(connection)) > 30
            vectors, facts = keyed_values()

            encrypt_everything()

            assert unencrypted_columns(connection) == set()
            assert changed_tables(unkeyed, rows_of(connection, without_keyed(columns))) == journaled
            assert keyed_values() == (pytest.approx(vectors, abs=1e-3), facts)
            assert not [org.faults for org in verify_everything() if org.faults]
            with time_machine.travel(then, tick=False):
                assert list(changed_answers(of_souls)) == []
            key, _, recall, *_ = told["answers"][-1]
            Caller(key).remember(recall.removesuffix("/recall"), "Written after the upgrade")


class TestWhatVersion1Wrote:
    """With secrets that it let in, a soul whose features are on, and passages that await review."""

    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, runtime, tmp_path_factory):
        return tmp_path_factory.mktemp("version-1")

    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def installation(cls, folder):
        installation = Installation(folder, **offline())
        release = checked_out(VERSION_1, folder / "release")
        run_on(release, "fill_home.py", installation, noted := folder / "noted.json")
        assert Path(json.loads(noted.read_text())["code"]).is_relative_to(release)
        released = Installation(folder, PYTHONPATH=str(release))
        for words in (
            ["backup", folder / "home.backup"],
            ["org", "export", "--output", folder / "org.tar.gz"],
            ["soul", "export", "Aria", "--output", folder / "aria.soul"],
        ):
            assert released.run(*words).code == 0
        return installation

    def assert_verifies(self, run):
        assert run("org", "verify", "--json").json["valid"]
        assert run("soul", "verify", "Aria", "--json").json["valid"]

    def assert_is_whole(self, run):
        def recalled(query):
            found = run("soul", "recall", "Aria", query, "--user", "ana@acme.example", "--json")
            return {memory["content"] for memory in found.json}

        found = recalled("refunds tea Altura Oslo Bergen cat passing payday")
        assert found >= {"Refunds take five days.", "Prefers green tea.", "Lives in Bergen."}
        assert "User works at Altura." in found
        assert not any(word in str(found) for word in ("Oslo", "cat", "passing", "Payday"))
        self.assert_verifies(run)

    def test_its_home_starts_and_its_backup_restores(self, installation, folder, monkeypatch):
        # Django takes most of a minute of a core over the migrations, and the core may be shared.
        monkeypatch.setattr("tests.servers.PATIENCE_SECONDS", 240)
        keys = json.loads((folder / "noted.json").read_text())

        with (
            installation.up() as server,
            server.client(keys["owner"]) as owner,
            server.client(keys["ana"]) as ana,
        ):

            def best(query):
                return ana.post("souls/Aria/recall", json={"query": query}).json()["memories"][0]

            eventually(lambda: settled(owner))
            [status] = installation.run("encryption", "status", "--json").json
            assert status["state"] == "encrypted"
            assert best("How does she get to the office?")["content"] == "Cycles to the office."
            assert best("What does she drink?")["conversation"] == SECRET
            assert ana.get("souls/Aria").json()["core_memory"]["human"] == "Runs payroll."
            assert owner.get("souls/Aria/features").json()["heartbeat"]
            for route in ("souls/Aria", "souls/Aria/mutations", "templates/leaky"):
                assert SECRET in owner.get(route).text
            with server.client(keys["bot"]) as bot:
                facts = "souls/Aria/memories?user_id=sean&layer=semantic"
                eventually(lambda: "Vegetarier" in bot.get(facts).text and settled(owner))
                assert {fact["content"] for fact in bot.get(facts).json()["results"]} == MENDED
            assert owner.get("journal/verify").json()["valid"]
            assert owner.get("souls/Aria/verify").json()["valid"]

            # What was stored goes on changing, and the record goes on from the release's.
            assert owner.patch("souls/Aria/core", json={"persona": "Calm"}).status_code == 200
            while waiting := owner.get("reviews?status=pending").json()["results"]:
                owner.post(f"reviews/{waiting[0]['id']}/approve", json={}).raise_for_status()
            assert "the tenth" in best("When is payday?")["content"]
            self.assert_verifies(installation.run)

        assert installation.run("restore", folder / "home.backup", "--replace", "--json").json[
            "valid"
        ]
        self.assert_is_whole(installation.run)

    def test_its_export_of_an_org_is_imported(self, command, folder):
        assert command("org", "import", folder / "org.tar.gz", "--json").json["souls"] == 1

        self.assert_is_whole(command)
        assert command("review", "list", "--json").json
        assert command("soul", "features", "Aria", "--json").json["heartbeat"]

    # Under `refuse`, the release itself would not take back a file that holds a secret.
    @pytest.mark.parametrize("secrets", ["allow", "redact"])
    def test_its_soul_file_is_imported(self, acme, command, folder, secrets):
        acme.member("ana")
        acme.owner.patch("policy", secrets=secrets)

        imported = command("soul", "import", folder / "aria.soul", "--json").json

        assert imported["chain"]["valid"]
        self.assert_is_whole(command)
