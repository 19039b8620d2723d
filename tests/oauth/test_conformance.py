"""The official conformance suite: its authorization scenarios, and those that fit any server.

Its other server scenarios call tools, resources and prompts that only its own fixture has.
"""

import re
import subprocess
from http.server import BaseHTTPRequestHandler

import pytest

from tests.console.visitor import Visitor
from tests.environments import npm_packages
from tests.oauth.connecting import connected_caller
from tests.oauth.flows import App, consent_page, decide, http
from tests.servers import PATIENCE_SECONDS, conda_program, free_port, serving

pytestmark = pytest.mark.clients

PACKAGE, VERSION = "@modelcontextprotocol/conformance", "0.2.0-alpha.12"
SCENARIOS = "server-initialize ping tools-list resources-list prompts-list dns-rebinding-protection"


@pytest.fixture(scope="module")
def suite():
    """Only its 0.2 has scenarios for an authorization server, and that needs Node.js 22."""
    script = npm_packages("conformance", f"{PACKAGE}@{VERSION}") / PACKAGE / "dist" / "index.js"
    return [conda_program("nodejs", "node"), script]


def test_the_authorization_scenarios_pass(suite, live, ana, soul, tmp_path):
    port = free_port()
    app = App.registered(live, f"http://127.0.0.1:{port}/callback")
    options = ["--url", live, "--resource", f"{live}/mcp", "--port", str(port)]
    options += ["--client-id", app.client_id]

    command, lines = [*suite, "authorization", *options], []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as run:
        try:
            for line in run.stdout:
                lines.append(line)
                if line.startswith(f"{live}/oauth/authorize"):
                    http.get(decide(Visitor(ana), consent_page(line.strip())))
            run.wait(PATIENCE_SECONDS)
        finally:
            run.kill()

    assert run.returncode == 0, "".join(lines)
    assert len(re.findall(r"authorization-\S+: [1-9]\d* passed, 0 failed", "".join(lines))) == 2
    assert len(ana.get("connections")["results"]) == 1


def test_the_server_scenarios_pass_with_an_access_token(suite, live, acme, ana, soul, tmp_path):
    class AddingToken(BaseHTTPRequestHandler):
        """The suite has no way to send one."""

        def do_POST(self):
            headers = dict(self.headers) | {"Authorization": f"Bearer {caller.key}"}
            body = self.rfile.read(int(self.headers["Content-Length"]))
            answer = http.post(live + self.path, content=body, headers=headers)
            self.send_response(answer.status_code)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.content)

    with serving(AddingToken) as front:
        caller = connected_caller(acme, ana, soul.removeprefix("souls/"), front)
        for scenario in SCENARIOS.split():
            command = [*suite, "server", "--url", f"{front}/mcp", "--scenario", scenario]
            run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
            assert run.returncode == 0, run.stdout
            assert re.search(r"Passed: [1-9]", run.stdout), run.stdout
