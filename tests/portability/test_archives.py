"""Archives. Those in S3 and IPFS are run by `make stores`."""

import socket
from datetime import timedelta
from hashlib import sha256

import httpx2
import pytest
import time_machine
from django.utils import timezone

from soulkeep.portability.stores import store_for
from tests.cast import run_due_jobs
from tests.portability import stores
from tests.portability.files import download, entries, parsed, path_of
from workers.schedules import start_due_runs

needs_stores = pytest.mark.stores


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    with stores.seaweed(tmp_path_factory.mktemp("s3")) as client:
        yield client


@pytest.fixture(scope="module")
def ipfs_server(tmp_path_factory):
    with stores.kubo(tmp_path_factory.mktemp("ipfs")) as url:
        yield url


class Folder:
    def __init__(self, request, settings, org):
        self._folder = settings.ARCHIVE_DIR / str(org.id)

    def read(self, reference):
        return (self._folder / f"{reference}.archive").read_bytes()

    def swap(self, reference):
        (self._folder / f"{reference}.archive").write_bytes(b"Another")


class S3:
    def __init__(self, request, settings, org):
        self._client, self._prefix = request.getfixturevalue("s3_server"), f"soulkeep/{org.id}/"
        settings.S3_BUCKET, settings.S3_URL = stores.BUCKET, self._client.meta.endpoint_url
        for name, value in stores.CREDENTIALS.items():
            request.getfixturevalue("monkeypatch").setenv(name, value)

    def read(self, reference):
        return self._client.get_object(Bucket=stores.BUCKET, Key=self._prefix + reference)[
            "Body"
        ].read()

    def swap(self, reference):
        self._client.put_object(Bucket=stores.BUCKET, Key=self._prefix + reference, Body=b"Another")


class Ipfs:
    def __init__(self, request, settings, org):
        self._url = settings.IPFS_URL = request.getfixturevalue("ipfs_server")
        self._superuser = request.getfixturevalue("superuser")

    def read(self, reference):
        return httpx2.post(f"{self._url}/api/v0/cat", params={"arg": reference}).content

    def swap(self, reference):
        """A CID cannot be made to name other bytes, so the record is."""
        other = httpx2.post(f"{self._url}/api/v0/add", files={"file": b"Another"}).json()["Hash"]
        self._superuser.execute("UPDATE portability_archive SET reference = %s", [other])


@pytest.fixture(
    params=[
        "folder",
        pytest.param("s3", marks=needs_stores),
        pytest.param("ipfs", marks=needs_stores),
    ]
)
def store(request, acme, settings):
    made = {"folder": Folder, "s3": S3, "ipfs": Ipfs}[request.param](request, settings, acme.org)
    made.tier = request.param
    return made


@pytest.fixture
def archive(acme, soul, store):
    acme.service().remember(soul, "A quokka", user_id="ana")
    job = acme.owner.post(f"{soul}/archives", 202, tiers=[store.tier])["job_id"]
    run_due_jobs()
    done = acme.owner.get(f"jobs/{job}")
    assert done["status"] == "done", done
    return done["result"]["archives"][0]


def test_a_deleted_soul_is_recovered(acme, soul, store, archive, command, tmp_path):
    held, reference = store.read(archive["reference"]), archive["reference"]
    assert (
        reference.startswith("baf")
        if store.tier == "ipfs"
        else reference == sha256(held).hexdigest()
    )
    assert b"soul.json" not in held
    [status] = command("soul", "eternal-status", "Aria", "--json").json
    assert (status["reference"], status["is_available"]) == (reference, True)
    acme.owner.delete(soul)

    assert (
        command("soul", "recover", reference, "--tier", store.tier, "-o", tmp_path / "a.soul").code
        == 0
    )

    members = parsed((tmp_path / "a.soul").read_bytes())
    assert ([e["content"] for e in entries(members)], "keys/private.key" in members) == (
        ["A quokka"],
        False,
    )
    restored = path_of(acme.owner.post(f"archives/{archive['id']}/restore"))
    assert acme.service().contents(restored, "user_id=ana") == {"A quokka"}
    assert acme.owner.get(f"{restored}/verify")["valid"]
    assert len(acme.owner.get("journal?action=archive.recovered")["results"]) == 1


def test_other_bytes_are_never_recovered(acme, store, archive):
    download(acme.owner, f"archives/{archive['id']}/file")

    store.swap(archive["reference"])

    assert "other bytes" in acme.owner.get(f"archives/{archive['id']}/file", 409)["detail"]


def test_revoking_destroys_the_key_and_removes_the_copy(acme, soul, store, archive, superuser):
    assert acme.owner.delete(f"archives/{archive['id']}", 200)["is_removed"]

    assert superuser.execute("SELECT wrapped_keys FROM portability_archive").fetchall() == [(None,)]
    assert not store_for(store.tier, acme.org.id).has(archive["reference"])
    assert "revoked" in acme.owner.get(f"archives/{archive['id']}/file", 409)["detail"]
    assert acme.owner.get(f"{soul}/archives")["results"] == []


def test_restoring_with_people_mapped_is_on_the_record(acme, soul, command):
    acme.service().remember(soul, "A quokka", user_id="ana")
    [archive] = command("soul", "archive", "Aria", "--json").json

    acme.owner.post(
        f"archives/{archive['id']}/restore", copy=True, users={"ana": acme.owner.user_id}
    )

    assert len(acme.owner.get("journal?action=archive.recovered")["results"]) == 1


def test_no_reference_is_ever_faked(acme, soul, command, settings):
    for tier in ("arweave", "blockchain"):
        assert (
            f"{tier} is not set up"
            in command("soul", "archive", "Aria", "--tiers", "folder", tier).sentence
        )
        assert "No such archive" in command("soul", "recover", "a", "-t", tier, "-o", "a").sentence
    assert "SOULKEEP_S3_BUCKET" in acme.owner.post(f"{soul}/archives", 400, tiers=["s3"])["detail"]
    with socket.socket() as closed:  # Ours, and refusing connections.
        closed.bind(("127.0.0.1", 0))
        settings.IPFS_URL = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "IPFS store failed" in command("soul", "archive", "Aria", "-t", "ipfs").sentence
    assert acme.owner.get("archives")["results"] == []


def test_a_schedule_archives_a_soul_only_when_it_has_changed(acme, soul):
    acme.owner.put("schedules", routine="snapshot", cron="0 1 * * *")

    def after_a_night(number):
        with time_machine.travel(timezone.now() + timedelta(days=number)):
            start_due_runs(acme.operator)
            run_due_jobs()
        return len(acme.owner.get("archives?soul=Aria")["results"])

    assert [after_a_night(1), after_a_night(2)] == [1, 1]
    acme.owner.remember(soul, "News")
    assert after_a_night(3) == 2
