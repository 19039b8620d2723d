import json
import re

import pytest

from orgs.models import Person
from orgs.services.erasure_list import listed_since
from orgs.tenancy import org_transaction
from tests.cast import Caller, at_once, read, run_due_jobs
from tests.console.visitor import Visitor
from tests.marks import PERSONAL, rows_holding
from tests.portability.files import download
from tests.scim.providers import Provider

pytestmark = pytest.mark.journey

CHAT = "slack:U04AB"


@pytest.fixture
def agent(acme):
    return acme.service("org:*", members=True, outsider_scopes=["org:*"])


def merge(caller, user_id, into, status=200, apply=True):
    return caller.post("merges", status, user_id=user_id, into=into, apply=apply)


def id_of(acme, user_id):
    with org_transaction(acme.org.id):
        return Person.objects.get(aliases__name=user_id).id


def data_of(member):
    return json.loads(member.send("POST", "exports").getvalue())


def assert_verified(acme):
    assert acme.owner.get("journal/verify")["discrepancies"] == []
    for soul in acme.owner.get("souls")["results"]:
        assert acme.owner.get(f"souls/{soul['id']}/verify")["first_failure"] is None


def test_either_name_then_reaches_all_of_one_person(acme, agent, soul, superuser):
    ana, other = acme.member("ana", "org:sales:*"), acme.soul("Other")
    for user_id, drink in [(ana.user_id, "tea"), (CHAT, "coffee")]:
        agent.load(soul, [f"Drinks {drink}", "Has a quokka"], user_id=user_id)
        edit = agent.patch(f"{soul}/core", 202, user_id=user_id, human=f"Likes {drink}.")
        acme.owner.post(f"mutations/{edit['proposals'][0]['id']}/approve", 200)
    agent.observe(soul, "I live in Lisbon.", user_id=CHAT)
    agent.remember(other, "Plays chess with a quokka", user_id=CHAT)
    agent.remember(soul, "Owes a quokka", user_id=CHAT, scope="org:sales", sensitivity="private")
    hold = acme.owner.post("holds", user_id=CHAT, reason="A dispute")
    run_due_jobs()
    assert "Drinks coffee" not in ana.recall(soul, "drinks")
    ids = {id_of(acme, CHAT), id_of(acme, ana.user_id)}

    preview = merge(acme.owner, CHAT, ana.user_id, apply=False)
    assert (preview["memories"], preview["souls"], preview["holds"]) == (6, 2, 1)
    assert "Drinks coffee" not in ana.contents(soul)
    assert merge(acme.owner, CHAT, ana.user_id) == preview | {"applied": True}

    for user_id in (CHAT, ana.user_id):
        assert {"Drinks tea", "Drinks coffee"} <= {*agent.recall(soul, "drinks", user_id=user_id)}
    assert "Drinks coffee" in ana.recall(soul, "espresso")
    assert ana.recall(soul, "quokka").count("Has a quokka") == 1
    assert "Owes a quokka" in ana.contents(soul)
    assert ana.contents(other) == {"Plays chess with a quokka"}
    assert ana.get(soul)["core_memory"]["human"] == "Likes tea.\nLikes coffee."
    ana.remember(soul, "Drinks coffee", 200)
    ana.observe(soul, "I live in Oslo now.")
    assert [fact for fact in ana.facts(soul) if "Lisbon" in fact] == []
    assert_verified(acme)

    acme.owner.delete(f"people/{ana.user_id}", 409)
    acme.owner.delete(f"holds/{hold['id']}")
    acme.owner.delete(f"people/{CHAT}", 202)
    run_due_jobs()
    assert rows_holding(superuser, ["quokka", "coffee", "Lisbon", CHAT, ana.user_id]) == set()
    assert {e.erased_person for e in listed_since(acme.operator, None)} - {None} == ids
    assert_verified(acme)


def test_nothing_of_any_kind_is_left_behind(acme, planted, soul, superuser):
    bo, ana_id = acme.member("bo", role="admin"), id_of(acme, planted.ana.user_id)
    acme.owner.delete("engine")
    for _ in range(3):
        bo.observe(soul, "I work at Initech and I use Python to debug the database.")
    bo.patch(f"{soul}/follow-ups", enabled=False)
    theirs = data_of(planted.ana)

    merge(acme.owner, planted.ana.user_id, bo.user_id)

    tables = {row.split()[0] for row in rows_holding(superuser, [str(ana_id)])}
    assert tables <= {
        "orgs_journalentry",
        "souls_chainentry",
        "souls_soulversion",
        "orgs_person",
        "orgs_job",
    }
    merged = data_of(bo)
    assert {m["id"] for m in theirs["memories"]} <= {m["id"] for m in merged["memories"]}
    # She never proved her address, so her keys and connections end. Nor is consent passed on.
    assert [name for name in theirs if theirs[name] and not merged[name]] == [
        "connections",
        "peers",
    ]
    assert any(PERSONAL in memory for memory in bo.recall(soul, "tea or coffee"))
    assert download(acme.owner, soul)
    assert_verified(acme)


def test_of_two_members_one_gets_the_grants_keys_and_listing(acme, soul):
    provider, ana = Provider.of(acme), acme.member("ana", read("org:sales:*"))
    user = provider.add_user("silva@acme.example")
    acme.owner.patch("members/silva@acme.example", scopes=["org:sales:*", read("org:hr")])
    visitor = Visitor(Caller("", "silva@acme.example"), acme)
    page = visitor.open("keys/new/", "Issue key").send(name="Mine")
    theirs = Caller(re.search(r"skk_\w+", page)[0])

    merge(acme.owner, "silva@acme.example", ana.user_id)

    assert theirs.get("me")["user_id"] == ana.user_id
    assert not visitor.is_in
    held = acme.owner.get(f"people/{ana.user_id}")["scopes"]
    assert {g["scope"]: g["level"] for g in held} == {"org:sales:*": "write", "org:hr": "read"}
    assert "Merged silva@acme.example" in Visitor(ana).get("my-memory/")
    assert_verified(acme)
    provider.set_active(user, False)
    ana.get("me", 401)
    provider.set_active(user, True)
    assert Visitor(ana).is_in


def test_who_may_merge_whom(acme, agent, soul):
    ana, admin = acme.member("ana"), acme.member("bo", role="admin")
    agent.remember(soul, "Hello", user_id=CHAT, company="norvik")
    agent.remember(soul, "Hello", user_id="crm:7")

    for caller in (ana, agent):
        merge(caller, CHAT, ana.user_id, 403)
    merge(admin, ana.user_id, admin.user_id, 403)
    merge(admin, admin.user_id, ana.user_id, 403)
    merge(admin, ana.user_id, acme.owner.user_id, 403)
    merge(admin, ana.user_id, CHAT, 400)
    merge(admin, CHAT, CHAT, 400)
    merge(admin, CHAT, "nobody", 404)
    agent.post("pause", 200, user_id=CHAT, paused=True)
    merge(admin, CHAT, "crm:7")

    person = admin.get(f"people/{CHAT}")
    assert (person["user_id"], person["company"], person["is_paused"]) == ("crm:7", "norvik", True)
    assert_verified(acme)


def test_a_write_during_a_merge_is_kept_or_refused(acme, agent, soul):
    for user_id in (CHAT, "crm:7"):
        agent.remember(soul, f"Is {user_id}", user_id=user_id)

    def write():
        sent = [{"content": f"Note {n}", "user_id": CHAT} for n in range(8)]
        return {b["content"]: agent.send("POST", f"{soul}/memories", b).status_code for b in sent}

    statuses, _ = at_once(write, lambda: merge(acme.owner, CHAT, "crm:7"))

    assert set(statuses.values()) <= {201, 409}
    kept = {content for content, status in statuses.items() if status == 201}
    assert agent.contents(soul, "user_id=crm:7") == kept | {f"Is {CHAT}", "Is crm:7"}
    assert_verified(acme)


def test_the_console_and_the_command_preview_first(acme, agent, soul, command):
    for user_id in "abc":
        agent.remember(soul, f"Is {user_id}", user_id=user_id)
    visitor = Visitor(acme.owner, acme)
    form = visitor.open(f"people/{id_of(acme, 'a')}/merge/", "Preview")

    assert "No such person" in form.send(404, into="typo")
    assert "c would get" in form.send(into="c")
    assert "b would get" in visitor.form("Merge").send(into="b")
    assert "preview" in command("user", "merge", "b", "c").out
    assert agent.contents(soul, "user_id=b") == {"Is b"}
    assert "a is now b" in visitor.form("Merge").send()
    assert command("user", "merge", "a", "c", "--apply").code == 0

    assert agent.contents(soul, "user_id=a") == {"Is a", "Is b", "Is c"}
