"""Export and then import changes nothing, and a file loses nothing by passing through."""

import json
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from uuid import UUID

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from memory.models import Memory
from orgs.encryption.fields import encrypted_fields
from soulkeep.portability.formats.schemas import json_schemas
from tests.cast import Company, run_due_jobs
from tests.ciphertext import column
from tests.governance.test_erasure import spread
from tests.portability.files import (
    bring,
    entries,
    export,
    parsed,
    path_of,
    soul_file,
    unmarked,
    unzipped,
)

PEOPLE = ["ana", "bo@example.com", "slack:U1"]
texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=30)
prose = texts.map("a{}".format)
labels = st.sampled_from(["default", "a/b", "..", "財務", "Two words"])
numbers = st.integers(-(2**70), 2**70) | st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
# Among them, both of the 01:30s of the night when Lisbon's clocks go back.
moments = st.datetimes(
    *map(datetime.fromisoformat, ["1950-01-01", "2026-01-01"]), timezones=st.just(UTC)
) | st.sampled_from([datetime(2025, 10, 26, hour, 30, tzinfo=UTC) for hour in (0, 1)])
places = st.fixed_dictionaries({"user_id": st.sampled_from(PEOPLE)}) | st.fixed_dictionaries(
    {"scope": st.sampled_from([["org:*"], ["org:hr"], ["org:hr:pay", "org:sales:*"]])},
    optional={"user_id": st.sampled_from(PEOPLE)},
)
memories = st.fixed_dictionaries(
    {"content": prose},
    optional={
        "layer": st.sampled_from(["episodic", "procedural", "social", "rota", "予定"]),
        "domain": labels,
        "importance": st.integers(1, 10),
        "confidence": st.floats(0, 1),
        "emotion": labels,
        "speaker": labels,
        "conversation": labels,
        "entities": st.lists(labels, max_size=2),
        "occurred_at": moments.map(datetime.isoformat),
        "visibility": st.sampled_from(["bonded", "private"]),
        "sensitivity": st.sampled_from(["private", "restricted"]),
        "metadata": st.dictionaries(texts, values, max_size=2),
    },
)
quickly = settings(
    max_examples=15, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
_numbers = count()


def comparable(content):
    """Less the export's time, the chain, which gains an entry, and what stays in its org."""
    members = parsed(content)
    del members["manifest.json"]["exported"], members["trust_chain/chain.json"]
    del members["soulkeep/history.json"]
    for rows in members["soulkeep/learnt.json"].values():
        rows.sort(key=str)
    return members


def stored(superuser, soul):
    """Straight from the table, so that a field which no export had would be missed."""
    rows = superuser.execute(
        """SELECT (to_jsonb(m) - %s::text[])::text, s.scopes, owner.user_id, subject.user_id
        FROM memory_memory m JOIN memory_space s ON s.id = m.space_id
        LEFT JOIN orgs_person owner ON owner.id = s.owner_id
        LEFT JOIN orgs_person subject ON subject.id = m.subject_id
        WHERE s.soul_id = %s ORDER BY m.id""",
        [
            ["id", "org_id", "space_id", "subject_id", "salt", "foreign_id"],
            soul.removeprefix("souls/"),
        ],
    ).fetchall()
    rows = [(json.loads(row), *rest) for row, *rest in rows]
    columns = {f.name: column(superuser, Memory, f.name) for f in encrypted_fields(Memory)}
    for row, *_ in rows:
        public_id = UUID(row.pop("public_id"))
        row |= {name: values[public_id] for name, values in columns.items() if name != "salt"}
    ids = ("fingerprint", "line", "origin_id", "replaces_id", "overtaken_by_id", "document_id")
    return [
        (row | {k: bool(row[k]) for k in ids} | {"sources": len(row["sources"])}, *rest)
        for row, *rest in rows
    ]


def assert_comes_back_the_same(source, soul, target, superuser):
    first = export(source.owner, soul, private_key=True)
    copy = path_of(bring(target.owner, first))

    second = export(target.owner, copy, private_key=True, time_zone=source.org.time_zone)

    assert comparable(second) == comparable(first)
    before, after = (parsed(file)["trust_chain/chain.json"]["entries"] for file in (first, second))
    assert after[:-1] == before
    assert stored(superuser, copy) == stored(superuser, soul)
    assert target.owner.get(f"{copy}/verify")["valid"]
    return copy


@pytest.fixture
def lisbon(database):
    company = Company("Lisbon", time_zone="Europe/Lisbon")
    company.owner.patch("policy", secrets="allow")
    return company


@pytest.mark.journey
def test_export_then_import_changes_nothing(lisbon, globex, superuser):
    globex.owner.patch("policy", secrets="allow")
    agent = lisbon.service("org:*")

    @quickly
    @given(prose, st.floats(0, 1), st.lists(st.tuples(memories, places), min_size=1, max_size=8))
    def check(persona, openness, written):
        soul = lisbon.soul(
            f"Soul {next(_numbers)}",
            persona=persona,
            ocean={"openness": openness},
            skills=["Triage"],
        )
        agent.load(soul, [memory | place for memory, place in written])
        assert_comes_back_the_same(lisbon, soul, globex, superuser)

    check()


@pytest.mark.journey
def test_nor_for_a_soul_that_has_used_every_feature(acme, globex, soul, superuser):
    ana = acme.member("ana", "org:hr")
    spread(acme, soul, ana)
    ana.observe(soul, "I work at Norvik.", scope="org:hr")
    ana.observe(soul, "I have left Norvik, and now work at Altura.", scope="org:hr")
    ana.post(f"{soul}/knowledge", title="Leave", text="Leave is 25 days.", scope="org:hr")
    ana.post(f"{soul}/mutations", trait="communication.warmth", value="high", reason="Asked")
    ana.post(f"{soul}/memories/{ana.remember(soul, 'Offered')['id']}/share", 202, scope="org:hr")
    globex_ana = globex.service("org:*")

    copy = assert_comes_back_the_same(acme, soul, globex, superuser)

    run_due_jobs()
    assert len(globex.owner.get("reviews")["results"]) == 1
    assert "python" in str(globex_ana.get(f"{copy}/skills?user_id={ana.user_id}")).lower()
    assert (
        globex_ana.get(f"{copy}?user_id={ana.user_id}")["core_memory"]
        == ana.get(soul)["core_memory"]
    )
    globex.owner.delete(f"people/{ana.user_id}", 202)
    run_due_jobs()
    assert "Norvik" not in str(unzipped(export(globex.owner, copy)))


@pytest.mark.journey
def test_what_we_do_not_know_of_a_file_passes_through(lisbon):
    unknown = st.dictionaries(
        texts.map("x{}".format) | st.just("x\0"), values | st.just("\0"), max_size=2
    )

    @quickly
    @given(unknown, st.binary(max_size=20), moments)
    def check(extra, blob, moment):
        born = moment.replace(year=2001, month=3, day=1, tzinfo=None).isoformat()
        name = f"Mote{next(_numbers)}"
        identity = {"name": name, "born": born, "incarnation": 3, **extra}
        document = {
            "identity": identity,
            "dna": {"communication": {"warmth": "", **extra}},
            **extra,
        }
        entry = {
            "content": "a",
            "created_at": born,
            "category": "case",
            "scope": ["Not Ours"],
            **extra,
        }
        graph = {
            "entities": {},
            "edges": [{"source": "a", "target": "b", "relation": "c", **extra}],
            **extra,
        }
        file = soul_file(
            entry,
            name=name,
            document=document,
            **{"plugin/data.bin": blob, "memory/graph.json": graph},
        )

        content = export(lisbon.owner, path_of(bring(lisbon.owner, file)))

        ours = unmarked(parsed(content))
        assert ours["soul.json"].items() >= extra.items()
        assert ours["soul.json"]["identity"].items() >= identity.items()
        assert ours["soul.json"]["dna"]["communication"].items() >= {"warmth": "", **extra}.items()
        assert entries(ours)[0].items() >= entry.items()
        assert (ours["plugin/data.bin"], ours["memory/graph.json"]) == (blob, graph)
        again = unmarked(
            parsed(export(lisbon.owner, path_of(bring(lisbon.owner, content, copy="true"))))
        )
        assert (entries(again), again["memory/graph.json"]) == (entries(ours), graph)

    check()


def test_a_change_made_here_outweighs_what_the_file_said(acme):
    soul = path_of(bring(acme.owner, soul_file({"content": "Open at nine", "abstract": "Hours"})))
    [old] = acme.owner.get(f"{soul}/memories")["results"]

    acme.owner.post(f"{soul}/memories/{old['id']}/supersede", content="Open at ten")

    first, second = entries(parsed(export(acme.owner, soul)))
    assert (first["abstract"], first["superseded_by"]) == ("Hours", second["id"])


@pytest.mark.parametrize(
    "name", ["json", "yaml", "md", "soul-md", "soulspec", "tavern", "tavern-png", "a2a"]
)
def test_each_other_format_comes_back(acme, globex, name):
    persona = "I am Nö.\n\n# Not a section\n\nno: 1"
    plan = {
        "values": ["no", "care"],
        "archetype": "Guide: first",
        "ocean": {"openness": 0.125},
        "persona": persona,
        "communication": {"warmth": "high"},
        "skills": ["Triage"],
    }
    soul = acme.soul("Nö", **plan)
    response = acme.owner.send("GET", f"{soul}/export?format={name}")

    report = bring(globex.owner, response.getvalue(), 201, response.filename)

    before, after = acme.owner.get(soul), globex.owner.get(path_of(report))
    kept = {
        "md": ["core_values", "dna"],
        "soul-md": ["did", "core_values", "core_memory"],
        "soulspec": ["core_values", "dna", "core_memory"],
        "a2a": ["did", "skills"],
    }.get(
        name, ["core_values", "core_memory", *["did", "dna", "skills"] * (name in {"json", "yaml"})]
    )
    for field in ["name", "archetype", *kept]:
        assert after[field] == before[field], field
    assert "tavern" in name or after["dna"]["personality"]["openness"] == 0.125


def test_a_cards_greeting_and_scenario_come_back(acme):
    data = {
        "name": "Rex",
        "description": "A dog.",
        "personality": "Loyal.",
        "first_mes": "Woof",
        "scenario": "A park",
        "extensions": {"a": 1},
        "system_prompt": "Bark",
    }
    report = bring(
        acme.owner, json.dumps({"spec": "chara_card_v2", "data": data}).encode(), 201, "rex.json"
    )

    card = json.loads(export(acme.owner, path_of(report), format="tavern"))["data"]

    assert (card["description"], card["first_mes"], card["extensions"]) == (
        "A dog.\n\nLoyal.",
        "Woof",
        {"a": 1},
    )
    assert "system_prompt" in report["warnings"][0]
    assert b"Bark" in unzipped(export(acme.owner, path_of(report)))["soulkeep/sources/source.json"]


def test_an_export_fits_the_published_schemas(acme, soul, command):
    acme.owner.observe(soul, "I live in Fernwick and I love Python.")
    acme.owner.remember(soul, "Mondays", layer="rota")
    schemas = json_schemas()
    members = parsed(export(acme.owner, soul))
    members["memory/LAYER.json"] = members["memory/semantic.json"]
    validator = Draft202012Validator(schemas)

    validator.validate({name: part for name, part in members.items() if name.endswith(".json")})

    assert not validator.is_valid({"soul.json": {"identity": {}}})
    published = Path(__file__).parents[2] / "docs" / "reference" / "schemas.json"
    assert command("soul", "schemas").json == json.loads(published.read_text()) == schemas


def test_the_longest_exchange_can_leave_and_come_back(acme, globex, soul, superuser, limits):
    limits(text_bytes=2000)
    acme.owner.observe(soul, "long " * 400, "reply" * 400)

    assert_comes_back_the_same(acme, soul, globex, superuser)
    limits(text_bytes=10)
    assert len(entries(parsed(export(acme.owner, soul)))) == 1


def test_a_folder_loses_no_memory_to_the_names_of_its_domains(acme, command, tmp_path):
    domains = ["", "default", "", "Finance", "finance", "..", "a/b", "財" * 200]
    bring(acme.owner, soul_file(*({"content": "a", "domain": domain} for domain in domains)))

    command("soul", "unpack", "Mote", "-d", tmp_path / "mote")

    assert len({str(path).casefold() for path in tmp_path.rglob("entries.json")}) == 6
    copy = path_of(command("soul", "import", tmp_path / "mote", "--copy", "--json").json)
    assert [e["domain"] for e in entries(parsed(export(acme.owner, copy)))] == [
        d or "default" for d in domains
    ]


@pytest.mark.journey
def test_whatever_metadata_takes_comes_back(acme):
    @settings(quickly, phases=[Phase.explicit, Phase.generate])
    @example([1e22, -0.0, 5e-324, 1.7976931348623157e308, -(10**400)])
    @given(st.lists(values, max_size=5))
    def check(value):
        made = acme.soul(f"Soul {next(_numbers)}")
        acme.owner.remember(made, "Counted", metadata={"value": value})

        copy = path_of(bring(acme.owner, export(acme.owner, made), copy="true"))

        [before], [after] = (acme.owner.get(f"{s}/memories")["results"] for s in (made, copy))
        assert after["metadata"] == before["metadata"]
        assert all(acme.owner.get(f"{s}/verify")["valid"] for s in (made, copy))

    check()


def test_any_number_that_metadata_takes_comes_back(acme, soul):
    numbers = {"id": 2**63, "large": 1e19, "small": 1e-7}
    acme.owner.remember(soul, "Counted", metadata=numbers)

    copy = path_of(bring(acme.owner, export(acme.owner, soul, whole=True), copy="true"))

    assert acme.owner.get(f"{copy}/memories")["results"][0]["metadata"] == numbers
    for number in ("1e999", "9" * 5000):
        file = soul_file(**{"memory/semantic.json": f'[{{"content": "a", "n": {number}}}]'})
        assert "not valid JSON" in bring(acme.owner, file, 400)["detail"]
