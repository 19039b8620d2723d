"""Installing as a user would, into an environment that has never seen the checkout."""

import re
import subprocess
import sys
import venv

import httpx2
import pytest

from tests.servers import Installation, eventually
from tests.shared import CHECKOUT

pytestmark = pytest.mark.install


def wheel(folder):
    """With the versions that the other tests run on."""
    subprocess.check_call([sys.executable, "-m", "build", "--wheel", "-o", folder, CHECKOUT])
    return ["--constraint", CHECKOUT / "constraints.txt", *folder.glob("*.whl")]


def repository(folder):
    """What is committed, with the newest versions that it allows."""
    return [f"git+{CHECKOUT.as_uri()}"]


@pytest.mark.parametrize("source", [wheel, repository])
def test_a_clean_installation_remembers_recalls_and_shows_its_console(
    source, tmp_path, monkeypatch
):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    venv.create("venv", with_pip=True)
    subprocess.check_call(["venv/bin/pip", "install", "--quiet", "--no-compile", *source(tmp_path)])
    installation = Installation(tmp_path)
    installation.program = tmp_path / "venv" / "bin" / "soulkeep"
    assert installation.run("fetch-model").code == 0

    with installation.up() as server, server.client(server.demo_key) as owner:
        soul = owner.post("souls", json={"name": "Helper", "template": "harbor"}).json()["id"]
        written = owner.post(f"souls/{soul}/memories", json={"content": "Our dog is a spaniel."})

        def recalled():
            found = owner.post(f"souls/{soul}/recall", json={"query": "a puppy at work"}).json()
            return written.json()["id"] in [memory["id"] for memory in found["memories"]]

        eventually(recalled)  # By meaning alone, so the worker and the model work too.
        with httpx2.Client(base_url=server.url, follow_redirects=True) as browser:
            browser.get(re.search(r"http\S+/accounts/link/\S+", server.output)[0])
            console = browser.get("/console/souls/")
            pages = console.text + browser.get("/api/docs").text
            assets = set(re.findall(r'"(/static/[^"]+)"', pages))
            assert "Helper" in console.text
            assert "/static/console/console.css" in assets
            assert {browser.get(asset).status_code for asset in assets} == {200}
        assert str(tmp_path / "venv") in server.child("gunicorn").cmdline()[0]


def test_a_laptop_needs_none_of_the_servers_packages(tmp_path, monkeypatch, live, acme):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    venv.create("venv", with_pip=True)
    source = f"git+{CHECKOUT.as_uri()}#subdirectory=cli"
    subprocess.check_call(["venv/bin/pip", "install", "--quiet", "--no-compile", source])
    laptop = Installation(tmp_path, SOULKEEP_URL=live, SOULKEEP_KEY=acme.owner.key)
    laptop.program = tmp_path / "venv" / "bin" / "soulkeep"

    assert laptop.run("connect", "cursor", "--json").json["status"] == "connected"
    assert "only `soulkeep-cli`" in laptop.run("up").sentence
    assert "django" not in subprocess.check_output(["venv/bin/pip", "list"], text=True).lower()
