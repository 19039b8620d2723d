"""Whole orgs: the `soul` tool's, ours, and destroying one."""

import json
import re
import sqlite3
import tarfile
from base64 import b64decode, b64encode
from contextlib import closing
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import pytest

from memory.channels.models import Channel
from memory.learning.models import Engine
from orgs.encryption.fields import KeyedDigest, derived_fields, encrypted_fields
from orgs.encryption.keyring import OPEN
from orgs.models import Org, SigningKey, Webhook
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import master_key, unseal
from soulkeep.portability import tenant
from soulkeep.portability.schemas import Destruction
from soulkeep.portability.sealed import COLUMNS
from soulkeep.portability.services import org_export
from tests.cast import Caller, all_rows, at_once, run_due_jobs
from tests.ciphertext import opened
from tests.marks import plant_channel
from tests.portability.files import download, fixture

SURE = ("--confirm", "--i-mean-it", "--non-interactive")


def founder(command):
    return Caller(command("user", "key", "anabel@example.com", "--json").json["key"])


def tarball(members):
    content = BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, value in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(value)
            archive.addfile(info, BytesIO(value))
    return content.getvalue()


def untarred(content):
    with tarfile.open(fileobj=BytesIO(content)) as archive:
        return {info.name: archive.extractfile(info).read() for info in archive if info.isfile()}


@pytest.fixture
def fernwick(tmp_path):
    with tarfile.open(fixture("org.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "fernwick-org"


@pytest.mark.parametrize("form", ["tarball", "folder"])
def test_the_tools_org_comes_in_with_its_journal(command, fernwick, superuser, form):
    source = fixture("org.tar.gz") if form == "tarball" else fernwick
    assert command("org", "import", source, "--dry-run", "--json").json["events"] == 12
    assert not Org.objects.exists()

    report = command("org", "import", source, "--json").json

    assert (report["name"], report["root_did"]) == ("Fernwick Allotments", "did:soul:root-4e7925")
    assert (report["members"], report["scopes"]) == (1, ["org:*", "org:finance", "org:garden"])
    assert "Placeholder agents" in report["warnings"][0]
    anabel = founder(command)
    status = anabel.get("org")
    assert status["values"] == ["patience", "thrift", "fairness"]
    assert b64decode(status["public_key"]) == (fernwick / "keys/root.ed25519.pub").read_bytes()
    assert anabel.get("journal/verify")["valid"]
    assert anabel.get("souls/Root/verify")["valid"]
    [journal] = [a for a in anabel.get("attachments")["results"] if a["soul_id"] is None]
    events = [
        json.loads(i["content"])
        for i in anabel.get(f"attachments/{journal['id']}/items?kind=journal")["results"]
    ]
    assert [event["seq"] for event in events] == list(range(12))
    assert events[11]["payload"]["__dataref__"]

    command("user", "add", "next@example.com", "--role", "owner")
    assert command("user", "erase", "anabel@example.com", "--yes").code == 0
    run_due_jobs()
    names = ("anabel", b"nabel".hex())
    assert [row for row in all_rows(superuser) if any(name in row.lower() for name in names)] == []
    assert len(command("attachment", "show", journal["id"], "--json").json) == 9


def test_a_broken_journal_is_refused_unless_it_is_accepted(command, fernwick):
    with closing(sqlite3.connect(fernwick / "journal.db")) as journal, journal:
        journal.execute("UPDATE events SET action = 'user.left' WHERE seq = 8")

    assert "broken link at seq 9" in command("org", "import", fernwick).sentence
    assert command("org", "import", fernwick, "--accept-tampered", "--json").json["events"] == 12


def test_events_still_in_the_write_ahead_log_come_too(command, fernwick):
    with closing(sqlite3.connect(fernwick / "journal.db")) as journal:
        journal.execute("PRAGMA journal_mode = WAL")
        with journal:
            journal.execute('UPDATE events SET payload = \'{"scope": "org:bees"}\' WHERE seq = 6')

        assert "org:bees" in command("org", "import", fernwick, "--json").json["scopes"]


def test_a_bad_tarball_is_refused_by_its_cause(command, tmp_path, limits):
    limits(unpacked_archive_bytes=1_000_000)
    faults = {
        "only partly copied": fixture("org.tar.gz").read_bytes()[:-20],
        "leads outside it": tarball({"../journal.db": b""}),
        "SOULKEEP_LIMIT_UNPACKED_ARCHIVE_BYTES": tarball({"a": bytes(2_000_000)}),
        "journal.db cannot be read": tarball({"a/journal.db": b"not a database" * 99}),
        "Is not an org": b"Hello",
    }
    for cause, content in faults.items():
        (tmp_path / "a.tar.gz").write_bytes(content)
        assert cause in command("org", "import", tmp_path / "a.tar.gz").sentence
    assert not Org.objects.exists()


def snapshot(superuser):
    """All that must come back, less the ids and ciphertexts that are made anew."""
    renewed = [
        "memory_id",
        "source_id",
        "anchor_id",
        "first_id",
        "second_id",
        "other_id",
        "origin_id",
        "replaces_id",
        "overtaken_by_id",
        "exchange_id",
        "offered_as_id",
        "lesson_id",
        "reached",
        "account_id",
        "sealed_seed",
        "sealed_secret",
        "sealed_headers",
        "sealed_messages",
        "sealed",
        "sealed_key",
        "sealed_credentials",
        "sealed_content",
        "wrapped_keys",
        "generation",
        "last_used_at",
    ]
    rows = set()
    for model in tenant.tables():
        table = model._meta.db_table
        dropped = renewed + ["id"] * (table == "memory_memory")
        if table in {"orgs_job", "orgs_journal"}:
            continue
        # Their ciphertext and digests are new; their values must not be.
        fields = encrypted_fields(model)
        digests = [f.column for f in derived_fields(model) if isinstance(f, KeyedDigest)]
        dropped += [*digests, "fingerprint"]
        compared = [field for field in fields if field.column not in dropped]
        own = "".join(f', "{f.column}"' for f in [*(f.row_field for f in fields[:1]), *compared])
        query = f"SELECT (to_jsonb(t) - %s::text[])::text, org_id{own} FROM {table} t"
        for row, org_id, *values in superuser.execute(
            query, [dropped + [f.column for f in fields]]
        ):
            plain = [
                opened(f, org_id, values[0], v) for f, v in zip(compared, values[1:], strict=True)
            ]
            rows.add(f"{table} {row} {plain}")
    return rows


@pytest.mark.journey
def test_a_destroyed_org_is_restored_whole_under_another_master_key(
    acme, soul, planted, superuser, command, tmp_path, settings, request
):
    ana = planted.ana
    first = ana.remember(soul, "The code is one")
    ana.post(f"{soul}/memories/{first['id']}/supersede", content="The code is two")
    acme.owner.post(f"{soul}/rotate-key", 200)
    assert "legal hold" in command("org", "destroy", *SURE).sentence
    acme.owner.delete(f"holds/{planted.targets['hold_id'][0]}")
    recalled, before = ana.recall(soul, "code tea python"), snapshot(superuser)

    password = ["--password", "hunter two"]
    destroyed = command(
        "org", "destroy", *SURE, *password, "--archives-dir", tmp_path, "--json"
    ).json

    assert re.fullmatch(r"org-destroyed-\d{8}T\d{6}Z.tar.gz.enc", destroyed["archive"])
    assert [row for row in all_rows(superuser) if str(acme.org.id) in row] == []
    ana.get("me", 401)
    settings.MASTER_KEY = "another server's master key, and long enough"
    master_key.cache_clear()
    request.addfinalizer(master_key.cache_clear)
    settings.KEY_DIR = tmp_path / "another server's keys"
    OPEN.clear()
    request.addfinalizer(OPEN.clear)

    assert command("org", "import", destroyed["path"], *password, "--json").json["members"] == 2

    assert before - snapshot(superuser) == set()
    assert ana.send("GET", f"archives/{planted.targets['archive_id'][0]}/file").status_code == 200
    assert sorted(ana.recall(soul, "code tea python")) == sorted(recalled)
    assert len(ana.get(f"{soul}/memories/{first['id']}/history")["versions"]) == 2
    ana.remember(soul, "And on it goes")
    for path in ("journal", *(f"souls/{s['id']}" for s in ana.get("souls")["results"])):
        assert ana.get(f"{path}/verify")["valid"]
    assert (
        "already on this server" in command("org", "import", destroyed["path"], *password).sentence
    )


def test_an_export_with_no_password_holds_no_key_and_still_restores(
    acme, soul, command, superuser, tmp_path
):
    def secrets():
        columns = [c for c in COLUMNS if c.model in (SigningKey, Webhook, Engine, Channel)]
        with org_transaction(acme.org.id):
            return [
                unseal(bytes(sealed), master_key(column.purpose))
                for column in columns
                for sealed in column.model.objects.values_list(column.name, flat=True)
            ]

    acme.owner.patch(f"{soul}/core", human="Keeps a quokka.")
    acme.owner.post(f"{soul}/rotate-key", 200)
    checkpoint = acme.owner.post("checkpoints")
    acme.owner.post("webhooks", url="https://hooks.example/", events=["hold."])
    plant_channel(acme, soul.removeprefix("souls/"))
    acme.owner.put(
        "engine", provider="openai", model="m", api_key="a-key-of-the-model", daily_tokens=0
    )
    held = secrets()

    for _ in range(2):  # The second is of an org that has only the public halves of some keys.
        destroyed = command("org", "destroy", *SURE, "--archives-dir", tmp_path, "--json").json
        file = Path(destroyed["path"]).rename(tmp_path / "acme.tar.gz")
        text = b"".join(untarred(file.read_bytes()).values())
        assert len(held) == 7
        assert [secret for secret in held if b64encode(secret) in text] == []
        assert "new signing keys" in command("org", "import", file, "--json").json["warnings"][1]

    [channel] = acme.owner.get("channels")["results"]
    checked = acme.owner.post(f"channels/{channel['id']}/check", 200)
    assert "without its credentials" in checked["problem"]
    acme.owner.remember(soul, "And on it goes")
    assert acme.owner.post(f"{soul}/forget", 200, query="quokka", apply=True)["also"] == {"core": 1}
    for path in ("journal", soul):
        assert acme.owner.post(f"{path}/verify", 200, checkpoint=checkpoint)["valid"]


def test_an_export_is_an_owners_holds_one_org_and_shows_tampering(
    acme, globex, soul, command, tmp_path
):
    acme.owner.remember(soul, "A quokka")
    globex.owner.remember(globex.soul(), "A wombat")
    acme.member("ana", role="admin").post("org/export", 403)
    members = untarred(download(acme.owner, "org/export", "POST"))
    sealed = download(acme.owner, "org/export", "POST", {"password": "hunter two"})
    assert b"wombat" not in b"".join(members.values())
    acme.owner.post("org/destroy", 200, name="Acme", confirm=True, i_mean_it=True)

    def refusal(content, *options):
        (tmp_path / "a").write_bytes(content)
        return command("org", "import", tmp_path / "a", *options).sentence

    name = "acme/tables/memory_memory.json"
    forged = members | {name: members[name].replace(b"quokka", b"numbat")}
    assert "has been changed" in refusal(tarball(forged))
    digests = [sha256(each[name]).hexdigest().encode() for each in (members, forged)]
    forged["acme/manifest.json"] = members["acme/manifest.json"].replace(*digests)
    assert "differs from its digest" in refusal(tarball(forged))
    assert "Is wrong" in refusal(sealed, "--password", "hunter")
    assert command("org", "import", tmp_path / "a", "--password", "hunter two").code == 0
    assert acme.owner.contents(soul) == {"A quokka"}


def test_nothing_is_destroyed_without_every_guard_and_a_sound_archive(
    acme, command, tmp_path, superuser, monkeypatch
):
    admin = acme.member("ana", role="admin")
    admin.post("org/destroy", 403, name="Acme", confirm=True, i_mean_it=True)
    acme.owner.post("org/destroy", 400, name="Globex", confirm=True, i_mean_it=True)
    before = all_rows(superuser)
    (tmp_path / "file").touch()

    assert "--i-mean-it" in command("org", "destroy", "--confirm", "--non-interactive").sentence
    assert "--confirm" in command("org", "destroy", "--i-mean-it").sentence
    monkeypatch.setattr("builtins.input", lambda: "acme corp")
    assert "Is not the org's name" in command("org", "destroy", "--confirm", "--i-mean-it").err
    assert (
        "org is intact"
        in command("org", "destroy", *SURE, "--archives-dir", tmp_path / "file").sentence
    )
    monkeypatch.setattr(
        org_export, "save_privately", lambda stream, path: path.write_bytes(stream.read()[:900])
    )
    assert (
        "did not read back" in command("org", "destroy", *SURE, "--archives-dir", tmp_path).sentence
    )
    assert all_rows(superuser) == before


def test_while_an_org_is_being_archived_its_requests_are_refused(acme, globex, soul, monkeypatch):
    save, statuses = org_export.save_privately, []

    def meanwhile(*arguments):
        statuses.extend(
            at_once(*(lambda c=c: c.owner.send("GET", "souls").status_code for c in (acme, globex)))
        )
        save(*arguments)

    monkeypatch.setattr(org_export, "save_privately", meanwhile)

    acme.owner.post("org/destroy", 200, name="Acme", confirm=True, i_mean_it=True)

    assert statuses == [503, 200]


def test_a_write_that_races_the_end_is_archived_or_refused(acme, soul, tmp_path, command):
    def write(number):
        return lambda: (
            acme.owner.send("POST", f"{soul}/memories", {"content": f"Note {number}"}).status_code
        )

    def destroy():
        return org_export.destroy_org(
            acme.operator, Destruction.of(name="Acme", confirm=True, i_mean_it=True), tmp_path
        )[1]

    *statuses, path = at_once(*map(write, range(4)), destroy)

    command("org", "import", path)
    assert acme.owner.contents(soul) == {
        f"Note {n}" for n, status in enumerate(statuses) if status == 201
    }
