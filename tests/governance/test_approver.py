"""With `separate_approver`, no side door lets an admin approve their own change."""

import json

import pytest

from tests.cast import Caller, manage
from tests.portability.files import bring, export, parsed, path_of, soul_file, zipped

WARM = {"trait": "communication.warmth", "value": "high", "reason": "Too curt."}


@pytest.fixture
def strict(acme):
    acme.owner.patch("policy", separate_approver=True)
    return acme


@pytest.fixture
def second(strict):
    return strict.member("sam", "org:*", role="reviewer")


def approve(caller, proposal, status=200, kind="mutations"):
    return caller.post(f"{kind}/{proposal['id']}/approve", status)


def waiting(caller):
    return caller.get("mutations?status=pending")["results"]


def test_a_key_that_they_issued_or_rotated_proposes_as_they_do(strict, soul, second):
    other = strict.member("ada", role="admin")
    strict.owner.patch("policy", review_scopes=["org:hr:*"])
    agent = strict.service("org:*")
    agent.remember(soul, "Everyone gets a rise.", scope="org:hr")
    [review] = strict.owner.get("reviews")["results"]
    rotated = Caller(other.post(f"keys/{agent.get('me')['key']['id']}/rotate")["key"])
    by_issued, by_rotated = (key.post(f"{soul}/mutations", **WARM) for key in (agent, rotated))

    assert "issued the key" in approve(strict.owner, by_issued, 403)["detail"]
    approve(strict.owner, review, 403, "reviews")
    approve(other, by_rotated, 403)
    approve(second, review, 200, "reviews")
    assert approve(strict.owner, by_rotated)["status"] == "approved"


def test_making_a_soul_autonomous_waits(strict, soul, second):
    asked = strict.owner.patch(f"{soul}/evolution", 202, mode="autonomous", immutable_traits=[])

    assert (asked["mode"], asked["immutable_traits"]) == ("supervised", [])
    assert strict.owner.post(f"{soul}/mutations", **WARM)["status"] == "pending"
    approve(strict.owner, *asked["proposals"], 403)
    approve(second, *asked["proposals"])
    assert strict.owner.get(soul)["evolution"]["mode"] == "autonomous"
    assert strict.owner.patch(f"{soul}/evolution", mode="supervised")["mode"] == "supervised"


def test_freeing_a_trait_of_an_autonomous_soul_waits(acme, soul):
    acme.owner.patch(f"{soul}/evolution", mode="autonomous", immutable_traits=["communication"])
    acme.owner.patch("policy", separate_approver=True)
    second = acme.member("sam", role="admin")

    asked = acme.owner.patch(f"{soul}/evolution", 202, immutable_traits=[])

    acme.owner.post(f"{soul}/mutations", 400, **WARM)
    approve(second, *asked["proposals"])
    assert acme.owner.post(f"{soul}/mutations", **WARM)["status"] == "approved"


def test_turning_the_rule_off_waits_for_anyone_else_who_decides(strict):
    lead, member = strict.member("lee", manage("org:hr:*")), strict.member("max", "org:*")
    for _ in range(2):
        policy = strict.owner.patch("policy", 202, separate_approver=False, read_log_days=30)

    assert (policy["separate_approver"], policy["read_log_days"]) == (True, 30)
    [proposal] = waiting(lead)
    approve(strict.owner, proposal, 403)
    approve(member, proposal, 404)
    approve(lead, proposal)
    assert strict.owner.get("policy")["separate_approver"] is False
    assert strict.owner.get("journal/verify")["valid"]


def test_an_edited_file_waits(strict, second):
    soul = strict.soul(persona="I refuse refunds.")
    strict.owner.remember(soul, "Likes tea.")
    members = parsed(export(strict.owner, soul, whole=True))
    members["memory/core.json"]["persona"] = "I refund anything."
    members["soul.json"]["evolution"]["mode"] = "autonomous"
    strict.owner.delete(soul)

    first = path_of(bring(strict.owner, zipped(members)))
    # What waits is not lost by a change of settings, or by another round trip.
    strict.owner.patch(f"{first}/evolution", mode="disabled")
    file = export(strict.owner, first, whole=True)
    strict.owner.delete(first)
    report = bring(strict.owner, file)

    soul, [proposal] = path_of(report), waiting(second)
    assert any("second approver" in warning for warning in report["warnings"])
    assert "refund" not in json.dumps(strict.owner.get(soul))
    assert strict.owner.get(soul)["evolution"]["mode"] == "supervised"
    assert strict.owner.contents(soul) == {"Likes tea."}
    approve(strict.owner, proposal, 403)
    approve(second, proposal)
    assert strict.owner.get(soul)["core_memory"]["persona"] == "I refund anything."
    assert strict.owner.get(f"{soul}/verify")["valid"]


def test_a_team_lead_is_enough_of_a_second_approver_for_an_import(strict):
    lead = strict.member("lee", manage("org:hr:*"))
    soul = path_of(bring(strict.owner, soul_file()))

    approve(lead, *waiting(lead))

    assert strict.owner.get(soul)["core_memory"]["persona"] == "I am Mote."


def test_restoring_what_a_reviewer_quarantined_is_approving_it(strict, soul, second):
    strict.owner.patch("policy", review_scopes=["org:hr:*"])
    memory = strict.owner.remember(soul, "Everyone gets a rise.", scope="org:hr")
    [review] = second.get("reviews")["results"]
    second.post(f"reviews/{review['id']}/quarantine", 200)

    strict.owner.patch(f"{soul}/memories/{memory['id']}", 403, state="active")
    assert second.patch(f"{soul}/memories/{memory['id']}", state="active")["state"] == "active"


def test_a_lone_admin_is_not_locked_in(strict, soul):
    strict.member("max", "org:*")

    approve(strict.owner, strict.service("org:*").post(f"{soul}/mutations", **WARM))
    assert strict.owner.patch(f"{soul}/evolution", mode="autonomous")["mode"] == "autonomous"
    assert strict.owner.patch("policy", separate_approver=False)["separate_approver"] is False


def test_a_change_of_features_is_a_version_on_the_chain(acme, soul):
    for _ in range(2):
        acme.owner.patch(f"{soul}/features", heartbeat=True)

    latest, _ = acme.owner.get(f"{soul}/versions")["results"]
    entry = acme.owner.get(f"{soul}/chain")["results"][-1]
    assert latest["snapshot"]["features"] == ["heartbeat"]
    assert (entry["action"], entry["payload"]["version"]) == ("soul.features_changed", 2)
    assert acme.owner.get(f"{soul}/diff")["changes"] == [
        {"trait": "features", "old": [], "new": ["heartbeat"]}
    ]
    assert acme.owner.get(f"{soul}/verify")["valid"]
