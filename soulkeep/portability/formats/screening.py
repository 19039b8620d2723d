"""Holding all of a file's text to the org's policy on secrets, whatever its field is called."""

import json
from typing import Any

from django.db.models import Model

from governance.copies.models import Original
from memory.models import Item
from orgs.screening import Screen
from soulkeep.lib.credentials import REDACTED
from soulkeep.portability.formats.marks import COMPANY
from soulkeep.portability.formats.shapes import parse_json
from souls.models import OrgTemplate

# Redacting two people's names would make them one.
_PEOPLE = {"user_id", "bonded_to", "bonds", "people", "company_name"}
_BY_PERSON = "bonds_per_user"
_IDS = {"id", "superseded_by", "general_event_id", "episode_ids"}


def screened_tree(screen: Screen, value: Any, where: str, key: str = "") -> Any:
    if isinstance(value, list):
        return [screened_tree(screen, item, where, key) for item in value]
    if isinstance(value, dict):
        return {
            name if key == _BY_PERSON else screen.value(name, where): (
                item if name in _PEOPLE else screened_tree(screen, item, where, name)
            )
            for name, item in value.items()
        }
    # An id of sixteen digits can pass for a card number.
    is_numeric_id = key in _IDS and str(value).isdigit()
    is_company = key == "scope" and str(value).startswith(COMPANY)
    return (
        value
        if is_numeric_id or is_company
        else screen.value(value, f"{where}, {key}" if key else where)
    )


def screened_file(screen: Screen, content: bytes, name: str) -> bytes:
    """One that is not text is kept as it is."""
    try:
        return screen.value(content.decode(), name).encode()
    except UnicodeDecodeError:
        return content


def screen_row(screen: Screen, row: Model, where: str) -> None:
    """Of an org's export. A column that holds JSON or YAML must still do so afterwards."""
    match row:
        case Original():
            row.differences = _screened_json(screen, row.differences, where)
            return
        case Item(kind=Item.Kind.FILE):
            row.content = screened_file(screen, bytes(row.content), where)
        case Item():
            row.content = _screened_json(screen, bytes(row.content).decode(), where).encode()
        case OrgTemplate() if (source := screen.value(row.source, where)) != row.source:
            row.source = source.replace(REDACTED, "redacted")  # In brackets it would be a list.
    screen.row(row, f"{where}, ")


def _screened_json(screen: Screen, text: str, where: str) -> str:
    tree = parse_json(text.encode(), where)
    screened = screened_tree(screen, tree, where)
    return text if screened == tree else json.dumps(screened)
