"""Erasure reaches archives, and files that waited for a job, by destroying their keys."""

import secrets
import shutil
from datetime import timedelta
from hashlib import sha256
from io import BytesIO

import pytest
from django.utils import timezone

from governance.copies.models import Archive
from orgs.encryption import lifecycle
from orgs.encryption.keyring import KeyDestroyed, decrypt
from orgs.models import Company, Person
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import master_key, seal
from soulkeep.portability.files import parts
from soulkeep.portability.files.cipher import Secret
from soulkeep.portability.services.transfers import prune_transfers
from tests import marks
from tests.cast import run_due_jobs
from tests.portability.files import (
    bring,
    download,
    entries,
    export,
    parsed,
    path_of,
    soul_file,
    unzipped,
)

SURE = ("--confirm", "--i-mean-it", "--non-interactive")
AT_LEISURE = {"Prefer": "respond-async"}


@pytest.fixture
def archive(command):
    def make(soul):
        [made] = command("soul", "archive", soul.removeprefix("souls/"), "--json").json
        return f"archives/{made['id']}"

    return make


def text_of(file):
    return b"".join(unzipped(file).values()).decode(errors="ignore").lower()


def destroy_key_of(acme, model, **named):
    """And nothing else, so that neither the tables nor the erasure list can help."""
    with org_transaction(acme.org.id):
        lifecycle.destroy(acme.org.id, [model.objects.get(**named).id])


def column(superuser, table, name):
    return [value for (value,) in superuser.execute(f"SELECT {name} FROM portability_{table}")]


@pytest.mark.journey
def test_every_kind_of_content_goes_with_its_owners_key(acme, soul, archive, monkeypatch):
    monkeypatch.setattr(parts, "BATCH_BYTES", 5000)
    planted = marks.plant(acme, soul)
    acme.service().remember(soul, "Owns a kayak", user_id="bo")
    made, exported = archive(soul), parsed(export(acme.owner, soul))
    whole = download(acme.owner, f"{made}/file")
    recovered = parsed(whole)
    for members in (exported, recovered):
        del members["manifest.json"]["exported"]
        members["soulkeep/learnt.json"] = {
            k: v for k, v in members["soulkeep/learnt.json"].items() if v
        }
    assert recovered == exported
    hers = [marks.PERSONAL, marks.OFFERED, planted.ana.user_id]
    companys = [marks.COMPANY, marks.COMPANYS]
    assert all(word in text_of(whole) for word in hers + companys)

    destroy_key_of(acme, Company, name=marks.COMPANY)
    text = text_of(download(acme.owner, f"{made}/file"))
    assert [word for word in hers + companys if word in text] == hers
    destroy_key_of(acme, Person, user_id=planted.ana.user_id)
    left = unzipped(download(acme.owner, f"{made}/file"))

    assert [(n, w) for n, v in left.items() for w in hers if w.encode() in v.lower()] == []
    report = acme.owner.post(f"{made}/restore", copy=True)
    assert "no key opens: 2." in report["warnings"][-1]
    assert "Owns a kayak" in acme.service().contents(path_of(report), "user_id=bo")
    assert any(marks.SHARED in each for each in acme.owner.contents(path_of(report)))
    assert acme.owner.get(f"{path_of(report)}/verify")["valid"]


def test_an_erased_persons_part_stays_shut_without_the_list(acme, soul, archive, settings):
    agent = acme.service()
    agent.observe(soul, "I own a quokka.", user_id="zoltan")
    agent.remember(soul, "Likes tea", user_id="bo")
    made = archive(soul)
    assert "quokka" in text_of(download(acme.owner, f"{made}/file"))
    acme.owner.delete(soul)

    acme.owner.delete("people/zoltan", 202)
    run_due_jobs()
    shutil.rmtree(settings.ERASURE_LIST_DIR)

    text = text_of(download(acme.owner, f"{made}/file"))
    assert [word for word in ("quokka", "zoltan", "likes tea") if word in text] == ["likes tea"]
    assert acme.owner.post(f"{made}/restore")["imported"] == {"semantic": 1}


@pytest.mark.journey
def test_an_answer_goes_with_the_company_that_it_drew_on(acme, soul, archive):
    agent, named = acme.service(), {"user_id": "cy", "company": "norvik"}
    agent.remember(soul, "Says hello", **named)
    agent.remember(soul, "Owes us a numbat called Pobblebonk", company="norvik")
    receipt = agent.post(
        f"{soul}/context", 200, messages=[{"role": "user", "content": "Who owes us?"}], **named
    )["receipt"]["id"]
    reply = "It owes us a numbat called Pobblebonk."
    agent.observe(soul, "What do we owe?", reply, receipt=receipt, **named)
    made = archive(soul)
    before = entries(parsed(download(acme.owner, f"{made}/file")))
    assert sum("numbat" in entry["content"] for entry in before) == 2

    destroy_key_of(acme, Company, name="norvik")

    text = text_of(download(acme.owner, f"{made}/file"))
    assert ("numbat" in text, "what do we owe" in text) == (False, True)


@pytest.mark.journey
def test_an_attachment_goes_with_anyone_whom_it_names(acme, archive):
    identity = {"name": "Mote", "did": "did:soul:mote-000001", "bonded_to": "zoltan"}
    file = soul_file(
        {"content": "Open at nine"},
        document={"identity": identity, "skills": [{"id": "a", "name": "Quokka"}], "x": "wombat"},
        **{"notes.txt": "numbat"},
    )
    made, words = (
        archive(path_of(bring(acme.owner, file))),
        ("zoltan", "quokka", "wombat", "numbat"),
    )
    assert all(word in text_of(download(acme.owner, f"{made}/file")) for word in words)

    destroy_key_of(acme, Person, user_id="zoltan")

    assert [word for word in words if word in text_of(download(acme.owner, f"{made}/file"))] == []
    assert acme.owner.post(f"{made}/restore", copy=True)["imported"] == {"semantic": 1}


@pytest.mark.parametrize("how", ["revoke", "erase"])
def test_a_backup_of_the_record_cannot_open_it_again(acme, soul, archive, superuser, how):
    made, others = archive(soul), archive(acme.soul("Tern"))
    kept = superuser.execute("SELECT wrapped_keys, id FROM portability_archive").fetchall()
    acme.owner.delete(soul)
    soul = path_of(acme.owner.post(f"{made}/restore"))  # Now under another id.

    if how == "revoke":
        acme.owner.delete(made, 200)
    else:
        acme.owner.delete(f"{soul}?erase=true")

    assert "revoked" in acme.owner.get(f"{made}/file", 409)["detail"]
    for row in kept:
        superuser.execute(
            "UPDATE portability_archive SET wrapped_keys = %s, revoked_at = NULL WHERE id = %s", row
        )
    assert "key was destroyed" in acme.owner.get(f"{made}/file", 409)["detail"]
    download(acme.owner, f"{others}/file")


@pytest.mark.journey
def test_an_orgs_archives_outlive_its_end_but_not_its_erasure(
    acme, soul, archive, command, settings, superuser
):
    acme.service().remember(soul, "A quokka", user_id="ana")
    made = archive(soul)
    path = command("org", "destroy", *SURE, "--json").json["path"]
    assert command("org", "import", path).code == 0
    assert "quokka" in text_of(download(acme.owner, f"{made}/file"))
    [wrapped] = column(superuser, "archive", "wrapped_keys")
    assert "no export" in command("org", "destroy", *SURE, "--erase", "--password", "p").sentence

    assert command("org", "destroy", *SURE, "--erase", "--json").json["path"] is None

    assert not (settings.ARCHIVE_DIR / str(acme.org.id)).exists()
    with pytest.raises(KeyDestroyed):
        decrypt(acme.org.id, wrapped, b"")


@pytest.mark.parametrize("key", [None, secrets.token_bytes(32)], ids=["plain", "encrypted"])
def test_one_from_the_first_release_opens_until_it_is_erased(acme, soul, settings, key):
    file = export(acme.owner, soul)
    held = Secret(key).encrypted(BytesIO(file)).read() if key else file
    digest, folder = sha256(held).hexdigest(), settings.ARCHIVE_DIR / str(acme.org.id)
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / f"{digest}.soul").write_bytes(held)
    told = acme.owner.get(soul)
    with org_transaction(acme.org.id):
        made = Archive.objects.create(
            **{"org": acme.org, "soul_id": told["id"], "soul_name": "Aria", "did": told["did"]},
            **{"tier": "folder", "reference": digest, "digest": digest, "size": len(held)},
            chain_length=1,
            sealed_key=key and seal(key, master_key("archive keys")),
        )

    assert download(acme.owner, f"archives/{made.id}/file") == file
    acme.owner.delete(f"{soul}?erase=true")
    assert not path.exists()


@pytest.mark.parametrize("end", ["an erasure", "a day", "its soul"])
def test_a_waiting_files_key_goes_with_it(acme, soul, superuser, time_machine, end):
    acme.owner.remember(soul, "A quokka")
    job = acme.owner.expect(202, "GET", f"{soul}/export", None, AT_LEISURE)["job_id"]
    run_due_jobs()
    [chunk] = column(superuser, "chunk", "sealed")
    assert decrypt(acme.org.id, chunk, b"0") == download(acme.owner, f"jobs/{job}/file")

    if end == "an erasure":
        acme.owner.post(f"{soul}/forget", 200, query="quokka", apply=True)
    else:
        if end == "a day":
            time_machine.move_to(timezone.now() + timedelta(hours=25))
        else:
            acme.owner.delete(soul)
        prune_transfers(acme.operator)

    with pytest.raises(KeyDestroyed):
        decrypt(acme.org.id, chunk, b"0")


def test_an_import_that_the_first_release_queued_runs_and_loses_its_key(acme, superuser):
    file = soul_file({"content": "A quokka"})
    acme.owner.upload("souls/import", "a.soul", file, 202, headers=AT_LEISURE)
    [chunk] = column(superuser, "chunk", "sealed")
    key = master_key("transfers")
    superuser.execute("UPDATE portability_chunk SET sealed = %s", [seal(file, key)])
    superuser.execute("UPDATE portability_transfer SET sealed_request = %s", [seal(b"{}", key)])

    run_due_jobs()

    assert acme.owner.contents("souls/Mote") == {"A quokka"}
    with pytest.raises(KeyDestroyed):
        decrypt(acme.org.id, chunk, b"0")
