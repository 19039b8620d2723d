"""Installing hooks and the provider, and a hook when things go wrong."""

import json
import socket
from pathlib import Path

import pytest

from memory.context.messages import own_words
from soulkeep.editors import hermes, hooks
from soulkeep.editors.agents.link import Link
from soulkeep.editors.configs import Editor
from soulkeep.editors.connecting import connect, roll_back
from soulkeep.lib.errors import Conflict
from tests.environments import run

LINK = Link("http://127.0.0.1", "soul")


def install(project, link=LINK):
    return connect(project, Editor.CODEX, f"{link.url}/mcp", dry_run=False, hooked_to=link)


def test_hooks_join_the_users_own_and_roll_back_together(project, laptop):
    (path := project / ".codex" / "hooks.json").parent.mkdir()
    path.write_bytes(own := b'{"hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]}}\r\n')
    entry = install(project).file
    assert install(project).status == "unchanged"
    install(project, LINK._replace(soul="other"))
    mine, ours = (group["hooks"][0] for group in json.loads(path.read_text())["hooks"]["Stop"])
    assert (mine, "other" in ours["command"]) == ({"command": "mine"}, True)
    roll_back(project, Editor.CODEX, dry_run=False)

    path.write_bytes((connected := path.read_bytes()) + b" ")
    with pytest.raises(Conflict, match="has changed since"):
        roll_back(project, Editor.CODEX, dry_run=False)
    assert entry.exists()

    path.write_bytes(connected)
    roll_back(project, Editor.CODEX, dry_run=False)
    assert (path.read_bytes(), entry.exists()) == (own, False)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a: 1", "a: 1\nmemory:\n  provider: soulkeep\n"),
        ("memory:\n    a: 1 # Mine\n", "memory:\n    provider: soulkeep\n    a: 1 # Mine\n"),
        ("memory:\n  provider: '' # Mine\n", "memory:\n  provider: soulkeep # Mine\n"),
        ("memory:\n  provider:\na: 1\n", "memory:\n  provider: soulkeep\na: 1\n"),
        ("memory: {a: 1}\n", "memory: {provider: soulkeep, a: 1}\n"),
        ("memory:\na: 1\n", "memory: {provider: soulkeep}\na: 1\n"),
    ],
)
def test_the_provider_is_spliced_in(before, after):
    assert hermes.with_provider(before) == hermes.with_provider(after) == after


def test_another_provider_is_left_alone():
    with pytest.raises(Conflict, match="has `honcho`"):
        hermes.with_provider("memory: {provider: honcho}")


def test_only_a_programs_closed_notes_are_not_the_users_words():
    assert own_words("<system-reminder>\nTabs.\n</system-reminder>\nHi") == "Hi"
    for text in ("<system-reminder> is a tag.", "Is <system-reminder>x</system-reminder> valid?"):
        assert own_words(text) == text


@pytest.mark.journey
@pytest.mark.parametrize("is_listening", [True, False], ids=["silent", "away"])
def test_a_hook_gives_up_quietly(laptop, project, is_listening):
    environment = laptop | {"SOULKEEP_KEY": "k3y", "SOULKEEP_HOOK_SECONDS": "0.1"}
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "1", "prompt": "Hi"})
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if is_listening:
            server.listen()
        link = Link(f"http://127.0.0.1:{server.getsockname()[1]}", "soul")
        command = hooks.command_for(Editor.CODEX, link).removesuffix("|| true")
        for given in (event, "not JSON"):
            assert run(command, shell=True, input=given, env=environment) == ""

    [kept] = Path(laptop["SOULKEEP_HOME"], "editors", "sessions").iterdir()
    assert kept.stat().st_mode & 0o077 == 0
