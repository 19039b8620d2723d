"""Reading the YAML and JSON that people send and save."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from django.conf import settings
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError

from soulkeep.lib.errors import Invalid


def decode_text(content: bytes, *also: str) -> str | None:
    """As UTF-8, as UTF-16 if it is so marked, or else in an encoding that is `also` allowed."""
    # With no sample to judge by looks, the first encoding that fits wins. By looks, the library
    # takes some valid Chinese for Windows-1252.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=0,
        cp_isolation=["utf_8", "utf_16", *also],
        preemptive_behaviour=False,
    ).best()
    # Any bytes fit a one-byte encoding, but Western text never has the runs that Cyrillic makes.
    is_garbled = match and match.encoding in also and re.search(r"[^\x00-\x7f]{4}", str(match))
    return None if match is None or is_garbled else str(match)


def decode_named(content: bytes, charset: str) -> str | None:
    """As browsers and mail programs take the name, and so as whoever wrote it saw it."""
    try:
        name = codecs.lookup(charset).name
        wider = {"ascii": "utf-8", "iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}
        return content.decode(wider.get(name, name))
    except (LookupError, ValueError):
        return None


def read_text(path: Path, *, limit: str = "text_bytes") -> str:
    """A file's text, if its size is within the named one of `settings.LIMITS`."""
    most = getattr(settings.LIMITS, limit)
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > most:
        raise Invalid(f"{path} is over {most:,} bytes (SOULKEEP_LIMIT_{limit.upper()}).")
    if (text := decode_text(content)) is None:
        raise Invalid(f"{path} is not UTF-8 text; save it as UTF-8.")
    return text


def load_json(text: str | bytes) -> object:
    try:
        return json.loads(text)
    except UnicodeDecodeError:
        raise Invalid("The JSON is not valid UTF-8.") from None
    except RecursionError:
        raise Invalid("The JSON is nested too deeply.") from None
    except ValueError as error:
        raise Invalid(f"Not valid JSON: {error}.") from None


def load_yaml(text: str, constructor: type[SafeConstructor] = SafeConstructor) -> object:
    """Parse YAML 1.2, which keeps `no` a word and refuses a repeated key."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = constructor
    try:
        return yaml.load(text)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        hint = " (the text has a no-break space)" if "\N{NO-BREAK SPACE}" in text else ""
        raise Invalid(f"Not valid YAML at line {line}: {error.problem}{hint}.") from None
    except Exception as error:  # noqa: BLE001 - a bad tag or escape raises all manner of things.
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise Invalid(f"Not valid YAML: {cause}.") from None


class _NoBlanks(SafeConstructor):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        for key, value in node.value:
            if value.value == "":
                raise MarkedYAMLError(
                    problem=f"`{key.value}` is blank", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


def load_file(path: Path, *, allows_blanks: bool = True) -> object:
    text, yaml = read_text(path), SafeConstructor if allows_blanks else _NoBlanks
    is_json = path.suffix.lower() == ".json" and text.strip()
    document = load_json(text) if is_json else load_yaml(text, yaml)
    if document is None:
        raise Invalid(f"{path} is empty.")
    return document


def strings_in(value: object) -> Iterator[str]:
    """The text values of some JSON, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings_in(part)
