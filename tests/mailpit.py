"""A real SMTP server on loopback, from conda-forge."""

import asyncio
import re
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from django.conf import settings

from soulkeep.runtime.home import locked
from soulkeep.runtime.programs import download
from tests.servers import eventually, free_port


class Mailpit:
    def __init__(self):
        self.smtp_port, self.web_port = free_port(), free_port()
        self._api = httpx.Client(base_url=f"http://127.0.0.1:{self.web_port}/api/v1")

    @classmethod
    @contextmanager
    def running(cls):
        server = cls()
        command = [
            *(_program(), "--quiet", "--disable-version-check", "--smtp-disable-rdns"),
            *(f"--smtp=127.0.0.1:{server.smtp_port}", f"--listen=127.0.0.1:{server.web_port}"),
        ]
        with subprocess.Popen(command) as process:
            try:
                eventually(server.empty)
                yield server
            finally:
                process.terminate()

    def empty(self):
        with suppress(httpx.TransportError):
            return self._api.delete("messages").is_success

    def messages(self, to=None):
        """Newest first."""
        listed = self._api.get("messages", params={"limit": 500}).json()["messages"]
        wanted = [m for m in listed if to is None or m["To"][0]["Address"] == to]
        return [self._api.get(f"message/{message['ID']}").json() for message in wanted]

    def link(self, to):
        newest = eventually(lambda: self.messages(to))[0]
        return re.search(r"http\S+", newest["Text"])[0]


def _program():
    prefix = settings.MODEL_DIR.parent / "mailpit"
    prefix.parent.mkdir(exist_ok=True)
    with locked(prefix.with_suffix(".lock")), TemporaryDirectory(dir=prefix.parent) as downloads:
        if not (prefix / "bin" / "mailpit").exists():
            asyncio.run(download(["mailpit"], prefix, Path(downloads)))
    return prefix / "bin" / "mailpit"
