"""Files as people really have them import like clean ones; broken ones are refused, by cause."""

import json
import os
from codecs import BOM_UTF8

import pytest

from tests.cast import all_rows
from tests.portability.files import (
    bring,
    entries,
    export,
    parsed,
    path_of,
    soul_file,
    unzipped,
    zipped,
)

CLEAN = unzipped(soul_file({"content": "Café opens\nat nine", "created_at": "2026-03-01T09:00:00"}))
SHEET = "---\nname: Mote\n---\n\n# Core Values\n\n- care\n\n# Persona\n\nI help.\nKindly.\n"


def changed(**members):
    return zipped(CLEAN | members)


def with_entry(**fields):
    return soul_file({"content": "a"}, {"content": "b"} | fields)


VARIATIONS = {
    "a folder": {f"Mote/{name}": content for name, content in CLEAN.items()},
    "a Mac": {f"My soul/{n}": c for n, c in CLEAN.items()}
    | {"__MACOSX/My soul/._soul.json": b"\0", ".DS_Store": b""},
    "backslashes": {name.replace("/", "\\"): content for name, content in CLEAN.items()},
    "dot paths": {f"./{name}": content for name, content in CLEAN.items()},
    "Notepad": {
        n: BOM_UTF8 + json.dumps(json.loads(c), indent=1).replace("\n", "\r\n").encode()
        for n, c in CLEAN.items()
    },
}
FAULTS = {
    "Is empty": b"",
    "only partly copied": zipped(CLEAN)[:-30],
    "does not start as a ZIP": b"\0" * 100,
    "not a soul in a format": b"Just some words",
    "Has no soul.json": zipped({"a.txt": "a"}),
    "import the .soul file that is inside": zipped({"mote.soul": zipped(CLEAN)}),
    "leads outside it: '../a'": changed(**{"../a": "a"}),
    "leads outside it: '/tmp/a'": changed(**{"/tmp/a": "a"}),
    "leads outside it: 'C:/a'": changed(**{"C:\\a": "a"}),
    "Holds soul.json twice": changed(**{"./soul.json": "{}"}),
    "soul.json: Not valid JSON": changed(**{"soul.json": '{"identity": '}),
    "identity.name: This field is required": changed(**{"soul.json": {"identity": {}}}),
    "dna.personality.openness": soul_file(document={"dna": {"personality": {"openness": 2}}}),
    "soulkeep.version": soul_file(document={"soulkeep": {"version": 99}}),
    "semantic.json is not valid JSON": changed(
        **{"memory/semantic.json": '[{"type": "semantic", "content": "a"}'}
    ),
    "semantic.json must hold a list": changed(**{"memory/semantic.json": {"a": [], "b": 1}}),
    "is in UTF-16": changed(**{"memory/semantic.json": "[]".encode("utf-16")}),
    "semantic.json is over 64 levels deep": changed(**{"memory/semantic.json": "[" * 100_000}),
    "semantic.json, [1], importance": with_entry(importance=11),
    "[1], content: Contains a NUL": with_entry(content="a\0"),
    "SOULKEEP_LIMIT_TEXT_BYTES": with_entry(content="a" * 140_000),
    "[1], created_at": with_entry(created_at="0001-01-01T00:00:00"),
    "[1], content: Seems to hold a secret": with_entry(content="My card is 4242 4242 4242 4242"),
    "user_id: Must be one line": with_entry(user_id="a\nb"),
    "keys/public.key must be 32": changed(**{"keys/public.key": b"short"}),
    "chain.json, entries[0], seq": changed(
        **{"trust_chain/chain.json": {"did": "d", "entries": [{}]}}
    ),
    "rows are damaged": soul_file(
        document={"soulkeep": {}}, **{"soulkeep/learnt.json": {"skills": [{"a": 1}]}}
    ),
    "rows that cannot be stored": soul_file(
        document={"soulkeep": {}}, **{"soulkeep/learnt.json": {"skills": [{}]}}
    ),
    "a Python tag": b"identity: !!python/object/apply:os.getcwd []",
    "Not valid YAML": b"identity: !!python/name:os.getcwd",
    "aliases stand for too much": b"a0: &a0 [x, x]\n"
    + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(40)),
    "damaged PNG": b"\x89PNG\r\n\x1a\n",
    "V1 card": b'{"name": "Rex", "description": "A dog", "first_mes": "Woof"}',
    "SOULKEEP_LIMIT_ENCRYPTED_MEMBERS": zipped(
        {f"{n or 'soul'}.json.enc": os.urandom(50) for n in range(3000)}
    ),
    "SOULKEEP_LIMIT_KEY_DERIVATIONS": zipped(
        {f"{n or 'soul'}.json.enc": os.urandom(50) for n in range(40)}
    ),
}


def test_an_ordinary_variation_imports_like_the_clean_file(acme):
    def imported(members):
        soul = path_of(bring(acme.owner, zipped(members), copy="true"))
        found = parsed(export(acme.owner, soul))
        return sorted(found), entries(found), found["memory/core.json"]

    clean = imported(CLEAN)

    assert clean[1][0]["content"] == "Café opens\nat nine"
    for name, members in VARIATIONS.items():
        assert imported(members) == clean, name


@pytest.mark.parametrize(
    "text",
    [
        SHEET,
        "\ufeff" + SHEET.replace("\n", "\r\n"),
        "# Mote\n\n## Values\n* care\n\n## About\nI help.\nKindly.",
    ],
)
def test_so_does_one_of_soul_md(acme, text):
    soul = acme.owner.get(path_of(bring(acme.owner, text.encode(), 201, "SOUL.md")))

    assert (soul["name"], soul["core_values"], soul["core_memory"]["persona"]) == (
        "Mote",
        ["care"],
        "I help.\nKindly.",
    )


def test_a_soul_md_with_no_known_section_loses_no_text(acme):
    report = bring(acme.owner, b"# Mote\n\n## Boundaries\n\nNever guess.", 201, "SOUL.md")

    assert "Never guess." in acme.owner.get(path_of(report))["core_memory"]["persona"]
    assert "no Persona section" in report["warnings"][0]


@pytest.mark.journey
def test_a_broken_file_is_refused_by_its_cause_and_writes_nothing(acme, superuser):
    acme.owner.get("me")
    before = all_rows(superuser)

    for cause, content in FAULTS.items():
        status = 413 if "ENCRYPTED" in cause or "DERIV" in cause or "aliases" in cause else 400
        assert cause in bring(acme.owner, content, status, password="a")["detail"]
    assert all_rows(superuser) == before


@pytest.mark.journey
def test_no_cut_or_flipped_byte_is_a_fault_of_the_server(acme, soul):
    acme.owner.observe(soul, "I live in Fernwick.")
    content = export(acme.owner, soul)

    for place in range(0, len(content), 61):
        for damaged in (
            content[:place],
            content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :],
        ):
            # 409 if the byte was one that nothing reads, since the soul is already here.
            acme.owner.upload("souls/import", "a.soul", damaged, {400, 409, 413})


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("archive_bytes", 300),
        ("unpacked_archive_bytes", 300),
        ("archive_members", 2),
        ("archive_part_bytes", 50),
        ("import_size", 9),
    ],
)
def test_a_limit_is_named(acme, limits, limit, value):
    file = soul_file(*[{"content": "a"}] * 10)
    bring(acme.owner, file, 200, dry_run="true")
    limits(**{limit: value})

    assert f"SOULKEEP_LIMIT_{limit.upper()}" in bring(acme.owner, file, 413)["detail"]


@pytest.mark.parametrize(
    ("route", "name", "file"),
    [
        ("souls/import", "a.soul", soul_file(*[{"content": "a", "importance": "high"}] * 3)),
        ("{}/memories/import", "a.csv", b"Content,Importance\n" + b"a,high\n\n" * 3),
        ("{}/memories/import", "a.jsonl", b'{"content": "a", "importance": "high"}\n\n' * 3),
        ("{}/memories/import", "a.json", json.dumps([{"importance": "high"}] * 3).encode()),
    ],
    ids=["soul", "csv", "lines", "json"],
)
def test_too_many_memories_are_refused_before_any_is_checked(acme, soul, limits, route, name, file):
    limits(import_size=3)
    acme.owner.upload(route.format(soul), name, file, 400)
    limits(import_size=2)

    assert "over 2 memories" in acme.owner.upload(route.format(soul), name, file, 413)["detail"]


def test_a_link_in_a_folder_is_not_followed(acme, command, tmp_path):
    (tmp_path / "soul.json").write_bytes(CLEAN["soul.json"])
    (tmp_path / "notes").symlink_to(tmp_path.parent)

    assert "leads outside it: 'notes'" in command("soul", "import", tmp_path).sentence


def test_an_encrypted_export_holds_no_plain_text_and_takes_no_plain_member(acme, globex, soul):
    acme.owner.remember(soul, "A quokka")
    members = unzipped(content := export(acme.owner, soul, password="hunter two"))

    assert {name for name in members if not name.endswith(".enc")} == {"manifest.json"}
    assert b"quokka" not in b"".join(members.values())
    planted = zipped(members | {"memory/rota/default/entries.json": "[]"})
    assert "is not" in bring(globex.owner, planted, 400, password="hunter two")["detail"]
    cut = zipped(members | {"memory/semantic.json.enc": members["memory/semantic.json.enc"][:-1]})
    assert (
        "semantic.json.enc is damaged"
        in bring(globex.owner, cut, 400, password="hunter two")["detail"]
    )
    assert bring(globex.owner, content, password="hunter two")["imported"] == {"semantic": 1}
