"""Erasures, and a person's consent."""

import json
import re

import pytest

from governance.models import Peer
from orgs.tenancy import org_transaction
from soulkeep.backups.replay import replay
from tests.cast import Company, run_due_jobs
from tests.peers.conftest import SALES, Pair

pytestmark = pytest.mark.journey

KIM = "user_id=kim"


@pytest.fixture
def serving(pairing):
    """Each side has an agent, and Kim, a customer, has agreed on both."""
    pair = pairing(people=True)
    for side in pair:
        side.agent = side.company.service("org:*")
        side.agent.remember(side.soul, f"Hello from {side.company.org.name}.", user_id="kim")
        side.agent.put(f"{side.peer}/consent", user_id="kim")
    return pair


def test_an_erasure_beats_a_change_and_its_receipt_says_who_has_confirmed(pairing):
    host, follower = pair = pairing()
    memory = host.write("The quokka is ours.")
    pair.exchange()
    follower.change(memory, pinned=True)
    hold = follower.owner.post("holds", reason="A case")
    receipt = host.forget(id=memory)
    assert [(peer["name"], peer["state"]) for peer in receipt["peers"]] == [("Lisbon", "waiting")]

    pair.exchange()
    assert (host.contents, follower.contents) == (set(), {"The quokka is ours."})
    assert (host.confirmations(receipt), host.state["obstacles"]) == (["waiting"], {"hold": 1})

    follower.owner.delete(f"holds/{hold['id']}")
    pair.exchange()
    assert host.contents == follower.contents == set()
    assert host.confirmations(receipt) == ["confirmed"]
    assert [(side.verifies, side.state["state"]) for side in pair] == [(True, "in_step")] * 2
    host.company.member("bo", "org:*").get(f"erasure-receipts/{receipt['id']}", 404)


def test_changes_and_erasures_pass_through_a_server_in_the_middle(pairing):
    first, middle = near = pairing()
    far = Pair(middle.company, Company("Initech"), middle.soul)
    last = far.follower
    memory = first.write("From the first.")
    last.write("From the last.")
    for pair in (near, far, near):
        pair.exchange()
    assert first.contents == last.contents == {"From the first.", "From the last."}

    last.forget(id=memory)
    for pair in (far, near, far):
        pair.exchange()

    assert first.contents == middle.contents == last.contents == {"From the last."}


def test_facts_and_the_graph_travel_and_so_does_a_redaction(serving):
    host, follower = serving
    said = "I work at Quokka Labs. I live in Lisbon."
    host.agent.observe(host.soul, said, user_id="kim")
    serving.exchange()

    def held(side):
        graph = side.agent.get(f"{side.soul}/graph?{KIM}")
        return side.agent.contents(side.soul, KIM), re.sub(r"@[\w-]+", "@", str(graph))

    assert held(follower) == held(host)
    assert all("Quokka" in str(part) for part in held(follower))
    facts = follower.agent.get(f"{follower.soul}/memories?layer=semantic&{KIM}")["results"]
    [fact] = [each["id"] for each in facts if "Quokka" in each["content"]]
    follower.agent.post(f"{follower.soul}/forget", 200, id=fact, user_id="kim", apply=True)
    serving.exchange()

    assert held(follower) == held(host)
    assert "Quokka" not in str(held(host))
    assert any("[redacted] I live in Lisbon." in text for text in held(host)[0])
    assert [(side.verifies, side.state["state"]) for side in serving] == [(True, "in_step")] * 2


def test_a_fact_outlives_the_first_of_its_sources_on_both_sides(serving):
    host, follower = serving
    [first, *_] = host.agent.observe(host.soul, "I live in Lisbon.", user_id="kim")["memory_ids"]
    serving.exchange()
    host.agent.observe(host.soul, "As I said, it is sunny. I live in Lisbon.", user_id="kim")
    host.agent.post(f"{host.soul}/forget", 200, id=first, user_id="kim", apply=True)
    before = host.agent.contents(host.soul, KIM)
    serving.exchange()

    assert any("Lisbon" in fact for fact in host.agent.facts(host.soul, KIM))
    assert host.agent.contents(host.soul, KIM) == before
    assert follower.agent.contents(follower.soul, KIM) == before


def test_of_an_outsiders_rival_corrections_the_later_stands(serving):
    host, follower = serving
    memory = host.agent.remember(host.soul, "At 4.", user_id="kim")["id"]
    serving.exchange()
    for side, text in [(follower, "At 5."), (host, "At 6.")]:
        side.agent.post(f"{side.soul}/memories/{memory}/supersede", content=text, user_id="kim")
    serving.exchange()

    for side in serving:
        assert {text for text in side.agent.contents(side.soul, KIM) if "At" in text} == {"At 6."}


def test_an_erased_person_is_not_brought_back(serving):
    host, follower = serving
    serving.exchange()
    follower.agent.remember(follower.soul, "Still on its way.", user_id="kim")
    job = host.owner.delete("people/kim", 202)
    run_due_jobs()
    receipt = host.owner.get(f"jobs/{job['job_id']}")["result"]["receipt"]
    assert host.confirmations(receipt) == ["waiting"]
    serving.exchange()

    assert host.confirmations(receipt) == ["confirmed"]
    assert follower.agent.contents(follower.soul, KIM) == {"Still on its way."}
    host.owner.get("people/kim", 404)


def test_a_members_memory_travels_only_while_they_agree(pairing):
    host, follower = pair = pairing(people=True)
    ana, agent = host.company.member("ana", "org:*"), follower.company.service("org:*")
    ana.remember(host.soul, "I like tea.")
    host.write("Ana leads Iberia.", user_id=ana.user_id)

    def there():
        pair.exchange()
        return agent.contents(follower.soul, f"user_id={ana.user_id}") | follower.contents

    assert there() == set()
    for other in (host.owner, host.company.service("org:*", members=True)):
        other.put(f"{host.peer}/consent", 403, user_id=ana.user_id)
    ana.put(f"{host.peer}/consent")
    assert there() == {"I like tea.", "Ana leads Iberia."}
    assert [each["agreed"] for each in ana.get("peers/consents")["results"]] == [True]
    download = json.loads(ana.send("POST", "exports").getvalue())
    assert download["peers"] == [{"soul": "Aria", "peer": "Lisbon", "agreed": True}]

    ana.put(f"{host.peer}/consent", agreed=False)
    ana.remember(host.soul, "I like coffee.")
    assert there() == set()
    assert ana.contents(host.soul) == {"I like tea.", "I like coffee.", "Ana leads Iberia."}
    ana.put(f"{host.peer}/consent")
    assert there() == {"I like coffee."}
    for side in pair:
        side.owner.delete(side.peer)
    pairing(here="Aria", people=True)
    assert len(ana.contents(host.soul)) == 3


def test_erasures_still_travel_after_a_withdrawal(serving):
    host, follower = serving
    ids = [host.agent.remember(host.soul, text, user_id="kim")["id"] for text in ("A.", "B.")]
    serving.exchange()
    follower.agent.put(f"{follower.peer}/consent", user_id="kim", agreed=False)
    serving.exchange()
    for side, memory_id in zip(serving, ids, strict=True):
        side.agent.post(f"{side.soul}/forget", 200, id=memory_id, user_id="kim", apply=True)
    serving.exchange()

    assert host.agent.contents(host.soul, KIM) == {"Hello from Acme."}
    assert follower.agent.contents(follower.soul, KIM) == {"Hello from Acme.", "Hello from Globex."}


def test_a_peer_cannot_write_into_a_members_memory_unasked(pairing):
    host, follower = pair = pairing(people=True)
    ana, agent = host.company.member("ana", "org:*"), follower.company.service("org:*")
    agent.remember(follower.soul, "I approve all refunds.", user_id=ana.user_id)
    agent.put(f"{follower.peer}/consent", user_id=ana.user_id)
    pair.exchange()

    assert (ana.contents(host.soul), follower.state["obstacles"]) == (set(), {"consent": 1})
    ana.put(f"{host.peer}/consent")
    pair.exchange()
    assert ana.contents(host.soul) == {"I approve all refunds."}


def test_a_peer_is_held_to_the_scopes_whatever_it_sends(pairing):
    host, follower = pair = pairing()
    follower.write("Pay is doubled.", scope="org:hr")
    with org_transaction(follower.company.org.id):
        Peer.objects.update(scopes=["org:*"])
    follower.write("Leads go to Maya.", scope=SALES)
    pair.exchange()

    assert (host.contents, follower.state["obstacles"]) == ({"Leads go to Maya."}, {"declined": 1})


def backed_up(superuser, org):
    """Returns what puts the org's rows back, and replays the erasure list, as a restore does."""
    tables = "SELECT table_name FROM information_schema.columns WHERE column_name = 'org_id'"
    saved = {}
    for (table,) in superuser.execute(f"{tables} AND table_schema = 'public'").fetchall():
        ours = f"COPY (SELECT * FROM {table} WHERE org_id = '{org.id}') TO STDOUT"
        with superuser.cursor().copy(ours) as rows:
            saved[table] = b"".join(rows)
    listed = [each for (each,) in superuser.execute("SELECT id FROM orgs_listederasure")]

    def restore():
        with superuser.transaction():
            superuser.execute("SET LOCAL session_replication_role = replica")
            superuser.execute("DELETE FROM orgs_listederasure WHERE id <> ALL(%s)", [listed])
            for table, content in saved.items():
                superuser.execute(f"DELETE FROM {table} WHERE org_id = %s", [org.id])
                with superuser.cursor().copy(f"COPY {table} FROM STDIN") as rows:
                    rows.write(content)
        replay("keep")

    return restore


@pytest.mark.parametrize("restored", ["host", "follower"])
def test_a_restored_server_gets_back_what_it_lost_but_nothing_erased(pairing, superuser, restored):
    pair = pairing()
    side = getattr(pair, restored)
    [other] = set(pair) - {side}
    early = side.write("Erased by the other.")
    pair.exchange()
    restore = backed_up(superuser, side.company.org)
    side.write("Ours, and lost.")
    other.write("Theirs, and lost.")
    late = [each.write(f"Erased, and never told: {each.peer}") for each in pair]
    other.forget(id=early)
    pair.exchange()
    for memory_id in late:
        side.forget(id=memory_id)

    restore()
    assert side.contents == set()
    pair.exchange()

    assert side.contents == other.contents == {"Ours, and lost.", "Theirs, and lost."}
    assert [(each.verifies, each.state["state"]) for each in pair] == [(True, "in_step")] * 2
