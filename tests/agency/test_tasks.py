"""Tasks, with a scripted model and a real MCP server."""

from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone

from memory.agency import mcp_client
from memory.agency.models import Task
from memory.agency.parties import Party
from orgs.services.keys import authenticate
from orgs.tenancy import org_transaction
from soulkeep.tasks import follow_schedules, tidy
from soulkeep.turns import stepping
from soulkeep.turns.taking import take_turn
from tests.agency.conftest import calling, results_in
from tests.cast import run_due_jobs
from tests.marks import rows_holding

pytestmark = pytest.mark.journey


@pytest.fixture
def ana(acme):
    return acme.member("ana")


def given(caller, soul, goal="Look up Norvik.", **fields):
    path = f"tasks/{caller.post(f'{soul}/tasks', 202, goal=goal, **fields)['id']}"
    run_due_jobs()
    return path


def later(time_machine, **span):
    time_machine.move_to(timezone.now() + timedelta(**span))
    follow_schedules()
    run_due_jobs()


def test_a_result_is_data_for_the_turn_and_only_the_outcome_is_remembered(
    acme, ana, soul, crm, grant, model, superuser
):
    grant("look_up", mode="allowed")
    model.answer = calling("crm__look_up", "They owe a little.", customer="Kestrel")

    task = ana.get(given(ana, soul))

    assert (task["status"], task["result"]) == ("done", "They owe a little.")
    assert [(s["kind"], s["status"], s["arguments"]) for s in task["steps"]] == [
        (kind, "done", None) for kind in ("model", "tool", "model")
    ]
    assert crm.calls == [("look_up", "Kestrel")]
    assert [tool["function"]["name"] for tool in model.asked[0].body["tools"]] == ["crm__look_up"]
    assert results_in(model)[0].count("</tool_result>") == 1
    assert "User: Look up Norvik.\nAgent: They owe a little." in ana.recall(soul, "Norvik")
    assert rows_holding(superuser, ["ptarmigans", "Kestrel"]) == set()
    assert len(rows_holding(superuser, ["tool.called"])) == 1


@pytest.mark.parametrize("approve", [True, False])
def test_a_call_waits_for_its_own_person_without_a_worker(
    acme, ana, soul, crm, grant, model, approve
):
    grant("send_mail")
    model.answer = calling("crm__send_mail", text="Pay up")

    path = given(ana, soul)

    task = ana.get(path)
    step = task["steps"][-1]
    assert (task["status"], step["arguments"], crm.calls) == ("waiting", {"text": "Pay up"}, [])
    for other in (acme.owner, acme.service("org:*")):
        other.post(f"{path}/decide", 404, step=step["number"], approve=True)
    ana.post(f"{path}/decide", 409, step=step["number"] + 1, approve=True)
    ana.post(f"{path}/decide", 200, step=step["number"], approve=approve)
    ana.post(f"{path}/decide", 409, step=step["number"], approve=True)
    run_due_jobs()
    assert ana.get(path)["status"] == "done"
    assert crm.calls == [("send_mail", "Pay up")] * approve
    assert ("declined" in results_in(model)[0]) != approve


@pytest.mark.parametrize(
    ("scope", "because"), [(None, "private_memory"), ("org:hr", "private_memory"), ("org:*", "")]
)
def test_an_allowed_tool_asks_once_private_memory_was_read(
    acme, soul, grant, model, scope, because
):
    grant("look_up", mode="allowed")
    acme.owner.remember(soul, "Norvik is about to be sold.", scope=scope)
    model.answer = calling("crm__look_up", customer="Norvik, about to be sold")

    task = acme.owner.get(given(acme.owner, soul))

    assert task["steps"][1]["asks_because"] == because
    assert task["status"] == ("waiting" if because else "done")


def test_it_has_its_persons_access_as_that_stands(acme, soul, crm, grant, model):
    grant("send_mail")
    agent, bo = acme.service("org:*"), acme.member("bo", "org:sales:*")
    acme.owner.remember(soul, "Norvik's bonus pool is 40k.", scope="org:hr")
    model.answer = calling("crm__send_mail", text="Hi")

    outsiders, members = given(agent, soul, user_id="customer-1"), given(bo, soul)

    assert "tools" not in model.asked[0].body
    assert "40k" not in "".join(asked.text for asked in model.asked)
    agent.get(f"{outsiders}?user_id=customer-2", 404)
    assert agent.get(f"{outsiders}?user_id=customer-1")["steps"][1]["status"] == "failed"
    bo.post(f"{members}/decide", 200, step=2, approve=True)
    acme.owner.delete(f"{soul}/tools/{grant.ids['send_mail']}")
    run_due_jobs()
    assert (crm.calls, bo.get(members)["steps"][1]["status"]) == ([], "failed")


@pytest.mark.parametrize(("tool", "calls"), [("send_mail", 1), ("look_up", 2)])
def test_after_a_kill_only_a_call_without_effects_is_made_again(
    ana, soul, crm, grant, model, monkeypatch, time_machine, tool, calls
):
    grant(tool, mode="allowed")
    model.answer, real = calling(f"crm__{tool}", text="Hi", customer="N"), mcp_client.call_tool

    def killed(*arguments):
        real(*arguments)
        raise SystemExit

    with monkeypatch.context() as patched:
        patched.setattr(mcp_client, "call_tool", killed)
        with pytest.raises(SystemExit):
            given(ana, soul)
    later(time_machine, minutes=30)

    [task] = ana.get("tasks")["results"]
    assert (task["status"], len(crm.calls)) == ("done", calls)
    assert ("may have taken effect" in results_in(model)[0]) == (calls == 1)


@pytest.mark.parametrize(
    ("bound", "error"), [({"max_steps": 4}, "4 steps"), ({"max_tokens": 10}, "10 tokens")]
)
def test_a_model_that_never_stops_meets_a_bound(ana, soul, crm, grant, model, bound, error):
    grant("look_up", mode="allowed")
    model.answer = calling("crm__look_up", then=None, customer="N")

    task = ana.get(given(ana, soul, **bound))

    assert (task["status"], error in task["error"]) == ("failed", True)
    assert len(crm.calls) == (2 if "max_steps" in bound else 0)


def test_a_model_that_is_away_is_waited_for_within_the_time(ana, soul, model, time_machine):
    model.answer = 503
    patient, hasty = given(ana, soul), given(ana, soul, max_seconds=5)
    model.answer = "Here it is."

    later(time_machine, minutes=1)

    assert ana.get(patient)["result"] == "Here it is."
    assert "answered 503" in ana.get(hasty)["error"]


def test_cancelling_or_silence_ends_it(ana, soul, crm, grant, model, time_machine):
    grant("send_mail")
    model.answer = calling("crm__send_mail", text="Hi")
    cancelled, ignored = given(ana, soul), given(ana, soul)

    assert ana.post(f"{cancelled}/cancel", 200)["status"] == "cancelled"
    ana.post(f"{cancelled}/decide", 409, step=2, approve=True)
    later(time_machine, hours=23)
    tidy()
    assert ana.get(ignored)["status"] == "waiting"
    later(time_machine, hours=2)
    tidy()

    assert ("Nobody approved" in ana.get(ignored)["error"], crm.calls) == (True, [])


def test_a_schedule_runs_once_for_missed_times_and_ends_with_its_key(
    acme, soul, model, time_machine
):
    agent, model.answer = acme.service("org:*"), "Nothing new."
    agent.post(f"{soul}/tasks", 400, goal="Look.", cron="* * * * *")
    agent.post(f"{soul}/tasks", 400, goal="Look.", at="2020-01-01T00:00:00Z")
    daily = given(agent, soul, cron="0 9 * * *")
    given(agent, soul, at=(timezone.now() + timedelta(hours=1)).isoformat())
    assert model.asked == []

    later(time_machine, days=3)
    later(time_machine, seconds=1)

    assert sorted(t["status"] for t in agent.get("tasks")["results"]) == [
        "done",
        "done",
        "scheduled",
    ]
    assert agent.get(daily)["due_at"] > timezone.now().isoformat()
    acme.owner.delete(f"keys/{authenticate(agent.key).key.id}")
    later(time_machine, days=1)
    assert len(model.asked) == 2


@pytest.mark.parametrize("how", ["words", "source"])
def test_forgetting_reaches_a_task(ana, soul, model, superuser, how):
    source = ana.remember(soul, "My parrot is called Zanzibar.")
    model.answer = "It is Zanzibar."
    given(ana, soul, "What is my parrot called?")
    if how == "words":
        given(ana, soul, "Feed Zanzibar.", cron="0 9 * * *")

    chosen = {"query": "Zanzibar"} if how == "words" else {"id": source["id"]}
    ana.post(f"{soul}/forget", 200, apply=True, **chosen)

    assert rows_holding(superuser, ["Zanzibar"]) == set()
    assert ana.get("tasks")["results"] == []


def test_a_room_reads_only_its_scopes_and_no_model_gives_passages(acme, soul):
    for scope in (None, "org:hr", "org:sales"):
        acme.owner.remember(soul, f"The parking code for {scope} is kept at the desk.", scope=scope)
    run_due_jobs()
    party = Party(authenticate(acme.owner.key), room=["org:sales"])

    turn = take_turn(party, "Aria", [{"role": "user", "content": "Where is the parking code?"}])

    assert turn.text.startswith("The parking code for org:sales is kept at the desk.\n(remembered")
    assert "None" not in turn.text
    assert "org:hr" not in turn.text


def test_an_approval_that_comes_before_its_job_has_let_go_is_acted_on(
    ana, soul, crm, grant, model, monkeypatch
):
    grant("send_mail")
    model.answer, real = calling("crm__send_mail", text="Hi"), stepping._next_step

    def approved_at_once(*arguments):
        work = real(*arguments)
        for task in ana.get("tasks?status=waiting")["results"]:
            ana.post(f"tasks/{task['id']}/decide", 200, step=2, approve=True)
        return work

    monkeypatch.setattr(stepping, "_next_step", approved_at_once)

    assert ana.get(given(ana, soul))["status"] == "done"


def test_a_model_cannot_repeat_by_itself_a_call_that_may_have_taken_effect(
    ana, soul, crm, grant, model
):
    grant("send_mail", mode="allowed")
    model.answer = calling("crm__send_mail", then=None, text="Hi")
    crm.failing.append(504)

    calls = ana.get(given(ana, soul))["steps"][1::2]

    assert [(s["status"], s["asks_because"]) for s in calls] == [
        ("unknown", ""),
        ("waiting", "may_repeat"),
    ]
    assert len(crm.calls) == 1


@pytest.mark.parametrize("text", [float("nan"), "\ud800"], ids=["nan", "surrogate"])
def test_arguments_that_are_not_json_fail_only_their_call(ana, soul, grant, model, text):
    grant("send_mail")
    model.answer = calling("crm__send_mail", text=text)

    task = ana.get(given(ana, soul))

    assert (task["status"], task["steps"][1]["status"]) == ("done", "failed")


def test_earlier_words_in_a_room_make_an_allowed_tool_ask(acme, soul, grant, model):
    grant("look_up", mode="allowed")
    acme.owner.remember(soul, "Lunch is at noon.", scope="org:sales")
    model.answer = calling("crm__look_up", customer="Norvik, about to be sold")
    said = [{"role": "user", "content": text} for text in ("Norvik is to be sold.", "Hello")]
    party = Party(authenticate(acme.owner.key), room=["org:sales"])

    turn = take_turn(party, "Aria", said)

    assert acme.owner.get(f"tasks/{turn.task.id}")["steps"][1]["asks_because"] == "private_memory"
    [sales] = [s for s in acme.owner.get("scopes")["results"] if s["name"] == "org:sales"]
    acme.owner.post(f"scopes/{sales['id']}/move", 200, to="org:revenue", apply=True)
    with org_transaction(acme.org.id):
        assert Task.objects.get().room == ["org:revenue"]


def test_a_schedule_ends_with_its_soul(acme, soul, model, time_machine):
    daily = given(acme.owner, soul, cron="0 9 * * *")
    acme.owner.post(f"{soul}/retire", 200)

    later(time_machine, days=1)

    assert acme.owner.get(daily)["status"] == "failed"


def test_a_paused_persons_task_soon_goes_unless_it_is_held(acme, ana, soul, model, time_machine):
    model.answer, bo, cy = "Done.", acme.member("bo"), acme.member("cy")
    for member in (ana, bo):
        member.post("pause", 200, paused=True)
    for member in (ana, bo, cy):
        given(member, soul)
    acme.owner.post("holds", user_id=bo.user_id, reason="A claim")

    later(time_machine, hours=2)
    tidy()

    assert [len(member.get("tasks")["results"]) for member in (ana, bo, cy)] == [0, 1, 1]


def test_an_imported_org_does_not_go_on_with_what_was_under_way(acme, soul, grant, model, command):
    grant("send_mail")
    model.answer = calling("crm__send_mail", text="Hi")
    waiting, daily = given(acme.owner, soul), given(acme.owner, soul, cron="0 9 * * *")
    gone = acme.owner.post("org/destroy", 200, name="Acme", confirm=True, i_mean_it=True)

    imported = command("org", "import", settings.ARCHIVE_DIR / str(acme.org.id) / gone["archive"])

    assert imported.code == 0
    assert "was restored" in acme.owner.get(waiting)["error"]
    assert acme.owner.get(daily)["status"] == "scheduled"


def test_losing_a_scope_stops_and_hides_a_task_that_read_it(acme, soul, crm, grant, model):
    grant("send_mail")
    bo = acme.member("bo", "org:hr", "org:sales")
    acme.owner.remember(soul, "Norvik's bonus pool is 40k.", scope="org:hr")
    model.answer = calling("crm__send_mail", text="It is 40k.")
    path = given(bo, soul, "Tell Norvik their bonus pool.")
    bo.post(f"{path}/decide", 200, step=2, approve=True)

    acme.owner.patch(f"members/{bo.user_id}", scopes=["org:sales"])
    run_due_jobs()

    bo.get(path, 404)
    assert crm.calls == []
