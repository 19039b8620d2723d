import json

from memory.inner_life.seed_file import Seed
from memory.models import Item
from tests.cast import all_rows, at_once, run_due_jobs
from tests.ciphertext import column
from tests.inner_life.conftest import AXIOMS, beat, pending, tick
from tests.inner_life.test_rules import BRACED

FACTS = [
    f"Supplier {name} delivers on request."
    for name in ["Alder", "Birch", "Cedar", "Elm", "Fir", "Gum", "Hazel", "Ivy"]
]
CONDENSED = {
    "memories": [{"topic": "suppliers", "text": "Alder, Birch and Cedar deliver on request."}],
    "state": ["supplier requests"],
}


def seed(caller, soul):
    return caller.get(f"{soul}/seed")["seed"]


def consolidate(acme, clock):
    tick(acme)
    clock.shift(hours=4)
    tick(acme)


def test_a_seed_is_per_reader_current_and_about_4_kb(acme, tern):
    ana, bo = acme.member("ana", "org:hr"), acme.member("bo")
    acme.owner.remember(tern, "Pay day is the 25th.", scope="org:hr")
    core = ana.remember(tern, "Is allergic to nuts.")
    ana.patch(f"{tern}/memories/{core['id']}", pinned=True)
    ana.load(tern, [f"Fact number {n}, {'and more ' * 30}" for n in range(60)], importance=1)
    ana.remember(tern, "A rumour.", confidence=0.2, importance=10)

    hers = seed(ana, tern)

    assert 3500 < len(hers.encode()) <= 4096
    assert Seed.read(hers).axioms == Seed.read(seed(bo, tern)).axioms == AXIOMS
    assert Seed.read(hers).entries[0][::5] == ("core", "Is allergic to nuts.")
    assert "Pay_day" in hers
    assert "rumour" not in hers
    assert Seed.read(seed(bo, tern)).entries == []
    ana.post(f"{tern}/forget", 200, id=core["id"], apply=True)
    assert "nuts" not in seed(ana, tern)


def test_a_model_condenses_a_space_and_that_goes_with_any_source(
    clock, acme, tern, model, superuser
):
    ana, bo, model.answer = acme.member("ana"), acme.member("bo"), CONDENSED
    ids = ana.load(tern, [*FACTS, "Is allergic to nuts."])
    ana.patch(f"{tern}/memories/{ids[-1]}", pinned=True)
    bo.remember(tern, "Keeps bees.")

    consolidate(acme, clock)

    [asked] = [a.text for a in model.asked if "Condense" in a.text]
    assert "Alder" in asked
    assert not any(word in asked for word in ("nuts", "bees", "refunds"))
    assert [e.text for e in Seed.read(seed(ana, tern)).entries] == [
        "Is allergic to nuts.",
        CONDENSED["memories"][0]["text"],
    ]
    assert "now:supplier_requests" in seed(ana, tern)
    assert "Alder" not in seed(bo, tern)
    bo.post(f"{tern}/forget", 200, query="bees", apply=True)
    assert ana.get(f"{tern}/seed")["is_condensed"]
    ana.post(f"{tern}/forget", 200, query="Birch", apply=True)
    assert [row for row in all_rows(superuser) if "Birch" in row] == []


def test_what_was_condensed_ages_out_with_its_sources(clock, acme, tern, model):
    model.answer = CONDENSED
    acme.owner.load(tern, FACTS)
    consolidate(acme, clock)
    assert "Alder" in seed(acme.owner, tern)

    clock.shift(days=31)
    beat(acme, tern)

    assert "supplier" not in seed(acme.owner, tern).lower()


def test_nothing_is_kept_of_a_source_erased_while_the_model_thinks(
    clock, acme, tern, model, superuser
):
    acme.owner.load(tern, FACTS)

    def erase_meanwhile(asked):
        at_once(lambda: acme.owner.post(f"{tern}/forget", 200, query="Birch", apply=True))
        return CONDENSED

    model.answer = erase_meanwhile
    consolidate(acme, clock)

    assert any("Birch" in asked.text for asked in model.asked)
    assert [row for row in all_rows(superuser) if "Birch" in row] == []


def test_three_invalid_answers_stop_the_model_until_an_admin_resumes_it(clock, acme, tern, model):
    def condense(answer):
        model.reset()
        model.answer = answer
        acme.owner.remember(tern, f"News {len(acme.owner.contents(tern))}")
        consolidate(acme, clock)
        return sum("Condense" in asked.text for asked in model.asked)

    acme.owner.load(tern, FACTS)
    invented = {"memories": [{"topic": "x", "text": "Owns a yacht in Monaco."}]}

    assert [condense(a) for a in (CONDENSED, invented, "prose", {}, CONDENSED)] == [1, 1, 1, 1, 0]
    assert "Alder,_Birch" in seed(acme.owner, tern)  # The last good one stands.
    assert acme.owner.get(f"{tern}/features")["is_condensing_stopped"]
    acme.owner.patch(f"{tern}/features", resume_condensing=True)
    assert condense(CONDENSED) == 1


def test_an_imported_seed_gives_axioms_and_memories_that_await_review(acme, superuser):
    report = acme.owner.upload(
        "souls/import", "SEED.md", BRACED.replace("\n", "\r\n").encode("utf-8-sig"), 201
    )

    soul, ana = f"souls/{report['id']}", acme.member("ana", "org:*")
    assert acme.owner.get(soul)["axioms"] == ["truth>comfort", "ask first"]
    assert "BONDS, PLANS" in report["warnings"][0]
    assert ana.contents(soul) == set()
    for review in pending(acme.owner, "reviews"):
        acme.owner.post(f"reviews/{review['id']}/approve", 200)
    assert [e[:3] for e in Seed.read(seed(ana, soul)).entries] == [
        ("core", 0.9, 4),
        ("active", 0.5, 0),
    ]
    assert "ola" not in seed(ana, soul)


def test_an_exported_seed_comes_back_the_same(acme, globex, tern):
    acme.owner.remember(tern, "Uses snake_case {and} a|b.")
    exported = acme.owner.send("GET", f"{tern}/export?format=seed").getvalue()

    copy = globex.owner.upload("souls/import", "tern-SEED.md", exported, 201)

    assert globex.owner.get(f"souls/{copy['id']}")["axioms"] == AXIOMS
    [review] = pending(globex.owner, "reviews")
    assert review["memory"]["content"] == "Uses snake_case {and} a|b."


def test_erasing_a_person_takes_the_kept_file_of_their_seed(acme, tern, superuser):
    ana, bo = acme.member("ana"), acme.member("bo")
    for member, notes in [(ana, "Fears heights."), (bo, "Keeps bees.")]:
        member.patch(f"{tern}/core", 202, human=notes)
        acme.owner.post(f"mutations/{pending(acme.owner, 'mutations')[0]['id']}/approve", 200)
        theirs = seed(member, tern).replace("name:Tern", f"name:{notes[:5]}")
        acme.owner.upload("souls/import", "SEED.md", theirs.encode(), 201)

    acme.owner.delete(f"people/{ana.user_id}", 202)
    run_due_jobs()

    kept = " ".join(filter(None, column(superuser, Item, "words").values()))
    assert ("heights" in kept, "bees" in kept) == (False, True)


def test_soul_md_carries_the_axioms_first_and_brings_them_back(acme, globex, tern):
    exported = acme.owner.send("GET", f"{tern}/export?format=soul-md").getvalue()

    copy = globex.owner.upload("souls/import", "SOUL.md", exported, 201)

    assert exported.index(AXIOMS[-1].encode()) < exported.index(b"I am Tern.")
    assert globex.owner.get(f"souls/{copy['id']}")["axioms"] == AXIOMS
    assert not any("not read" in warning for warning in copy["warnings"])


def test_a_section_too_long_to_be_axioms_is_reported_as_unread(acme):
    text = f"# Axioms\n\n{'Be kind. ' * 40}\n\n# Persona\n\nI help.\n"

    report = acme.owner.upload("souls/import", "SOUL.md", text.encode(), 201)

    assert acme.owner.get(f"souls/{report['id']}")["axioms"] == []
    assert "Sections that were not read: axioms." in report["warnings"]


def test_a_knowledge_graph_merges_reports_bad_lines_and_leaves_per_reader(acme, soul):
    ola = {
        "type": "entity",
        "name": "Ola",
        "entityType": "person",
        "observations": ["leads audits"],
    }
    wren = {"type": "entity", "name": "Wren", "entityType": "agent", "observations": []}
    link = {"type": "relation", "from": "Ola", "to": "Wren", "relationType": "founded"}
    more = ola | {"name": "OLA", "observations": ["leads audits", "likes rowing"]}
    lines = [*map(json.dumps, [ola, wren, link, link, more]), "{broken", '{"type": "entity"}']
    ana, bo, file = acme.member("ana"), acme.member("bo"), "\r\n".join(lines).encode()

    first, again = (ana.upload(f"{soul}/memories/import", "graph.jsonl", file, 201) for _ in "12")

    def exported(caller):
        text = caller.send("GET", f"{soul}/export?format=knowledge-graph").getvalue()
        return list(map(json.loads, text.splitlines()))

    assert (first["imported"], again["imported"]) == ({"semantic": 4}, {"semantic": 0})
    assert (
        "Line 6: Is no entity or relation. Line 7: name: This field is required."
        in first["warnings"][0]
    )
    assert exported(ana) == [ola | {"observations": more["observations"]}, wren, link]
    assert exported(bo) == exported(acme.owner) == []
    assert ana.recall(soul, "rowing")[0] == "Ola: likes rowing"


def test_a_card_is_the_same_for_everyone_and_keeps_text_as_text(acme, command):
    soul, ana = acme.soul("*Wren* <b>"), acme.member("ana", "org:*")
    acme.owner.remember(soul, "The office opens at nine.", scope="org:*")
    blank = ana.get(f"{soul}/card")
    ana.remember(soul, "Is moving house.", scope="org:*", user_id=ana.user_id)
    acme.owner.remember(soul, "Bonuses are due.", scope="org:hr")
    ana.observe(soul, "I am furious about this terrible delay!")

    assert ana.get(f"{soul}/card") == acme.owner.get(f"{soul}/card") == blank
    assert blank["facts"]["memories"] == 1
    assert blank["card"].startswith("# \\*Wren\\* \\<b\\>\n")
    assert "Shared memories" in command("soul", "card", soul[6:]).out


def test_a_graph_tells_an_admin_nothing_of_a_members_memory_and_keeps_c_from_c_sharp(acme, soul):
    ana = acme.member("ana")
    lines = [
        {"type": "entity", "name": n, "entityType": "", "observations": [n]} for n in ("C", "C#")
    ]
    file = "\n".join(map(json.dumps, lines)).encode()
    ana.upload(f"{soul}/memories/import", "graph.jsonl", file, 201)

    probe = acme.owner.upload(
        f"{soul}/memories/import", "graph.jsonl", file, user_id=ana.user_id, dry_run="true"
    )

    assert (probe["imported"], probe["warnings"]) == ({"semantic": 2}, [])
    exported = ana.send("GET", f"{soul}/export?format=knowledge-graph").getvalue().splitlines()
    assert [json.loads(line)["observations"] for line in exported] == [["C"], ["C#"]]
