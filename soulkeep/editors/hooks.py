"""Our lifecycle hooks, in the settings of Claude Code and Codex."""

import shlex
import sys
from typing import Any

from soulkeep.editors import jsonc
from soulkeep.editors.agents.hook import EVENTS, MODULE
from soulkeep.editors.agents.link import MOST_SECONDS, Link
from soulkeep.editors.configs import Editor

FILES = {Editor.CLAUDE_CODE: ".claude/settings.local.json", Editor.CODEX: ".codex/hooks.json"}


def command_for(editor: Editor, link: Link) -> str:
    """By its whole path, since an agent may be started with another PATH.

    `-P` keeps the project's own modules from being imported, and `|| true` keeps the agent
    working after Soulkeep is uninstalled.
    """
    words = [sys.executable, "-P", "-m", MODULE, editor, *filter(None, link)]
    return f"{shlex.join(words)} || true"


def with_hooks(text: str, command: str) -> str:
    """Raises ValueError for a file that it cannot read or keep."""
    expected = jsonc.load(text)
    if not isinstance(expected, dict) or not isinstance(expected.setdefault("hooks", {}), dict):
        raise ValueError("It does not hold `hooks` by event")
    for event in EVENTS:
        groups = expected["hooks"].setdefault(event, [])
        ours = [hook for hook in _hooks_in(groups, event) if MODULE in str(hook.get("command"))]
        if not ours:
            hook = {"type": "command", "command": command, "timeout": int(MOST_SECONDS) + 5}
            groups.append({"hooks": [hook]})
            text = jsonc.append(text, ["hooks", event], groups[-1])
        elif any(hook["command"] != command for hook in ours):
            for hook in ours:
                hook["command"] = command
            text = jsonc.put(text, ["hooks", event], groups)
    if jsonc.load(text) != expected:
        raise ValueError("Its other settings would not survive an edit")
    return text


def _hooks_in(groups: object, event: str) -> list[dict[str, Any]]:
    if not isinstance(groups, list) or not all(
        isinstance(group, dict) and isinstance(group.get("hooks", []), list) for group in groups
    ):
        raise ValueError(f"`hooks.{event}` is not a list of groups of hooks")
    return [hook for group in groups for hook in group.get("hooks", []) if isinstance(hook, dict)]
