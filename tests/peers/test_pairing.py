"""Pairing, and what crosses the network."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from governance.models import Peer
from governance.peers import calling, sending
from governance.peers.selectors import EXCHANGE_JOB
from governance.peers.services import start_exchanges
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import BadGateway, NotFound
from tests.cast import run_due_jobs
from tests.marks import rows_holding
from tests.peers.conftest import SALES

pytestmark = pytest.mark.journey


@pytest.fixture
def invitation(acme, soul, reachable):
    made = acme.owner.post(f"{soul}/peers", name="Lisbon", scopes=[f"{SALES}:*"])
    return {"name": "Head office", "address": made["address"], "phrase": made["phrase"]}


@pytest.fixture
def wire(monkeypatch):
    """Every call that is made, with its answer."""
    heard, call = [], calling.call

    def record(url, body):
        heard.append((url, body, call(url, body)))
        return heard[-1][2]

    monkeypatch.setattr(calling, "call", record)
    return heard


def faults(refusal):
    return [error["field"] for error in refusal["errors"]]


def test_a_phrase_works_once_and_a_slip_does_not_use_it_up(acme, globex, soul, invitation):
    first, second, *rest = invitation["phrase"].split("-")
    acme.owner.remember(soul, "Leads go to Maya.", scope=SALES)
    slips = [
        {"phrase": "-".join([second, first, *rest])},
        {"phrase": "-".join(rest)},
        {"address": invitation["address"][:-5]},
        {"both_ways": True},
        {"scopes": ["org:hr"]},
    ]
    for slip in slips:
        assert faults(globex.owner.post("peers", 400, **invitation | slip)) == list(slip)
    globex.soul("Aria")
    assert faults(globex.owner.post("peers", 409, **invitation)) == ["soul"]

    typed = invitation["phrase"].upper().replace("-", " ")
    peer = globex.owner.post("peers", **invitation | {"phrase": typed}, soul="Their Aria")
    start_exchanges(globex.operator)
    run_due_jobs(EXCHANGE_JOB)

    assert globex.owner.contents("souls/Their Aria") == {"Leads go to Maya."}
    assert globex.owner.get(f"souls/{peer['soul_id']}")["did"] == acme.owner.get(soul)["did"]
    assert [each["state"] for each in acme.owner.get("peers")["results"]] == ["in_step"]
    assert faults(globex.owner.post("peers", 400, **invitation)) == ["phrase"]


def test_a_phrase_expires(acme, globex, invitation):
    with org_transaction(acme.org.id):
        assert Peer.objects.get().expires_at < timezone.now() + timedelta(minutes=61)
        Peer.objects.update(expires_at=timezone.now())

    assert faults(globex.owner.post("peers", 400, **invitation)) == ["phrase"]
    assert acme.owner.get("peers")["results"][0]["state"] == "expired"


def test_the_address_guard_and_the_admins_role_apply(acme, globex, soul, invitation, settings):
    acme.member("bo", "org:*").post(f"{soul}/peers", 403, name="Mine", scopes=[SALES])
    globex.member("cy", "org:*").post("peers", 403, **invitation)
    settings.ALLOWED_NETWORKS = []

    assert "SOULKEEP_ALLOWED_NETWORKS" in globex.owner.post("peers", 400, **invitation)["detail"]


def test_nothing_crosses_in_the_clear_or_can_be_played_again(wire, pairing, superuser, monkeypatch):
    host, follower = pair = pairing()
    host.write("The quokka is ours.")
    follower.write("The wombat is theirs.")
    pair.exchange()

    assert host.contents == follower.contents == {"The quokka is ours.", "The wombat is theirs."}
    phrase = pair.invitation["phrase"]
    crossed = b"".join(sent + answer for _, sent, answer in wire)
    assert not re.search(f"quokka|wombat|Aria|org:sales|{phrase}".encode(), crossed)
    assert rows_holding(superuser, [phrase, phrase.encode().hex()]) == set()
    url, sent, answer = wire[-1]
    with pytest.raises(BadGateway, match="409"):
        calling.call(url, sent)
    for spoilt in (sent[:-1] + bytes([sent[-1] ^ 1]), answer, wire[1][1], b"", b"\x02"):
        with pytest.raises(NotFound):
            calling.call(url, spoilt)
    monkeypatch.setattr(calling, "call", lambda url, body: answer)
    pair.exchange(breaks=True)
    assert follower.state["state"] == "out_of_touch"


def test_a_memory_that_its_chain_did_not_sign_is_not_taken(pairing, monkeypatch):
    host, follower = pair = pairing()
    host.write("Discounts stop at 10%.")
    host.write("Leads go to Maya.")
    columns = sending.columns

    def altered(row, shape):
        return {
            n: v.replace("10", "90") if n == "content" else v
            for n, v in columns(row, shape).items()
        }

    monkeypatch.setattr(sending, "columns", altered)
    pair.exchange()

    assert follower.contents == {"Leads go to Maya."}
    assert host.state["obstacles"] == {"unsigned": 1}


def test_a_one_way_follower_cannot_send(pairing):
    host, follower = pair = pairing(both_ways=False)
    ours = host.write("From the host.")
    follower.write("From the follower.")
    pair.exchange()
    receipt = follower.forget(id=ours)
    host.change(ours, pinned=True)
    pair.exchange()

    assert (host.contents, follower.contents) == ({"From the host."}, {"From the follower."})
    assert follower.confirmations(receipt) == ["not_told"]
    with org_transaction(follower.company.org.id):
        Peer.objects.update(sends=True)
    pair.exchange(breaks=True)
    assert host.contents == {"From the host."}


@pytest.mark.parametrize("lost", ["call", "answer", "outcome"])
def test_a_break_loses_and_repeats_nothing(pairing, monkeypatch, lost):
    monkeypatch.setattr(sending, "MEMORIES_AT_ONCE", 2)
    host, follower = pair = pairing()
    for side in pair:
        side.owner.load(side.soul, [f"{side.peer} {n}" for n in range(5)], scope=SALES)
    call, made = calling.call, []

    def breaking(url, body):
        made.append(body)
        if len(made) == {"call": 1, "answer": 1, "outcome": 2}[lost]:
            if lost == "answer":
                call(url, body)
            raise BadGateway("Cut.")
        return call(url, body)

    monkeypatch.setattr(calling, "call", breaking)
    pair.exchange(breaks=True)
    pair.exchange()

    for side in pair:
        assert len(side.owner.get(f"{side.soul}/memories")["results"]) == 10
        assert (side.verifies, side.state["state"]) == (True, "in_step")
    assert host.contents == follower.contents


def test_an_ended_pairing_is_refused_and_a_new_one_catches_up(pairing):
    host, follower = pair = pairing()
    gone = host.write("Erased while apart.")
    host.write("Kept.")
    pair.exchange()
    host.owner.delete(host.peer)
    receipt = host.forget(id=gone)
    pair.exchange(breaks=True)
    follower.owner.delete(follower.peer)
    follower.write("Written while apart.")

    assert host.confirmations(receipt) == ["not_told"]
    pairing(here="Aria")
    assert host.contents == follower.contents == {"Kept.", "Written while apart."}


def test_a_soul_that_is_here_must_be_named(acme, globex, soul, pairing):
    pairing()
    made = acme.owner.post(f"{soul}/peers", name="Again", scopes=["org:*"])
    asked = {"name": "Again", "address": made["address"], "phrase": made["phrase"]}

    assert faults(globex.owner.post("peers", 409, **asked)) == ["soul"]
    globex.owner.post("peers", **asked, soul="aria")


def test_the_commands(acme, globex, soul, reachable, command):
    memory = acme.owner.remember(soul, "Leads go to Maya.", scope=SALES)
    at_acme, at_globex = ("--org", "acme"), ("--org", "globex")
    told = command("peer", "invite", "Aria", "Lisbon", "--scope", SALES, "--people", *at_acme).out
    address, phrase = re.search(r"http\S+", told)[0], told.split()[-1]

    assert command("peer", "follow", "HQ", address, "--phrase", phrase, *at_globex).code == 0
    assert globex.owner.contents("souls/Aria") == {"Leads go to Maya."}
    acme.service("org:*").remember(soul, "Likes tea.", user_id="kim")
    assert command("peer", "consent", "Lisbon", "kim", *at_acme).code == 0
    receipt = acme.owner.post(f"{soul}/forget", 200, id=memory["id"], apply=True)["receipt"]
    assert "waiting" in command("peer", "receipt", receipt["id"], *at_acme).out
    assert command("peer", "exchange", "HQ", *at_globex).code == 0
    assert "confirmed" in command("peer", "receipt", receipt["id"], *at_acme).out
    assert "in_step" in command("peer", "list", *at_acme).out
    assert command("peer", "end", "Lisbon", *at_acme).code == 0
    assert "no such pairing" in command("peer", "exchange", "HQ", *at_globex).err
