"""Each editor's file of MCP servers, and our entry in it.

These files get committed, so an entry only refers to the key.
"""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import tomlkit

from soulkeep.editors import jsonc
from soulkeep.editors.agents.link import KEY_VARIABLE

ENTRY = "soulkeep"

_KEY_INPUT = "soulkeep-key"
_SET_THE_VARIABLE = f"Set {KEY_VARIABLE} to your key wherever you start it"


class Editor(StrEnum):
    CLAUDE_CODE = "claude-code"
    CURSOR = "cursor"
    VSCODE = "vscode"
    CODEX = "codex"
    HERMES = "hermes"  # It takes a plugin, and has no entry here.


def _put_in_toml(text: str, path: Sequence[str], value: object) -> str:
    document = tomlkit.parse(text)
    if tomlkit.dumps(document) != text:
        raise ValueError("Its layout would not survive an edit")
    table: Any = document
    for name in path[:-1]:
        if name not in table:
            table[name] = tomlkit.table(is_super_table=True)
        table = table[name]
    table[path[-1]] = value
    return tomlkit.dumps(document)


@dataclass(frozen=True)
class Config:
    """Its methods raise ValueError for a file that they cannot read or keep."""

    title: str
    file: str
    section: str
    fields: Mapping[str, object]
    next_step: str
    key_input: Mapping[str, object] | None = None
    load: Callable[[str], Any] = jsonc.load
    put: Callable[[str, Sequence[str], object], str] = jsonc.put

    def entry(self, address: str) -> dict[str, object]:
        return {"url": address, **self.fields}

    def servers_in(self, text: str) -> dict[str, object]:
        return dict(self._settings(text).get(self.section, {}))

    def with_entry(self, text: str, entry: Mapping[str, object]) -> str:
        """An entry that is there keeps whatever else the user has set in it."""
        expected = self._settings(text)
        servers = expected.setdefault(self.section, {})
        if ENTRY in servers:
            for name, value in entry.items():
                if servers[ENTRY].get(name) != value:
                    text = self.put(text, [self.section, ENTRY, name], value)
        else:
            text = self.put(text, [self.section, ENTRY], entry)
        servers.setdefault(ENTRY, {}).update(entry)
        if self.key_input and not any(map(_is_key_input, expected.setdefault("inputs", []))):
            text = jsonc.append(text, ["inputs"], self.key_input)
            expected["inputs"].append(self.key_input)
        if self.load(text) != expected:
            raise ValueError("Its other settings would not survive an edit")
        return text

    def _settings(self, text: str) -> dict[str, Any]:
        settings = self.load(text)
        if not isinstance(settings, dict):
            raise ValueError("It does not hold an object")
        if not isinstance(settings.get(self.section, {}), dict):
            raise ValueError(f"`{self.section}` does not hold servers by name")
        if self.key_input and not isinstance(settings.get("inputs", []), list):
            raise ValueError("`inputs` is not a list")
        return settings


def _is_key_input(item: object) -> bool:
    return isinstance(item, dict) and item.get("id") == _KEY_INPUT


def _bearer(reference: str) -> dict[str, str]:
    return {"Authorization": "Bearer ${" + reference + "}"}


CONFIGS = {
    Editor.CLAUDE_CODE: Config(
        title="Claude Code",
        file=".mcp.json",
        section="mcpServers",
        fields={"type": "http", "headers": _bearer(KEY_VARIABLE)},
        next_step=f"{_SET_THE_VARIABLE}, and approve the server when it asks.",
    ),
    Editor.CURSOR: Config(
        title="Cursor",
        file=".cursor/mcp.json",
        section="mcpServers",
        fields={"headers": _bearer(f"env:{KEY_VARIABLE}")},
        next_step=f"{_SET_THE_VARIABLE}, and restart it.",
    ),
    Editor.VSCODE: Config(
        title="VS Code",
        file=".vscode/mcp.json",
        section="servers",
        fields={"type": "http", "headers": _bearer(f"input:{_KEY_INPUT}")},
        next_step="It will ask for your key when it first starts the server.",
        key_input={
            "type": "promptString",
            "id": _KEY_INPUT,
            "description": "Soulkeep API key",
            "password": True,
        },
    ),
    Editor.CODEX: Config(
        title="Codex",
        file=".codex/config.toml",
        section="mcp_servers",
        fields={"bearer_token_env_var": KEY_VARIABLE},
        next_step=f"{_SET_THE_VARIABLE}, and trust this project when it asks.",
        load=tomllib.loads,
        put=_put_in_toml,
    ),
}


def title_of(editor: Editor) -> str:
    return "Hermes" if editor is Editor.HERMES else CONFIGS[editor].title
