"""Claude Code, Codex and Hermes themselves, with a running server and a scripted model."""

import json
import subprocess
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
import tomlkit

from tests.environments import npm_packages, python_environment, run
from tests.integrations.test_gateway import DONE, event
from tests.integrations.test_gateway_protocols import calling
from tests.scripted_model import Exactly
from tests.servers import eventually, serving

pytestmark = pytest.mark.clients

FACT, PROMPT, REPLY = "Deploys go out from Fernwick.", "Where do deploys go out from?", "Up north."
EPISODE = f"User: {PROMPT}\nAgent: {REPLY}"


@pytest.fixture(scope="module")
def programs():
    return npm_packages("agents", "@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3")


@pytest.fixture
def member(acme, model):
    ana = acme.member("ana", "org:*")
    ana.soul = acme.soul(persona="I mind the lighthouse.")
    ana.remember(ana.soul, FACT)
    model.answer = answering
    return ana


@pytest.fixture
def offline(laptop, member):
    """Each program is told to call nobody, and a proxy on loopback shows that it did not."""
    tried = []

    class Refusing(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            tried.append(self.path)
            self.send_error(403)

        do_GET = do_POST = do_CONNECT  # noqa: N815

    with serving(Refusing) as proxy:
        proxies = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1"}
        proxies |= {name.upper(): value for name, value in proxies.items()}
        yield laptop | proxies | {"DO_NOT_TRACK": "1", "SOULKEEP_KEY": member.key}
    assert tried == []


def streamed(*events):
    return Exactly(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n".encode() for e in events)


def answering(asked):
    if "/messages" in asked.path:
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": "1", "role": "assistant", "model": "m", "content": [], "usage": usage}
        first = {"index": 0}
        return streamed(
            {"type": "message_start", "message": message | {"type": "message"}},
            first | {"type": "content_block_start", "content_block": {"type": "text", "text": ""}},
            first | {"type": "content_block_delta", "delta": {"type": "text_delta", "text": REPLY}},
            first | {"type": "content_block_stop"},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        )
    if "/responses" in asked.path:
        content = [{"type": "output_text", "text": REPLY}]
        item = {"type": "message", "role": "assistant", "content": content}
        return streamed(
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "1"}},
        )
    if not asked.body.get("stream"):
        return REPLY
    return Exactly([event({"role": "assistant", "content": REPLY}), event({}, "stop"), DONE])


class ClaudeCode:
    name = "claude-code"
    tool = "Read", {"file_path": "notes.txt"}

    def __init__(self, programs, environment):
        self._program = programs / "@anthropic-ai" / "claude-code" / "cli-wrapper.cjs"
        switches = "TELEMETRY", "ERROR_REPORTING", "AUTOUPDATER"
        self._environment = environment | {f"DISABLE_{name}": "1" for name in switches}
        self._environment |= {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CONFIG_DIR": f"{environment['HOME']}/claude",
        }

    def ask(self, address, key):
        where = {"ANTHROPIC_BASE_URL": address, "ANTHROPIC_API_KEY": key, "ANTHROPIC_MODEL": "Aria"}
        return run("node", self._program, "-p", PROMPT, env=self._environment | where)


class Codex:
    name = "codex"
    tool = "exec_command", {"cmd": "cat notes.txt"}

    def __init__(self, programs, environment):
        self._program = programs / ".bin" / "codex"
        self._home = Path(environment["HOME"], "codex")
        self._home.mkdir()
        self._environment = environment | {"CODEX_HOME": str(self._home)}

    def ask(self, address, key):
        provider = {"name": "Ours", "base_url": f"{address}/v1", "env_key": "MODEL_KEY"}
        settings = {
            "model": "Aria",
            "model_provider": "ours",
            "model_providers": {"ours": provider | {"request_max_retries": 0}},
            "projects": {str(Path.cwd()): {"trust_level": "trusted"}},
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "otel": {"exporter": "none", "metrics_exporter": "none", "trace_exporter": "none"},
            "features": {"plugins": False, "remote_plugin": False, "apps": False},
        }
        (self._home / "config.toml").write_text(tomlkit.dumps(settings))
        trusted = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self._hooks()}
        settings["hooks"] = {"state": trusted}  # As a user's answer under /hooks does.
        (self._home / "config.toml").write_text(tomlkit.dumps(settings))
        command = self._program, "exec", "--skip-git-repo-check", PROMPT
        return run(*command, env=self._environment | {"MODEL_KEY": key})

    def _hooks(self):
        calls = [
            ("initialize", {"clientInfo": {"name": "tests", "version": "1"}}),
            ("hooks/list", {"cwds": [str(Path.cwd())]}),
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([self._program, "app-server"], env=self._environment, **pipes) as app:
            for method, params in calls:
                app.stdin.write(json.dumps({"id": method, "method": method, "params": params}))
                app.stdin.write("\n")
                app.stdin.flush()
                answer = next(a for a in map(json.loads, app.stdout) if a.get("id") == method)
        return answer["result"]["data"][0]["hooks"]


@pytest.fixture(params=[ClaudeCode, Codex], ids=lambda kind: kind.name)
def program(request, programs, offline, project):
    return request.param(programs, offline)


def address_of(model):
    return f"http://127.0.0.1:{model.server_port}"


def episodes(member):
    return member.contents(member.soul, "layer=episodic")


def check_remembered(member, model):
    [asked] = [asked for asked in model.asked if PROMPT in asked.text]
    assert "I mind the lighthouse." in asked.text
    assert FACT in asked.text
    assert member.key not in asked.text
    assert eventually(lambda: episodes(member)) == {EPISODE}
    [episode] = member.get(f"{member.soul}/memories?layer=episodic")["results"]
    assert episode["sources"] == [member.fact_id(member.soul, FACT)]
    calls = member.get("calls")["results"]
    evidence = [member.get(f"calls/{call['id']}")["receipt"]["evidence"] for call in calls]
    assert evidence == ["reconstructed"] * 2


def test_hooks_give_context_and_observe(program, command, live, member, model, project):
    assert command("connect", program.name, "--hooks", "--url", live, "--key", member.key).code == 0

    assert REPLY in program.ask(address_of(model), "dummy")

    check_remembered(member, model)
    assert command("connect", program.name, "--rollback").code == 0
    assert [path for path in project.rglob("*") if path.is_file()] == []


def test_the_gateway_serves_a_turn_with_a_tool(program, live, member, model, project):
    (project / "notes.txt").write_text("The lamp is green.")
    for name in ("CLAUDE.md", "AGENTS.md"):
        (project / name).write_text("Always indent with tabs.")
    name, arguments = program.tool
    call = [calling(0, name=name, arguments=json.dumps(arguments)), event({}, "tool_calls"), DONE]
    model.answer = lambda asked: Exactly(call) if len(model.asked) == 1 else answering(asked)

    assert REPLY in program.ask(live, member.key)

    first, second = model.asked
    assert FACT in first.text
    assert "indent with tabs" in first.text
    [result] = [message for message in second.body["messages"] if message["role"] == "tool"]
    assert "The lamp is green." in result["content"]
    assert episodes(member) == {EPISODE}


def test_hermes_recalls_and_observes(command, live, member, model, offline, project):
    hermes = python_environment("hermes", "hermes-agent==0.19.0") / "hermes"
    (home := Path(offline["HERMES_HOME"])).mkdir()
    # It fetches no list of models while it has a fresh one, and `-z` looks for no update.
    (home / "models_dev_cache.json").write_text('{"none": {"models": {}}}')
    (home / "config.yaml").write_text(
        settings := f"""\
model:
  provider: custom
  default: scripted
  base_url: {address_of(model)}/v1
  api_key: dummy
  context_length: 200000
model_catalog: {{enabled: false}}
curator: {{enabled: false}}
auxiliary: {{title_generation: {{enabled: false}}}}
security: {{tirith_enabled: false, allow_lazy_installs: false}}
"""
    )
    assert command("connect", "hermes", "--url", live, "--key", member.key).code == 0
    arguments = json.dumps({"content": "The lamp is green."})
    call = [calling(0, name="soul_remember", arguments=arguments), event({}, "tool_calls"), DONE]
    model.answer = lambda asked: answering(asked) if "tool_call_id" in asked.text else Exactly(call)
    environment = offline | {"PYTHONPATH": "", "HERMES_DISABLE_LAZY_INSTALLS": "1"}

    assert REPLY in run(hermes, "-z", PROMPT, "--toolsets", "memory", env=environment)

    model.asked.pop()
    check_remembered(member, model)
    assert "The lamp is green." in member.contents(member.soul)
    assert command("connect", "hermes", "--rollback").code == 0
    assert (home / "config.yaml").read_text() == settings
    assert not (home / "plugins").exists()
