"""What is known of a person: their profile, open items and fields."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal
from urllib.parse import quote

from soulkeep_client.results import (
    Brief,
    FieldValue,
    OpenItem,
    OwnField,
    Profile,
    Result,
)
from soulkeep_client.wire import Call, post


class _Fields(Result):
    fields: list[FieldValue]


def profile(
    soul_id: str,
    /,
    *,
    user_id: str | None = None,
    company: str | None = None,
    max_tokens: int | None = None,
    **fields: Any,
) -> Call[Profile]:
    """What an agent needs to know of a person before any question."""
    fields |= {"user_id": user_id, "company": company, "max_tokens": max_tokens}
    return Call("GET", f"souls/{soul_id}/profile", Profile.model_validate_json, fields)


def add_open_item(
    soul_id: str,
    /,
    content: str,
    *,
    user_id: str | None = None,
    owner: Literal["agent", "person"] | None = None,
    due: date | None = None,
    **fields: Any,
) -> Call[OpenItem]:
    """Note a promise that no conversation holds."""
    fields |= {"content": content, "user_id": user_id, "owner": owner, "due": due and str(due)}
    return post(f"souls/{soul_id}/open-items", OpenItem.model_validate_json, **fields)


def change_open_item(
    soul_id: str,
    /,
    memory_id: str,
    *,
    user_id: str | None = None,
    status: Literal["open", "done", "dropped"] | None = None,
    due: date | None = None,
    **fields: Any,
) -> Call[OpenItem]:
    """Close or reopen one of a profile's open items, or move its date."""
    fields |= {"user_id": user_id, "status": status, "due": due and str(due)}
    route = f"souls/{soul_id}/open-items/{quote(memory_id, safe='')}"
    return Call("PATCH", route, OpenItem.model_validate_json, fields)


def brief(soul_id: str, /, **fields: Any) -> Call[Brief]:
    """What the soul is told to remember and never to keep, and the org's own fields."""
    return Call("GET", f"souls/{soul_id}/brief", Brief.model_validate_json, fields)


def set_brief(
    soul_id: str,
    /,
    *,
    worth_remembering: str | None = None,
    never_keep: str | None = None,
    fields: Sequence[Mapping[str, Any] | OwnField] | None = None,
    **others: Any,
) -> Call[Brief]:
    """Replace the whole brief. It needs an admin's key."""
    others |= {"worth_remembering": worth_remembering, "never_keep": never_keep, "fields": fields}
    return Call("PUT", f"souls/{soul_id}/brief", Brief.model_validate_json, others)


def fields(
    soul_id: str,
    /,
    *,
    user_id: str | None = None,
    company: str | None = None,
    history: bool = False,
    **others: Any,
) -> Call[dict[str, FieldValue]]:
    """Each field by its name, with its value for this person or company."""
    others |= {"user_id": user_id, "company": company, "history": history}
    return Call("GET", f"souls/{soul_id}/fields", _by_name, others)


def set_fields(
    soul_id: str,
    /,
    values: Mapping[str, object],
    *,
    user_id: str | None = None,
    company: str | None = None,
    occurred_at: datetime | None = None,
    idempotency_key: str | None = None,
    **others: Any,
) -> Call[dict[str, FieldValue]]:
    """Give some fields a value, or clear one with None. Gives all the fields as they then are."""
    others |= {"values": values, "user_id": user_id, "company": company, "occurred_at": occurred_at}
    return Call("PATCH", f"souls/{soul_id}/fields", _by_name, others, idempotency_key)


def _by_name(body: bytes) -> dict[str, FieldValue]:
    return {field.name: field for field in _Fields.model_validate_json(body).fields}
