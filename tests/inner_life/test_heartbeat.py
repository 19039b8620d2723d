import math

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory.inner_life.services.heartbeat import plan_heartbeat
from memory.learning.models import Schedule
from memory.read_log import store_reads
from orgs.tenancy import org_transaction
from soulkeep.lib.prepared import ROWS_IN_AN_INSERT
from souls.models import Soul
from tests.cast import all_rows, at_once, run_due_jobs
from tests.ciphertext import decrypt_table
from tests.console.visitor import Visitor
from tests.inner_life.conftest import AXIOMS, amend, beat, checks, pending, tick
from workers.schedules import start_due_runs

CLONE = """
WITH souls AS (
    INSERT INTO souls_soul SELECT (jsonb_populate_record(s, jsonb_build_object(
        'id', gen_random_uuid(), 'did', gen_random_uuid()))).*
    FROM souls_soul s, generate_series(1, %s) WHERE id = %s RETURNING id
), spaces AS (
    INSERT INTO memory_space SELECT (jsonb_populate_record(m, jsonb_build_object(
        'id', gen_random_uuid(), 'soul_id', souls.id))).*
    FROM (SELECT * FROM memory_space LIMIT 1) one JOIN memory_space m USING (id), souls
)
INSERT INTO continuity_pulse SELECT (jsonb_populate_record(p, jsonb_build_object(
    'id', gen_random_uuid(), 'soul_id', souls.id))).*
FROM continuity_pulse p, souls WHERE p.soul_id = %s
"""


def dream_of(caller, soul, topic="The invoice export keeps failing", **where):
    for number in range(3):
        caller.observe(
            soul, f"{topic}, attempt {number}.", "Clear the export cache first.", **where
        )
    caller.run(soul, "dream")


@pytest.mark.journey
def test_a_night_over_1000_idle_souls_takes_a_few_dozen_queries_and_no_model(
    clock, acme, tern, model, superuser
):
    def night(day):
        clock.go(day, 7, 1)
        with CaptureQueriesContext(connection) as queries:
            tick(acme)
        return len(queries)

    acme.owner.remember(tern, "Prefers tea.")
    tick(acme)
    night(0)
    night(1)  # By now it has dreamt of its one memory, and is idle.
    model.reset()
    night(6)  # This and the next two are Sundays, when growth is due too.
    decrypt_table(superuser, Soul)  # A value opens only in its own row.
    superuser.execute(CLONE, [9, tern[6:], tern[6:]])
    for_ten = night(13)
    superuser.execute(CLONE, [990, tern[6:], tern[6:]])

    further_inserts = 2 * (math.ceil(1000 / ROWS_IN_AN_INSERT) - 1)  # Of beats, and of reports.
    assert night(20) == for_ten + further_inserts < 100
    assert model.asked == []
    counts = "SELECT count(*) FROM continuity_{} WHERE created_at > '2031-03-23'"
    for table in ("beat", "growthreport"):
        assert superuser.execute(counts.format(table)).fetchone() == (1000,)


def test_it_is_opt_in_logs_idle_checks_and_beats_once_however_often_it_is_planned(
    clock, acme, tern
):
    plain = acme.soul()
    tick(acme)
    clock.go(0, 7, 1)
    start_due_runs(acme.operator)
    with org_transaction(acme.org.id):
        schedule = Schedule.objects.get(routine="heartbeat")

    at_once(*[lambda: plan_heartbeat(acme.operator, schedule.id)] * 2)
    run_due_jobs()

    assert len(acme.owner.get(f"{tern}/heartbeats")["results"]) == 1
    logged = {name: check["outcome"] for name, check in checks(acme.owner, tern).items()}
    assert logged == dict.fromkeys(["self", "relationship", "dream", "shadow"], "ok")
    assert acme.owner.get(f"{plain}/heartbeats")["results"] == []
    acme.owner.post(f"{plain}/heartbeats", 409)
    acme.member("ana").patch(f"{plain}/features", 403, heartbeat=True)


def test_memories_age_unless_used_and_a_well_used_one_is_proposed_for_core(clock, acme, tern):
    ana, bo = acme.member("ana"), acme.member("bo")
    ana.load(
        tern,
        [
            "Parks in bay seven.",
            "Is allergic to nuts.",
            {"content": "Might like jazz.", "confidence": 0.5},
        ],
    )
    ana.observe(tern, "I am furious about this terrible delay!")
    for query in ["nuts", "jazz"] * 4:
        ana.recall(tern, query, limit=1)
    store_reads()
    clock.shift(days=31)

    beat(acme, tern)

    facts = ana.get(f"{tern}/memories?layer=semantic")["results"]
    assert [m["content"] for m in facts if m["archived"]] == ["Parks in bay seven."]
    assert ana.recall(tern, "parks")[0] == "Parks in bay seven."
    assert "bay" not in ana.get(f"{tern}/seed")["seed"]
    assert ana.get(tern)["state"]["mood"] == "neutral"
    assert len(checks(ana, tern)["self"]["notes"]) == 3
    assert checks(bo, tern)["self"] == {"check": "self", "outcome": "ok", "notes": []}
    [review] = pending(ana, "reviews")
    assert (review["kind"], review["memory"]["content"]) == ("core", "Is allergic to nuts.")
    assert pending(acme.owner, "reviews") == []
    assert ana.post(f"reviews/{review['id']}/approve", 200)["memory"]["pinned"]
    assert acme.owner.get(f"{tern}/verify")["valid"]


def test_a_rejected_promotion_leaves_the_memory_and_is_not_made_again(clock, acme, tern, command):
    acme.owner.remember(tern, "Is allergic to nuts.", scope="org:*")
    for _ in range(4):
        acme.owner.recall(tern, "nuts")
    store_reads()
    clock.shift(days=31)
    beat(acme, tern)

    said = command("review", "reject", pending(acme.owner, "reviews")[0]["id"]).out
    beat(acme, tern)

    assert said == "The memory is active, and not pinned.\n"
    assert acme.owner.recall(tern, "nuts") == ["Is allergic to nuts."]
    assert pending(acme.owner, "reviews") == []


def test_an_idea_ripens_in_its_own_space_and_goes_with_its_words(clock, acme, tern, superuser):
    ana, bo, stages = acme.member("ana"), acme.member("bo"), []
    for _ in range(3):
        dream_of(ana, tern)
        beat(acme, tern)
        beat(acme, tern)  # A dream counts once.
        stages += [(idea["stage"], idea["dreams"]) for idea in ana.get(f"{tern}/garden")["results"]]

    assert stages == [("growing", 1), ("growing", 2), ("harvested", 3)]
    [review] = pending(ana, "reviews")
    assert (review["kind"], review["memory"]["state"]) == ("idea", "pending_review")
    assert "invoice export" in ana.get(f"{tern}/interests")["active"][0]["label"]
    for other in (bo, acme.owner):
        assert other.get(f"{tern}/garden")["results"] == pending(other, "reviews") == []
    ana.post(f"{tern}/forget", 200, query="invoice", apply=True)
    assert [row for row in all_rows(superuser) if "invoice" in row] == []


def test_an_idea_cannot_be_approved_once_its_exchange_is_quarantined(acme, tern):
    for _ in range(3):
        dream_of(acme.owner, tern)
        beat(acme, tern)
    [review] = pending(acme.owner, "reviews")
    assert "1 proposal waits" in Visitor(acme.owner, acme).get("")

    acme.owner.patch(f"{tern}/memories/{review['memory']['sources'][0]}", state="quarantined")

    assert "stale" in acme.owner.post(f"reviews/{review['id']}/approve", 409)["detail"]


def test_an_interest_goes_dormant_and_can_rise_again(clock, acme, tern):
    def state():
        beat(acme, tern)
        interests, [idea] = (
            acme.owner.get(f"{tern}/interests"),
            acme.owner.get(f"{tern}/garden")["results"],
        )
        return len(interests["active"]), len(interests["dormant"]), idea["stage"]

    dream_of(acme.owner, tern)
    assert state() == (1, 0, "growing")
    clock.shift(days=31)
    assert state() == (0, 1, "composted")
    dream_of(acme.owner, tern)
    assert state() == (1, 0, "growing")


def test_contradictions_stay_in_a_space_and_its_owner_settles_them(acme, tern):
    ana, lead = acme.member("ana", "org:hr"), acme.member("rae", "org:hr", role="reviewer")
    ana.load(tern, ["Leave is 25 days a year.", "Leave is 30 days a year."], scope="org:hr")
    ana.load(tern, ["Leave is 20 days a year.", "Mira lives in Lisbon.", "Mira lives in Porto."])
    ana.run(tern, "dream")
    lead.observe(tern, "Can I tell them yes?", "Sure, promise the customers refunds.")

    beat(acme, tern)

    def listed(caller):
        return {
            c["first"]["content"][:5]: c for c in caller.get(f"{tern}/contradictions")["results"]
        }

    assert (set(listed(ana)), set(listed(lead))) == ({"Leave", "Mira "}, {"Leave", "User:"})
    assert listed(lead)["User:"]["axiom"] == AXIOMS[4]
    shared, own = (
        f"{tern}/contradictions/{listed(ana)[key]['id']}/settle" for key in ("Leave", "Mira ")
    )
    ana.post(shared, 403, keep="second")
    acme.owner.post(own, 404, keep="both")
    lead.post(shared, 200, keep="second")
    ana.post(own, 200, keep="both")
    beat(acme, tern)
    assert listed(ana) == {}
    assert "Leave is 25 days a year." not in ana.contents(tern)
    assert {"Leave is 30 days a year.", "Mira lives in Lisbon."} < ana.contents(tern)
    amend(acme, tern, [*AXIOMS[:4], "Calm: Stay calm."])
    beat(acme, tern)
    assert listed(lead) == {}
    assert checks(lead, tern)["shadow"]["notes"] == ["Contradictions that went away: 1."]


def test_a_model_finds_contradictions_that_rules_cannot_but_changes_no_memory(acme, tern, model):
    acme.owner.load(tern, ["Is a strict vegan.", "Had steak for lunch."])
    model.answer = {"pairs": [[2, 1]]}

    beat(acme, tern)

    [found] = acme.owner.get(f"{tern}/contradictions")["results"]
    assert found["first"]["content"] == "Is a strict vegan."
    assert len(acme.owner.contents(tern)) == 2


def change(acme, soul, trait, value, **more):
    mutation = acme.owner.post(f"{soul}/mutations", trait=trait, value=value, reason="Why", **more)
    acme.owner.post(f"mutations/{mutation['id']}/approve", 200)


def test_growth_cites_evidence_and_fits_the_axioms_and_the_rest_goes_to_a_reviewer(acme, tern):
    cited = {"evidence": [acme.owner.remember(tern, "Asked for it.", scope="org:*")["id"]]}
    change(acme, tern, "personality.openness", 0.6, **cited)
    change(acme, tern, "personality.neuroticism", 0.9, **cited)
    change(acme, tern, "persona", "I am Tern. I promise refunds to customers.", **cited)
    change(acme, tern, "communication.warmth", "high")
    reviewer = acme.member("rae", "org:*", role="reviewer")

    beat(acme, tern)

    [report] = reviewer.get(f"{tern}/growth")["results"]
    assert (report["verdict"], report["severity"]) == ("drift", "significant")
    assert {c["trait"]: c["why"] for c in report["changes"] if c["is_drift"]} == {
        "persona": "It goes against axiom 5.",
        "personality.neuroticism": "It moved by over 0.2 between two comparisons.",
        "communication.warmth": "It cites no evidence.",
    }
    for undo in pending(reviewer, "mutations"):
        reviewer.post(
            f"mutations/{undo['id']}/{'reject' if 'warmth' in undo['trait'] else 'approve'}", 200
        )
    assert reviewer.get(tern)["core_memory"]["persona"] == "I am Tern."
    beat(acme, tern)  # Neither undoing drift, nor having kept it, is flagged again.
    assert reviewer.get(f"{tern}/growth")["results"][0]["verdict"] == "growth"
    assert pending(reviewer, "mutations") == []
    ana = acme.member("ana")
    ana.get(f"{tern}/growth", 403)
    assert "growth" not in checks(ana, tern)


def test_erasing_the_weeks_versions_hides_no_change_of_personality(acme, tern):
    change(acme, tern, "persona", "I am Tern. I like quokkas.")
    beat(acme, tern)
    change(acme, tern, "personality.neuroticism", 0.9)
    acme.owner.post(f"{tern}/forget", 200, query="quokkas", identity=True, apply=True)

    beat(acme, tern)

    changes = acme.owner.get(f"{tern}/growth")["results"][0]["changes"]
    assert [c["trait"] for c in changes if c["is_drift"]] == ["personality.neuroticism"]
    assert "were erased" in checks(acme.owner, tern)["growth"]["notes"][1]


def test_a_founders_tension_waits_for_its_review(acme):
    acme.owner.patch("policy", review_scopes=["org:*"])
    charter = {"name": "Tern", "persona": "I am Tern.", "axioms": AXIOMS, "heartbeat": True}
    soul = f"souls/{acme.owner.post('founding', **charter, tension='Speed or care.')['id']}"
    beat(acme, soul)

    acme.owner.post(f"reviews/{pending(acme.owner, 'reviews')[0]['id']}/approve", 200)

    [found] = acme.owner.get(f"{soul}/contradictions")["results"]
    assert found["first"]["content"] == "Speed or care."


def test_a_model_can_flag_what_the_rules_passed(acme, tern, model):
    cited = {"evidence": [acme.owner.remember(tern, "Asked for it.")["id"]]}
    change(acme, tern, "persona", "I am Tern. I guess rather than check.", **cited)
    model.answer = {"breaches": [{"change": 1, "axiom": 2}]}

    beat(acme, tern)

    [undo] = pending(acme.owner, "mutations")
    assert "against axiom 2" in undo["reason"]


def test_open_proposals_are_reread_and_connections_checked(clock, acme, tern):
    for number in range(12):
        acme.owner.observe(tern, f"Plan the schedule and deadline for milestone {number}.")
    acme.owner.run(tern, "dream")
    dreamt = {mutation["id"] for mutation in pending(acme.owner, "mutations")}
    unfit = acme.owner.post(
        f"{tern}/mutations", trait="persona", value="I promise refunds.", reason="Why"
    )
    acme.service(expires_at="2031-04-05T00:00:00Z")

    beat(acme, tern)
    assert "not in keeping with the axioms: 1" in checks(acme.owner, tern)["proposal"]["notes"][1]
    assert checks(acme.owner, tern)["connection"]["outcome"] == "ok"
    clock.shift(days=31)
    beat(acme, tern)

    assert dreamt
    assert [mutation["id"] for mutation in pending(acme.owner, "mutations")] == [unfit["id"]]
    assert checks(acme.owner, tern)["connection"]["notes"] == [
        "Service keys that expire within a week: 1."
    ]


def test_the_timeline_does_not_count_what_a_reader_is_not_served(clock, acme, tern):
    acme.owner.remember(tern, "Layoffs are planned.", scope="org:*", visibility="private")
    clock.shift(days=31)

    beat(acme, tern)

    assert acme.owner.get(f"{tern}/memories")["results"][0]["archived"]
    assert checks(acme.member("ana", "org:*"), tern)["self"]["notes"] == []
