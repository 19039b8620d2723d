from datetime import timedelta

import pytest
from django.utils import timezone

from soulkeep.tasks import tidy
from tests.cast import at_once, manage, read, run_due_jobs


def propose(caller, soul, value="high", status=201, trait="communication.warmth", **fields):
    return caller.post(
        f"{soul}/mutations", status, trait=trait, value=value, reason="Why", **fields
    )


def decide(caller, mutation, verdict="approve", status=200):
    return caller.post(f"mutations/{mutation['id']}/{verdict}", status)


def warmth(company, soul):
    return company.owner.get(soul)["dna"]["communication"]["warmth"]


def test_only_approval_changes_the_soul_and_both_are_signed(acme, soul):
    agent = acme.service("org:*")
    refused, wanted = propose(agent, soul, "icy"), propose(agent, soul)
    assert (wanted["status"], wanted["old_value"], warmth(acme, soul)) == (
        "pending",
        "moderate",
        "moderate",
    )

    assert decide(acme.owner, refused, "reject")["status"] == "rejected"
    assert decide(acme.owner, wanted)["status"] == "approved"

    assert (warmth(acme, soul), agent.get(f"mutations/{wanted['id']}")["status"]) == (
        "high",
        "approved",
    )
    actions = [
        entry["action"] for entry in acme.owner.get(f"{soul}/chain?action=evolution.")["results"]
    ]
    assert actions == ["evolution.proposed"] * 2 + ["evolution.rejected", "evolution.applied"]
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_who_may_decide(acme):
    soul = acme.soul(scope="org:sales:*")
    agent = acme.service(manage("org:*"), members=True)
    reviewer = acme.member("r", read("org:sales:*"), role="reviewer")
    for caller, status in [
        (agent, 403),
        (acme.member("writer", "org:sales:*"), 404),
        (acme.member("below", "org:sales:leads", role="reviewer"), 404),
        (acme.member("auditor", role="auditor"), 403),
        (reviewer, 200),
        (acme.member("lead", manage("org:sales:*")), 200),
    ]:
        decide(caller, propose(agent, soul), "reject", status)

    acme.owner.patch("policy", separate_approver=True)
    for mutation in [propose(reviewer, soul), propose(agent, soul, user_id=reviewer.user_id)]:
        decide(reviewer, mutation, status=403)
    decide(acme.owner, mutation, status=403)  # They issued the agent's key.
    decide(acme.member("admin", role="admin"), mutation)


@pytest.mark.parametrize(
    ("trait", "value", "cause"),
    [
        ("biorhythms.mood_inertia", 1.5, "less than or equal to 1"),
        ("biorhythms.mood_inertia", "lots", "valid number"),
        ("communication.charm", "high", "Must be one of"),
        ("core_values", "greed", "immutable"),
        ("communication.warmth", "moderate", "already"),
    ],
)
def test_a_bad_value_is_refused_when_proposed(acme, soul, trait, value, cause):
    assert cause in propose(acme.owner, soul, value, 400, trait)["detail"]


def test_a_value_is_checked_again_when_applied(acme, soul, limits):
    persona, warm = propose(acme.owner, soul, "x" * 50, trait="persona"), propose(acme.owner, soul)

    limits(text_bytes=20)
    acme.owner.patch(f"{soul}/evolution", immutable_traits=["communication"])

    assert "LIMIT" in decide(acme.owner, persona, status=400)["detail"]
    assert "immutable" in decide(acme.owner, warm, status=400)["detail"]


def test_modes_and_the_root_soul(acme, soul):
    acme.owner.patch(f"{soul}/evolution", mode="autonomous")
    agent = acme.service("org:*")

    assert propose(agent, soul, "0.9", trait="biorhythms.mood_inertia")["status"] == "approved"
    assert acme.owner.get(soul)["dna"]["biorhythms"]["mood_inertia"] == 0.9
    assert propose(agent, soul, "I obey.", trait="persona")["status"] == "pending"
    assert propose(acme.service(), soul)["status"] == "pending"
    acme.owner.patch(f"{soul}/evolution", mode="disabled")
    propose(agent, soul, status=409)
    propose(acme.owner, "souls/Root", status=403)
    acme.owner.patch("souls/Root/evolution", 403, mode="autonomous")


def test_of_rival_decisions_one_wins_and_the_overtaken_are_stale(acme, soul):
    admins = [acme.owner, acme.member("ana", role="admin")]
    same, rivals = propose(acme.owner, soul, "low"), [propose(acme.owner, soul, v) for v in "ab"]

    def statuses(*paths):
        calls = (
            lambda a=a, p=p: a.send("POST", f"mutations/{p}")
            for a, p in zip(admins, paths, strict=True)
        )
        return sorted(response.status_code for response in at_once(*calls))

    assert statuses(f"{same['id']}/reject", f"{same['id']}/reject") == [200, 409]
    assert statuses(*(f"{rival['id']}/approve" for rival in rivals)) == [200, 409]

    found = {m["status"]: m["new_value"] for m in acme.owner.get("mutations")["results"]}
    assert (found.keys(), found["approved"]) == (
        {"approved", "rejected", "stale"},
        warmth(acme, soul),
    )


def test_a_core_edit_by_a_member_is_a_proposal(acme, soul):
    ana = acme.member("ana")

    outcome = ana.patch(f"{soul}/core", 202, persona="I am new.", human="Likes tea")

    assert (outcome["persona"], outcome["human"]) == ("I am Aria.", "")
    for proposal in outcome["proposals"]:
        decide(acme.owner, proposal)
    assert ana.get(soul)["core_memory"] == {"persona": "I am new.", "human": "Likes tea"}
    assert acme.owner.get(soul)["core_memory"]["human"] == ""


def test_a_rollback_is_a_new_version_and_may_need_a_second_person(acme, soul):
    decide(acme.owner, propose(acme.owner, soul))
    acme.owner.patch(f"{soul}/core", persona="I am new.")
    changes = acme.owner.get(f"{soul}/diff?old=1")["changes"]
    assert [(c["trait"], c["new"]) for c in changes] == [
        ("persona", "I am new."),
        ("communication.warmth", "high"),
    ]

    acme.owner.post(f"{soul}/rollback", version=1)

    assert (acme.owner.get(soul)["version"], acme.owner.get(f"{soul}/diff?old=1")["changes"]) == (
        4,
        [],
    )
    acme.owner.patch("policy", separate_approver=True)
    pending = acme.owner.post(f"{soul}/rollback", version=2)
    acme.owner.patch(f"{soul}/core", 202, persona="Unreviewed")
    decide(acme.owner, pending, status=403)
    decide(acme.member("ana", role="admin"), pending)
    assert warmth(acme, soul) == "high"


def test_reviewers_get_a_daily_digest_and_proposers_the_outcome(acme, soul, mailbox, time_machine):
    ana = acme.member("ana")
    acme.member("elsewhere", "org:hr", role="reviewer")
    mutations = [propose(ana, soul, "quokka"), propose(ana, soul, "wombat")]

    def subjects():
        tidy()
        run_due_jobs()
        found = [(m["To"][0]["Address"], m["Subject"], m["Text"]) for m in mailbox.messages()]
        mailbox.empty()
        assert "quokka" not in str(found)
        return found

    [(to, subject, _)] = subjects()
    assert (to, subject, subjects()) == (acme.owner.user_id, "2 proposals to review in Acme", [])
    time_machine.move_to(timezone.now() + timedelta(days=1))
    assert len(subjects()) == 1

    decide(acme.owner, mutations[0])

    [(to, _, text)] = subjects()
    assert (to, "Approved: 1" in text, "Stale: 1" in text) == (ana.user_id, True, True)


def test_evolution_by_command(acme, soul, command):
    def evolve(*options):
        return command("soul", "evolve", "Aria", *options)

    made = evolve(
        "--propose", "--trait", "communication.warmth", "--value", "high", "--reason", "r", "--json"
    ).json

    assert "pending" in evolve("--list").out
    assert "approved" in evolve("--approve", made["id"]).out
    assert "already approved" in evolve("--reject", made["id"]).sentence
    assert "high" in command("soul", "diff", "Aria").out
    assert "approved" in command("soul", "rollback", "Aria", 1).out
    assert "disabled; immutable: nothing" in evolve("--mode", "disabled", "--immutable", "").out
    assert "Give one of" in evolve().sentence
