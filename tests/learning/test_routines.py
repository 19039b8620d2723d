from datetime import datetime, timedelta
from functools import partial

import pytest
from django.utils import timezone

from memory.dreaming.selectors import material
from memory.dreaming.services import runs, stages
from soulkeep.tasks import follow_schedules
from tests.cast import all_rows, at_once, judged, read, run_due_jobs
from tests.console.visitor import Visitor

LONG_AGO = "2026-01-05T10:00:00Z"
UPSTREAM_KEYS = {
    *(
        "dreamed_at",
        "episodes_reviewed",
        "topic_clusters",
        "detected_procedures",
        "behavioral_trends",
    ),
    *("archived_count", "deduplicated_count", "graph_consolidation", "procedures_created"),
    *("evolution_insights", "duration_ms", "dry_run"),
}


def talk(caller, soul, **fields):
    """Three exchanges on each of two topics, the second later."""
    for topic in ("printer toner jam", "quarterly budget forecast"):
        for detail in ("annex", "basement", "cafeteria"):
            reply = "Restart the spooler service first." if "toner" in topic else f"Ask {detail}."
            caller.observe(soul, f"The {topic} in the {detail}", reply, **fields)


def plan_a_lot(caller, soul):
    caller.load(soul, [f"Plan the wombat{n} milestone" for n in range(10)], layer="episodic")


def started_by(caller, soul, query=""):
    follow_schedules()
    run_due_jobs()
    return [
        (run["routine"], run["trigger"]) for run in caller.get(f"{soul}/reports?{query}")["results"]
    ]


def test_a_dream_has_all_its_phases_and_is_safe_to_repeat(acme, soul):
    owner = acme.owner
    talk(owner, soul, occurred_at=LONG_AGO)
    owner.load(
        soul, ["Mira works at Norvik.", "mira works at NORVIK", "Mira no longer works at Norvik."]
    )
    owner.load(soul, ["Today Mira works at Norvik, and we like Norvik."], layer="social")
    owner.load(soul, [{"content": "Ordered paper", "entities": ["NORVIK"]}], layer="social")

    report = owner.run(soul, "dream")

    assert report.keys() >= UPSTREAM_KEYS
    assert {(t["topic"], t["episode_count"]) for t in report["topic_clusters"]} == {
        ("printer toner jam", 3),
        ("quarterly budget forecast", 3),
    }
    assert [(p["description"], p["frequency"]) for p in report["detected_procedures"]] == [
        ("Restart the spooler service first.", 3)
    ]
    assert {"Emerging topic: budget", "Declining topic: toner"} <= set(report["behavioral_trends"])
    counts = [
        report[name]
        for name in (
            "episodes_reviewed",
            "archived_count",
            "deduplicated_count",
            "procedures_created",
        )
    ]
    assert counts == [6, 6, 1, 1]
    assert report["graph_consolidation"]["merged_entities"] == [["NORVIK", "Norvik"]]
    assert sum("mira" in fact.lower() for fact in owner.facts(soul)) == 2
    assert owner.recalled(soul, "toner basement", layer="episodic")[0]["archived"]
    before = owner.contents(soul)
    assert owner.run(soul, "dream")["episodes_reviewed"] == 0
    again = owner.run(soul, "dream", since="2026-01-01")
    assert (again["episodes_reviewed"], again["procedures_created"], owner.contents(soul)) == (
        6,
        0,
        before,
    )
    assert owner.get(f"{soul}/verify")["valid"]


def test_a_dry_run_changes_nothing_but_foretells_the_dream(acme, soul, superuser):
    talk(acme.owner, soul, occurred_at=LONG_AGO)
    plan_a_lot(acme.owner, soul)
    run_due_jobs()
    before = all_rows(superuser)

    dry = acme.owner.run(soul, "dream", dry_run=True)

    changed = {row.split()[0] for row in all_rows(superuser) ^ before}
    assert changed <= {
        "cognition_run",
        "cognition_part",
        "cognition_finding",
        "orgs_job",
        "orgs_apikey",
    }
    real = acme.owner.run(soul, "dream")
    assert all(
        dry[key] == real[key] for key in UPSTREAM_KEYS - {"dreamed_at", "duration_ms", "dry_run"}
    )


def test_flags_leave_out_archiving_and_synthesis(acme, soul):
    talk(acme.owner, soul, occurred_at=LONG_AGO)
    plan_a_lot(acme.owner, soul)

    report = acme.owner.run(soul, "dream", archive=False, synthesize=False)

    assert (
        report["archived_count"],
        report["procedures_created"],
        report["evolution_insights"],
    ) == (0, 0, [])
    assert acme.owner.get("mutations")["results"] == []
    assert acme.owner.run(soul, "archive")["archived_count"] == 6


def test_a_pattern_that_spans_dreams_and_slices_is_found(acme, soul, monkeypatch):
    monkeypatch.setattr(stages, "a_slice", lambda memories, most=1: list(memories[:most]))
    monkeypatch.setattr(material, "SLICE_MEMORIES", 1)
    for places, sizes in [("ab", []), ("cd", [4])]:
        acme.owner.load(soul, [f"Printer toner jam {place}" for place in places], layer="episodic")
        report = acme.owner.run(soul, "dream")
        assert (
            report["episodes_reviewed"],
            [t["episode_count"] for t in report["topic_clusters"]],
        ) == (2, sizes)


def test_drift_becomes_one_proposal_that_quotes_nobody_and_can_be_approved(acme, soul):
    ana = acme.member("ana")
    acme.owner.patch(f"{soul}/evolution", mode="autonomous")
    plan_a_lot(ana, soul)

    seen = acme.owner.run(soul, "dream")
    ana.run(soul, "dream", since="2020-01-01")

    [proposal] = acme.owner.get("mutations")["results"]
    assert (proposal["trait"], proposal["new_value"], proposal["status"]) == (
        "personality.conscientiousness",
        0.55,
        "pending",
    )
    assert (seen["proposal_ids"], seen["episodes_reviewed"], seen["evolution_insights"]) == (
        [proposal["id"]],
        0,
        [],
    )
    assert "wombat" not in str(proposal)
    acme.owner.post(f"mutations/{proposal['id']}/approve", 200)
    assert acme.owner.get(soul)["dna"]["personality"]["conscientiousness"] == 0.55


def test_each_reader_sees_only_their_parts_of_a_report(acme, soul):
    ana, bo, cy = acme.member("ana", read("org:hr")), acme.member("bo"), acme.member("cy")
    for caller, word, where in [
        (ana, "quokka", {}),
        (bo, "numbat", {}),
        (acme.owner, "wombat", {"scope": "org:hr"}),
    ]:
        caller.load(
            soul, [f"The {word} enclosure {n}" for n in range(3)], layer="episodic", **where
        )
    assert bo.run(soul, "dream")["episodes_reviewed"] == 3

    path = f"{soul}/reports/{acme.owner.run(soul, 'dream')['id']}"

    assert {t["topic"] for t in ana.get(path)["dream"]["topic_clusters"]} == {
        "quokka enclosure",
        "wombat enclosure",
    }
    assert [t["topic"] for t in acme.owner.get(path)["dream"]["topic_clusters"]] == [
        "wombat enclosure"
    ]
    bo.get(path, 404)
    assert cy.get(f"{soul}/reports")["results"] == []


def test_what_some_readers_of_a_space_may_not_see_is_not_dreamt_of(acme, soul):
    for hidden in ({"visibility": "private"}, {"sensitivity": "restricted"}):
        acme.owner.load(
            soul, [f"Layoff list {n}" for n in range(3)], layer="episodic", scope="org:hr", **hidden
        )

    assert acme.owner.run(soul, "dream")["episodes_reviewed"] == 0


def test_erasing_a_turn_after_a_dream_leaves_its_word_in_no_table(acme, soul, superuser):
    for _ in range(2):
        acme.owner.observe(
            soul, "Printer toner jam again", "Restart the spooler service, then wait a minute."
        )
    said = "Printer toner jam again. I work at Zyxquokka."
    turn = acme.owner.observe(
        soul, said, "Restart the spooler service, then wait a minute, says Zyxquokka."
    )
    acme.owner.run(soul, "reflect")
    acme.owner.run(soul, "dream")
    assert len({row.split()[0] for row in all_rows(superuser) if "zyxquokka" in row.lower()}) >= 4

    acme.owner.post(f"{soul}/forget", 200, id=turn["memory_ids"][0], apply=True)
    acme.owner.run(soul, "dream")

    assert [row for row in all_rows(superuser) if "zyxquokka" in row.lower()] == []


def test_a_source_erased_in_mid_dream_leaves_nothing(acme, soul, superuser, monkeypatch):
    talk(acme.owner, soul)
    think = runs.dreaming.Reviewing.think

    def erase_meanwhile(stage):
        think(stage)
        acme.owner.post(f"{soul}/forget", 200, query="spooler", apply=True)

    monkeypatch.setattr(runs.dreaming.Reviewing, "think", erase_meanwhile)
    report = acme.owner.run(soul, "dream")

    assert (report["episodes_reviewed"], report["procedures_created"]) == (3, 0)
    assert [row for row in all_rows(superuser) if "spooler" in row] == []


def test_rival_dreams_and_rival_workers_make_one_set_of_changes(acme, soul):
    talk(acme.owner, soul)
    ids = [acme.owner.post(f"{soul}/dream", 202)["report_id"] for _ in range(2)]

    at_once(*(partial(runs.advance, acme.operator, each) for each in ids * 2))
    run_due_jobs()

    reports = [acme.owner.get(f"{soul}/reports/{each}")["dream"] for each in ids]
    assert sorted(report["episodes_reviewed"] for report in reports) == [0, 6]
    assert len(acme.owner.contents(soul, "layer=procedural")) == 1


def test_reflection_needs_no_model(acme, soul):
    talk(acme.owner, soul)
    acme.owner.observe(
        soul,
        "Please fix the broken Python deploy on server 12 at Norvik, it is useless and I am "
        "furious!",
    )
    assert acme.owner.run(soul, "reflect", dry_run=True)["themes"]
    assert acme.owner.get(f"{soul}/events")["results"] == []

    report = acme.owner.run(soul, "reflect")
    acme.owner.observe(soul, "Another printer toner jam")
    acme.owner.run(soul, "reflect")

    assert set(report["themes"]) == {"printer toner jam", "quarterly budget forecast"}
    assert "frustration in 1" in report["emotional_patterns"]
    assert "technical helper" in report["self_insight"]
    page = acme.owner.get(f"{soul}/events?limit=1")
    events = page["results"] + acme.owner.get(page["next"])["results"]
    assert [(e["theme"], e["episode_count"]) for e in events] == [
        ("printer toner jam", 4),
        ("quarterly budget forecast", 3),
    ]
    assert (
        "> Most of my work here is as technical helper."
        in acme.owner.get(f"{soul}/prompt")["prompt"]
    )


def test_a_cron_line_runs_once_in_the_orgs_time_zone_and_skips_idle_spaces(
    acme, soul, time_machine
):
    time_machine.move_to(datetime.fromisoformat("2027-03-01T12:00+09:00"), tick=False)
    acme.owner.patch("org", time_zone="Asia/Tokyo")
    own = acme.soul("Own")
    acme.owner.put("schedules", routine="reflect")
    saved = acme.owner.put("schedules", routine="dream", soul="Own", cron="30 5 * * *")
    assert saved["next_at"] == "2027-03-02T05:30:00+09:00"
    for each in (soul, own):
        acme.owner.remember(each, "Likes tea")
    assert started_by(acme.owner, soul) == []

    time_machine.shift(timedelta(hours=15))
    at_once(follow_schedules, follow_schedules)

    assert (started_by(acme.owner, soul), started_by(acme.owner, own)) == (
        [("dream", "schedule")],
        [],
    )
    time_machine.shift(timedelta(days=3))
    assert started_by(acme.owner, soul) == started_by(acme.owner, own) == [("dream", "schedule")]


def test_volume_and_idleness_start_runs_but_not_for_a_paused_person(acme, soul, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    acme.owner.put("schedules", routine="dream", after_exchanges=2)
    acme.owner.put("schedules", routine="reflect", idle_minutes=10)
    ana = acme.member("ana")
    for caller in (ana, ana, acme.owner):
        caller.observe(soul, "Printer toner")
    ana.post("pause", 200, paused=True)
    assert started_by(acme.owner, soul) == []

    acme.owner.observe(soul, "Budget forecast")
    assert started_by(acme.owner, soul) == [("dream", "volume")]
    time_machine.shift(600)

    for _ in range(2):
        assert started_by(acme.owner, soul) == [("reflect", "idleness"), ("dream", "volume")]
    assert started_by(ana, soul) == []


@pytest.mark.parametrize(
    "cron", ["often", "* * * * * *", "0 0 30 2 *", "61 * * * *", "*/0 * * * *", "² * * * *"]
)
def test_a_bad_cron_line_is_refused(acme, cron):
    assert (
        acme.owner.put("schedules", 400, routine="dream", cron=cron)["errors"][0]["field"] == "cron"
    )


def test_health_cleanup_and_repair_stay_in_one_persons_space(acme, soul):
    ana, owner = acme.member("ana"), acme.owner
    for caller in (ana, owner):
        caller.load(
            soul, ["Likes green tea.", "likes green tea", {"content": "Slight", "importance": 1}]
        )
        caller.remember(soul, "Scored 0.04 as technical_helper.", layer="procedural", importance=3)
        caller.observe(soul, "I use Vim. Mira works at Norvik.")
    theirs = owner.get(f"{soul}/health")
    assert (
        theirs["duplicates"],
        theirs["stale_evals"],
        theirs["low_importance"],
        theirs["healthy"],
    ) == (1, 1, 1, False)

    assert (
        ana.post(f"{soul}/cleanup", 200, low_importance=1).items()
        >= {"status": "dry_run", "total_items": 3}.items()
    )
    assert ana.get(f"{soul}/health") == theirs
    hold = owner.post("holds", reason="Case", user_id=ana.user_id)
    ana.post(f"{soul}/cleanup", 409, apply=True)
    owner.delete(f"holds/{hold['id']}")
    assert ana.post(f"{soul}/cleanup", 200, apply=True)["removed"] == 2
    graph = ana.get(f"{soul}/graph")
    ana.post(
        f"{soul}/repair",
        200,
        clear_skills=True,
        clear_evals=True,
        rebuild_graph=True,
        reset_energy=True,
    )
    run_due_jobs()

    assert (
        ana.get(f"{soul}/health").items()
        >= {"healthy": True, "skills": 0, "eval_history": 0}.items()
    )
    assert (ana.get(f"{soul}/graph"), owner.get(f"{soul}/health")) == (graph, theirs)
    assert owner.get(f"{soul}/verify")["valid"]


def test_erasing_all_of_my_memory_takes_what_was_learnt_too(acme, soul, superuser):
    talk(acme.owner, soul)
    acme.owner.run(soul, "reflect")
    assert (
        "printer toner jam"
        in acme.owner.send("POST", "exports").getvalue().decode().partition('"learnt"')[2]
    )

    Visitor(acme.owner, acme).post("my-memory/erase/", value="all")

    assert {row.split()[0] for row in all_rows(superuser) if row.startswith("cognition")} == {
        "cognition_run"
    }


@pytest.mark.journey
def test_the_commands(acme, globex, soul, command):
    def run(verb, *arguments):
        outcome = command("soul", verb, "Aria", *arguments, "--user", "kim", "--org", "acme")
        assert outcome.code == 0, outcome.err
        return outcome.out

    sides = [
        "--user-input",
        "I use [red]Python[/red]. I work at Norvik.",
        "--agent-output",
        "Restart the spooler service.",
    ]
    for _ in range(3):
        assert "Mood: neutral" in run("observe", *sides, "--occurred-at", LONG_AGO)
    assert "Norvik" in run("graph", "user", "--to", "norvik")
    assert "Completeness" in run("evaluate", *sides)
    assert "Could not judge completeness" in run("learn", *sides)
    judged(acme.service("org:*"), soul, "learn", user_id="kim")
    assert "python" in run("reflect").lower()
    assert "Episodes" in run("events", "-n", 1)
    assert "Restart the spooler" in run("dream", "--dry-run", "--no-archive")
    assert "3" in run("archive-episodes")
    assert "excited" in run("feel", "--mood", "excited", "--energy", "-10")
    assert "Mood: excited. Energy: 90%" in run("prompt")
    assert "Interactions  4" in run("bond", "--strengthen", 5)
    assert "Would remove: 2" in run("cleanup")
    assert "Removed: 2" in run("cleanup", "--apply", "--auto")
    assert "rebuild graph" in run("repair", "--rebuild-graph", "--reset-bond")
    for verb, shown in {
        "skills": "technical_helper",
        "health": "50.0",
        "self-model": "Insight",
        "reports": "reflect",
    }.items():
        assert shown in run(verb)
    globex.soul()
    assert len(command("soul", "dream", "--all", "--json").json) == 2
    assert command("soul", "dream", "--all") == (0, "", "")
    assert len(acme.service("org:*").contents(soul, "user_id=kim&layer=procedural")) == 1
    assert command("soul", "dream", "Aria", "--org", "acme", "--json").json.keys() >= UPSTREAM_KEYS
    assert "--all" in command("soul", "dream").sentence
    assert (
        command("schedule", "set", "dream", "--cron", "0 1 * * *", "--org", "acme", "--json").json[
            0
        ]["explanation"]
        == "At 01:00 every day"
    )
    assert "0 3 * * *" in command("schedule", "reset", "dream", "--org", "acme").out


def test_the_console(acme, soul):
    visitor, page = Visitor(acme.owner, acme), f"{soul}/"
    for _ in range(3):
        sent = {
            "user_input": "I work at Norvik on the printer toner.",
            "agent_output": "Restart the spooler service.",
        }
        shown = visitor.post(f"{page}exchange/", then="observe", **sent)
    run_due_jobs()
    assert "Significance" in shown
    assert "Completeness" in visitor.post(f"{page}exchange/", then="evaluate", **sent)
    assert "<circle" in visitor.get(f"{page}graph/", entity="Norvik")
    assert "No memory that you can see names it" in visitor.get(f"{page}graph/", entity="Altura")
    for routine, found in [("reflect", "norvik printer"), ("dream", "Restart the spooler")]:
        assert "Not finished yet" in visitor.post(f"{page}reports/start/", value=routine)
        run_due_jobs()
        assert found in visitor.get(
            f"{page}reports/{acme.owner.get(f'{soul}/reports')['results'][0]['id']}/"
        )
    assert "<dd>Curious</dd>" in visitor.post(f"{page}feel/", mood="curious")
    acme.owner.remember(soul, "Scored 0.04 as technical_helper.", layer="procedural", importance=3)
    assert "would remove: 1" in visitor.post(f"{page}health/tend/", task="preview")
    assert "At 05:00 every day; after 7 exchanges" in visitor.post(
        "schedules/", routine="dream", cron="0 5 * * *", after_exchanges=7
    )
    assert "Must be five fields" in visitor.post("schedules/", 400, routine="dream", cron="soon")
    saved = visitor.post(
        "engine/", provider="anthropic", model="any", api_key="s3cret", daily_tokens=0
    )
    assert ("Stored" in saved, "s3cret" in saved) == (True, False)
    assert "api.anthropic.com" in visitor.get("my-memory/")
