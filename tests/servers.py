"""Whole installations, run as a user would run them."""

import asyncio
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from http.server import ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import httpx2
import psutil
from django.conf import settings

from soulkeep.lib.files import locked
from soulkeep.runtime.conda import download
from soulkeep.runtime.processes import is_alive
from tests.commands import Outcome

SOULKEEP = Path(sys.executable).with_name("soulkeep")
PATIENCE_SECONDS = 90


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(handler):
    """The address of an HTTP server on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Installation:
    program = SOULKEEP

    def __init__(self, folder, **environment):
        # Too long for a socket's path, and awkward to quote.
        self.home = folder / ("it's a long path " + "x" * 100)
        self.log = folder / "up.log"
        self.port = free_port()
        self.environment = os.environ | {"SOULKEEP_HOME": str(self.home)} | environment
        self.environment.pop("DJANGO_SETTINGS_MODULE", None)

    def run(self, *arguments):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    @contextmanager
    def up(self, *options):
        with self.log.open("w") as log:
            process = psutil.Popen(
                [self.program, "up", "--port", str(self.port), *options],
                env=self.environment,
                stdout=log,
                stderr=log,
            )
        try:
            eventually(lambda: "Ctrl-C" in self.log.read_text() or not is_alive(process))
            assert is_alive(process), self.log.read_text()
            yield Server(self, process)
        finally:
            if is_alive(process):
                process.send_signal(signal.SIGTERM)
            process.wait(PATIENCE_SECONDS)


class Server:
    def __init__(self, installation, process):
        self.process = process
        self.url = f"http://127.0.0.1:{installation.port}"
        self._log = installation.log

    @property
    def output(self):
        return self._log.read_text()

    @property
    def demo_key(self):
        return re.search(r"API key: (\S+)", self.output)[1]

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"}
        return httpx2.Client(
            base_url=f"{self.url}/api/v1", headers=headers, timeout=PATIENCE_SECONDS
        )

    def demo_recall(self):
        """Send what the printed `curl` line would."""
        words = shlex.split(re.search(r"^curl .*", self.output, re.MULTILINE)[0])
        headers = dict(words[i + 1].split(": ") for i, word in enumerate(words) if word == "-H")
        return json.loads(httpx2.post(words[2], headers=headers, content=words[-1]).text)

    def child(self, name):
        def is_it(child):
            with suppress(psutil.NoSuchProcess):  # One that an earlier test killed.
                return name in " ".join(child.cmdline())
            return False

        [found] = filter(is_it, self.process.children())
        return found


def conda_program(package, name=None):
    """Installed from conda-forge on first use, and kept between runs."""
    prefix = settings.MODEL_DIR.parent / package
    program = prefix / "bin" / (name or package)
    prefix.parent.mkdir(exist_ok=True)
    with locked(prefix.with_suffix(".lock")), TemporaryDirectory(dir=prefix.parent) as downloads:
        if not program.exists():
            asyncio.run(download([package], prefix, Path(downloads)))
    return program
