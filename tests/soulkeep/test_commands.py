import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from soulkeep import __version__
from soulkeep.cli import tree
from tests.cast import Caller
from tests.shared import shared_file

CONFIG = "name: Wren\nvalues: [safety]\nocean: {openness: 0.75, neuroticism: 0.25}\n"


def contents(outcome):
    return [memory["content"] for memory in outcome.json]


def test_version(command):
    assert command("--version")[:2] == (0, f"soulkeep {__version__}\n")


def test_every_command_on_an_org_takes_org_and_json():
    for group_name, group in tree.build(*tree.ENTRIES).commands.items():
        for name, leaf in getattr(group, "commands", {}).items():
            options = {option for parameter in leaf.params for option in parameter.opts}
            assert "--json" in options
            assert "--org" in options or (group_name, name) in {
                ("org", "init"),
                ("org", "list"),
                ("org", "import"),
            }


def test_the_org_is_optional_only_while_there_is_one(command, request, monkeypatch):
    assert "org init" in command("soul", "list").sentence
    assert "arrow" in command("template", "list").out
    request.getfixturevalue("acme").soul()
    assert "Aria" in command("soul", "list").out

    request.getfixturevalue("globex")

    assert "--org" in command("soul", "list").sentence
    assert "Aria" not in command("soul", "list", "--org", "Globex").out
    monkeypatch.setenv("SOULKEEP_ORG", "acme")
    assert "Aria" in command("soul", "list").out


def test_birth_takes_flags_over_traits_over_the_config(command, acme, tmp_path):
    (tmp_path / "wren.yaml").write_text(CONFIG)
    flags = ["-t", "O:0.1, c:0.2", "--openness", "0.9", "-a", "The Guide"]

    command("soul", "birth", "-c", tmp_path / "wren.yaml", *flags)

    wren = command("soul", "inspect", "wren", "--json").json
    assert list(wren["dna"]["personality"].values()) == [0.9, 0.2, 0.5, 0.5, 0.25]
    assert (wren["archetype"], wren["core_values"]) == ("The Guide", ["safety"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.yml", b"\xef\xbb\xbf" + CONFIG.replace("\n", "\r\n").encode()),
        ("tabs.JSON", json.dumps({"name": "Wren", "values": ["safety"]}, indent="\t").encode()),
    ],
)
def test_a_config_as_people_save_it_is_read(command, acme, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)

    command("soul", "init", "-f", tmp_path / name)

    assert command("soul", "inspect", "Wren", "--json").json["core_values"] == ["safety"]


def test_the_soul_tools_birth_config_is_read(command, acme):
    command("soul", "birth", "-c", shared_file("fixtures/reference/birth-config.yaml"))

    wren = command("soul", "inspect", "Wren", "--json").json
    assert wren["dna"]["biorhythms"]["chronotype"] == "morning"
    assert wren["core_memory"]["persona"] == "I am Wren. I know the local footpaths."


def test_init_asks_for_a_name_and_has_default_values(command, acme, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Aria\n"))

    assert command("soul", "init", "--json").json["archetype"] == "The Companion"
    assert "curiosity, empathy, honesty" in command("soul", "inspect", "Aria").out


def test_a_shown_template_can_be_edited_and_added(command, acme, tmp_path):
    source = command("template", "show", "arrow").out
    (tmp_path / "mine.yaml").write_text(source.replace("name: Arrow", "name: Bolt"))

    command("template", "add", tmp_path / "mine.yaml")

    assert command("soul", "create", "--template", "bolt", "--json").json["name"] == "Bolt"
    assert "Removed" in command("template", "remove", "bolt").out


def test_the_operator_reads_shared_memory_and_only_the_named_persons(command, acme, soul):
    for text, options in [("Tea for all", []), ("Tea for a", ["--user", "a"])]:
        command("soul", "remember", "Aria", text, *options)
    acme.owner.remember(soul, "Tea for the owner")

    def recall(*options):
        return sorted(contents(command("soul", "recall", "Aria", "tea", "--json", *options)))

    assert recall() == ["Tea for all"]
    assert recall("--user", "a") == ["Tea for a", "Tea for all"]
    assert "Tea for a" not in recall("--user", "a", "--audience", "a, b")
    assert acme.owner.get("journal")["results"][-1]["action"] != "memory.opened"
    assert len(recall("--all-users")) == 3
    assert acme.owner.get("journal")["results"][-1]["action"] == "memory.opened"


def test_recall_and_layers_keep_the_soul_tools_json(command, acme, soul):
    command("soul", "remember", "Aria", "First")
    command(
        "soul", "remember", "Aria", "Second", "-t", "social", "-d", "x", "-i", "8", "-e", "glad"
    )
    command("soul", "remember", "Aria", "Third", "--layer", "rotation")

    recent = command("soul", "recall", "Aria", "--recent", "2", "--json").json

    assert [(m["content"], m["type"]) for m in recent] == [
        ("Third", "semantic"),
        ("Second", "social"),
    ]
    expected = {
        "layer": "social",
        "domain": "x",
        "importance": 8,
        "emotion": "glad",
        "user_id": None,
    }
    assert recent[1].items() >= expected.items()
    assert "created" in recent[1]
    assert contents(command("soul", "recall", "Aria", "-r", "5", "-m", "8", "--json")) == ["Second"]
    assert command("soul", "layers", "Aria", "--json").json["layers"]["social"] == {"x": 1}


def test_a_batch_is_read_from_a_file(command, acme, soul, tmp_path):
    (tmp_path / "batch.json").write_text('[{"content": "a"}, {"content": "b"}, {"content": "a"}]')

    outcome = command("soul", "remember-batch", "Aria", tmp_path / "batch.json")

    assert outcome.out == "Stored 2; 1 already known.\n"


def test_text_is_never_markup_or_an_escape_code(command, acme):
    text = "[/bold] [red]x[/] :smile: \x1b[2J"
    command("soul", "birth", "[/bold]")

    for outcome in [
        command("soul", "remember", "[/bold]", text),
        command("soul", "recall", "[/bold]", "smile"),
        command("soul", "edit-core", "[/bold]", "--persona", text),
        command("soul", "inspect", "[/bold]"),
    ]:
        assert "[/bold] [red]x[/] :smile:" in outcome.out
        assert "\x1b" not in outcome.out


def test_edit_core_sets_a_default_and_a_persons_own(command, acme, soul):
    command("soul", "edit-core", "Aria", "--human", "Works at Acme")
    command("soul", "edit-core", "Aria", "--human", "Founded Acme", "--user", acme.owner.user_id)

    assert acme.owner.get(soul)["core_memory"]["human"] == "Founded Acme"
    assert acme.member("ana").get(soul)["core_memory"]["human"] == "Works at Acme"
    assert len(command("soul", "versions", "Aria", "--json").json) == 2


def test_retire_asks_first(command, acme, soul, monkeypatch):
    for answer, lifecycle in [("", "active"), ("n\n", "active"), ("y\n", "retired")]:
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))

        outcome = command("soul", "retire", "Aria", "--preserve-memories")

        assert outcome.code == (lifecycle == "active")
        assert command("soul", "status", "Aria", "--json").json["lifecycle"] == lifecycle


def test_verify_exits_1_on_tampering(command, acme, soul, superuser):
    assert command("soul", "verify", "Aria").code == 0

    superuser.execute("UPDATE souls_chainentry SET action = 'other'")

    outcome = command("soul", "verify", "Aria")
    assert (outcome.code, "bad signature" in outcome.out) == (1, True)


def test_people_scopes_and_keys(command, acme, soul):
    command("scope", "create", "org:ops")
    command("user", "add", "ana@acme.example", "--scopes", "org:sales:*,org:hr=read")
    command("user", "grant", "ana@acme.example", "org:ops", "--level", "manage")
    command("user", "revoke", "ana@acme.example", "org:sales:*")
    command("user", "alias", "ana@acme.example", "slack:U1")
    command("user", "role", "slack:U1", "reviewer")

    ana = Caller(command("user", "key", "slack:U1").out.strip())
    bot = command("key", "create", "Bot", "--members", "--souls", "Aria", "--json").json

    assert ana.get("me")["role"] == "reviewer"
    assert "org:hr=read, org:ops=manage" in command("user", "list").out
    assert "  org:ops\n" in command("scope", "list").out
    Caller(bot["key"]).remember(soul, "Likes tea", user_id="slack:U1")
    assert ana.contents(soul) == {"Likes tea"}
    successor = command("key", "rotate", bot["id"], "--overlap-seconds", "0", "--json").json
    command("key", "revoke", successor["id"])
    command("user", "unalias", "slack:U1")
    command("user", "offboard", "ana@acme.example", "--yes")
    statuses = [key["status"] for key in command("key", "list", "--json").json]
    assert statuses == ["active", "revoked", "expired", "revoked"]
    assert "/join/ski_" in command("user", "invite", "bo@acme.example").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nonsense"], "No such command"),
        (["soul", "inspect"], "Missing argument"),
        (["soul", "inspect", "Nobody"], "No such soul"),
        (["soul", "list", "--org", "nowhere"], "org list"),
        (["soul", "remember", "Aria", "a", "-i", "many"], "--importance"),
        (["soul", "remember", "Aria", "a", "-i", "11"], "importance"),
        (["soul", "remember", "Aria", "a\udcff"], "Unicode"),
        (["soul", "remember", "Aria", "x" * 70_000], "SOULKEEP_LIMIT_TEXT_BYTES"),
        (["soul", "remember", "Root", "a"], "root soul"),
        (["soul", "recall", "Aria"], "--recent"),
        (["soul", "recall", "Aria", "a", "--user", "a", "--all-users"], "not both"),
        (["soul", "edit-core", "Aria"], "persona"),
        (["soul", "retire", "Root"], "root soul"),
        (["soul", "birth", "A", "--openness", "2"], "ocean.openness"),
        (["soul", "birth", "A", "--traits", "X:1"], "O:0.9"),
        (["soul", "birth", "-c", "/nowhere.yaml"], "Cannot read"),
        (["soul", "birth", "A", "-o", "a.soul"], "soulkeep soul list"),
        (["soul", "create", "--template", "arow"], "arrow"),
        (["user", "add", "ana"], "email"),
        (["key", "revoke", "7"], "UUID"),
    ],
)
def test_a_mistake_gets_one_sentence_and_exit_1(command, acme, soul, arguments, cause):
    assert cause in command(*arguments).sentence


def test_every_module_of_commands_has_its_entry():
    folder = Path(tree.__file__).parent
    defining = {
        ".".join(path.relative_to(folder).with_suffix("").parts)
        for path in folder.rglob("*.py")
        if re.search(r"^@(app\.)?command\(", path.read_text(), re.MULTILINE)
    }

    assert defining <= {module for entry in tree.ENTRIES.values() for module in entry.modules}


@pytest.mark.journey
@pytest.mark.parametrize("arguments", [["--help"], ["connect", "--help"]])
def test_help_and_remote_commands_start_without_django(arguments):
    script = f"import sys, soulkeep.cli.dispatch as d; d.run({arguments})\n"
    script += "sys.exit('django' in sys.modules)"

    assert "Usage" in subprocess.check_output([sys.executable, "-c", script], text=True)
