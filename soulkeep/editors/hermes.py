"""The files that make Soulkeep the memory provider of Hermes Agent."""

import json
import os
from importlib.resources import files
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from soulkeep import __version__
from soulkeep.editors.agents.link import Link
from soulkeep.editors.configs import ENTRY
from soulkeep.lib.errors import Conflict

SETTINGS, PLUGIN = "config.yaml", f"plugins/{ENTRY}"
LINK = f"{PLUGIN}/{ENTRY}.json"


def home() -> Path:
    folder = Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser().resolve()
    if not folder.is_dir():
        raise Conflict(f"Hermes has no folder at {folder}; run it once, or set HERMES_HOME.")
    return folder


def plugin_files(link: Link) -> dict[str, str]:
    source = files("soulkeep.editors.agents")
    about = f"name: {ENTRY}\nversion: {__version__}\ndescription: Memory on a Soulkeep server.\n"
    return {
        LINK: json.dumps(link._asdict(), indent=2) + "\n",
        f"{PLUGIN}/plugin.yaml": about,
        f"{PLUGIN}/link.py": (source / "link.py").read_text("utf-8"),
        f"{PLUGIN}/__init__.py": (source / "provider.py").read_text("utf-8"),
    }


def with_provider(text: str) -> str:
    """Spliced in, since writing YAML out again changes its layout. Raises ValueError."""
    try:
        settings = _load(text) or {}
        if not isinstance(settings, dict) or not isinstance(settings.get("memory") or {}, dict):
            raise ValueError("It does not hold `memory` as settings by name")
        memory = settings.get("memory") or {}
        if memory.get("provider") == ENTRY:
            return text
        if memory.get("provider"):
            raise Conflict(
                f"Hermes takes one memory provider, and has `{memory['provider']}`; "
                "run `hermes memory off` first."
            )
        text = _spliced(text)
        if _load(text) != settings | {"memory": memory | {"provider": ENTRY}}:
            raise ValueError("Its other settings would not survive an edit")
    except YAMLError as error:
        raise ValueError(getattr(error, "problem", None) or "It is not YAML") from None
    return text


def _load(text: str) -> Any:
    return YAML(typ="safe", pure=True).load(text)


def _member(node: Any, name: str) -> Any:
    """Its key's node and its value's."""
    members = node.value if node and node.id == "mapping" else []
    return next(((key, value) for key, value in members if key.value == name), None)


def _spliced(text: str) -> str:
    setting = f"provider: {ENTRY}"
    memory = _member(YAML(typ="safe", pure=True).compose(text), "memory")
    if memory is None:
        return text + "\n" * (text[-1:] not in {"", "\n"}) + f"memory:\n  {setting}\n"
    key, value = memory
    if provider := _member(value, "provider"):
        return _with_value(text, provider[0], provider[1], f" {ENTRY}")
    if value.id != "mapping":
        return _with_value(text, key, value, f" {{{setting}}}")
    if value.flow_style:
        at, added = value.start_mark.index + 1, setting + ", " * bool(value.value)
    else:
        first = value.value[0][0].start_mark
        at, added = first.index - first.column, f"{' ' * first.column}{setting}\n"
    return text[:at] + added + text[at:]


def _with_value(text: str, key: Any, value: Any, new: str) -> str:
    start = text.index(":", key.end_mark.index) + 1
    is_written = value.end_mark.index > value.start_mark.index
    return text[:start] + new + text[value.end_mark.index if is_written else start :]
