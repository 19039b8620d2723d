"""What travels, and what happens when both sides have changed it."""

import pytest

from tests.cast import run_due_jobs
from tests.peers.conftest import SALES

pytestmark = pytest.mark.journey


def pending(caller, what="reviews"):
    return caller.get(f"{what}?status=pending")["results"]


def test_the_chosen_scopes_travel_both_ways_with_no_echo(pairing):
    host, follower = pair = pairing()
    host.owner.post("scopes", name="org:sales:iberia")
    first = host.write("Leads go to Maya.", scope="org:sales:iberia", metadata={"n": 1.5})
    host.write("Pay is secret.", scope="org:hr")
    host.write("Both may read this.", scope=[SALES, "org:hr"])
    follower.write("Lisbon closes at six.")
    follower.write("Our own pay.", scope="org:hr")

    pair.exchange()
    pair.exchange()

    assert host.contents & follower.contents == {"Leads go to Maya.", "Lisbon closes at six."}
    assert follower.memory(first) == host.memory(first)
    for side in pair:
        assert (side.state["sent"], side.state["received"], side.verifies) == (1, 1, True)
    run_due_jobs()
    assert follower.owner.recall(follower.soul, "Who gets leads?")[0] == "Leads go to Maya."


def test_marks_merge_one_by_one_and_a_clash_ends_cautiously(pairing):
    host, follower = pair = pairing()
    one, two = host.write("One."), host.write("Two.")
    pair.exchange()
    host.change(one, pinned=True)
    follower.change(one, sensitivity="restricted")
    host.change(two, state="quarantined")
    follower.change(two, state="retired")
    pair.exchange()

    for side in pair:
        assert (side.memory(one)["pinned"], side.memory(one)["sensitivity"]) == (True, "restricted")
        assert side.memory(two)["state"] == "quarantined"
    follower.change(two, state="active")
    host.change(one, pinned=False, sensitivity="normal")
    pair.exchange()
    assert host.contents == follower.contents == {"One.", "Two."}
    assert host.verifies
    assert follower.verifies


@pytest.mark.parametrize(("verdict", "standing"), [("approve", "At 8."), ("reject", "At 6.")])
def test_rival_corrections_get_one_review(pairing, verdict, standing):
    host, follower = pair = pairing()
    first = host.write("At 4.")
    pair.exchange()
    second = follower.correct(first, "At 5.")["id"]
    pair.exchange()
    assert (host.contents, pending(host.owner)) == ({"At 5."}, [])

    host.correct(second, "At 6.")
    rival = follower.correct(second, "At 7.")["id"]
    pair.exchange()
    follower.correct(rival, "At 8.")
    pair.exchange()

    assert (host.contents, follower.contents) == ({"At 6."}, {"At 8."})
    [review] = pending(host.owner)
    assert (review["kind"], review["memory"]["content"]) == ("correction", "At 8.")
    assert pending(follower.owner) == []
    host.owner.post(f"reviews/{review['id']}/{verdict}", 200)
    pair.exchange()
    assert host.contents == follower.contents == {standing}
    assert [(side.verifies, side.state["state"]) for side in pair] == [(True, "in_step")] * 2


def test_a_one_way_follower_reviews_a_rival_itself(pairing):
    host, follower = pair = pairing(both_ways=False)
    first = host.write("At 4.")
    pair.exchange()
    host.correct(first, "At 6.")
    follower.correct(first, "At 7.")
    pair.exchange()

    [review] = pending(follower.owner)
    assert follower.contents == {"At 7."}
    follower.owner.post(f"reviews/{review['id']}/approve", 200)
    assert follower.contents == {"At 6."}


def test_a_change_to_who_it_is_waits_for_review(pairing):
    host, follower = pair = pairing()
    follower.owner.patch(f"{follower.soul}/evolution", mode="autonomous")
    host.owner.patch(f"{host.soul}/core", persona="I am brisk.")
    change = {"trait": "communication.warmth", "value": "high", "reason": "Asked."}
    proposed = host.owner.post(f"{host.soul}/mutations", **change)
    host.owner.post(f"mutations/{proposed['id']}/approve", 200)
    pair.exchange()

    waiting = {each["trait"]: each["id"] for each in pending(follower.owner, "mutations")}
    assert waiting.keys() == {"persona", "communication.warmth"}
    assert follower.owner.get(follower.soul)["core_memory"]["persona"] == "I am Aria."
    follower.owner.post(f"mutations/{waiting['persona']}/approve", 200)
    follower.owner.post(f"mutations/{waiting['communication.warmth']}/reject", 200)
    pair.exchange()
    assert follower.owner.get(follower.soul)["core_memory"]["persona"] == "I am brisk."
    assert [pending(side.owner, "mutations") for side in pair] == [[], []]


def test_the_receivers_policy_applies(pairing):
    host, follower = pair = pairing()
    host.owner.patch("policy", review_scopes=["org:sales:leads"], secrets="refuse")
    follower.owner.patch("policy", secrets="allow")
    follower.write("The card is 4111 1111 1111 1111.")
    follower.write("Plain.")
    follower.write("To be reviewed.", scope="org:sales:leads")
    hidden = follower.write("Slipped past.", scope="org:sales:leads")
    follower.change(hidden, state="retired")
    pair.exchange()
    follower.change(hidden, state="active")
    pair.exchange()

    assert host.contents == {"Plain."}
    assert follower.state["obstacles"] == {"policy": 2}
    [review] = pending(host.owner)
    host.owner.post(f"reviews/{review['id']}/approve", 200)
    assert host.contents == {"Plain.", "To be reviewed."}


def test_both_dreams_keep_the_same_one_of_two_repeats(pairing):
    pair = pairing()
    for side in pair:
        side.write("Leads go to Maya.")
    pair.exchange()
    for side in pair:
        side.owner.post(f"{side.soul}/dream", 202)
    run_due_jobs()
    pair.exchange()

    [ours, theirs] = (side.owner.get(f"{side.soul}/memories")["results"] for side in pair)
    assert (len(ours), ours) == (1, theirs)


def test_a_document_travels_and_so_does_its_next_edition(pairing):
    host, follower = pair = pairing()
    for status, text in [(201, "Listen first."), (200, "Ask first.")]:
        host.owner.post(f"{host.soul}/knowledge", status, title="Playbook", text=text, scope=SALES)
        pair.exchange()

        listed = [side.owner.get(f"{side.soul}/knowledge")["results"] for side in pair]
        [[ours], [theirs]] = listed
        assert theirs == ours | {"id": theirs["id"]}
        assert host.contents == follower.contents == {text}
