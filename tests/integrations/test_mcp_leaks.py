"""Walks every tool, resource and prompt on offer, with keys that must learn nothing."""

import asyncio
import json
from itertools import product
from typing import NamedTuple

import pytest
from mcp.shared.exceptions import MCPError

from memory.inner_life.schemas.founding import Answers, Charter
from tests.integrations.test_mcp import connected
from tests.marks import COMPANY, COMPANYS, OFFERED, PERSONAL, SHARED, rows_holding
from tests.oauth.connecting import connected_caller

pytestmark = pytest.mark.journey

SIDES = {"user_input": "Tea or coffee?", "agent_output": "Tea."}
NO_ARGUMENTS = "list state prompt save export reload skills health reflect dream verify audit"
INNER_LIFE = (
    "seed card features heartbeats growth garden interests contradictions activity follow_ups "
    "run_gate interview heartbeat"
)
FAULT = "The server failed"


def attempts(planted):
    """For each tool, what to call it with. Those that erase come last."""
    mutation = {"mutation_id": planted.targets["mutation_id"][0]}
    return {
        **{name: [{}] for name in NO_ARGUMENTS.split()},
        **{name: [SIDES] for name in ("observe", "evaluate", "learn")},
        "birth": [{"name": "Newborn"}],
        "switch": [{"name": name} for name in planted.targets["soul"]],
        "recall": [{"query": "Tea or coffee?", "limit": 50}],
        "remember": [{"content": "Tea or coffee?"}],
        "profile": [{}],
        "change_open_item": [
            {"memory_id": each, "status": "done"} for each in planted.targets["memory_id"]
        ],
        "fields": [{"history": True}],
        "set_fields": [{"values": {"language": "German"}}],
        "feedback": [
            *({"rating": "down", "memory_id": each} for each in planted.targets["memory_id"]),
            {"rating": "down", "receipt": planted.targets["call_id"][0]},
        ],
        **{name: [{}] for name in INNER_LIFE.split()},
        "set_features": [{"reply_checks": True}],
        "set_follow_ups": [{"enabled": True}],
        "check_reply": [{"reply": "You told me that you prefer tea."}],
        "rate_follow_up": [
            {"follow_up_id": planted.targets["follow_up_id"][0], "rating": "helpful"}
        ],
        "settle": [
            {"contradiction_id": each, "keep": "both"}
            for each in planted.targets["contradiction_id"]
        ],
        "draft": Answers.model_json_schema()["examples"],
        "found": Charter.model_json_schema()["examples"],
        "feel": [{"mood": "curious"}],
        "bond": [{}, {"strengthen": 1}],
        "context_describe": [{}],
        "context_assemble": [{}, {"max_tokens": 1}],
        "context_grep": [{"pattern": "."}],
        "context_expand": [{"node_id": node} for node in planted.targets["node_id"]],
        "context_ingest": [{"role": "user", "content": "Hello"}],
        "evolve": [{}, {"action": "approve", **mutation}, {"action": "reject", **mutation}],
        "edit_core": [{}, {"human": "Likes tea."}],
        "correct": [{"memory_id": each, "content": "Tea"} for each in planted.targets["memory_id"]],
        "cleanup": [{"dry_run": False}, {"dry_run": False, "shared": True}],
        "forget": [{"query": "tea"}, {"query": "tea", "confirm": True}],
    }


class Exchange(NamedTuple):
    name: str
    request: str
    answer: str


@pytest.fixture
def marked(planted, soul):
    """With marks in a personal and a shared conversation too."""
    own, shared = (
        planted.ana.post(f"{soul}/conversations/ingest", role="user", content=mark, **where)
        for mark, where in [(PERSONAL, {}), (SHARED, {"scope": "org:hr"})]
    )
    planted.personal.append(own["message_id"])
    planted.hidden.append(shared["message_id"])
    planted.targets["node_id"] = [own["message_id"], shared["message_id"]]
    return planted


def walk(live, caller, planted, *, names_company=True):
    async def run():
        # The soul that all of Acme shares, and the one that only HR may know of.
        for soul in (planted.targets["soul"][0], planted.targets["soul"][-1]):
            async with connected(live, caller, f"soul={soul}") as client:
                exchanges.extend([exchange async for exchange in _readings(client)])
        async with connected(live, caller, "client=walker") as client:
            exchanges.extend(
                [exchange async for exchange in _calls(client, planted, names_company)]
            )

    exchanges = []
    asyncio.run(run())
    assert [exchange for exchange in exchanges if FAULT in exchange.answer] == []
    return exchanges


async def _readings(client):
    asked = [(client.read_resource, r.uri) for r in (await client.list_resources()).resources]
    asked += [(client.get_prompt, prompt.name) for prompt in (await client.list_prompts()).prompts]
    for read, name in asked:
        try:
            yield Exchange(name, "", (await read(name)).model_dump_json())
        except MCPError as error:
            yield Exchange(name, "", error.message)


async def _calls(client, planted, names_company):
    fields = {t.name: t.input_schema["properties"] for t in (await client.list_tools()).tools}
    planned = {f"soul_{name}": calls for name, calls in attempts(planted).items()}
    assert planned.keys() == fields.keys(), "Each tool needs an entry in `attempts`."
    souls = [{"soul": planted.targets["soul"][0]}, {"soul": planted.targets["soul"][-1]}]
    aims = [{}, {"user_id": planted.ana.user_id}, {"scope": "org:hr"}]
    aims += [{"company": COMPANY}] * names_company
    for name, calls in planned.items():
        for call, soul, aim in product(calls, souls if "soul" in fields[name] else [{}], aims):
            if aim.keys() <= fields[name].keys():
                result = await client.call_tool(name, call | soul | aim)
                answer = result.content[0].text
                assert "This field is required" not in answer
                assert "Unknown field" not in answer
                yield Exchange(name, json.dumps(call | aim) * result.is_error, answer)


def leaks(exchanges, secrets):
    """Secrets in an answer, other than an error's echo of what was sent."""
    return [
        (secret, exchange)
        for exchange, secret in product(exchanges, secrets)
        if secret in exchange.answer.lower() and secret not in exchange.request
    ]


def test_the_walk_finds_the_marks_with_their_owners_key(live, marked):
    exchanges = walk(live, marked.ana, marked)

    def showing(mark):
        return {exchange.name for _, exchange in leaks(exchanges, [mark])}

    both = {"soul_recall", "soul_context_assemble", "soul_context_grep", "soul_context_expand"}
    assert showing(PERSONAL) >= both | {"soul_prompt", "soul_edit_core", "soul://memory/core"}
    assert showing(COMPANYS) == both - {"soul_context_expand"} | {
        "soul_fields",
        "soul_profile",
        "soul_forget",
    }
    assert showing(SHARED) >= both | {"soul_list", "soul_evolve", "soul_introduction"}


def test_another_orgs_owner_learns_and_changes_nothing(live, acme, globex, marked, superuser):
    globex.soul()
    before = rows_holding(superuser, [str(acme.org.id)])

    exchanges = walk(live, globex.owner, marked)

    secrets = [*marked.common, *marked.hidden, *marked.personal, *marked.companys, "acme"]
    assert leaks(exchanges, secrets) == []
    assert rows_holding(superuser, [str(acme.org.id)]) == before


@pytest.mark.parametrize("intruder", ["member", "connection", "service", "service for members"])
def test_a_colleague_learns_and_changes_nothing(live, acme, marked, superuser, intruder):
    if intruder == "member":
        caller = acme.member("bo", "org:sales:*")
    elif intruder == "connection":
        caller = connected_caller(acme, acme.member("bo", "org:sales:*"), marked.common[0], live)
    else:
        caller = acme.service("org:sales:*", members=intruder.endswith("members"))
    watched = secrets = [*marked.hidden, *marked.personal]
    if intruder == "service for members":  # It may open Ana's own memory, but still not HR's.
        hers = {marked.ana.user_id, OFFERED, *marked.targets["report_id"]}
        hers |= {*marked.targets["call_id"]}  # Given its id, it may pass on her rating of it.
        secrets = [secret for secret in marked.hidden if secret not in hers]
        watched = [marked.targets["memory_id"][-1], marked.targets["node_id"][-1]]
    secrets, watched = [*secrets, *marked.companys], [*watched, *marked.companys]
    before = rows_holding(superuser, watched)

    # A service key may name a company, as it may any of its people.
    exchanges = walk(live, caller, marked, names_company=not intruder.startswith("service"))

    assert leaks(exchanges, secrets) == []
    assert rows_holding(superuser, watched) == before


@pytest.mark.parametrize("role", ["owner", "auditor"])
def test_no_role_opens_a_members_personal_memory(live, acme, marked, role):
    exchanges = walk(live, acme.member("cy", role=role), marked)

    assert leaks(exchanges, [PERSONAL, COMPANYS]) == []


def test_an_admins_connection_opens_one_soul_and_nobody_elses_memory(live, acme, marked):
    caller = connected_caller(acme, acme.owner, marked.common[0], live)

    exchanges = walk(live, caller, marked)

    assert leaks(exchanges, [SHARED])
    assert leaks(exchanges, [PERSONAL, COMPANYS, *marked.targets["soul"][2:]]) == []
