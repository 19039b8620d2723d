"""Who may spend the day's tokens: learning, callers, and a key with a cap."""

import json
from datetime import timedelta
from threading import Event

import pytest
from django.utils import timezone

from tests.cast import Caller, at_once, pause_and_run
from tests.console.visitor import Visitor
from tests.governance.test_quotas import chat
from tests.scripted_model import Exactly

BUDGET = 20_000


def costing(tokens):
    choice = {"index": 0, "finish_reason": "stop", "message": {"content": "Noted."}}
    answer = {"choices": [choice], "usage": {"total_tokens": tokens}}
    return Exactly([json.dumps(answer).encode()], "application/json")


@pytest.fixture
def set_budget(acme, soul, model):
    def put(**fields):
        engine = {"provider": "openai", "model": "m", "url": model.url, "daily_tokens": BUDGET}
        return acme.owner.put("engine", **engine | fields)["engine"]

    put()
    return put


@pytest.mark.parametrize("cost", [BUDGET * 7 // 10, BUDGET * 1000])
def test_learning_goes_on_whatever_callers_have_spent(
    live, acme, soul, model, set_budget, cost, time_machine
):
    agent, model.answer = acme.service("org:*"), costing(cost)
    assert chat(live, agent).status_code == 200

    refused = chat(live, acme.service("org:*"))
    page = Visitor(acme.owner, acme).post(f"{soul}/chat/", 429, message="Hello")
    model.reset()
    acme.owner.observe(soul, "I keep my notes in Obsidian, and I work at Norvik")
    pause_and_run(time_machine)

    assert (refused.status_code, "token budget" in refused.text) == (429, True)
    assert "token budget" in page
    assert any("Obsidian" in asked.text for asked in model.asked)


def test_an_admin_chooses_learnings_share(live, acme, model, set_budget):
    agent, model.answer = acme.service("org:*"), costing(BUDGET * 7 // 10)
    chat(live, agent)
    assert "kept for learning" in chat(live, agent).text

    assert set_budget(learning_percent=0)["learning_percent"] == 0

    assert [chat(live, agent).status_code for _ in range(2)] == [200, 429]


def test_calls_at_once_do_not_all_pass_a_cap(live, acme, model, set_budget):
    agent, has_refused = acme.service("org:*", daily_tokens=2000), Event()
    model.answer = lambda asked: has_refused.wait(20) and costing(2000)

    def call():
        status = chat(live, agent).status_code
        has_refused.set()
        return status

    assert sorted(at_once(*[call] * 4)) == [200, 429, 429, 429]
    assert acme.owner.get("engine")["engine"]["tokens_today"] == 2000


def test_a_cap_binds_one_key_and_its_successor_for_the_day(
    live, acme, model, set_budget, time_machine
):
    issued = acme.owner.post("keys", name="A", kind="service", scopes=["org:*"], daily_tokens=3000)
    model.answer = costing(3000)
    assert chat(live, Caller(issued["key"])).status_code == 200

    successor = acme.owner.post(f"keys/{issued['id']}/rotate")

    assert successor["daily_tokens"] == 3000
    for key in (issued, successor):
        assert "cap is 3,000 tokens a day" in chat(live, Caller(key["key"])).text
    assert chat(live, acme.service("org:*", daily_tokens=3000)).status_code == 200
    time_machine.move_to(timezone.now() + timedelta(days=1))
    assert chat(live, Caller(successor["key"])).status_code == 200


def test_a_capped_key_issues_nothing_that_escapes_its_cap(live, acme, model, set_budget):
    uncapped = acme.owner.post("keys", name="Free", kind="service", scopes=["org:*"])
    capped = Caller(acme.owner.post("keys", name="Mine", kind="member", daily_tokens=3000)["key"])
    model.answer = costing(3000)

    issued = [
        capped.post("keys", name="None", kind="service", scopes=["org:*"]),
        capped.post("keys", name="More", kind="service", scopes=["org:*"], daily_tokens=10**6),
        capped.post(f"keys/{uncapped['id']}/rotate"),
    ]

    assert [chat(live, Caller(key["key"])).status_code for key in issued] == [200, 429, 429]
    issued.append(capped.post("keys", name="Own", kind="member"))
    assert {key["daily_tokens"] for key in issued} == {3000}
    assert capped.post("keys", name="Less", kind="member", daily_tokens=0)["daily_tokens"] == 0


def test_checking_a_reply_spends_the_callers_tokens(acme, soul, model, set_budget):
    acme.owner.remember(soul, "You live in Fernwick.")
    capped = Caller(acme.owner.post("keys", name="Mine", kind="member", daily_tokens=0)["key"])

    for caller, times_asked in [(capped, 0), (acme.owner, 1)]:
        reply = "You told me that you live in Oslo."
        caller.post(f"{soul}/check-reply", 200, reply=reply, with_model=True)
        assert len(model.asked) == times_asked


def test_the_console_sets_and_shows_a_cap(acme):
    owner = Visitor(acme.owner, acme)

    owner.post("keys/new/", name="Laptop", daily_tokens=0)
    owner.post("keys/new-service/", name="Bot", level="write", daily_tokens=5000)

    assert all(f"{cap} tokens a day" in owner.get("keys/") for cap in (">0", "5,000"))


def test_commands_set_and_show_a_cap_and_the_share(acme, command):
    command("key", "create", "Bot", "--daily-tokens", 5000)
    command("user", "key", acme.owner.user_id, "--daily-tokens", 700)
    engine = command("engine", "set", "openai", "m", "--learning-percent", 45, "--json").json

    assert [key["daily_tokens"] for key in command("key", "list", "--json").json] == [
        None,
        5000,
        700,
    ]
    assert "5000" in command("key", "list").out
    assert engine["engine"]["learning_percent"] == 45
