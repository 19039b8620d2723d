"""Renaming, merging and removing scopes."""

import re

import pytest

from memory.models import Memory
from orgs.tenancy import org_transaction
from tests.cast import manage, read
from tests.console.visitor import Visitor

pytestmark = pytest.mark.journey


def scopes(company):
    return {row["name"]: row for row in company.owner.get("scopes")["results"]}


def move(company, name, to, status=200, apply=True):
    path = f"scopes/{scopes(company)[name]['id']}/move"
    return company.owner.post(path, status, to=to, apply=apply)


def assert_intact(company, *souls):
    verdict = company.owner.post("journal/verify", 200)
    assert verdict["valid"], verdict
    for soul in souls:
        assert company.owner.get(f"{soul}/verify")["first_failure"] is None


def test_a_rename_carries_souls_memory_grants_and_rules(acme):
    soul, retired = (acme.soul(scope="org:sales:*", core_memories=["Be brief"]) for _ in range(2))
    acme.owner.post(f"{retired}/retire", 200)
    ana, bo = acme.member("ana", "org:sales:leads"), acme.member("bo", "org:hr:*")
    bot = acme.service("org:sales:*")
    ana.remember(soul, "Call Norvik", scope="org:sales:leads")
    acme.owner.patch("policy", review_scopes=["org:sales"])

    assert move(acme, "org:sales", "org:field:revenue", apply=False)["memories"] == 3
    assert "org:sales" in scopes(acme)
    move(acme, "org:sales", "org:field:revenue")

    assert [name for name in scopes(acme) if "sales" in name] == []
    assert ana.contents(soul) == bot.contents(soul) == {"Be brief", "Call Norvik"}
    assert "Call Norvik" in ana.recall(soul, "Norvik")
    bo.get(soul, 404)
    assert ana.remember(soul, "Call Norvik", 200, scope="org:field:revenue:leads")
    assert acme.owner.get("policy")["review_scopes"] == ["org:field:revenue"]
    assert_intact(acme, soul, retired)
    acme.owner.post("scopes", name="org:sales")
    acme.member("cy", "org:sales:*").get(soul, 404)


def test_a_merge_joins_two_scopes_that_both_hold_memory(acme, soul):
    ana = acme.member("ana", read("org:sales:*"), manage("org:hr:*"))
    bo = acme.member("bo", "org:sales:*")
    ana.post("invites", email="new@acme.example", scopes=["org:hr:pay"])
    old = ana.remember(soul, "Pay day is Monday", scope="org:hr:*")
    ana.post(f"{soul}/knowledge", title="Rates", text="Ten an hour.", scope="org:hr:*")
    bo.remember(soul, "Demo day is Friday", scope="org:sales:*")

    assert move(acme, "org:hr", "org:sales")["is_merge"]

    assert {"Pay day is Monday", "Demo day is Friday"} <= set(bo.recall(soul, "day"))
    assert acme.owner.get(f"people/{ana.user_id}")["scopes"] == [manage("org:sales:*")]
    assert ana.get("invites")["results"][0]["scopes"][0]["scope"] == "org:sales:pay"
    ana.post(f"{soul}/memories/{old['id']}/supersede", content="Pay day is Tuesday")
    ana.post(f"{soul}/knowledge", 200, title="Rates", text="Twelve an hour.", scope="org:sales:*")
    held = " ".join(bo.contents(soul))
    assert re.findall("Monday|Tuesday|Ten|Twelve", held) in (
        ["Tuesday", "Twelve"],
        ["Twelve", "Tuesday"],
    )
    assert_intact(acme, soul)


def test_a_fact_that_both_scopes_held_is_served_once_and_erased_from_both(acme, soul):
    owner, fact = acme.owner, "Pay day is Monday"
    for scope in ("org:hr:*", "org:sales:*"):
        owner.remember(soul, fact, scope=scope)
    owner.remember(soul, fact, scope="org:hr:pay")

    move(acme, "org:hr", "org:sales")

    bo = acme.member("bo", "org:sales:leads")
    assert bo.recall(soul, "pay day") == [fact]
    assert len(owner.get(f"{soul}/memories")["results"]) == 2
    kept = owner.remember(soul, fact, 200, scope="org:sales:*")["id"]
    owner.post(f"{soul}/forget", 200, id=kept, apply=True)
    with org_transaction(acme.org.id):
        left = [m.space.scopes for m in Memory.objects.all() if m.content == fact]
        assert list(left) == [["org:sales:pay"]]
    assert_intact(acme, soul)


def test_a_merge_upwards_may_reuse_the_name_that_it_frees(acme, soul):
    acme.owner.post("scopes", name="org:hr:pay:pay")
    ana = acme.member("ana", "org:hr:pay:pay")
    ana.remember(soul, "Inner", scope="org:hr:pay:pay")
    acme.owner.remember(soul, "Outer", scope="org:hr:pay")

    move(acme, "org:hr:pay", "org:hr")

    assert ana.contents(soul) == {"Inner"}
    assert_intact(acme, soul)


def test_a_move_that_would_lose_or_free_memory_is_refused(acme, soul):
    for to in ("org", "org:hr:pay", "org:hr:*"):
        move(acme, "org:hr", to, 400)
    move(acme, "org", "org:all", 403)
    for ruled in ("org:sales:*", "org:hr:pay"):
        acme.owner.patch("policy", retention=[{"kind": "scope", "scope": ruled, "days": 1}])
        assert "take more memory" in move(acme, "org:hr", "org:sales", 409)["detail"]
    move(acme, "org:hr", "org:people")
    assert acme.owner.get("policy")["retention"][0]["scope"] == "org:people:pay"
    acme.owner.patch("policy", retention=[])
    for scope in ("org:people", "org:sales"):
        acme.owner.post(f"{soul}/knowledge", title="Rates", text=scope, scope=scope)
    assert "delete one" in move(acme, "org:people", "org:sales", 409)["detail"]
    acme.owner.post("holds", reason="Audit", scope="org:people:*")
    assert "legal hold" in move(acme, "org:people:pay", "org:pay", 409)["detail"]
    lead = acme.member("ana", manage("org:*"))
    lead.post(f"scopes/{scopes(acme)['org:sales']['id']}/move", 403, to="org:x", apply=True)


def test_only_an_empty_scope_is_removed(acme, soul, command):
    ana = acme.member("ana", "org:hr:pay", "org:sales:leads")
    ana.remember(soul, "Call Norvik", scope="org:sales:leads")

    acme.owner.delete(f"scopes/{scopes(acme)['org:sales']['id']}", 409)
    assert command("scope", "remove", "org:hr", "--yes").code == 0
    assert command("scope", "move", "org:sales", "org:deals", "--yes").code == 0

    assert list(scopes(acme)) == ["org", "org:deals", "org:deals:leads"]
    assert_intact(acme, soul)


def test_the_console_names_scopes_in_any_script_and_asks_before_it_changes_one(acme):
    owner = Visitor(acme.owner, acme)
    for name in ("Поддержка", "Customer Care", "customer care", "事务", "食物", "世物"):
        owner.open("scopes/", "Add scope").send(name=name)
    shown = {name: row["display_name"] for name, row in scopes(acme).items()}
    assert (shown["org:podderzhka"], shown["org:customer-care"]) == ("Поддержка", "Customer Care")
    assert len([name for name in shown.values() if name]) == 5
    assert "Поддержка (org:podderzhka) and below" in owner.get("invites/new/")

    def edit(name, button):
        return owner.open(f"scopes/{scopes(acme)[name]['id']}/edit/", button)

    assert "`" not in edit("org:podderzhka", "Rename").send(400, name="Help desk")
    tab = edit("org:podderzhka", "Rename")
    box = re.search(r"confirm_\w+", tab.send(409, name="org:help"))[0]
    tab.send(name="org:help", **{box: "on"})
    assert scopes(acme)["org:help"]["display_name"] == "Поддержка"
    assert "memory of both" in edit("org:help", "Merge").send(to="org:customer-care")
    owner.form("Go ahead").send()
    edit("org:customer-care", "Remove").send()
    assert "org:customer-care" in scopes(acme)
    owner.form("Go ahead").send()
    assert scopes(acme).keys().isdisjoint({"org:help", "org:customer-care"})
