"""`deploy/`, run without containers: its commands, settings, secrets and SQL, on loopback.

Only addresses and paths are changed, as a container engine would map them.
"""

import json
import os
import pwd
import shutil
import signal
import ssl
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import psutil
from django.conf import settings

from soulkeep.runtime.home import is_root
from soulkeep.runtime.processes import is_alive
from soulkeep.runtime.programs import program
from tests.commands import Outcome
from tests.servers import PATIENCE_SECONDS, SOULKEEP, conda_program, eventually, free_port
from tests.shared import CHECKOUT

DEPLOY = CHECKOUT / "deploy"
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
PARTS = ("web", "worker", "scheduler")


def replaced(text, replacements):
    for old, new in replacements.items():
        assert old in text, old
        text = text.replace(old, str(new))
    return text


class Deployment:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.ports = {name: free_port() for name in ("postgres", "redis", "web", "http", "https")}
        self.url = f"https://localhost:{self.ports['https']}"
        self.web_url = f"http://127.0.0.1:{self.ports['web']}"
        self.files = shutil.copytree(
            DEPLOY, folder / "deploy", ignore=shutil.ignore_patterns("secrets", ".env")
        )
        self.secrets = self.files / "secrets"
        self.processes = {}

    @classmethod
    @contextmanager
    def running(cls):
        # Not pytest's folder, which PostgreSQL's and nginx's own users could not enter.
        with TemporaryDirectory() as folder, ExitStack() as stack:
            Path(folder).chmod(0o711)
            deployment = cls(Path(folder), stack)
            deployment._configure()
            deployment._start_postgres()
            deployment._start_redis()
            deployment._start_nginx()
            yield deployment

    def run(self, service, *arguments, **changes):
        """As `docker compose run SERVICE …`."""
        done = subprocess.run(
            [SOULKEEP, *(arguments or self.services[service]["command"])],
            env=self._environment(service) | changes,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    def start(self):
        for part in PARTS:
            command = [
                word.replace("0.0.0.0:8000", f"127.0.0.1:{self.ports['web']}")
                for word in self.services[part]["command"]
            ]
            self._spawn(part, [SOULKEEP, *command], env=self._environment(part))
        try:
            eventually(lambda: "gunicorn" in self._living()["web"].cmdline())
            eventually(self._readiness)
            eventually(lambda: self._readiness().get("degraded") == {})
        except AssertionError as failure:
            failure.add_note(str([self._readiness(), *map(self.log, PARTS)]))
            raise

    def stop(self, *names):
        """As a service manager would. It returns their exit codes."""
        stopping = [self.processes.pop(name) for name in names if name in self.processes]
        for process in stopping:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGTERM)
        return [process.wait(PATIENCE_SECONDS) for process in stopping]

    def client(self, key=None, *, source="127.0.0.1"):
        trust = ssl.create_default_context(cafile=self.folder / "fullchain.pem")
        return httpx2.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            transport=httpx2.HTTPTransport(verify=trust, local_address=source),
            timeout=PATIENCE_SECONDS,
        )

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def _living(self):
        assert [name for name, process in self.processes.items() if not is_alive(process)] == []
        return self.processes

    def _readiness(self):
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{self.web_url}/readyz").json()
        return {}

    def _configure(self):
        host = f"127.0.0.1:{self.ports['postgres']}"
        subprocess.check_output([self.files / "make-secrets", self.secrets, host])
        (self.files / ".env").write_text(
            f"SOULKEEP_PUBLIC_URL={self.url}\nSOULKEEP_ALLOWED_NETWORKS=127.0.0.1\n"
        )
        command = [conda_program("docker-compose"), "config", "--format=json"]
        self.compose = json.loads(subprocess.check_output(command, cwd=self.files))
        self.services = self.compose["services"]

    def _mounts(self, service):
        """Where each file or folder that the service is given really is."""
        described = self.services[service]
        secrets = {
            str(Path("/run/secrets", secret.get("target") or secret["source"])): (
                self.compose["secrets"][secret["source"]]["file"]
            )
            for secret in described["secrets"]
        }
        volumes = {v["target"]: str(self.folder / v["source"]) for v in described["volumes"]}
        return secrets | volumes

    def _environment(self, service):
        mounts = self._mounts(service)
        [network] = self.compose["networks"]["default"]["ipam"]["config"]
        addresses = {
            network["gateway"]: "127.0.0.1",
            "redis://redis:6379/0": f"redis://127.0.0.1:{self.ports['redis']}/0",
        }
        given = {
            name: mounts[value] if value.startswith("/") else addresses.get(value, value)
            for name, value in self.services[service]["environment"].items()
        }
        # Each container has a home of its own, with the model in it.
        image = {"SOULKEEP_HOME": self.folder / service, "SOULKEEP_MODEL_DIR": settings.MODEL_DIR}
        ours = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        return ours | image | given

    def _spawn(self, name, command, **options):
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = psutil.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, **options
            )
        self._stack.callback(self.stop, name)

    def _start_postgres(self):
        data, user = self.folder / "postgres", {}
        data.mkdir(mode=0o700)
        if is_root():
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            shutil.chown(data, **user)
        initdb = ["--username=postgres", "--auth-host=scram-sha-256", "--auth-local=trust", "-N"]
        subprocess.check_output([program("initdb"), *initdb, data], cwd=self.folder, **user)
        name, *options = self.services["postgres"]["command"]
        port = f"--port={self.ports['postgres']}"
        here = ["-D", data, "-k", data, "--listen_addresses=127.0.0.1", port]
        self._spawn("postgres", [program(name), *options, *here], **user)
        client = [f"--host={data}", port, "--username=postgres", "--quiet"]
        eventually(lambda: subprocess.call([program("pg_isready"), *client]) == 0)
        for target, script in sorted(self._mounts("postgres").items()):
            if target.startswith("/docker-entrypoint-initdb.d/"):
                subprocess.check_call([program("psql"), *client, "-vON_ERROR_STOP=1", "-f", script])

    def _start_redis(self):
        _, *options = self.services["redis"]["command"]
        here = ["--bind", "127.0.0.1", "--port", str(self.ports["redis"])]
        self._spawn("redis", [program("valkey-server"), *options, *here])

    def _start_nginx(self):
        folder = self.folder
        certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=localhost"
        files = "-addext subjectAltName=DNS:localhost -keyout privkey.pem -out fullchain.pem"
        command = ["openssl", *certify.split(), *files.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        site = replaced(
            (self.files / "nginx.conf").read_text(),
            {
                "127.0.0.1:8000": f"127.0.0.1:{self.ports['web']}",
                "listen 80": f"listen 127.0.0.1:{self.ports['http']}",
                "listen 443": f"listen 127.0.0.1:{self.ports['https']}",
                "soulkeep.example.com": "localhost",
                "/etc/ssl/soulkeep": folder,
                "/var/log/nginx": folder,
            },
        )
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"daemon off; pid {folder}/nginx.pid; events {{}} "
            f"http {{ access_log off; {scratch}\n{site} }}"
        )
        self._spawn("nginx", [NGINX, "-e", "stderr", "-c", folder / "nginx.conf"])
