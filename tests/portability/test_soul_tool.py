"""The real `soul` tool, as a black box, on what we export."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.portability.files import bring, bring_fixture, entries, export, parsed, path_of

pytestmark = pytest.mark.journey


@pytest.fixture
def tool(tmp_path):
    def run(*arguments):
        environment = {"HOME": str(tmp_path), "TZ": "UTC", "COLUMNS": "200", "PATH": os.defpath}
        program = Path(sys.executable).with_name("soul")
        done = subprocess.run(
            [program, *map(str, arguments)],
            capture_output=True,
            text=True,
            env=environment,
            cwd=tmp_path,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


@pytest.fixture
def lived_in(acme, soul):
    agent = acme.service("org:*")
    agent.observe(soul, "I live in Fernwick and I use Python at Norvik.", user_id="ana")
    agent.observe(soul, "I have moved to Alderby.", user_id="ana")
    agent.remember(soul, "Refunds take five days.", scope="org:*", layer="policy", domain="a/b")
    agent.post(f"{soul}/mutations", trait="biorhythms.mood_inertia", value=0.7, reason="Quicker")
    acme.owner.run(soul, "reflect")
    return soul


@pytest.mark.parametrize("form", ["export", "unpack"])
def test_it_works_on_our_export_and_we_take_its_result_back(
    acme, globex, lived_in, command, tool, tmp_path, form
):
    path = tmp_path / {"export": "aria.soul", "unpack": "aria"}[form]
    flag = {"export": "-o", "unpack": "-d"}[form]
    assert command("soul", form, "Aria", flag, path, "--private-key", "--org", "acme").code == 0
    before = entries(parsed(export(acme.owner, lived_in)))

    assert "Aria" in tool("inspect", path)
    assert [
        m["content"] for m in tool("recall", path, "refunds", "--layer", "policy", "--json")
    ] == ["Refunds take five days."]
    homes = [
        m["content"]
        for m in tool("recall", path, "lives", "--user", "ana", "--json")
        if m["layer"] == "semantic"
    ]
    assert "Alderby" in str(homes)
    assert "Fernwick" not in str(homes)
    length = tool("verify", path, "--json")["length"]
    tool(
        "observe",
        path,
        "--user-input",
        "My name is Bo and I love kayaks",
        "--agent-output",
        "Hello Bo",
        "--user",
        "bo",
    )
    verdict = tool("verify", path, "--json")
    assert verdict["valid"]
    assert verdict["length"] > length == acme.owner.get(f"{lived_in}/verify")["length"]

    report = command("soul", "import", path, "--org", "globex", "--json").json

    assert (report["chain"]["length"], report["chain"]["is_continued"]) == (verdict["length"], True)
    assert globex.owner.get(f"{path_of(report)}/verify")["valid"]
    assert "kayaks" in globex.service().recall(path_of(report), "kayaks", user_id="bo")[0]
    assert "kayaks" not in str(globex.service().contents(path_of(report), "user_id=ana"))
    after = entries(parsed(export(globex.owner, path_of(report))))
    fields = ("id", "content", "user_id", "layer", "domain", "created_at", "superseded_by")
    assert {tuple(map(e.get, fields)) for e in before} < {tuple(map(e.get, fields)) for e in after}


@pytest.mark.parametrize("name", ["lived-in.soul", "lived-in-public.soul", "release-0.2.3.soul"])
def test_it_opens_its_own_files_after_their_stay_here(acme, tool, tmp_path, name):
    report = bring_fixture(acme.owner, name)
    (path := tmp_path / name).write_bytes(export(acme.owner, path_of(report)))

    assert report["name"] in tool("inspect", path)
    tool("observe", path, "--user-input", "I grow leeks", "--agent-output", "Good")
    assert tool("verify", path, "--json")["valid"]
    assert bring(acme.owner, path.read_bytes(), copy="true")["chain"]["valid"]


def test_its_library_opens_our_encrypted_export(acme, lived_in, tmp_path):
    (path := tmp_path / "aria.soul").write_bytes(export(acme.owner, lived_in, password="pässword"))
    program = (
        "import asyncio, sys; from soul_protocol import Soul; "
        "soul = asyncio.run(Soul.awaken(sys.argv[1], password='pässword')); "
        "print(soul.name, soul.verify_chain()[0])"
    )

    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)

    assert done.stdout.split() == ["Aria", "True"], done.stderr


def test_it_reads_each_other_format(acme, command, tool, tmp_path):
    acme.soul("Nö", values=["no", "care"], ocean={"openness": 0.9}, archetype="The Guide")
    for ending in ("json", "yaml"):
        command("soul", "export", "Nö", "-f", ending, "-o", tmp_path / f"a.{ending}")
    command("soul", "export", "Nö", "-f", "soul-md", "-o", tmp_path / "SOUL.md")
    command("soul", "export-soulspec", "Nö", "-o", tmp_path / "spec")
    command("soul", "export-tavernai", "Nö", "-o", tmp_path / "c.json", "--png", tmp_path / "c.png")
    command("soul", "export-a2a", "Nö", "-o", tmp_path / "a2a.json")
    readers = [
        ("export", "a.json"),
        ("export", "a.yaml"),
        ("migrate", "SOUL.md"),
        ("import-soulspec", "spec"),
        ("import-tavernai", "c.json"),
        ("import-tavernai", "c.png"),
        ("import-a2a", "a2a.json"),
    ]

    for verb, source in readers:
        tool(verb, source, "-o", f"{source}.soul")

        made = parsed((tmp_path / f"{source}.soul").read_bytes())["soul.json"]
        assert (made["identity"]["name"], made["identity"]["archetype"]) == ("Nö", "The Guide")
        assert verb == "import-a2a" or made["identity"]["core_values"] == ["no", "care"]
        assert verb == "import-tavernai" or made["dna"]["personality"]["openness"] == 0.9
