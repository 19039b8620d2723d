import shlex
import socket
import subprocess

import psutil
import pytest
from django.core.exceptions import ImproperlyConfigured

from soulkeep.environment import Options, read
from soulkeep.lib.crypto import master_secret
from soulkeep.runtime import daemons, key_sources
from soulkeep.runtime.processes import is_alive
from tests.operations.key_services import AWS, KMS_KEY, Kms, vault
from tests.servers import Installation, eventually, free_port, serving

KEY = "hunter two is a master key, and long enough"


@pytest.fixture
def use(monkeypatch):
    def set_settings(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"SOULKEEP_{name.upper()}", value)

    return set_settings


def fetched(which="master_key"):
    return key_sources.fetch(read(Options), which)


def refusal():
    with pytest.raises(ImproperlyConfigured) as raised:
        fetched()
    assert "hunter" not in str(raised.value)
    return str(raised.value)


@pytest.mark.operations
class TestCommand:
    @pytest.mark.parametrize("which", ["master_key", "previous_master_key"])
    def test_it_prints_the_key(self, use, which):
        use(**{f"{which}_command": f"echo {KEY} | cat; echo Unlocked. >&2"})

        assert fetched(which) == (KEY, f"the command in SOULKEEP_{which.upper()}_COMMAND")

    @pytest.mark.parametrize(
        ("command", "cause"),
        [
            (f"echo {KEY}; echo {KEY} >&2; exit 3", "failed with status 3"),
            ("no-such-program hunter", "was not found"),
            ("true", "at least 32"),
            ("cat", "at least 32"),
            (f"echo Welcome; echo {KEY}", "on one line"),
            (f"printf '\\377{KEY}'", "not UTF-8"),
        ],
    )
    def test_a_failure_is_named_and_never_quoted(self, use, capfd, command, cause):
        use(master_key_command=command)

        assert refusal().startswith("SOULKEEP_MASTER_KEY_COMMAND: ")
        assert cause in refusal()
        assert capfd.readouterr() == ("", "")

    def test_one_that_hangs_is_ended_with_what_it_started(self, use, tmp_path):
        use(master_key_command=f"sleep 600 & echo $! >{tmp_path}/pid; wait", master_key_seconds="1")

        assert "did not end within 1 s" in refusal()
        pid = int((tmp_path / "pid").read_text())
        eventually(lambda: not psutil.pid_exists(pid) or not is_alive(psutil.Process(pid)))

    def test_two_sources_are_refused(self, use):
        use(master_key=KEY, master_key_command=f"echo {KEY}")

        assert "only one of SOULKEEP_MASTER_KEY and SOULKEEP_MASTER_KEY_COMMAND" in refusal()

    def test_the_parts_that_up_starts_find_a_relative_one(self, use, monkeypatch, tmp_path):
        (tmp_path / "key").write_text(KEY)
        monkeypatch.chdir(tmp_path)
        use(master_key_command="cat key")

        theirs = daemons.worker().environment["SOULKEEP_MASTER_KEY_COMMAND"]

        assert subprocess.check_output(theirs, shell=True, cwd="/", text=True) == KEY

    def test_doctor_says_where_each_key_comes_from(self, acme, settings, tmp_path):
        (previous := tmp_path / "previous").write_text(KEY)
        moved = Installation(
            tmp_path,
            SOULKEEP_HOME=str(settings.HOME),
            SOULKEEP_MASTER_KEY_COMMAND=shlex.join(["cat", str(settings.MASTER_KEY_FILE)]),
            SOULKEEP_PREVIOUS_MASTER_KEY_FILE=str(previous),
        )

        outcome = moved.run("doctor", "--json")

        assert "from the command in SOULKEEP_MASTER_KEY_COMMAND, opens every" in outcome.out
        assert f"a previous one, from the file {previous}" in outcome.out
        assert master_secret() not in str(outcome)


@pytest.mark.operations
class TestKms:
    @pytest.fixture(autouse=True)
    def kms(self, use, monkeypatch):
        for name, value in AWS.items():
            monkeypatch.setenv(name, value)
        with serving(Kms) as url:
            use(key_service="aws-kms", key_service_url=url, key_service_key=KMS_KEY)
            yield

    def test_it_unwraps_the_key_in_use_and_a_new_one(self, use, command, tmp_path):
        (tmp_path / "new").write_text(command("wrap-master-key", "--new").out)
        use(master_key_wrapped_file=str(tmp_path / "new"))
        use(previous_master_key_wrapped=command("wrap-master-key", "--json").json["wrapped"])

        assert fetched("previous_master_key").secret == master_secret() != fetched().secret
        assert fetched().source == "AWS KMS, which unwraps SOULKEEP_MASTER_KEY_WRAPPED_FILE"

    def test_a_failure_names_the_setting_to_mend(self, use, monkeypatch):
        use(master_key_wrapped="hunter two?")
        assert "Base64" in refusal()
        use(master_key_wrapped="hunter00" * 10)
        assert "the wrapped key is damaged" in refusal()
        use(key_service_key=f"{KMS_KEY}2")
        assert "check SOULKEEP_KEY_SERVICE_KEY" in refusal()
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "another")
        assert "check AWS_ACCESS_KEY_ID" in refusal()
        use(key_service="")
        assert "Name the key service" in refusal()


@pytest.mark.operations
def test_a_service_that_is_down_or_silent_stops_the_start(use):
    use(key_service="vault", master_key_wrapped="vault:v1:hunter", key_service_token="hunter")
    assert "needs SOULKEEP_KEY_SERVICE_URL" in refusal()

    use(key_service_key="soulkeep", key_service_url=f"http://127.0.0.1:{free_port()}")
    assert "cannot be reached (ConnectError)" in refusal()

    with socket.create_server(("127.0.0.1", 0)) as silent:
        use(key_service_url=f"http://127.0.0.1:{silent.getsockname()[1]}", master_key_seconds="1")
        assert "did not answer within 1 s" in refusal()


@pytest.mark.stores
def test_vault_unwraps_the_key_for_a_token_that_may_do_nothing_else(use, command, tmp_path):
    with vault(tmp_path) as root:
        root.post("transit/keys/soulkeep").raise_for_status()
        policy = 'path "transit/decrypt/soulkeep" { capabilities = ["update"] }'
        root.put("sys/policy/unwrap", json={"policy": policy}).raise_for_status()
        token = root.post("auth/token/create", json={"policies": ["unwrap"]}).json()["auth"]
        url = str(root.base_url.join("/"))
        use(key_service="vault", key_service_url=url, key_service_key="soulkeep")
        use(key_service_token="root")
        wrapped = command("wrap-master-key").out
        root.post("transit/keys/soulkeep/rotate").raise_for_status()
        use(key_service_token=token["client_token"], master_key_wrapped=wrapped)

        assert fetched().secret == master_secret()
        assert "answered 403" in command("wrap-master-key").sentence
        use(master_key_wrapped=wrapped[:-9])
        assert "must be whole" in refusal()
        use(key_service_token="root", key_service_key="elsewhere/soulkeep")
        assert "check the mount" in refusal()
        use(key_service_token="hunter", key_service_key="transit/soulkeep")
        assert "check SOULKEEP_KEY_SERVICE_TOKEN" in refusal()
        root.put("sys/seal").raise_for_status()
        assert "it is sealed" in refusal()
