"""The text that several formats share: YAML, and lines of `key: value`."""

import json
import re
from io import BytesIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import Node, SequenceNode

from soulkeep.lib.documents import decode_text, load_yaml
from soulkeep.lib.errors import Invalid, TooLarge
from soulkeep.portability.formats.shapes import parse_json

# YAML is read at about a megabyte in ten seconds.
MOST_YAML_CHARACTERS = 1_000_000

_BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s+")


class _Inert(SafeConstructor):
    """The `soul` tool tags an enum as a call to Python, whose one argument is all that we need."""

    def argument(self, suffix: str, node: Node) -> Any:
        if not (isinstance(node, SequenceNode) and len(node.value) == 1):
            raise Invalid("a Python tag on anything but one value")
        return self.construct_scalar(node.value[0])


_Inert.add_multi_constructor("tag:yaml.org,2002:python/object/apply:", _Inert.argument)
_Inert.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read_yaml(text: str) -> Any:
    """As JSON would give it."""
    if len(text) > MOST_YAML_CHARACTERS:
        raise TooLarge.field(
            "file", f"Is YAML of over {MOST_YAML_CHARACTERS:,} characters; use JSON or `.soul`."
        )
    plain = BytesIO()
    try:
        # A piece at a time, because a few aliases can stand for gigabytes.
        for piece in json.JSONEncoder().iterencode(load_yaml(text, _Inert)):
            plain.write(piece.encode())
            if plain.tell() > 8 * MOST_YAML_CHARACTERS:
                raise TooLarge.field("file", "Is YAML whose aliases stand for too much.")
    except (RecursionError, TypeError, ValueError):
        raise Invalid.field("file", "Is YAML with values that JSON cannot hold.") from None
    return parse_json(plain.getvalue(), "The YAML")


def write_yaml(value: object) -> bytes:
    yaml, written = YAML(typ="safe", pure=True), BytesIO()
    # The `soul` tool reads YAML 1.1, in which a bare `no` would be false.
    yaml.version, yaml.default_flow_style = (1, 1), False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(json.loads(json.dumps(value)), written)
    return written.getvalue()


def decoded(content: bytes, name: str) -> str:
    if (text := decode_text(content)) is None:
        raise Invalid.field("file", f"{name} is not UTF-8 text; save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def listed(text: str) -> list[str]:
    return [item for line in text.splitlines() if (item := _BULLET.sub("", line).strip())]


def labelled(text: str) -> dict[str, str]:
    """From `- **Key:** value` or a table's `| Key | value |`. The first of each key stands."""
    found: dict[str, str] = {}
    for line in listed(text):
        key, _, value = line.strip("|").partition("|" if line.startswith("|") else ":")
        is_bold = key.startswith("**") and not key.rstrip().endswith("**")
        if value := value.removeprefix("**" * is_bold).strip():
            found.setdefault("_".join(key.strip("*_ ").lower().split()), value)
    return found


def one_line(text: str) -> str:
    return " ".join(text.split())


def number_in(text: str, label: str) -> float:
    try:
        return float(re.sub(r"(%|/\w+|s)$", "", text.strip()))
    except ValueError:
        raise Invalid.field(
            "file", f"{label} must be a number such as 0.5: {text[:40]!r}."
        ) from None
