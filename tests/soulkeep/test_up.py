"""`soulkeep up` with its real processes."""

import json
import signal
import socket
import stat
import subprocess
import sys
from functools import partial

import pytest
from django.conf import settings

from soulkeep.runtime.processes import is_alive
from tests.cast import at_once
from tests.servers import Installation, eventually, free_port
from tests.shared import CHECKOUT, shared_file

pytestmark = pytest.mark.usefixtures("runtime")  # It has fetched the programs and the model.


def settled(client):
    return set(client.get("status").json().values()) == {0}


def recall(client, query):
    found = client.post("souls/Arrow/recall", json={"query": query}).json()["memories"]
    return [memory["content"] for memory in found]


def offline():
    """An environment in which every download fails at once."""
    nowhere = f"http://127.0.0.1:{free_port()}"
    return {"HTTPS_PROXY": nowhere, "https_proxy": nowhere, "HF_HUB_OFFLINE": "1"}


@pytest.mark.journey
class TestARunningServer:
    @pytest.fixture(scope="class")
    @classmethod
    def installation(cls, tmp_path_factory):
        return Installation(tmp_path_factory.mktemp("running"))

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, installation):
        with installation.up() as server:
            yield server

    @pytest.fixture
    def owner(self, server):
        with server.client(server.demo_key) as client:
            yield client

    def test_the_printed_request_recalls_a_memory(self, server):
        assert "renewal" in server.demo_recall()["memories"][0]["content"]

    def test_doctor_finds_every_part_working(self, installation, server):
        assert installation.run("backup-keys", installation.home / "key backups").code == 0
        checks = installation.run("doctor", "--json").json["checks"]

        assert {check["status"] for check in checks} == {"ok"}

    def test_secrets_are_private_and_only_the_web_port_is_open(self, installation, server):
        secrets = list((installation.home / "secrets").iterdir())
        listening = {
            tuple(connection.laddr)
            for child in server.process.children(recursive=True)
            for connection in child.net_connections("tcp")
            if connection.status == "LISTEN"
        }

        assert [stat.S_IMODE(secret.stat().st_mode) for secret in secrets] == [0o600] * 3
        assert listening == {("127.0.0.1", installation.port)}

    def test_a_command_links_to_the_running_server(self, installation, server):
        invite = installation.run("user", "invite", "ana@example.com", "--json").json

        assert invite["url"].startswith(f"{server.url}/join/")

    def test_a_second_up_on_the_same_home_says_so(self, installation, server, owner):
        assert "already running" in installation.run("up", "--port", free_port()).sentence
        assert owner.get("me").status_code == 200

    def test_fifty_parallel_writers_lose_nothing(self, owner):
        soul = f"souls/{owner.post('souls', json={'name': 'Busy'}).json()['id']}"
        key = owner.post("keys", json={"name": "Bot", "kind": "service", "scopes": ["org:*"]})
        headers = {"Authorization": f"Bearer {key.json()['key']}"}

        def write(writer):
            places = [{"scope": "org:*"}, {"user_id": "one"}, {"user_id": f"own-{writer}"}]
            bodies = [{"content": f"Writer {writer}", **place} for place in places]
            return [owner.post(f"{soul}/memories", json=b, headers=headers).json() for b in bodies]

        written = at_once(*(partial(write, writer) for writer in range(50)))

        ids = {memory["id"] for memories in written for memory in memories}
        chain = owner.get(f"{soul}/chain?limit=200").json()["results"]
        assert len(ids) == 150
        assert {entry["payload"]["ids"][0] for entry in chain[1:]} == ids
        for user_id, count in [(None, 50), ("one", 50), ("own-7", 1)]:
            query = f"?user_id={user_id}" if user_id else ""
            layers = owner.get(f"{soul}/layers{query}", headers=headers).json()["layers"]
            assert layers == {"semantic": {"default": count}}
        assert owner.get(f"{soul}/verify").json().items() >= {"valid": True, "length": 151}.items()
        eventually(lambda: settled(owner))

    def test_a_chunked_body_is_read_and_held_to_the_limit(self, owner):
        post = partial(
            owner.post, "souls/Arrow/memories", headers={"Content-Type": "application/json"}
        )

        assert post(content=iter([b'{"content":', b' "In pieces"}'])).status_code == 201
        assert post(content=iter([b" " * 2**20] * 17)).status_code == 413

    @pytest.mark.parametrize("part", ["valkey-server", "bin/postgres", "--pool="])
    def test_a_killed_part_comes_back_and_no_job_is_lost(self, server, owner, part):
        def remember():
            body = {"content": f"Written while {part} was down"}
            return owner.post("souls/Arrow/memories", json=body).status_code

        server.child(part).kill()

        # Only while the database is down may a write be refused.
        assert remember() in ({201, 503} if "postgres" in part else {201})
        eventually(lambda: remember() == 200)
        eventually(lambda: settled(owner))

    def test_the_benchmark_loads_a_file_and_scores_it(self, server, tmp_path):
        [conversation, *_] = json.loads(shared_file("data/locomo-dev.json").read_bytes())
        dialogue = conversation["conversation"]
        conversation["conversation"] = {
            k: v for k, v in dialogue.items() if "session_1_" in k + "_"
        }
        (tmp_path / "small.json").write_text(json.dumps([conversation]))
        options = [tmp_path / "small.json", "--url", server.url, "--key", server.demo_key]

        report = subprocess.check_output(
            [sys.executable, "-m", "benchmarks.locomo", *options],
            text=True,
            cwd=CHECKOUT,
        )

        name, questions, at_5, at_10, *_ = report.splitlines()[-1].split()
        assert (name, int(questions) > 0) == ("all", True)
        assert 0 < float(at_5) <= float(at_10) <= 1


@pytest.mark.journey
def test_stopping_restarting_offline_and_recovering_from_a_kill(tmp_path):
    installation = Installation(tmp_path)
    with installation.up() as server, server.client(server.demo_key) as owner:
        key = server.demo_key
        owner.post("souls/Arrow/memories", json={"content": "Kept across starts"})
        family = server.process.children(recursive=True)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
    assert len(family) > 8
    assert list(filter(is_alive, family)) == []

    installation.environment |= offline()
    with installation.up() as server:
        assert "API key" not in server.output
        orphans = server.process.children(recursive=True)
        server.process.kill()
    assert any(map(is_alive, orphans))

    with installation.up() as server, server.client(key) as owner:
        assert recall(owner, "kept across starts")[0] == "Kept across starts"
        family = server.process.children(recursive=True)
    assert list(filter(is_alive, family + orphans)) == []


@pytest.mark.journey
def test_commands_work_together_without_up_and_leave_nothing_running(tmp_path):
    installation = Installation(tmp_path)
    assert "doctor --fix" in installation.run("doctor").out
    assert installation.run("doctor", "--fix").code == 0
    installation.run("org", "init", "--org-name", "Acme", "--fleet", "solo", "--non-interactive")

    outcomes = at_once(
        *(partial(installation.run, "soul", "remember", "Sage", f"Fact {n}") for n in range(6))
    )

    assert [(outcome.code, outcome.err) for outcome in outcomes] == [(0, "")] * 6
    assert installation.run("soul", "verify", "Sage", "--json").json["length"] == 2 + 6
    assert not (installation.home / "postgres" / "postmaster.pid").exists()


@pytest.mark.journey
def test_without_the_model_words_still_work_and_vectors_catch_up(tmp_path):
    models = tmp_path / "models"
    installation = Installation(tmp_path, SOULKEEP_MODEL_DIR=str(models), **offline())

    with installation.up() as server, server.client(server.demo_key) as owner:
        owner.post("souls/Arrow/memories", json={"content": "Our office dog is a spaniel."})
        assert "by their words alone" in server.output
        assert "by their words alone" in " ".join(installation.run("doctor").out.split())
        assert recall(owner, "spaniel") == ["Our office dog is a spaniel."]
        assert recall(owner, "a puppy at work") == []

        for fetched in settings.MODEL_DIR.glob("models--*"):
            (models / fetched.name).symlink_to(fetched)

        eventually(lambda: recall(owner, "a puppy at work")[:1] == ["Our office dog is a spaniel."])


@pytest.mark.journey
def test_a_port_in_use_is_one_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = Installation(tmp_path).run("up", "--port", taken.getsockname()[1])

    assert "--port" in outcome.sentence
