"""Reading the YAML and JSON that people send and save."""

import json
from pathlib import Path

from django.conf import settings
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from common.errors import Invalid


def read_text(path: Path, *, limit: str = "text_bytes") -> str:
    """A file's text, if its size is within the named one of `settings.LIMITS`."""
    most = getattr(settings.LIMITS, limit)
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
        if len(content) > most:
            raise Invalid(f"{path} is over {most:,} bytes (SOULKEEP_LIMIT_{limit.upper()}).")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Invalid(f"{path} is not UTF-8 text; save it as UTF-8.") from None


def load_json(text: str | bytes) -> object:
    try:
        return json.loads(text)
    except UnicodeDecodeError:
        raise Invalid("The JSON is not valid UTF-8.") from None
    except RecursionError:
        raise Invalid("The JSON is nested too deeply.") from None
    except ValueError as error:
        raise Invalid(f"Not valid JSON: {error}.") from None


def load_yaml(text: str) -> object:
    """Parse YAML 1.2, which keeps `no` a word and refuses a repeated key."""
    try:
        return YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise Invalid(f"Not valid YAML at line {line}: {error.problem}.") from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise Invalid(f"Not valid YAML: {str(error).splitlines()[0]}.") from None


def load_file(path: Path) -> object:
    text = read_text(path)
    return load_json(text) if path.suffix.lower() == ".json" else load_yaml(text)
