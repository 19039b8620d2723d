"""Where an import puts things, who sees them, and what erases them."""

import json

import pytest

from governance.schemas import SignedCheckpoint
from governance.selectors.verification import verify_org
from tests.cast import all_rows, at_once, read, run_due_jobs
from tests.console.visitor import Visitor
from tests.portability.files import (
    bring,
    download,
    entries,
    export,
    parsed,
    path_of,
    soul_file,
    unzipped,
)

WORD = "zyxquokka"
ASYNC = {"Prefer": "respond-async"}


def lived_in():
    """Ana's word is in every part that has no owner."""
    times = {"start_time": "2026-01-01T00:00:00", "end_time": "2026-01-02T00:00:00"}
    return soul_file(
        {"content": f"Ana keeps a {WORD}", "user_id": "user-ana", "abstract": WORD},
        {"content": "Bo grows leeks", "user_id": "user-bo"},
        {"content": "The gate shuts at six", "visibility": "public"},
        document={
            "skills": [{"id": name, "name": name} for name in (WORD, "leeks")],
            "evaluation_history": [
                {"rubric_id": WORD, "overall_score": 1, "criterion_results": []}
            ],
            "bonds_per_user": {"user-ana": {"bond_strength": 70}},
            "x-notes": WORD,
        },
        **{
            "memory/graph.json": {
                "entities": {WORD: "pet", "Leeks": "crop"},
                "edges": [{"source": "user", "target": WORD, "relation": "keeps"}],
            },
            "memory/self_model.json": {
                "self_images": {WORD: {"evidence_count": 9}},
                "relationship_notes": {"self_insight": WORD},
                "domain_keywords": {"pets": [WORD]},
            },
            "memory/general_events.json": [{"theme": WORD, "episode_ids": ["m0", "m1"]}],
            "memory/archives.json": [
                {"id": "a", "summary": "Ana keeps one", "memory_refs": ["m0"], **times}
            ],
            "plugin/notes.txt": WORD,
        },
    )


def seen_by(caller, soul, query=""):
    routes = ("skills", "graph", "self-model", "prompt", "events")
    shown = [caller.get(f"{soul}/{route}?{query}") for route in routes]
    return str([shown, unzipped(download(caller, f"{soul}/export?whole=false&{query}"))])


def holders(superuser, word=WORD):
    return {
        row.split()[0] for row in all_rows(superuser) if word in row or word.encode().hex() in row
    }


def test_only_an_admin_imports_and_a_dry_run_stores_nothing(acme, superuser):
    for caller in (acme.member("bo", "org:*"), acme.service("org:*")):
        bring(caller, lived_in(), 403)
    before = all_rows(superuser)

    preview = bring(acme.owner, lived_in(), 200, dry_run="true")

    assert all_rows(superuser) == before
    report = bring(acme.owner, lived_in())
    assert preview == report | {"id": None, "attachment_id": None, "dry_run": True}


def test_a_did_is_unique_in_an_org_and_a_copy_gets_another(acme, globex, command, tmp_path):
    outcomes = at_once(*[lambda: bring(acme.owner, lived_in(), {201, 409})] * 2)
    [first], [refusal] = ([o for o in outcomes if ("did" in o) == won] for won in (True, False))

    assert "as a copy" in refusal["detail"]
    (tmp_path / "a.soul").write_bytes(lived_in())
    assert "set --copy" in command("soul", "import", tmp_path / "a.soul", "--org", "acme").sentence
    copy = bring(acme.owner, export(acme.owner, path_of(first), private_key=True), copy="true")
    assert (copy["name"], copy["did"] == first["did"], copy["chain"]["is_continued"]) == (
        "Mote (copy)",
        False,
        False,
    )
    assert acme.owner.get(f"{path_of(copy)}/verify")["valid"]
    assert bring(globex.owner, lived_in())["did"] == first["did"]


def test_people_can_be_mapped_to_members(acme):
    ana, bo = acme.member("ana", "org:*"), acme.member("bo", "org:*")
    assert (
        "Nobody here is named"
        in bring(acme.owner, lived_in(), 400, users="user-ana=anna@acme.example")["detail"]
    )

    soul = path_of(bring(acme.owner, lived_in(), users=json.dumps({"user-ana": ana.user_id})))

    assert ana.contents(soul) == {f"Ana keeps a {WORD}", "The gate shuts at six"}
    assert ana.get(f"{soul}/bond")["bond_strength"] == 70
    assert bo.contents(soul) == acme.owner.contents(soul) == {"The gate shuts at six"}


def test_nothing_is_imported_for_someone_who_has_paused(acme):
    ana = acme.member("ana")
    ana.post("pause", 200)

    assert "paused" in bring(acme.owner, lived_in(), 409, users=f"user-ana={ana.user_id}")["detail"]


def test_times_with_no_offset_are_read_in_the_stated_zone(acme):
    file = soul_file(
        {"content": "a", "created_at": "2026-07-01T12:00:00"},
        {"content": "b", "created_at": "2026-07-01T12:00:00+02:00"},
    )

    soul = path_of(bring(acme.owner, file, time_zone="America/New_York"))

    times = {m["content"]: m["occurred_at"] for m in acme.owner.get(f"{soul}/memories")["results"]}
    assert times == {"a": "2026-07-01T16:00:00Z", "b": "2026-07-01T10:00:00Z"}
    written = entries(parsed(export(acme.owner, soul, time_zone="Asia/Tokyo")))
    assert [e["created_at"] for e in written] == ["2026-07-01T19:00:00", "2026-07-02T01:00:00"]


def test_an_entry_never_lands_wider_than_its_file_said(acme):
    placed = {"own": [], "pay": ["org:hr:pay"], "new": ["org:hr:new"], "odd": ["Sales Team"]}
    file = soul_file(
        *(
            {"content": name, "scope": scope, "visibility": "public"}
            for name, scope in placed.items()
        ),
        {"content": "hers", "scope": ["org:*"], "user_id": "ana"},
    )

    soul = path_of(bring(acme.owner, file, scope="org:hr:*"))

    assert acme.service(read("org:hr")).contents(soul) == {"own"}
    assert acme.service(read("org:*")).contents(soul) == {"own", "pay", "new"}
    acme.service("org:sales:*").get(soul, 404)
    assert acme.owner.get("journal/verify")["valid"]


def test_what_has_no_owner_is_for_admins_until_it_is_reviewed(acme):
    bo, agent = acme.member("bo", "org:*"), acme.service("org:*")
    report = bring(acme.owner, lived_in())
    soul, attachment = path_of(report), f"attachments/{report['attachment_id']}"

    assert WORD in seen_by(acme.owner, soul)
    assert WORD not in seen_by(bo, soul) + seen_by(agent, soul, "user_id=user-bo")
    assert WORD not in str(acme.owner.get(f"{soul}/.well-known/agent-card.json"))
    bo.post(f"{attachment}/release", 403)
    for item in acme.owner.get(f"{attachment}/items")["results"]:
        if item["content"] and WORD in item["key"] + item["content"]:
            acme.owner.delete(f"{attachment}/items/{item['id']}")
    acme.owner.post(f"{attachment}/release", 200)

    assert "leeks" in seen_by(bo, soul)
    assert WORD not in seen_by(bo, soul)
    assert "leeks" not in seen_by(agent, soul, "user_id=stranger").lower()


def test_with_no_owned_entry_it_needs_no_review(acme):
    soul = path_of(
        bring(
            acme.owner,
            soul_file({"content": "a"}, document={"skills": [{"id": "a", "name": "Weeding"}]}),
        )
    )

    assert "Weeding" in seen_by(acme.member("bo", "org:*"), soul)


def test_what_one_person_taught_it_is_held_when_it_comes_back_as_json(acme, globex, soul):
    acme.owner.observe(soul, "I use Python to debug the database.", "Try the query planner first.")

    copy = path_of(bring(globex.owner, export(acme.owner, soul, format="json"), 201, "a.json"))

    assert "python" in seen_by(globex.owner, copy).lower()
    assert "python" not in seen_by(globex.member("bo", "org:*"), copy).lower()


@pytest.mark.parametrize("by", ["person", "query", "id", "own"])
def test_erasure_reaches_all_that_came_in_the_file(acme, superuser, by):
    ana = acme.member("ana", "org:*")
    report = bring(acme.owner, lived_in(), users=f"user-ana={ana.user_id}")
    soul = path_of(report)
    acme.owner.post(f"attachments/{report['attachment_id']}/release", 200)
    waiting = acme.owner.expect(202, "GET", f"{soul}/export", None, ASYNC)["job_id"]
    run_due_jobs()
    assert holders(superuser) >= {"memory_memory", "memory_item", "portability_original"}

    if by == "person":
        acme.owner.delete(f"people/{ana.user_id}", 202)
        run_due_jobs()
    elif by == "own":
        Visitor(ana, acme).post("my-memory/erase/", value="all")
    else:
        [hers] = ana.recalled(soul, WORD, limit=1)
        ana.post(f"{soul}/forget", 200, apply=True, **{by: hers["id"] if by == "id" else WORD})

    assert holders(superuser) | holders(superuser, "Ana keeps") == set()
    acme.owner.get(f"jobs/{waiting}/file", 404)
    assert acme.owner.get(f"{soul}/skills")["total"] == (by in {"query", "id"})
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_a_members_export_holds_only_what_they_may_see(acme, planted, soul):
    bo = acme.member("bo", "org:sales:*")
    bo.remember(soul, "Mine")
    acme.owner.remember(soul, "Ours", scope="org:sales")
    acme.owner.remember(soul, "Admins only", scope="org:sales", visibility="private")

    members = parsed(download(bo, f"{soul}/export"))

    assert {entry["content"] for entry in entries(members)} == {"Mine", "Ours"}
    assert not [
        secret for secret in [*planted.hidden, *planted.personal] if secret in str(members).lower()
    ]
    assert not [name for name in members if name.startswith(("keys/", "trust_chain/"))]
    bo.get(f"{soul}/export?private_key=true", 403)
    bo.get(f"{soul}/export?user_id={planted.ana.user_id}", 403)
    acme.member("cy", role="auditor").get(f"{soul}/export", 403)


def test_an_admins_whole_export_is_journaled_and_shown_to_members(acme, soul):
    ana = acme.member("ana")
    ana.remember(soul, WORD)
    assert WORD not in str(unzipped(export(acme.owner, soul, whole=False)))
    assert "was exported" not in Visitor(ana, acme).get("my-memory/")

    assert WORD in str(unzipped(download(acme.owner, f"{soul}/export")))

    told = [
        e["payload"]["whole"] for e in acme.owner.get("journal?action=soul.exported")["results"]
    ]
    assert sorted(told) == [False, True]
    assert "A whole soul was exported" in Visitor(ana, acme).get("my-memory/")


def test_a_soul_is_deleted_with_all_that_is_its_own(acme, superuser, command):
    soul, other = path_of(bring(acme.owner, lived_in())), acme.soul()
    acme.service().observe(soul, f"I work at {WORD.title()}.", user_id="user-ana")
    checkpoint = acme.owner.post("checkpoints")
    hold = acme.owner.post("holds", reason="A case", user_id="user-bo")
    acme.owner.delete(soul, 409)
    acme.owner.delete(f"holds/{hold['id']}")
    acme.member("bo", "org:*").delete(soul, 403)
    assert "root soul" in command("soul", "delete", "Root", "--yes").sentence

    acme.owner.delete(soul)

    run_due_jobs()
    assert holders(superuser) == set()
    assert holders(superuser, soul.removeprefix("souls/")) == {
        "orgs_journalentry",
        "orgs_job",
        "governance_checkpoint",
    }
    assert {job["status"] for job in acme.owner.get("jobs")["results"]} == {"done"}
    assert verify_org(
        acme.operator,
        SignedCheckpoint.parse({k: checkpoint[k] for k in SignedCheckpoint.model_fields}),
    ).valid
    assert acme.owner.get(f"{other}/verify")["valid"]
    bring(acme.owner, lived_in())


def test_a_preview_is_no_search_of_a_held_attachment(acme):
    bo = acme.member("bo", "org:*")
    soul = path_of(bring(acme.owner, lived_in(), users=f"user-bo={bo.user_id}"))

    assert bo.post(f"{soul}/forget", 200, query=WORD)["also"] == {}
    assert acme.owner.post(f"{soul}/forget", 200, query=WORD)["also"]["attachments"] > 1


def test_a_hold_on_anyone_whom_the_file_names_keeps_its_attachment(acme):
    ana = acme.member("ana", "org:*")
    soul = path_of(bring(acme.owner, lived_in(), users=f"user-ana={ana.user_id}"))
    acme.owner.post("holds", reason="A case", user_id="user-bo")

    ana.post(f"{soul}/forget", 409, query=WORD, apply=True)
    acme.owner.delete(f"people/{ana.user_id}", 202)
    run_due_jobs()

    assert WORD in str(acme.owner.get(f"{soul}/skills"))


def test_the_human_text_of_a_soul_with_one_person_is_theirs(acme, superuser):
    core = {"memory/core.json": {"persona": "I help.", "human": f"Keeps a {WORD}"}}
    soul = path_of(bring(acme.owner, soul_file({"content": "a", "user_id": "ana"}, **core)))
    agent = acme.service("org:*")

    assert WORD in agent.get(f"{soul}/prompt?user_id=ana")["prompt"]
    assert WORD not in seen_by(agent, soul, "user_id=bo")
    assert parsed(export(acme.owner, soul))["memory/core.json"] == core["memory/core.json"]
    acme.owner.delete("people/ana", 202)
    run_due_jobs()
    assert holders(superuser) == set()
    assert "`human` text" in str(bring(acme.owner, soul_file(name="Two", **core))["warnings"])


def test_two_names_for_one_person_keep_both_bonds(acme):
    bonds = {
        "a": {"bond_strength": 20, "interaction_count": 2},
        "b": {"bond_strength": 80, "interaction_count": 3},
    }
    users = f"a={acme.owner.user_id},b={acme.owner.user_id}"

    soul = path_of(bring(acme.owner, soul_file(document={"bonds_per_user": bonds}), users=users))

    bond = acme.owner.get(f"{soul}/bond")
    assert (bond["bond_strength"], bond["interaction_count"]) == (80, 5)


def test_forgetting_a_fact_takes_every_one_that_it_retired(acme):
    earlier = [{"content": "Old", "superseded_by": successor} for successor in ("m3", "m2", "m3")]
    soul = path_of(bring(acme.owner, soul_file(*earlier, {"content": "New"})))
    assert [e["superseded_by"] for e in entries(parsed(export(acme.owner, soul)))] == [
        "m3",
        "m2",
        "m3",
        None,
    ]

    assert acme.owner.post(f"{soul}/forget", 200, query="New", apply=True)["count"] == 4


def test_a_card_has_no_skill_from_a_memory_that_only_admins_see(acme, soul, superuser):
    acme.owner.observe(soul, "I use Python to debug the database.", "Try it.", scope="org:*")
    card = f"{soul}/.well-known/agent-card.json"
    assert "Python" in str(acme.owner.get(card))

    superuser.execute("UPDATE memory_memory SET visibility = 'private'")

    assert "Python" not in str(acme.owner.get(card))
