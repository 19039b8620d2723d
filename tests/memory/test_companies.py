"""Companies: who is served their memory, and how it leaves and is erased."""

import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from governance.erasure.retention import apply_retention
from orgs.services.quotas import set_quota
from tests.cast import Caller, at_once, run_due_jobs
from tests.console.visitor import Visitor
from tests.marks import rows_holding
from tests.portability.files import bring, download, export, parsed, path_of, unmarked, zipped

PLAN, TEA = "The plan has 140 seats.", "Kim likes tea."


@pytest.fixture
def agent(acme, soul):
    """It serves Kim of Norvik, which has a memory of its own, and Lee of Tessel."""
    agent = acme.service("org:*", members=True)
    agent.remember(soul, TEA, user_id="kim", company="norvik")
    agent.remember(soul, "Lee likes cocoa.", user_id="lee", company="tessel")
    agent.plan = agent.remember(soul, PLAN, company="norvik")
    return agent


def sees_plan(caller, soul, **named):
    return PLAN in caller.recall(soul, "How many seats has the plan?", **named)


def grant(acme, member, level):
    return acme.owner.put("company-grants", company="norvik", user_id=member.user_id, level=level)


def verifies(acme, soul):
    return all(acme.owner.get(path)["valid"] for path in ("journal/verify", f"{soul}/verify"))


def test_only_its_people_are_served_it_and_their_own_stays_theirs(acme, soul, agent):
    agent.observe(soul, "I live in Oslo.", user_id="max", company="norvik")
    agent.remember(soul, "For everyone.", scope="org:*")

    assert [agent.plan[name] for name in ("company", "user_id", "scope")] == ["norvik", None, []]
    assert agent.contents(soul, "user_id=kim") == {TEA, PLAN}
    assert agent.contents(soul, "company=norvik") == {PLAN}
    assert agent.get(f"{soul}/layers?company=norvik")["layers"] == {"semantic": {"default": 1}}
    assert sees_plan(agent, soul, user_id="max")
    for named in [{}, {"user_id": "lee"}, {"company": "tessel"}, {"company": "unknown"}]:
        assert not sees_plan(agent, soul, **named)
    for user_id, company in [("lee", "norvik"), ("stranger", "norvik"), ("kim", "tessel")]:
        assert not sees_plan(agent, soul, user_id=user_id, company=company)
    assert not sees_plan(acme.owner, soul)
    assert acme.owner.get("people/lee")["company"] == "tessel"
    asked = [{"role": "user", "content": "How many seats?"}]
    context = agent.post(f"{soul}/context", 200, messages=asked, user_id="kim")
    assert "about their company" in json.dumps(context)
    assert verifies(acme, soul)


def test_a_person_leaves_by_another_company_an_admin_or_becoming_a_member(acme, soul, agent):
    bo = f"bo@{acme.domain}"
    agent.load(soul, [{"content": "Hi", "user_id": name} for name in ("max", bo)], company="norvik")
    assert all(sees_plan(agent, soul, user_id=name) for name in ("kim", "max", bo))

    agent.post(
        f"{soul}/conversations/ingest", role="user", content="Hi", user_id="kim", company="tessel"
    )
    agent.put("company-people", 403, user_id="max")
    acme.owner.put("company-people", user_id="max")
    acme.member("bo", "org:sales")

    assert not any(sees_plan(agent, soul, user_id=name) for name in ("kim", "max", bo))
    assert [p["user_id"] for p in acme.owner.get("people?company=tessel")["results"]] == [
        "kim",
        "lee",
    ]
    assert verifies(acme, soul)


def test_in_a_chat_it_is_the_company_of_the_person_named_or_else_of_all(acme, soul, agent):
    def chat(*speakers, **named):
        said = [{"role": "user", "content": "Hello there.", "user_id": name} for name in speakers]
        agent.post(f"{soul}/observe", 200, messages=said, company="norvik", **named)

    chat("max", "lee", user_id="max")
    chat("ida", "jon")

    people = acme.owner.get("people?company=norvik")["results"]
    assert [person["user_id"] for person in people] == ["ida", "jon", "kim", "max"]
    assert agent.contents(soul, "company=norvik") == {PLAN}


def test_a_refused_write_makes_no_company_and_moves_nobody(acme, soul, agent):
    ana = acme.member("ana", "org:sales")
    agent.post("pause", 200, user_id="kim")

    agent.remember(soul, "Hi", 409, user_id="kim", company="new")
    agent.remember(soul, "Hi", 400, user_id=ana.user_id, company="new")
    agent.remember(soul, "Hi", 400, scope="org:sales", company="new")
    ana.remember(soul, "Hi", 403, user_id="lee", company="new")
    acme.owner.put("company-people", 400, user_id=ana.user_id, company="new")
    assert ana.remember(soul, "Hi", 404, company="new") == ana.remember(
        soul, "Hi", 404, company="norvik"
    )

    found = acme.owner.get("companies")["results"]
    assert [(c["name"], c["people"]) for c in found] == [("norvik", 1), ("tessel", 1)]


def test_a_member_reads_and_writes_as_granted(acme, soul, agent):
    ana, memory = acme.member("ana", "org:sales"), f"{soul}/memories/{agent.plan['id']}"
    for caller in (ana, acme.owner):
        caller.get(f"{soul}/memories?company=norvik", 404)
    ana.put("company-grants", 403, company="norvik", user_id=ana.user_id)

    assert grant(acme, ana, "read")["grants"] == [{"user_id": ana.user_id, "level": "read"}]
    assert sees_plan(ana, soul, company="norvik")
    assert sees_plan(agent, soul, user_id=ana.user_id, company="norvik")
    assert not sees_plan(ana, soul)
    assert [c["name"] for c in ana.get("companies")["results"]] == ["norvik"]
    limited = Caller(ana.post("keys", name="Sales", kind="member", scopes=["org:sales"])["key"])
    limited.get(f"{soul}/memories?company=norvik", 404)
    ana.remember(soul, "Renews in May.", 403, company="norvik")
    ana.patch(memory, 403, pinned=True, company="norvik")

    grant(acme, ana, "write")
    ana.observe(soul, "I live in Oslo.", company="norvik")
    assert ana.facts(soul, "company=norvik") == {PLAN}
    assert ana.patch(memory, pinned=True, company="norvik")["pinned"]
    own = json.loads(download(ana, "exports", "POST"))
    assert own["company_grants"] == [{"company": "norvik", "level": "write"}]
    assert verifies(acme, soul)

    grant(acme, ana, "none")
    ana.get(f"{soul}/memories?company=norvik", 404)
    grant(acme, ana, "read")
    acme.owner.delete(f"members/{ana.user_id}")
    assert acme.owner.get("companies/norvik")["grants"] == []
    assert verifies(acme, soul)


def test_its_people_cannot_change_it_but_a_key_that_names_it_can(acme, soul, agent):
    memory, kim = f"{soul}/memories/{agent.plan['id']}", {"user_id": "kim"}
    acme.owner.patch(f"{soul}/core", persona="I sell seats.")

    agent.patch(memory, 403, state="retired", **kim)
    agent.post(f"{memory}/supersede", 403, content="None.", **kim)
    agent.post(f"{soul}/forget", 403, id=agent.plan["id"], apply=True, **kim)
    assert agent.post(f"{soul}/forget", 200, query="seats", apply=True, **kim)["count"] == 0

    agent.post(f"{memory}/supersede", content="It has 55 seats.", company="norvik")
    assert len(agent.get(f"{memory}/history?company=norvik")["versions"]) == 2
    grant(acme, acme.owner, "write")
    erased = acme.owner.post(f"{soul}/forget", 200, query="seats", apply=True, company="norvik")
    assert (erased["count"], erased["also"]) == (2, {})
    assert verifies(acme, soul)


def test_an_audience_hears_it_only_if_all_of_them_may(acme, soul, agent):
    ana, bo = acme.member("ana", "org:sales"), acme.member("bo", "org:sales")
    agent.remember(soul, "Hi", user_id="max", company="norvik")
    grant(acme, ana, "read")

    for named in [{"user_id": "kim"}, {"company": "norvik"}]:
        assert agent.recall(soul, "seats or tea", audience=["max", ana.user_id], **named) == [PLAN]
        for other in ("lee", "stranger", bo.user_id):
            assert not sees_plan(agent, soul, audience=["max", other], **named)


def test_belonging_to_one_costs_a_recall_no_statement(soul, agent):
    agent.remember(soul, "Max has a plan.", user_id="max")

    def companies_asked(user_id):
        with CaptureQueriesContext(connection) as queries:
            assert agent.recall(soul, "plan", user_id=user_id)
        return [q["sql"] for q in queries if 'FROM "orgs_company' in q["sql"]]

    assert companies_asked("max") == companies_asked("kim") == []


def test_routines_work_in_it_and_retention_has_a_rule_for_it(acme, soul, agent):
    agent.observe(
        soul, "We use Python for the database.", company="norvik", occurred_at="2020-01-01"
    )
    agent.remember(soul, "Old news.", user_id="kim", occurred_at="2020-01-01")

    acme.owner.run(soul, "archive")
    [episode] = agent.get(f"{soul}/memories?company=norvik&layer=episodic")["results"]
    assert episode["archived"]

    acme.owner.patch("policy", retention=[{"kind": "companies", "days": 30}])
    assert apply_retention(acme.operator, acme.org.id)
    assert agent.contents(soul, "user_id=kim") == {TEA, PLAN, "Old news."}


@pytest.mark.parametrize(
    ("statement", "path"),
    [
        ("UPDATE memory_space SET company_id = {tessel} WHERE company_id IS NOT NULL", "soul"),
        ("UPDATE orgs_person SET company_id = {tessel} WHERE user_id = 'kim'", "journal"),
        ("UPDATE orgs_companygrant SET company_id = {tessel}", "journal"),
    ],
)
def test_a_change_of_company_by_sql_is_noticed(acme, soul, agent, superuser, statement, path):
    grant(acme, acme.owner, "read")
    assert verifies(acme, soul)

    superuser.execute(
        statement.format(tessel="(SELECT id FROM orgs_company WHERE name = 'tessel')")
    )

    assert not acme.owner.get(f"{soul if path == 'soul' else path}/verify")["valid"]


def test_it_is_exported_without_its_peoples_memory_and_imports_as_its_own(acme, soul, agent):
    ana = acme.member("ana", "org:sales")
    grant(acme, ana, "write")
    ana.post("company-exports", 403, company="norvik")
    acme.owner.post("company-exports", 400, company="norvik")

    by_key = json.loads(download(agent, "company-exports", "POST", {"company": "norvik"}))
    content = download(
        acme.owner, "company-exports", "POST", {"company": "norvik", "reason": "Asked"}
    )

    by_admin = json.loads(content)
    assert [memory["content"] for memory in by_admin["memories"]] == [PLAN]
    assert (by_admin["people"], by_key) == (["kim"], by_admin | {"people": []})
    assert json.loads(download(ana, "exports", "POST"))["openings"] == []
    assert PLAN not in download(agent, "exports", "POST", {"user_id": "kim"}).decode()
    other = acme.soul("Other")
    acme.owner.upload(f"{other}/memories/import", "a.json", content, 201)
    acme.owner.upload(
        f"{other}/memories/import", "a.csv", b"content,company\nA label.,norvik\n", 201
    )
    assert agent.contents(other, "company=norvik") == {PLAN}
    assert acme.owner.contents(other) == {"A label."}


@pytest.mark.parametrize("keeps_marks", [True, False])
def test_a_soul_file_brings_it_back_as_the_companys(acme, globex, soul, agent, keeps_marks):
    content, theirs = export(acme.owner, soul), globex.service("org:*")
    theirs.remember(globex.soul("Other"), "Known here already.", user_id="lee")
    if not keeps_marks:  # As another program would save it.
        members = parsed(content)
        kept = ("soul.json", "memory/core.json", "memory/semantic.json")
        content = zipped({name: unmarked(members[name]) for name in kept})

    report = bring(globex.owner, content)

    there = path_of(report)
    assert theirs.contents(there, "company=norvik") == {PLAN}
    assert globex.owner.contents(there) == set()
    assert sees_plan(theirs, there, user_id="kim") == keeps_marks
    assert globex.owner.get("people/lee")["company"] is None
    assert not [warning for warning in report["warnings"] if "scope" in warning]
    assert verifies(globex, there)


def test_it_is_erased_from_every_soul_and_its_people_stay(
    acme, soul, agent, superuser, monkeypatch
):
    monkeypatch.setattr("governance.erasure.companies.SLICE", 2)
    other = acme.soul("Other")
    agent.observe(other, "We use Python to count seats.", company="norvik")
    body = {"content": "Seats!", "company": "norvik"}
    retried = ("POST", f"{other}/memories", body, {"Idempotency-Key": "1"})
    assert b"Seats!" in agent.send(*retried).content
    grant(acme, acme.owner, "read")
    download(acme.owner, "company-exports", "POST", {"company": "norvik", "reason": "For seats"})
    agent.delete("companies/norvik", 403)

    job = f"jobs/{acme.owner.delete('companies/norvik', 202)['job_id']}"

    assert not sees_plan(agent, soul, user_id="kim")
    assert not sees_plan(agent, soul, company="norvik")
    agent.remember(soul, "Late", 409, company="norvik")
    agent.remember(soul, "Late", 409, user_id="kim", company="norvik")
    run_due_jobs()
    result = acme.owner.get(job)["result"]
    assert result["memories"] == json.loads(result["receipt"]["payload_json"])["memories"] == 3
    assert rows_holding(superuser, ["norvik", "seat"]) == set()
    assert b"Seats!" not in agent.send(*retried).content
    assert agent.contents(soul, "user_id=kim") == {TEA}
    assert verifies(acme, soul)
    assert verifies(acme, other)


def test_erasing_one_of_its_people_leaves_it(acme, soul, agent):
    acme.owner.delete("people/kim", 202)
    run_due_jobs()

    assert agent.contents(soul, "company=norvik") == {PLAN}
    assert verifies(acme, soul)


def test_a_hold_on_it_covers_its_memory_and_nothing_else(acme, soul, agent):
    hold = acme.owner.post("holds", reason="Case 7", company="norvik")

    acme.owner.delete("companies/norvik", 409)
    agent.post(f"{soul}/forget", 409, query="seats", company="norvik", apply=True)
    acme.owner.delete("people/kim", 202)
    acme.owner.delete("companies/tessel", 202)

    acme.owner.delete(f"holds/{hold['id']}")
    job = f"jobs/{acme.owner.delete('companies/norvik', 202)['job_id']}"
    acme.owner.post("holds", reason="Case 8", company="norvik")
    run_due_jobs()
    assert "legal hold" in acme.owner.get(job)["error"]


def test_moving_writing_and_erasing_at_once_leave_valid_records(acme, soul, agent):
    set_quota(acme.operator, {"people": 100, "memories": 1000})

    def write(name):
        for n in range(6):
            named = [{"user_id": "kim"}, {"user_id": f"{name}{n}"}, {}][n % 3]
            body = {"content": f"{name}{n}", "company": ["norvik", "tessel"][n % 2], **named}
            assert agent.send("POST", f"{soul}/memories", body).status_code in {201, 409}

    def erase():
        acme.owner.delete("companies/norvik", 202)
        run_due_jobs()

    at_once(lambda: write("a"), lambda: write("b"), lambda: write("c"), erase)

    assert verifies(acme, soul)


def test_the_commands(acme, soul, agent, command):
    ana = acme.member("ana", "org:sales")

    def run(*arguments):
        return command(*arguments, "--json").json

    run("soul", "remember", "Aria", "Renews in May.", "--company", "norvik")
    run(
        "soul",
        "observe",
        "Aria",
        "--user-input",
        "Hi there",
        "--agent-output",
        "Hello",
        "--user",
        "max",
        "--company",
        "norvik",
    )
    run("soul", "context", "--ingest", "--role", "user", "--content", "Hi", "--company", "norvik")
    assert run("soul", "context", "--describe", "--company", "norvik")["total_messages"] == 1
    assert run("soul", "recall", "Aria", "seats", "--company", "norvik")[0]["content"] == PLAN
    run("company", "add", "norvik", "lee")
    run("company", "remove", "kim")
    assert [person["user_id"] for person in run("company", "people", "norvik")] == ["lee", "max"]
    run("company", "grant", "norvik", ana.user_id, "--level", "write")
    assert f"{ana.user_id}=write" in command("company", "list").out
    assert run("company", "revoke", "norvik", ana.user_id)["grants"] == []
    assert len(run("company", "export", "norvik", "--reason", "Asked")["memories"]) == 3
    assert run("company", "erase", "norvik", "--yes")["memories"] == 3
    assert command("company", "people", "norvik").sentence == "No such company."


def test_the_console(acme, soul, agent):
    ana, admin = acme.member("ana", "org:sales"), Visitor(acme.owner, acme)
    [page] = re.findall(r'href="(/console/companies/[\w-]+/)"', admin.get("companies/", q="nor"))
    assert PLAN not in admin.get(page)
    Visitor(ana, acme).get(page, 404)

    admin.post(f"{page}grant/", user_id=ana.user_id, level="read")
    shown = Visitor(ana, acme).get(page)
    assert PLAN in shown
    assert ">kim<" in admin.get(page)
    assert ">kim<" not in shown
    admin.post(f"{page}revoke/", value=ana.user_id)
    Visitor(ana, acme).get(page, 404)

    assert "Nobody belongs to it." in admin.post(f"{page}remove/", value="kim")
    assert PLAN in admin.post(f"{page}export/", reason="They asked")
    assert "They asked" in admin.get(page)
    assert "Erase a company" in admin.post(f"{page}erase/")
    run_due_jobs()
    admin.get(page, 404)
