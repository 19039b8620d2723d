"""What `connect` does to files; no server is needed for that."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soulkeep.editors import jsonc
from soulkeep.editors.configs import CONFIGS, Editor
from soulkeep.editors.connecting import connect, roll_back
from soulkeep.editors.receipts import Record
from soulkeep.lib.errors import Conflict

ADDRESS = "http://127.0.0.1/mcp?soul=Aria"
COMMENTED = """\
// Ours.
{
\t"inputs": [{"id": "other"},],
\t"servers": {
\t\t/* "soulkeep": {} */
\t\t"docs": {"url": "http://127.0.0.1/a//b", "note": "é,}"} // Keep.
\t},
}
"""
TOML = """\
# Ours.
model   = 'small'  # Keep.

[mcp_servers.docs]
command = "docs"

[tui]
theme = "dark"
"""


@pytest.fixture
def root(tmp_path, settings, monkeypatch):
    settings.HOME = tmp_path / "home"
    monkeypatch.setenv("SOULKEEP_HOME", str(settings.HOME))
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def plant(root, editor, content):
    path = root / CONFIGS[editor].file
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def install(root, editor, address=ADDRESS):
    return connect(root, editor, address, dry_run=False)


def undo(root, editor):
    return roll_back(root, editor, dry_run=False)


def is_within(old, new):
    rest = iter(new)
    return all(byte in rest for byte in old)


@pytest.mark.parametrize(
    ("editor", "text"),
    [
        (Editor.VSCODE, COMMENTED),
        (Editor.VSCODE, "\ufeff" + COMMENTED.replace("\n", "\r\n")),
        (Editor.VSCODE, "// Nothing yet."),
        (Editor.CURSOR, ""),
        (Editor.CURSOR, '{"mcpServers":{}}'),
        (Editor.CLAUDE_CODE, '{"mcpServers":{"docs":{"command":"docs"}},"n":1.50}'),
        (Editor.CODEX, TOML),
        (Editor.CODEX, TOML.replace("\n", "\r\n")),
        (Editor.CODEX, 'model = "small"'),
        (Editor.CODEX, 'mcp_servers = { docs = { command = "docs" } }\n'),
        (Editor.CODEX, "[mcp_servers]\ndocs.command = 'docs'\n"),
    ],
)
def test_connecting_only_adds_and_rolls_back_to_the_byte(root, editor, text):
    path = plant(root, editor, text)
    path.chmod(0o640)

    install(root, editor)
    written = path.read_bytes()

    assert is_within(text.encode(), written)
    assert CONFIGS[editor].servers_in(written.decode("utf-8-sig"))["soulkeep"]["url"] == ADDRESS
    assert written.count(b"\r\n") == (written.count(b"\n") if "\r" in text else 0)
    assert (install(root, editor).status, path.read_bytes()) == ("unchanged", written)
    undo(root, editor)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (text.encode(), 0o640)


def test_an_entry_follows_the_files_layout():
    text = '{\n    "a": {\n        "b": 1 // One.\n    }\n}\n'

    assert jsonc.put(text, ["a", "c"], {"d": 2}) == (
        '{\n    "a": {\n        "b": 1, // One.\n'
        '        "c": {\n            "d": 2\n        }\n    }\n}\n'
    )


AWKWARD = st.text('ab/*"\\,:{}[] \n', max_size=5)
VALUES = st.recursive(
    st.none() | st.integers() | AWKWARD,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(AWKWARD, inner, max_size=2),
    max_leaves=5,
)


@given(st.dictionaries(AWKWARD, VALUES, max_size=3), AWKWARD, st.sampled_from([None, 2, "\t"]))
def test_putting_a_member_changes_no_other(members, name, indent):
    text = json.dumps({"servers": members}, indent=indent)

    assert json.loads(jsonc.put(text, ["servers", name], [1])) == {"servers": members | {name: [1]}}


@pytest.mark.parametrize(
    ("editor", "content", "cause"),
    [
        (Editor.CURSOR, '{"mcpServers": ', "cannot be edited safely"),
        (Editor.CURSOR, "[]", "does not hold an object"),
        (Editor.CURSOR, "[" * 100_000, "cannot be edited safely"),
        (Editor.CURSOR, '{"mcpServers": []}', "servers by name"),
        (Editor.CURSOR, '{"mcpServers": {}, "mcpServers": {}}', "two members"),
        (Editor.CURSOR, '{"mcpServers": {"soulkeep": {"command": "x"}}}', "did not write"),
        (Editor.CURSOR, '{"mcpServers": {"soulkeep": null}}', "did not write"),
        (Editor.CURSOR, "{}".encode("utf-16"), "not UTF-8"),
        (Editor.VSCODE, '{"inputs": {}}', "not a list"),
        (Editor.CODEX, "[mcp_servers", "cannot be edited safely"),
        (Editor.CODEX, "[mcp_servers.soulkeep]\ncommand = 'x'\n", "did not write"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_cannot_be_kept_is_left_alone(root, settings, editor, content, cause):
    path = plant(root, editor, content)
    before = path.read_bytes()

    with pytest.raises(Conflict, match=cause):
        install(root, editor)

    assert path.read_bytes() == before
    assert not settings.HOME.exists()


def test_links_are_followed_only_within_the_project(root, tmp_path):
    (root / ".cursor").symlink_to(tmp_path)
    (root / ".mcp.json").symlink_to("shared.json")

    with pytest.raises(Conflict, match="outside this folder"):
        install(root, Editor.CURSOR)
    install(root, Editor.CLAUDE_CODE)

    assert not (tmp_path / "mcp.json").exists()
    assert (root / ".mcp.json").is_symlink()
    assert ADDRESS in (root / "shared.json").read_text()


def test_a_second_address_is_a_second_step_back(root):
    path = plant(root, Editor.CODEX, TOML)
    first = install(root, Editor.CODEX)
    connected = path.read_text()

    second = install(root, Editor.CODEX, f"{ADDRESS}2")

    assert path.read_text() == connected.replace(ADDRESS, f"{ADDRESS}2")
    assert first.receipt != second.receipt
    for earlier in (connected, TOML):
        undo(root, Editor.CODEX)
        assert path.read_text() == earlier
    with pytest.raises(Conflict, match="nothing to roll back"):
        undo(root, Editor.CODEX)


def test_later_edits_stop_a_rollback_and_survive_a_new_address(root):
    path = install(root, Editor.CODEX).file
    path.write_text(edited := path.read_text() + "tool_timeout_sec = 5\n")

    with pytest.raises(Conflict, match="has changed since"):
        undo(root, Editor.CODEX)
    assert (install(root, Editor.CODEX).status, path.read_text()) == ("unchanged", edited)

    install(root, Editor.CODEX, f"{ADDRESS}2")
    assert tomllib.loads(path.read_text())["mcp_servers"]["soulkeep"]["tool_timeout_sec"] == 5


def test_a_rollback_keeps_a_folder_that_has_gained_files(root):
    path = install(root, Editor.VSCODE).file
    (neighbour := path.with_name("settings.json")).touch()

    undo(root, Editor.VSCODE)

    assert list(path.parent.iterdir()) == [neighbour]


@pytest.mark.parametrize(("name", "cause"), [("backup", "disagree"), ("receipt.json", "damaged")])
def test_a_damaged_record_restores_nothing(root, name, cause):
    path = plant(root, Editor.CURSOR, "{}")
    install(root, Editor.CURSOR).receipt.with_name(name).write_text("{ }")

    with pytest.raises(Conflict, match=cause):
        undo(root, Editor.CURSOR)

    assert ADDRESS in path.read_text()


def test_backups_and_receipts_are_private(root, settings):
    plant(root, Editor.CURSOR, '{"token": "of another server"}')

    install(root, Editor.CURSOR)

    kept = [settings.HOME, *settings.HOME.rglob("*")]
    assert {"backup", "receipt.json"} <= {path.name for path in kept}
    assert [path for path in kept if path.stat().st_mode & 0o077] == []


def test_a_failed_receipt_restores_everything(root, settings, monkeypatch):
    def fail(*arguments):
        raise OSError("The disk is full")

    monkeypatch.setattr(Record, "save_receipt", fail)
    path = plant(root, Editor.CLAUDE_CODE, "{}")

    for editor in (Editor.CLAUDE_CODE, Editor.CURSOR):
        with pytest.raises(OSError, match="full"):
            install(root, editor)

    assert (list(root.iterdir()), path.read_text()) == ([path], "{}")
    assert [kept for kept in settings.HOME.rglob("*") if kept.is_file()] == []
