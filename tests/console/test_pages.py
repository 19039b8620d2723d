import csv
import json
import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from governance.selectors.overview import activity
from governance.services import demo
from orgs.access import Access
from orgs.models import Org, Person
from orgs.services.accounts import operators_link
from orgs.tenancy import org_transaction
from tests.cast import PASSWORD, Caller, all_rows, manage, run_due_jobs
from tests.console.visitor import Visitor
from tests.routes import pages


@pytest.fixture
def owner(acme):
    return Visitor(acme.owner, acme)


def person_page(company, caller):
    with org_transaction(company.org.id):
        return f"people/{Person.objects.get(user_id=caller.user_id).id}/"


REAL_ORG = {
    "name": "Initech",
    "founder_name": "Owner",
    "founder_email": "Owner@initech.example",
    "password": PASSWORD,
    "time_zone": "Europe/Lisbon",
    "fleet": "solo",
    "remove_demo": "on",
}


def test_the_first_sign_in_replaces_the_demo_with_a_real_org(acme, soul, superuser):
    others = all_rows(superuser)
    founded = demo.found_demo()
    visitor = Visitor(company=founded)
    Caller(founded.api_key).post("invites", email="guest@example.com")
    assert "Create your org" in visitor.get(
        operators_link(Access.operator(founded.org), demo.OWNER)
    )
    assert "too short" in visitor.post("setup/", 400, **REAL_ORG | {"password": "short"})
    visitor.post("setup/", 403, **REAL_ORG | {"founder_email": acme.owner.user_id})

    home = visitor.post("setup/", **REAL_ORG)

    assert "Initech" in home
    assert "First steps" in home
    left = all_rows(superuser)
    assert [row for row in left if str(founded.org.id) in row or demo.OWNER in row] == []
    assert others <= left
    assert Org.objects.get(slug="initech").time_zone == "Europe/Lisbon"
    assert "Initech" in Visitor().sign_in("owner@initech.example", PASSWORD)


def test_only_the_demo_can_be_replaced_or_removed(owner):
    owner.post("setup/", 403, **REAL_ORG)
    owner.post("settings/remove-demo/", 403)


def test_a_form_from_one_org_is_refused_after_switching_to_another(acme, globex, command, owner):
    command("user", "add", acme.owner.user_id, "--role", "admin", "--org", "globex")
    assert "Globex" in owner.get("")

    owner.post("switch/", value=globex.org.id)

    assert "another org" in owner.post("scopes/", 409, name="Secret", parent="org")
    owner.company = globex
    assert "org:customer-care" in owner.post("scopes/", name="Customer Care", parent="org")
    assert "org:customer-care" not in str(acme.owner.get("scopes"))
    Visitor(globex.owner, globex).post("switch/", 404, value=acme.org.id)


def test_changes_to_a_member_hold_at_once_and_offboarding_ends_their_login(acme, soul, owner):
    acme.owner.remember(soul, "Pay bands", scope="org:hr")
    caller = acme.member("ana")
    ana, page = Visitor(caller, acme), person_page(acme, caller)

    assert "Shared with org:hr:pay:*" in owner.post(f"{page}grant/", scope="org:hr:*", level="read")
    assert "Pay bands" in ana.get("memories/")
    owner.post(f"{page}revoke/", value="org:hr:*")
    assert "Pay bands" not in ana.get("memories/")
    ana.get("people/", 403)
    owner.post(f"{page}role/", role="admin")
    ana.get("people/")
    assert "needs an owner" in owner.post(f"{person_page(acme, acme.owner)}offboard/")

    owner.post(f"{page}offboard/")

    caller.get("me", 401)
    Visitor().sign_in(caller.user_id, PASSWORD, 403)
    acme.member("ana")
    assert not ana.is_in


def test_keys_templates_and_souls(acme, owner):
    owner.post("templates/edit/", source="name: Scout\r\nscope: org:hr:*\r\npersona: I am {name}.")
    assert "I am Rover." in owner.post("souls/new/", template="scout", name="Rover")
    assert "line 1" in owner.post("templates/edit/", 400, source="name: [")
    soul_id = acme.owner.get("souls/Rover")["id"]
    assert "I fetch." in owner.post(f"souls/{soul_id}/persona/", persona="I fetch.")

    issued = owner.post("keys/new-service/", name="Bot", days=30, scopes=["org:hr:*"], level="read")

    agent = Caller(re.search(r"skk_\w+", issued)[0])
    key = agent.get("me")["key"]
    assert (key["scopes"], bool(key["expires_at"])) == (
        [{"scope": "org:hr:*", "level": "read"}],
        True,
    )
    assert "Bot" in owner.get(f"souls/{soul_id}/")
    assert agent.key not in owner.get("keys/")
    owner.post(f"keys/{key['id']}/revoke/")
    agent.get("me", 401)


def test_a_team_lead_adds_knowledge_and_is_shown_who_will_see_it(acme, soul, limits):
    lead = Visitor(acme.member("lead", manage("org:sales:*")), acme)
    acme.member("junior", "org:sales:leads")
    acme.member("stranger", "org:hr")

    form = lead.get("knowledge/new/")

    assert '<option value="org:sales:*" selected>' in form
    assert ("2 members" in form, "junior" in form, "stranger" in form) == (True, True, False)
    assert "junior" not in lead.get("knowledge/audience/", scope="org:sales")
    file = SimpleUploadedFile("Playbook.md", b"Offer a longer contract first.")
    assert "Added Playbook: 1 passage." in lead.post(
        "knowledge/new/", file=file, scope="org:sales:*"
    )
    found = lead.get("playground/", q="contract")
    assert re.search(r"Playbook.*Words</span><progress.*Meaning", found, re.DOTALL)
    limits(upload_bytes=1000)
    assert "SOULKEEP_LIMIT_UPLOAD_BYTES" in lead.post("knowledge/new/", 413, text="x" * 1000)


def test_the_memory_browser_adds_searches_filters_and_pages(acme, soul, owner):
    acme.owner.load(soul, [f"Filler {n}" for n in range(60)], scope="org:hr")
    fields = {"layer": "procedural", "importance": 9, "domain": "legal"}

    first = owner.post("memories/new/", content="Countersign every lease", **fields)

    assert "Filler 0<" not in first
    assert "Filler 0<" in owner.get(re.search(r'rel="next" href="(.*?)"', first)[1])
    for query in [
        {"q": "leases"},
        {"place": "personal"},
        {"min_importance": 9},
        {"domain": "legal"},
    ]:
        found = owner.get("memories/", **query)
        assert ("Countersign" in found, "Filler" in found) == (True, False), query


def test_my_memory_is_all_that_is_about_me_and_its_csv_runs_nothing(acme, soul):
    caller, closed = acme.member("ana", "org:sales", "org:hr"), acme.soul("Closed", scope="org:hr")
    caller.remember(soul, "=HYPERLINK(1)")
    caller.remember(closed, "Asked about leave")
    for scope, subject in [("org:sales", "ana"), ("org:hr", "ana"), ("org:sales", "bo")]:
        acme.owner.remember(
            soul, f"On {subject} in {scope}", scope=scope, user_id=f"{subject}@acme.example"
        )
    acme.owner.patch(f"members/{caller.user_id}", scopes=["org:sales"])
    acme.service(members=True)
    ana, mine = Visitor(caller, acme), {"=HYPERLINK(1)", "Asked about leave", "On ana in org:sales"}

    page = ana.get("my-memory/")

    assert set(re.findall(r'<p class="text">(.*?)</p>', page)) == mine
    assert "can open your memory, to serve you: Agent" in page
    assert re.findall(r'<p class="text">(.*?)</p>', ana.get("my-memory/", q="sales")) == [
        "On ana in org:sales"
    ]
    assert {
        memory["content"] for memory in json.loads(ana.get("my-memory/download/"))["memories"]
    } == mine
    rows = list(csv.reader(ana.get("my-memory/download/", format="csv").splitlines()))
    assert [row[:2] for row in rows[2:]] == [
        ["Closed", "Asked about leave"],
        ["Aria", "'=HYPERLINK(1)"],
    ]


def test_the_journal_filters_exports_and_verifies(acme, owner):
    ana = acme.member("ana")
    acme.member("bo")

    events = owner.get("journal/", action="user.joined", person="ANA@acme.example")

    assert (events.count("<b>User joined"), ana.user_id in events, "bo@" in events) == (
        1,
        True,
        False,
    )
    assert "No events match" in owner.get("journal/", until="2020-01-01")
    assert "No such person" in owner.get("journal/", person="nobody")
    assert (
        len(owner.get("journal/export/").splitlines()) == acme.owner.get("org")["event_count"] + 1
    )
    assert "intact" in owner.post("proof/")


def test_home_shows_what_needs_attention_and_counts_each_day(acme, soul, time_machine):
    time_machine.move_to(timezone.now().replace(hour=12) + timedelta(days=1))
    acme.member("ana")
    acme.owner.post("invites", email="slow@acme.example")
    acme.owner.load(soul, ["a", "b"])
    acme.owner.remember(soul, "c")
    time_machine.shift(timedelta(days=8))

    home = Visitor(acme.owner, acme).get("")

    for item in ["1 invite expired", "1 member with no scope", "Jobs are overdue"]:
        assert item in home
    days = activity(acme.operator)
    assert [day[1:] for day in days[-9:]] == [(2, 4)] + [(0, 0)] * 8


@pytest.mark.journey
def test_no_list_asks_more_as_it_grows(acme, soul, owner):
    plain = [route for route in pages() if route.startswith("/console/") and "<" not in route]
    paths = [*plain, f"/console/{soul}/", f"/console/{person_page(acme, acme.owner)}"]

    def grow_and_count(numbers):
        for n in numbers:
            scope = acme.owner.post("scopes", name=f"org:team-{n}")["name"]
            acme.member(f"m{n}", scope)
            acme.service(scope, members=True)
            acme.owner.remember(acme.soul(f"Soul {n}"), "Tea")
            acme.owner.remember(soul, "Tea", scope=scope, user_id=acme.owner.user_id)
            acme.owner.post("invites", email=f"new{n}@acme.example", scopes=[scope])
            acme.owner.post(f"{soul}/knowledge", title=f"Book {n}", text="Tea", scope=scope)
        run_due_jobs()
        owner.get("memories/")
        counts = {}
        for path in paths:
            with CaptureQueriesContext(connection) as queries:
                owner.client.get(path).getvalue()
            counts[path] = len(queries)
        return counts

    assert grow_and_count(range(1)) == grow_and_count(range(1, 5))


def test_the_playground_filters_and_shows_relevance(acme, soul):
    for plan in ("pro", "free"):
        acme.owner.remember(soul, f"Renewal of {plan}", metadata={"plan": plan})
    owner = Visitor(acme.owner, acme)

    found = owner.get("playground/", q="renewal", where='{"plan": "pro"}', since="2020-01-01")

    assert ("Renewal of pro" in found, "Renewal of free" in found) == (True, False)
    assert re.search(r"relevance [01]\.\d\d", found)
    assert "Must be a JSON object" in owner.get("playground/", q="renewal", where="plan=pro")
