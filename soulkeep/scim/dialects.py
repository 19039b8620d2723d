"""What Entra ID and Okta send that neither the RFC nor the library's tolerant policy allows."""

import re
from typing import Any

from scim2_models import EnterpriseUser

_ENTERPRISE = str(EnterpriseUser.__schema__)
_MANAGER = f"{_ENTERPRISE}:manager"
_AFTER_BRACKET = re.compile(r'^(\w+)\[([^\]]*)\]\.(\w+ eq "(?:[^"\\]|\\.)*")$', re.IGNORECASE)


def regular_filter(query: dict[str, Any]) -> dict[str, Any]:
    """Entra ID matches people by `emails[type eq "work"].value eq "…"`."""
    if isinstance(text := query.get("filter"), str):
        return query | {"filter": _AFTER_BRACKET.sub(r"\1[(\2) and \3]", text) or None}
    return query


def regular_resource(body: dict[str, Any]) -> dict[str, Any]:
    if body.get("profileUrl") == "":  # A field that was cleared, which is no address.
        body = body | {"profileUrl": None}
    extension = body.get(_ENTERPRISE)
    if isinstance(extension, dict) and "manager" in extension:
        return body | {_ENTERPRISE: extension | {"manager": _manager(extension["manager"])}}
    return body


def regular_patch(body: dict[str, Any]) -> dict[str, Any]:
    if isinstance(operations := body.get("Operations"), list):
        return body | {"Operations": [_operation(each) for each in operations]}
    return body


def _operation(operation: object) -> object:
    if not isinstance(operation, dict):
        return operation
    path, value = operation.get("path"), operation.get("value")
    if path in ("manager", _MANAGER):
        if str(operation.get("op")).lower() == "remove" or not _manager(value):
            return {"op": "remove", "path": _MANAGER}
        return operation | {"path": _MANAGER, "value": _manager(value)}
    if path == "members" and "value" in operation:
        return operation | {"value": _members(value)}
    if path == "profileUrl" and value == "":
        return {"op": "remove", "path": path}
    if not path and isinstance(value, dict):
        readers = {"members": _members, _MANAGER: _manager}
        mended = {name: read(value[name]) for name, read in readers.items() if name in value}
        return operation | {"value": regular_resource(value) | mended}
    return operation


def _manager(value: object) -> object:
    """Entra ID gives a manager as a bare id, or in a list of one."""
    if isinstance(value, list) and len(value) == 1:
        return value[0]
    return ({"value": value} if value else None) if isinstance(value, str) else value


def _members(value: object) -> object:
    """By id alone: Okta adds a read-only `display`, and Entra ID a null `$ref` that fits none."""
    if isinstance(value, list):
        return [_members(member) for member in value]
    if isinstance(value, dict) and "value" in value:
        return {"value": value["value"]}
    return value
