"""A member is shown who read their memory, by whichever door; and is shown nobody else's."""

import asyncio
import json

import pytest

from memory.read_log import store_reads
from orgs.services.keys import authenticate
from soulkeep.gateway.calls import prepare
from soulkeep.lib.redis import redis_client
from tests.cast import Caller, at_once, run_due_jobs
from tests.console.visitor import Visitor
from tests.integrations.test_mcp import connected
from tests.integrations.test_mcp_leaks import attempts
from tests.marks import PERSONAL
from tests.soulkeep.test_leaks import walk


@pytest.fixture
def ana(acme, soul):
    ana = acme.member("ana")
    ana.remember(soul, f"Likes tea, {PERSONAL}")
    return ana


def agent(acme, name):
    return Caller(acme.owner.post("keys", name=name, kind="service", members=True)["key"])


def readers(member):
    store_reads()
    return [(each["name"], each["reads"]) for each in member.get("me/readers")["results"]]


def take_reads_of(user_id, superuser):
    """How many reads of them were logged since this was last asked."""
    store_reads()
    theirs = "person_id = (SELECT id FROM orgs_person WHERE user_id = %s)"
    return superuser.execute(f"DELETE FROM memory_read WHERE {theirs}", [user_id]).rowcount


def test_a_busy_agent_is_one_row_and_its_reads_are_paged(acme, soul, ana, command):
    busy = agent(acme, "Helpdesk")
    command("soul", "recall", "Aria", "tea", "--user", ana.user_id)
    for _ in range(3):
        busy.recall(soul, "tea", user_id=ana.user_id)
    ana.recall(soul, "tea")

    assert readers(ana) == [("Helpdesk", 3), ("The operator", 1)]
    first = ana.get("me/reads?limit=3")
    assert [(r["name"], r["memory_count"]) for r in first["results"]] == [("Helpdesk", 1)] * 3
    assert ana.get(first["next"])["results"] == ana.get("me/reads?actor=operator")["results"] != []
    download = json.loads(ana.send("POST", "exports").getvalue())
    assert download["readers"] == ana.get("me/readers")["results"]


def test_my_memory_shows_them(acme, soul, ana):
    visitor = Visitor(ana, acme)
    assert "No agent has." in visitor.get("my-memory/")
    agent(acme, "Helpdesk").recall(soul, "tea", user_id=ana.user_id)
    store_reads()

    assert (
        "1 time" in visitor.get("my-memory/").partition("Who read it")[2].partition("Helpdesk")[2]
    )
    assert "1 memory" in visitor.get("my-memory/reads/").partition("Helpdesk")[2]
    assert "Helpdesk" not in visitor.get("my-memory/reads/", actor="operator")


def test_nobody_is_shown_anothers_readers(acme, soul, ana):
    bo, helpdesk = acme.member("bo"), agent(acme, "Helpdesk")
    limited = Caller(ana.post("keys", name="Laptop", kind="member", souls=["Aria"])["key"])
    helpdesk.recall(soul, "tea", user_id=ana.user_id)
    helpdesk.remember(soul, "Likes tea", user_id="customer")
    assert readers(ana) == [("Helpdesk", 1)]

    for route in ("me/readers", "me/reads"):
        assert bo.get(route)["results"] == acme.owner.get(route)["results"] == []
        helpdesk.get(route, 403)
        limited.get(route, 403)
    assert "Helpdesk" not in Visitor(bo, acme).get("my-memory/reads/")


def test_a_service_key_learns_of_no_other_from_a_customers_download(acme, soul):
    first, second = agent(acme, "First"), agent(acme, "Second")
    first.remember(soul, "Likes tea", user_id="customer")
    for caller in (first, second):
        caller.recall(soul, "tea", user_id="customer")
    store_reads()

    download = json.loads(second.send("POST", "exports", {"user_id": "customer"}).getvalue())

    assert [reader["name"] for reader in download["readers"]] == ["Second"]


def test_a_write_and_the_jobs_behind_it_are_no_read(acme, soul, ana):
    helpdesk = agent(acme, "Helpdesk")
    helpdesk.remember(soul, "Likes coffee", user_id=ana.user_id)
    ana.observe(soul, "I work at Initech.")
    ana.post(f"{soul}/dream", 202)
    run_due_jobs()

    assert readers(ana) == []


def test_reads_are_shown_while_redis_is_full(acme, soul, ana, monkeypatch):
    monkeypatch.setattr("memory.read_log.MOST_WAITING", 0)

    agent(acme, "Helpdesk").send("GET", f"{soul}/export?user_id={ana.user_id}").getvalue()

    assert not redis_client().exists("soulkeep:reads")
    assert [reader["name"] for reader in ana.get("me/readers")["results"]] == ["Helpdesk"]


def test_a_call_through_the_gateway_is_a_read(acme, soul, ana, model):
    chat = {"model": "Aria", "messages": [{"role": "user", "content": "Tea?"}], "user": ana.user_id}

    call = prepare(authenticate(agent(acme, "Chat").key), chat)

    assert PERSONAL in str(call)
    assert readers(ana) == [("Chat", 1)]


@pytest.mark.parametrize(
    "words",
    [
        "soul recall Aria tea",
        "soul recall Aria --recent 5",
        "soul inspect Aria",
        "soul prompt Aria",
        "soul graph Aria",
        "soul seed Aria",
        "soul edit-core Aria --persona Helpful",
        "soul export Aria --format json",
        "soul export Aria --format soul",
        "soul inject cursor --yes",
        "decision list Aria",
    ],
)
def test_the_operators_commands_are_reads(acme, ana, command, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert command(*words.split(), "--user", ana.user_id).code == 0

    assert [name for name, _ in readers(ana)] == ["The operator"]


@pytest.mark.journey
def test_no_route_shows_a_key_a_members_memory_unlogged(acme, planted, superuser):
    showing, unlogged = set(), set()
    planted.targets["soul"] = planted.common  # The only one that this key can use.
    take_reads_of(planted.ana.user_id, superuser)

    for exchange in walk(acme.service("org:sales:*", members=True), planted):
        is_logged = take_reads_of(planted.ana.user_id, superuser)
        if PERSONAL in exchange.answer.lower():
            (showing if is_logged else unlogged).add(exchange.operation)

    assert unlogged == set()
    assert len(showing) > 15


@pytest.mark.journey
def test_no_tool_shows_a_key_a_members_memory_unlogged(acme, live, planted, superuser):
    user_id, showing, unlogged = planted.ana.user_id, set(), set()
    planted.targets["node_id"] = planted.targets["memory_id"]
    planned = {f"soul_{name}": calls for name, calls in attempts(planted).items()}
    planned["soul_edit_core"] = [{}, {"persona": "Helpful"}]

    async def call_each(caller):
        async with connected(live, caller, f"soul={planted.common[0]}") as client:
            fields = {
                t.name: t.input_schema["properties"] for t in (await client.list_tools()).tools
            }
            for name, calls in planned.items():
                for call in calls if "user_id" in fields[name] else []:
                    result = await client.call_tool(name, call | {"user_id": user_id})
                    [is_logged] = await asyncio.to_thread(
                        at_once, lambda: take_reads_of(user_id, superuser)
                    )
                    if PERSONAL in result.content[0].text.lower():
                        (showing if is_logged else unlogged).add(name)

    take_reads_of(user_id, superuser)
    asyncio.run(call_each(acme.service("org:sales:*", members=True)))

    assert unlogged == set()
    assert showing >= {"soul_recall", "soul_prompt", "soul_edit_core", "soul_context_grep"}
