"""The official client, against a running server."""

import asyncio
import json
import os
import re
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp_types.version import LATEST_HANDSHAKE_VERSION, LATEST_MODERN_VERSION

from soulkeep.mcp.callers import Options
from soulkeep.mcp.relay import Relay, connections, endpoint
from soulkeep.mcp.tools import EVERYDAY, TOOLS, founding, inner_life
from tests.servers import SOULKEEP, free_port

MANUAL = Path(__file__).parents[2] / "docs" / "integrate" / "mcp.md"
REVISIONS = {"auto": LATEST_MODERN_VERSION, "legacy": LATEST_HANDSHAKE_VERSION}
SIDES = {"user_input": "I use Python at Initech every day.", "agent_output": "Noted, thank you."}
OWN = {
    "soul_correct",
    "soul_fields",
    "soul_set_fields",
    "soul_feedback",
    "soul_profile",
    "soul_change_open_item",
    *(tool.name for tool in (*inner_life.tools, *founding.tools)),
}
# Each of upstream's tools, in an order that works, with the keys that it answers with.
UPSTREAM = [
    ("birth", {"name": "Aria", "archetype": "", "values": ["care"]}, "name did status active"),
    ("list", {}, "count souls"),
    ("switch", {"name": "aria"}, "status name did mood energy"),
    ("observe", SIDES, "soul status mood energy user_id"),
    ("remember", {"content": "Prefers tea"}, "soul memory_id type domain importance"),
    ("recall", {"query": "tea"}, "soul count memories"),
    ("reflect", {}, "soul status themes emotional_patterns self_insight"),
    ("dream", {}, "dreamed_at episodes_reviewed topic_clusters graph_consolidation dry_run"),
    ("state", {}, "soul mood energy focus social_battery lifecycle"),
    ("feel", {"mood": "curious", "energy": -5}, "soul mood energy focus focus_override"),
    ("prompt", {}, ""),
    ("save", {}, "status path name"),
    ("export", {}, "status path name url"),
    ("reload", {}, "status name path format memories"),
    ("skills", {}, "soul total skills"),
    ("evaluate", SIDES, "soul rubric overall_score criteria learning eval_history_size"),
    ("learn", SIDES, "soul learning_event reason"),
    ("evolve", {}, "soul pending history_count"),
    ("bond", {"strengthen": 5}, "soul bond_strength interaction_count"),
    ("forget", {"query": "tea"}, "soul status query matching_count hint"),
    ("edit_core", {"persona": "I help."}, "soul persona human status"),
    ("health", {}, "soul tiers graph_nodes skills eval_history duplicates issues healthy"),
    ("cleanup", {}, "soul status total_items actions"),
    ("context_ingest", {"role": "user", "content": "Hi"}, "message_id total_messages total_tokens"),
    ("context_assemble", {}, "soul node_count total_tokens compaction_applied nodes"),
    ("context_grep", {"pattern": "hi"}, "soul count results"),
    ("context_expand", {"node_id": None}, "soul node_id level original_count messages"),
    ("context_describe", {}, "total_messages total_nodes total_tokens compaction_stats date_range"),
    ("verify", {}, "soul did valid length signers first_failure"),
    ("audit", {"limit": 2}, "soul did entries"),
]


@asynccontextmanager
async def connected(live, caller, query="", mode="auto"):
    headers = {"Authorization": f"Bearer {caller.key}"}
    async with httpx2.AsyncClient(headers=headers, timeout=90) as http:
        transport = streamable_http_client(f"{live}/mcp?{query}", http_client=http)
        async with Client(transport, mode=mode) as client:
            yield client


class Agent:
    """Connects anew for each call, so nothing can depend on a session."""

    def __init__(self, live, caller, query=""):
        self._where = live, caller, query

    def ask(self, question):
        async def run():
            async with connected(*self._where, mode=LATEST_MODERN_VERSION) as client:
                try:
                    return await question(client)
                except MCPError as error:
                    return error

        return asyncio.run(run())

    def __call__(self, tool, /, **arguments):
        result = self.ask(lambda client: client.call_tool(f"soul_{tool}", arguments))
        assert not result.is_error, result.content
        text = result.content[0].text
        return text if tool == "prompt" else json.loads(text)

    def refused(self, tool, /, **arguments):
        result = self.ask(lambda client: client.call_tool(f"soul_{tool}", arguments))
        assert result.is_error, result.content
        return result.content[0].text


@pytest.fixture
def agent(live, acme):
    return Agent(live, acme.owner, "client=desk")


async def correct_and_forget(client):
    async def call(name, **arguments):
        return json.loads((await client.call_tool(f"soul_{name}", arguments)).content[0].text)

    async def known():
        found = (await call("recall", query="When do we deploy?"))["memories"]
        return [memory["content"] for memory in found if "deploy" in memory["content"]]

    old = await call("remember", content="We deploy on Tuesdays")
    await call("correct", memory_id=old["memory_id"], content="We deploy on Fridays")
    assert await known() == ["We deploy on Fridays"]
    [match] = (await call("forget", query="Fridays"))["matches"]
    later = await call("remember", content="Nobody deploys on Fridays in May")
    await call("forget", query="Fridays", only=[match["id"]], confirm=True)
    assert await known() == ["Nobody deploys on Fridays in May"]
    await call("forget", memory_id=later["memory_id"], confirm=True)
    assert await known() == []


async def everyday_use(client, mode):
    assert client.protocol_version == REVISIONS[mode]
    assert [tool.name for tool in (await client.list_tools()).tools] == list(EVERYDAY)
    await client.call_tool("soul_remember", {"content": "Prefers 緑茶 tea"})
    recalled = await client.call_tool("soul_recall", {"query": "tea"})
    assert json.loads(recalled.content[0].text)["memories"][0]["content"] == "Prefers 緑茶 tea"
    assert (await client.call_tool("soul_recall", {})).is_error
    await correct_and_forget(client)
    with pytest.raises(MCPError, match="No such tool"):
        await client.call_tool("soul_cleanup", {"dry_run": False})

    resources = {
        resource.uri: json.loads((await client.read_resource(resource.uri)).contents[0].text)
        for resource in (await client.list_resources()).resources
    }
    assert resources["soul://identity"].keys() == {
        *("did", "name", "archetype", "born", "bonded_to", "core_values", "origin_story")
    }
    assert resources["soul://memory/core"].keys() == {"persona", "human"}
    assert resources["soul://state"]["energy"] == 100
    assert (await client.list_resource_templates()).resource_templates == []
    prompts = [prompt.name for prompt in (await client.list_prompts()).prompts]
    assert prompts == ["soul_system_prompt_template", "soul_introduction"]
    for name in prompts:
        assert "Aria" in (await client.get_prompt(name)).messages[0].content.text


@pytest.mark.parametrize("mode", REVISIONS)
def test_the_official_client_works_over_http(live, acme, soul, mode):
    acme.soul("Other")

    async def run():
        async with connected(live, acme.owner, "soul=Aria&tools=everyday", mode) as client:
            await everyday_use(client, mode)

    asyncio.run(run())

    assert acme.owner.contents(soul) == {"Prefers 緑茶 tea"}


@pytest.mark.journey
@pytest.mark.parametrize("mode", REVISIONS)
@pytest.mark.parametrize("is_relay", [False, True], ids=["local", "relay"])
def test_the_official_client_works_over_stdio(live, acme, soul, tmp_path, mode, is_relay):
    acme.soul("Other")
    environment = os.environ | {"SOULKEEP_KEY": acme.owner.key}
    environment.pop("DJANGO_SETTINGS_MODULE", None)
    if is_relay:
        environment |= {"SOULKEEP_URL": live, "SOULKEEP_HOME": str(tmp_path / "home")}
    arguments = ["mcp", "--soul", "Aria", "--tools", "everyday"]

    async def run():
        process = StdioServerParameters(command=str(SOULKEEP), args=arguments, env=environment)
        # A client that probes gives up on a process that is slow to start, and falls back.
        async with Client(process, mode=mode if mode == "legacy" else REVISIONS[mode]) as client:
            await everyday_use(client, mode)

    asyncio.run(run())

    assert acme.owner.contents(soul) == {"Prefers 緑茶 tea"}
    assert not (tmp_path / "home").exists()


def test_recall_and_forget_take_filters(live, acme, soul):
    for plan in ("pro", "free"):
        acme.owner.remember(soul, f"Renewal of {plan}", metadata={"plan": plan})
    filters = {"where": {"plan": "pro"}, "since": "2020-01-01"}

    async def run():
        async with connected(live, acme.owner, "soul=Aria", "legacy") as client:
            found = await client.call_tool("soul_recall", {"query": "renewal", **filters})
            await client.call_tool("soul_forget", {"confirm": True, **filters})
            return json.loads(found.content[0].text)["memories"]

    [memory] = asyncio.run(run())

    assert (memory["content"], memory["relevance"] > 0) == ("Renewal of pro", True)
    assert acme.owner.contents(soul) == {"Renewal of free"}


def test_the_manuals_recipe_works(live, acme, soul, monkeypatch, capsys):
    [recipe] = re.findall("```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    monkeypatch.setenv("SOULKEEP_URL", live)
    monkeypatch.setenv("SOULKEEP_KEY", acme.owner.key)

    exec(recipe, {})

    assert "Prefers green tea." in capsys.readouterr().out


def test_the_command_says_what_is_wrong_before_it_serves(live, command):
    closed = f"http://127.0.0.1:{free_port()}"

    assert "SOULKEEP_KEY" in command("mcp", "--url", live).sentence
    assert "API key" in command("mcp", "--key", "wrong").sentence
    assert "API key" in command("mcp", "--key", "wrong", "--url", f"{live}/mcp/").sentence
    assert "no answer" in command("mcp", "--key", "wrong", "--url", closed).sentence
    assert "--url" in command("mcp", "--key", "wrong", "--url", "souls").sentence
    assert "everyday" in command("mcp", "--key", "wrong", "--url", live, "--tools", "few").sentence


def test_every_upstream_tool_answers_under_its_keys(agent):
    listed = agent.ask(lambda client: client.list_tools()).tools
    upstream = {f"soul_{name}" for name, _, _ in UPSTREAM}
    assert {tool.name for tool in listed} == upstream | OWN
    assert len(upstream) == 30
    assert all(tool.description and "$ref" not in str(tool.input_schema) for tool in listed)
    answers = {}

    for name, arguments, keys in UPSTREAM:
        if "node_id" in arguments:
            arguments = {"node_id": answers["context_assemble"]["nodes"][0]["id"]}
        answers[name] = agent(name, **arguments)
        assert set(keys.split()) <= set(answers[name]), name

    assert answers["list"]["souls"][0].keys() >= {"name", "did", "memories", "active", "path"}
    assert answers["recall"]["memories"][0].keys() >= {
        *("id", "type", "layer", "domain", "content", "importance", "emotion", "user_id")
    }
    assert "Aria" in answers["prompt"]
    assert answers["context_expand"]["messages"][0]["content"] == "Hi"
    assert answers["verify"]["valid"]
    assert answers["audit"]["entries"][-1]["seq"] == answers["verify"]["length"] - 1
    assert agent("reflect")["status"] == "skipped"


def test_a_service_key_writes_for_a_person_or_a_scope(live, acme, soul):
    agent = Agent(live, acme.service("org:sales:*"))

    assert agent("remember", content="Ana's tea", user_id="ana", importance=99)["importance"] == 10
    agent("remember", content="The team's tea", scope="org:sales")

    def recalled(**who):
        return [memory["content"] for memory in agent("recall", query="tea", **who)["memories"]]

    assert recalled(user_id="ana") == ["Ana's tea"]
    assert recalled(user_id="bo") == []
    assert recalled() == ["The team's tea"]
    assert "`user_id` or `scope`" in agent.refused("remember", content="Whose?")
    assert "Core memory" in agent.refused("remember", content="a", memory_type="core")
    assert "Only an admin" in agent.refused("birth", name="Another")


def test_forget_previews_and_then_reports_what_it_erased(agent, acme, soul):
    acme.owner.load(soul, ["Prefers tea", "Has a dog"])

    assert agent("forget", query="tea")["matching_count"] == 1
    assert agent("forget", query="tea", confirm=True)["total_deleted"] == 1
    assert acme.owner.contents(soul) == {"Has a dog"}


def test_the_active_soul_is_kept_for_each_key_and_named_client(live, agent, acme, soul):
    assert agent("state")["soul"] == "Aria"
    other = acme.soul("Other")
    assert "soul_switch" in agent.refused("state")

    agent("switch", name="other")

    assert agent("state")["soul"] == "Other"
    assert agent("state", soul="ARIA")["soul"] == "Aria"
    assert "soul_switch" in Agent(live, acme.service(), "client=desk").refused("state")
    for query in ("", "client=laptop"):
        assert "soul_switch" in Agent(live, acme.owner, query).refused("state")
    assert acme.owner.send("DELETE", other).status_code < 300
    assert agent("state")["soul"] == "Aria"


@pytest.mark.parametrize("way", ["session", "relay"])
def test_one_clients_switch_never_moves_another(live, acme, soul, way):
    acme.soul("Other")

    @asynccontextmanager
    async def relayed():
        url = endpoint(live, Options())
        async with connections(acme.owner.key) as http, Client(Relay(url, http).server()) as client:
            yield client

    connect = relayed if way == "relay" else lambda: connected(live, acme.owner, mode="legacy")

    async def run():
        async with connect() as first, connect() as second:
            await first.call_tool("soul_switch", {"name": "Aria"})
            await second.call_tool("soul_switch", {"name": "Other"})
            return [await client.call_tool("soul_state", {}) for client in (first, second)]

    states = [json.loads(result.content[0].text) for result in asyncio.run(run())]

    assert [state["soul"] for state in states] == ["Aria", "Other"]


def test_a_client_that_cannot_be_told_apart_is_told_how_to_switch(live, acme, soul):
    nameless = Agent(live, acme.owner)
    assert nameless("switch", name="Aria")["status"] == "switched"

    assert nameless("birth", name="Other")["active"] is False

    assert "?client=NAME" in nameless.refused("switch", name="Other")
    assert nameless("state", soul="Other")["soul"] == "Other"


def test_an_address_that_fixes_the_soul_reaches_no_other(live, acme, soul):
    acme.soul("Other")
    agent = Agent(live, acme.owner, "soul=Aria")

    assert [listed["name"] for listed in agent("list")["souls"]] == ["Aria"]
    assert agent("state", soul="aria")["soul"] == "Aria"
    assert "fixed" in agent.refused("state", soul="Other")
    assert "fixed" in agent.refused("switch", name="Other")
    assert "fixed" in agent.refused("birth", name="Third")


def test_no_tool_touches_a_path(agent, acme, soul, tmp_path):
    for tool in ("save", "export"):
        assert "without `path`" in agent.refused(tool, path=str(tmp_path / "aria.soul"))

    assert list(tmp_path.iterdir()) == []
    address = httpx2.URL(agent("export")["url"]).path
    assert acme.owner.send("GET", address).getvalue().startswith(b"PK")


def test_an_agent_cannot_approve_its_own_proposal(live, agent, acme, soul):
    change = {"trait": "communication.warmth", "new_value": "high", "reason": "Asked for."}
    named = {"mutation_id": agent("evolve", action="propose", **change)["mutation_id"]}

    assert "its own" in agent.refused("evolve", action="approve", **named)

    assert [pending["new"] for pending in agent("evolve")["pending"]] == ["high"]
    assert Agent(live, acme.member("ana", role="admin"))("evolve", action="approve", **named)[
        "approved"
    ]
    assert acme.owner.get(soul)["dna"]["communication"]["warmth"] == "high"
    for misuse in ("propose", "approve", "dance"):
        assert agent("evolve", action=misuse).keys() == {"error"}


def test_one_persons_proposal_is_not_listed_for_another(live, acme, soul):
    agent = Agent(live, acme.service("org:*"))

    assert agent("edit_core", human="Is in debt", user_id="ana")["status"] == "pending"

    assert len(agent("evolve", user_id="ana")["pending"]) == 1
    assert agent("evolve", user_id="bo")["pending"] == agent("evolve")["pending"] == []


def test_a_fault_quotes_no_memory(agent, acme, soul, monkeypatch, caplog):
    def fail(access, soul, query):
        raise ValueError(query.query)

    monkeypatch.setattr("soulkeep.mcp.tools.memory.recall", fail)

    told = agent.refused("recall", query="quokka")

    assert "ValueError" in caplog.text
    assert "quokka" not in told + caplog.text


def test_odd_arguments_are_refused_without_a_fault(agent, acme, soul, caplog):
    async def run(client):
        for name, arguments, _ in UPSTREAM:
            for field in TOOLS[f"soul_{name}"].shape.model_fields:
                for odd in ["a\0b", [1] if field in {"metadata", "where"} else {"a": 1}]:
                    result = await client.call_tool(f"soul_{name}", arguments | {field: odd})
                    assert result.is_error, (name, field)

    assert agent.ask(run) is None
    assert caplog.text == ""


def test_a_request_is_checked_before_it_is_served(live, acme, soul, limits):
    def post(query="", key=acme.owner.key, padding="", **headers):
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"cursor": padding}}
        headers |= {"Accept": "application/json, text/event-stream"}
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        return httpx2.post(f"{live}/mcp?{query}", json=body, headers=headers, timeout=90)

    assert post().status_code == post(Origin=live).status_code == 200
    for key in ("", "wrong"):
        refused = post(key=key)
        assert (refused.status_code, refused.headers["WWW-Authenticate"][:7]) == (401, "Bearer ")
    assert post(Host="elsewhere.example").status_code == 400
    assert post(Origin="https://elsewhere.example").status_code == 403
    assert "everyday" in post("tools=few").json()["error"]["message"]
    limits(body_bytes=200)
    assert "SOULKEEP_LIMIT_BODY_BYTES" in post(padding="x" * 200).text
    limits(requests_per_minute=1)
    assert any("Retry-After" in post().headers for _ in range(3))


def test_feedback_on_a_recalled_memory(agent, acme, soul):
    memory = acme.owner.remember(soul, "Prefers tea")

    given = agent("feedback", rating="down", memory_id=memory["id"], comment="Coffee, now.")

    assert "Coffee, now." in acme.owner.get(f"{soul}/memories/{given['lesson_id']}")["content"]
    assert "exactly one" in agent.refused("feedback", rating="up")
