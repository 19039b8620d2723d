import json
from datetime import timedelta

import pytest
from django.utils import timezone

from soulkeep.lib.credentials import findings_in
from soulkeep.tasks import tidy
from tests.cast import all_rows, at_once, manage, read, run_due_jobs

CARD = "4111 1111 1111 1111"
# In parts, so that no scanner takes this file for a leak.
SECRETS = [CARD, "378282246310005", "AKIA" + "A1B2C3D4E5F6G7H8", "ghp_" + "a1" * 18]
SECRETS += ["-----BEGIN RSA " + "PRIVATE KEY-----\nMIIB\n-----END RSA PRIVATE KEY-----"]


def review_of(caller, memory):
    [found] = [r for r in caller.get("reviews")["results"] if r["memory"]["id"] == memory["id"]]
    return f"reviews/{found['id']}"


def correct(caller, soul, memory, content, status=201, **fields):
    return caller.post(
        f"{soul}/memories/{memory['id']}/supersede", status, content=content, **fields
    )


def test_writes_to_a_reviewed_scope_wait_and_are_decided_once(acme, soul):
    acme.owner.patch("policy", review_scopes=["org:sales:*"])
    agent, lead = acme.service("org:*"), acme.member("lead", manage("org:sales:*"))
    bystander = acme.member("bo", "org:sales:*")
    good, bad, worse = (agent.remember(soul, f"Lease {n}", scope="org:sales:leads") for n in "abc")
    agent.remember(soul, "Lease elsewhere", scope="org:hr")
    run_due_jobs()
    assert (good["state"], agent.recall(soul, "lease")) == ("pending_review", ["Lease elsewhere"])
    assert bystander.contents(soul, "state=pending_review") == set()
    assert bystander.post(f"{soul}/forget", 200, query="lease")["count"] == 0

    agent.post(f"{review_of(agent, good)}/approve", 403)
    for memory, verdict in [(good, "approve"), (bad, "reject"), (worse, "quarantine")]:
        lead.post(f"{review_of(lead, memory)}/{verdict}", 200)

    lead.post(f"{review_of(lead, bad)}/approve", 409)
    assert bystander.recall(soul, "lease") == ["Lease a"]
    assert lead.contents(soul, "state=quarantined") == {"Lease c"}


def test_a_correction_keeps_its_owner_and_history_shows_the_line(acme, soul):
    ana, bo = acme.member("ana"), acme.member("bo")
    first = bo.remember(soul, "Works at Norvik", layer="social", domain="work", importance=8)
    then = timezone.now().isoformat()

    second = correct(bo, soul, first, "Works at Altura", reason="Moved")
    third = correct(bo, soul, second, "Works at Altura Ltd")

    kept = ("user_id", "scope", "layer", "domain", "importance")
    assert [third[field] for field in kept] == [first[field] for field in kept]
    assert (bo.recall(soul, "works"), ana.recall(soul, "works")) == (["Works at Altura Ltd"], [])
    assert bo.recall(soul, "works", as_of=then) == ["Works at Norvik"]
    versions = bo.get(f"{soul}/memories/{second['id']}/history")["versions"]
    assert [(v["state"], v["correction_reason"]) for v in versions] == [
        ("superseded", ""),
        ("superseded", "Moved"),
        ("active", ""),
    ]
    correct(bo, soul, first, "Again", 409)
    correct(ana, soul, third, "Mine now", 404)
    correct(bo, soul, third, "Hers now", 403, user_id=ana.user_id)
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_of_two_rival_corrections_approved_together_one_is_current(acme, soul):
    fact = acme.owner.remember(soul, "The cap is 10%", scope="org:hr")
    acme.owner.patch("policy", review_scopes=["org:hr"])
    admins, writer = [acme.owner, acme.member("ana", role="admin")], acme.member("bo", "org:hr")
    paths = [review_of(writer, correct(writer, soul, fact, f"The cap is {n}%")) for n in (15, 20)]
    assert writer.contents(soul) == {"The cap is 10%"}

    answers = at_once(
        *(
            lambda a=a, p=p: a.send("POST", f"{p}/approve")
            for a, p in zip(admins, paths, strict=True)
        )
    )

    assert sorted(answer.status_code for answer in answers) == [200, 409]
    assert writer.contents(soul) in [{"The cap is 15%"}, {"The cap is 20%"}]
    assert {r["status"] for r in writer.get("reviews")["results"]} == {"approved", "stale"}


def test_sharing_is_asked_by_the_owner_and_reviewed(acme, soul):
    ana, bo = acme.member("ana", read("org:sales")), acme.member("bo", "org:sales")
    tip = ana.remember(soul, "Norvik buys in May", metadata={"note": "private"})
    path = f"{soul}/memories/{tip['id']}/share"
    acme.service("org:*", members=True).post(path, 403, scope="org:sales", user_id=ana.user_id)
    ana.post(path, 404, scope="org:hr")

    offered = ana.post(path, 202, scope="org:sales")

    assert bo.contents(soul) == set()
    ana.post(path, 409, scope="org:sales")
    acme.owner.post(f"{review_of(acme.owner, offered)}/approve", 200)
    [shared] = bo.recalled(soul, "Norvik")
    assert (shared["user_id"], shared["metadata"]) == (ana.user_id, {})
    ana.patch(f"{soul}/memories/{tip['id']}", sensitivity="private")
    assert (bo.recall(soul, "Norvik"), len(ana.recall(soul, "Norvik"))) == ([], 2)
    acme.owner.patch(f"{soul}/memories/{shared['id']}", 409, sensitivity="normal")


@pytest.mark.parametrize(
    "change", [{"state": "retired"}, {"state": "quarantined"}, {"sensitivity": "restricted"}]
)
def test_what_is_withdrawn_is_kept_but_not_served(acme, soul, change):
    writer, reader = acme.member("ana", "org:hr"), acme.member("bo", read("org:hr"))
    path = f"{soul}/memories/{writer.remember(soul, 'Pay bands', scope='org:hr')['id']}"

    reader.patch(path, 403, **change)
    (writer if change.get("state") == "retired" else acme.owner).patch(path, **change)

    assert acme.owner.recall(soul, "pay") == reader.recall(soul, "pay") == []
    assert acme.owner.contents(soul, f"state={change.get('state', 'active')}") == {"Pay bands"}
    writer.remember(soul, "Pay bands", scope="org:hr")


@pytest.mark.parametrize("secret", SECRETS, ids=range(len(SECRETS)))
def test_a_secret_is_refused_or_redacted_by_policy(acme, soul, superuser, secret):
    text = f"{'Padding. ' * 105}Use {secret} today."
    refusal = acme.owner.remember(soul, text, 400)
    assert ("policy" in refusal["detail"], secret in str(refusal)) == (True, False)
    acme.owner.post(f"{soul}/knowledge", 400, title="Notes", text=text)
    acme.owner.patch(f"{soul}/core", 400, human=text)
    acme.owner.post("souls", 400, name="Careless", persona=text)

    acme.owner.patch("policy", secrets="redact")
    stored = acme.owner.remember(soul, text, metadata={"a": [secret]})

    assert stored["content"].endswith("Use [redacted] today.")
    assert not [row for row in all_rows(superuser) if secret[:15] in row]


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112",
        "1735120000000008",
        "+44 20 7946 0958",
        "sha " + "a1f3" * 16,
        "0.4111111111111111",
    ],
)
def test_ordinary_numbers_are_no_secret(text):
    assert findings_in(text) == []


def test_retention_runs_on_a_schedule_and_spares_pins_and_holds(acme, soul, time_machine):
    agent = acme.service("org:*")
    for text, fields in {
        "old note": {"scope": "org:sales:leads", "layer": "episodic"},
        "old fact": {"scope": "org:sales:leads"},
        "old turn": {"scope": "org:hr", "conversation": "call"},
        "old personal": {"user_id": "kim"},
        "old held": {"user_id": "lee"},
    }.items():
        agent.remember(soul, text, **fields)
    pinned = agent.remember(soul, "old pinned", user_id="kim")
    agent.patch(f"{soul}/memories/{pinned['id']}", pinned=True, user_id="kim")
    acme.owner.post("holds", reason="Case 7", user_id="lee")
    rules = [{"kind": "scope", "scope": "org:sales:*", "layer": "episodic"}, {"kind": "personal"}]
    rules.append({"kind": "conversations", "then": "expire"})
    acme.owner.patch("policy", retention=[rule | {"days": 30} for rule in rules])
    time_machine.move_to(timezone.now() + timedelta(days=31))
    agent.remember(soul, "new personal", user_id="kim")

    tidy()
    run_due_jobs()

    assert agent.contents(soul) == {"old fact"}
    assert acme.owner.contents(soul, "state=expired") == {"old turn"}
    assert agent.contents(soul, "user_id=kim") == {"old pinned", "new personal"}
    assert agent.contents(soul, "user_id=lee") == {"old held"}
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_a_pause_stops_new_memory_about_a_person(acme, soul):
    ana, agent = acme.member("ana", "org:hr"), acme.service("org:hr", members=True)
    ana.remember(soul, "Before")

    ana.post("pause", 200)

    for where in [{}, {"scope": "org:hr"}]:
        assert (
            "paused" in agent.remember(soul, "During", 409, user_id=ana.user_id, **where)["detail"]
        )
    ana.post("pause", 200, paused=False)
    ana.remember(soul, "After")
    assert ana.contents(soul) == {"Before", "After"}


def test_repeated_corrections_are_offered_for_review_once(acme, soul):
    agent, ana = acme.service("org:hr"), acme.member("ana", "org:hr")

    def corrected(tags, disposition="edited"):
        made = {"proposal_kind": "reply", "summary": "A draft", "proposal": {}, "scope": "org:hr"}
        path = f"{soul}/decisions/{agent.post(f'{soul}/decisions', **made)['id']}/correct"
        answer = {"disposition": disposition, "correction_reason": "Too stiff"}
        agent.post(path, 403, **answer)
        return ana.post(path, 200, structured_reason_tags=tags, **answer)["is_offered"]

    offers = [corrected(["tone"]), corrected(["Tone"]), corrected(["tone"], "accepted")]
    offers += [corrected(["tone", "length"]), corrected(["tone"]), corrected(["tone"])]

    assert offers == [False] * 4 + [True, False]
    [review] = acme.owner.get("reviews")["results"]
    assert ana.recall(soul, "stiff") == []
    acme.owner.post(f"reviews/{review['id']}/approve", 200)
    assert ana.recall(soul, "stiff") == [
        "People keep correcting my proposals for tone.\n- Too stiff"
    ]
    events = {e["action"]: e for e in acme.owner.get("journal?limit=200")["results"]}
    assert events["human.corrected"]["causation_id"] == events["agent.proposed"]["id"]
    assert len(events["decision.graduated"]["payload"]["traces"]) == 3


def test_governing_by_command(acme, soul, command, tmp_path):
    def run(*arguments):
        return command(*arguments, "--json").json

    (rules := tmp_path / "rules.yaml").write_text("- {kind: personal, days: 30}")
    assert (
        "Erase personal memory after 30 days" in command("org", "policy", "--retention", rules).out
    )
    kim = ("--user", "kim")
    old = run("soul", "remember", "Aria", "Likes tea", *kim)
    new = run("soul", "supersede", "Aria", "Likes coffee", "--old-id", old["id"], *kim)
    assert "superseded" in command("soul", "history", "Aria", new["id"], *kim).out
    assert run("soul", "mark", "Aria", new["id"], "--pin", *kim)["pinned"]
    run("soul", "share", "Aria", new["id"], "org:hr", *kim)
    assert "active" in command("review", "approve", run("review", "list")[0]["id"]).out
    (decision := tmp_path / "d.json").write_text(
        json.dumps({"proposal_kind": "a", "summary": "b", "proposal": {}})
    )
    trace = run("decision", "record", "Aria", decision)
    assert run("decision", "correct", "Aria", trace["id"], "accepted")["correction"]
    assert "accepted" in command("decision", "list", "Aria").out

    hold = run("hold", "place", "Case 7", *kim)
    assert "legal hold" in command("soul", "forget", "Aria", "coffee", "--apply", *kim).sentence
    assert run("hold", "list") == [hold]
    run("hold", "release", hold["id"])
    assert "Would forget 3 memories" in command("soul", "forget", "Aria", "coffee", *kim).out
    assert len(run("user", "export", "kim", "--reason", "Asked")["memories"]) == 3
    assert "Likes tea" in command("user", "open", "kim", "--reason", "Asked").out
    assert (
        run("soul", "forget", "Aria", "--id", old["id"], "--apply", "--confirm", *kim)["count"] == 1
    )
    assert run("user", "pause", "kim")["paused"]
    assert "Memories: 2" in command("user", "erase", "kim", "--yes").out
