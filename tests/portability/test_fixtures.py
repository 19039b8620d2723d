"""Files that the `soul` tool wrote, against the values in their README."""

import json
from collections import Counter

import pytest

from tests.cast import run_due_jobs
from tests.portability.files import (
    bring,
    bring_fixture,
    entries,
    export,
    fixture,
    parsed,
    path_of,
    unmarked,
    unzipped,
)

JUNIPER = "did:soul:juniper-8b8e53"
LIVED_IN = {"episodic": 7, "semantic": 17, "procedural": 10, "social": 2, "rotation": 3}
OCEAN = [0.8, 0.7, 0.3, 0.65, 0.2]


def counts(*numbers):
    return {
        layer: n
        for layer, n in zip(("episodic", "semantic", "procedural"), numbers, strict=True)
        if n
    }


@pytest.mark.parametrize(
    ("name", "did", "imported", "chain", "skills"),
    [
        ("fresh.soul", "did:soul:wren-edf0e3", {}, 0, 0),
        ("lived-in.soul", JUNIPER, LIVED_IN, 22, 13),
        ("lived-in-public.soul", JUNIPER, LIVED_IN, 22, 13),
        ("lived-in-dir", JUNIPER, LIVED_IN, 22, 13),
        ("flat-dir", "did:soul:tansy-891b3f", counts(0, 1, 1), 0, 0),
        ("release-0.2.3.soul", "did:soul:cog-3d3675", counts(2, 5, 1), 0, 0),
        ("release-0.2.9.soul", "did:soul:dial-fcfb1e", counts(2, 5, 3), 0, 5),
        ("release-0.3.4.soul", "did:soul:chime-8987ab", counts(2, 5, 3), 0, 5),
        ("lived-in.json", JUNIPER, {}, 0, 13),
        ("lived-in.yaml", JUNIPER, {}, 0, 13),
        ("a2a-card.json", JUNIPER, {}, 0, 13),
    ],
)
def test_each_imports_and_verifies(acme, command, name, did, imported, chain, skills):
    report = command("soul", "import", fixture(name), "--json").json

    assert (report["did"], report["imported"], report["chain"]["length"]) == (did, imported, chain)
    assert acme.owner.get(f"{path_of(report)}/skills")["total"] == skills
    verdict = acme.owner.get(f"{path_of(report)}/verify")
    assert (verdict["valid"], verdict["length"]) == (True, chain + 1)
    assert acme.owner.get("journal/verify")["valid"]


@pytest.mark.parametrize(
    "name", ["lived-in.md", "soulspec", "tavern-card.json", "tavern-card.png", "lived-in.yaml"]
)
def test_the_other_formats_give_juniper(acme, command, name):
    soul = acme.owner.get(path_of(command("soul", "import", fixture(name), "--json").json))

    assert (soul["name"], soul["archetype"]) == ("Juniper", "The Garden Planner")
    assert soul["core_values"] == ["patience", "accuracy", "thrift"]
    assert (soul["did"] == JUNIPER) == name.endswith("yaml")
    if not name.startswith("tavern"):
        assert list(soul["dna"]["personality"].values()) == OCEAN
        assert soul["dna"]["communication"]["warmth"] == "high"
    if not name.endswith(".md"):
        assert (
            soul["core_memory"]["persona"] == "I am Juniper. I plan beds and keep the seed ledger."
        )


def test_the_birth_config_gives_what_the_tool_made_of_it(acme, globex):
    born, fresh = (
        org.owner.get(path_of(bring_fixture(org.owner, name)))
        for org, name in [(acme, "birth-config.yaml"), (globex, "fresh.soul")]
    )

    assert born["dna"]["personality"]["openness"] == 0.75
    for field in ("name", "archetype", "core_values", "dna", "core_memory"):
        assert born[field] == fresh[field]


@pytest.mark.journey
def test_the_encrypted_one_needs_its_password(acme):
    assert "give its password" in bring_fixture(acme.owner, "encrypted.soul", 400)["detail"]
    assert (
        "Is wrong" in bring_fixture(acme.owner, "encrypted.soul", 400, password="horse")["detail"]
    )

    report = bring_fixture(acme.owner, "encrypted.soul", password="correct horse")

    assert (report["name"], report["imported"]) == ("Quill", counts(1, 2, 1))
    assert report["chain"] == {
        "length": 2,
        "valid": True,
        "first_failure": None,
        "is_continued": True,
    }


@pytest.mark.parametrize(
    "name",
    [
        "lived-in.soul",
        "lived-in-public.soul",
        "fresh.soul",
        "release-0.2.3.soul",
        "release-0.3.4.soul",
    ],
)
def test_an_export_says_all_that_the_file_did(acme, name):
    def assert_holds(ours, theirs, path):
        if isinstance(theirs, dict):
            for key, value in theirs.items():
                assert_holds(ours[key], value, f"{path}.{key}")
        elif isinstance(theirs, list):
            assert len(ours) == len(theirs), path
            for pair in zip(ours, theirs, strict=True):
                assert_holds(*pair, path)
        else:
            assert ours == theirs, path

    theirs = parsed(fixture(name).read_bytes())

    ours = unmarked(parsed(export(acme.owner, path_of(bring_fixture(acme.owner, name)))))

    assert_holds(*({e["id"]: e for e in entries(members)} for members in (ours, theirs)), "entries")
    assert len(entries(ours)) == len(entries(theirs))
    for member in [
        "soul.json",
        *(f"memory/{n}.json" for n in ("core", "graph", "self_model", "general_events")),
    ]:
        assert_holds(ours[member], theirs[member], member)


def test_juniper_in_detail(acme, command):
    report = bring_fixture(acme.owner, "lived-in.soul")
    soul, agent = path_of(report), acme.service("org:*")
    run_due_jobs()

    assert (
        "Ownerless entries, now shared with the soul's own scope, org:*: 19."
        in report["warnings"][0]
    )
    state = agent.get(f"{soul}/state")
    assert [state[k] for k in ("mood", "energy", "social_battery", "focus")] == [
        "satisfied",
        86,
        93,
        "high",
    ]
    bonds = [
        agent.get(f"{soul}/bond?user_id=user-{n}")["bond_strength"] for n in ("ana", "bo", "cy")
    ]
    assert bonds == [51.96, 50.75, 25.5]
    served = command("soul", "layers", "Juniper", "--all-users", "--json").json["layers"]
    assert sum(served["semantic"].values()) == 13
    assert served["rotation"] == {"default": 2, "finance": 1}
    found = entries(parsed(export(acme.owner, soul)))
    assert Counter(e["user_id"] for e in found) == {
        "user-ana": 8,
        "user-bo": 7,
        "user-cy": 4,
        None: 20,
    }
    own = {e["content"] for e in found if e["user_id"] == "user-bo" and not e["superseded_by"]}
    assert agent.contents(soul, "user_id=user-bo") == own
    assert agent.recall(soul, "tomato seedlings", user_id="user-ana")[0].count("tomato")
    graph = acme.owner.get(f"{soul}/graph?history=true")
    assert (len(graph["nodes"]), len(graph["edges"])) == (13, 5)
    assert len(acme.owner.get(f"{soul}/graph")["edges"]) == 4
    [image] = acme.owner.get(f"{soul}/self-model")["self_images"]
    assert (image["domain"], image["evidence_count"]) == ("gardening", 16)
    assert acme.owner.get(f"{soul}/health")["eval_history"] == 8
    mutations = {m["status"]: m["id"] for m in acme.owner.get(f"{soul}/mutations")["results"]}
    assert mutations.keys() == {"approved", "rejected", "pending"}
    acme.owner.post(f"mutations/{mutations['pending']}/approve", 200)
    assert parsed(export(acme.owner, soul))["soul.json"]["dna"]["biorhythms"]["mood_inertia"] == 0.6
    acme.owner.run(soul, "dream")
    acme.owner.run(soul, "reflect")
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_the_folder_keeps_its_archive_record(acme, command):
    report = command("soul", "import", fixture("lived-in-dir"), "--json").json

    kept = parsed(export(acme.owner, path_of(report)))["memory/archives.json"]

    assert kept == json.loads(fixture("lived-in-dir/memory/archives.json").read_text())


def test_a_tampered_chain_is_refused_unless_it_is_accepted(acme, globex):
    assert (
        "bad signature at seq 3" in bring_fixture(acme.owner, "tampered-chain.soul", 400)["detail"]
    )

    soul = path_of(bring_fixture(acme.owner, "tampered-chain.soul", accept_tampered="true"))

    verdict = acme.owner.get(f"{soul}/verify")
    assert (verdict["valid"], verdict["first_failure"]["reason"]) == (
        False,
        "bad signature at seq 3",
    )
    assert "bad signature at seq 3" in bring(globex.owner, export(acme.owner, soul), 400)["detail"]


def test_with_the_private_key_the_chain_goes_on(acme):
    theirs = parsed(fixture("lived-in.soul").read_bytes())
    soul = path_of(bring_fixture(acme.owner, "lived-in.soul"))
    acme.owner.remember(soul, "The shed key is blue.")

    ours = parsed(export(acme.owner, soul))

    chain = ours["trust_chain/chain.json"]["entries"]
    assert chain[:22] == theirs["trust_chain/chain.json"]["entries"]
    assert [entry["action"] for entry in chain[22:]] == ["soul.imported", "memory.write"]
    assert {entry["public_key"] for entry in chain} == {chain[0]["public_key"]}
    assert [name for name in ours if name.startswith("keys/")] == ["keys/public.key"]
    assert (
        unzipped(export(acme.owner, soul, private_key=True))["keys/private.key"]
        == theirs["keys/private.key"]
    )


def test_without_it_the_chain_is_untouched_and_ours_is_a_second_segment(acme, globex):
    theirs = unzipped(fixture("lived-in-public.soul").read_bytes())
    soul = path_of(bring_fixture(acme.owner, "lived-in-public.soul"))

    content = export(acme.owner, soul, private_key=True)

    ours = unzipped(content)
    for name in ("trust_chain/chain.json", "keys/public.key"):
        assert ours[name] == theirs[name]
    assert "keys/private.key" not in ours
    [first] = json.loads(ours["trust_chain/segment_2.json"])["entries"]
    assert (first["seq"], first["action"]) == (0, "soul.imported")
    again = bring(globex.owner, content)
    assert (again["chain"]["length"], again["chain"]["is_continued"]) == (23, True)
    assert globex.owner.get(f"{path_of(again)}/verify")["valid"]


@pytest.mark.parametrize(
    ("name", "tampering", "reason"),
    [
        (
            "lived-in-public.soul",
            "UPDATE souls_segment SET compressed = ''",
            "segment 1 has changed",
        ),
        ("lived-in-public.soul", "DELETE FROM souls_segment", "segment 1 has changed"),
        (
            "lived-in.soul",
            "UPDATE souls_chainentry SET action = 'x' WHERE seq = 3",
            "bad signature at seq 3",
        ),
        (
            "lived-in.soul",
            "UPDATE souls_chainentry SET payload_json = '' WHERE seq = 22",
            "payload mismatch",
        ),
        (
            "lived-in.soul",
            "UPDATE souls_chainentry SET payload_json = '' WHERE seq = 23",
            "payload mismatch",
        ),
        (
            "lived-in.soul",
            "UPDATE souls_chainentry SET payload_json = ''",
            "differs from its version",
        ),
        (
            "lived-in.soul",
            "UPDATE memory_memory SET content = 'x' WHERE layer = 'social'",
            "differs from its digest",
        ),
    ],
)
def test_tampering_after_an_import_is_reported(acme, superuser, name, tampering, reason):
    soul = path_of(bring_fixture(acme.owner, name))
    for text in ("One", "Two"):
        acme.owner.remember(soul, text)

    superuser.execute(tampering)

    assert reason in acme.owner.get(f"{soul}/verify")["first_failure"]["reason"]
