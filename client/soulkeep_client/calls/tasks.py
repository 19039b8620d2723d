"""Work that a soul does for a person."""

from datetime import datetime
from typing import Any
from urllib.parse import quote

from soulkeep_client.results import Task
from soulkeep_client.wire import Call, post


def give_task(
    soul_id: str,
    /,
    goal: str,
    *,
    user_id: str | None = None,
    at: datetime | None = None,
    cron: str | None = None,
    max_steps: int | None = None,
    max_tokens: int | None = None,
    max_seconds: int | None = None,
    idempotency_key: str | None = None,
    **fields: Any,
) -> Call[Task]:
    """Have the soul work towards `goal` with its tools: now, `at` a time, or by `cron`."""
    return post(
        f"souls/{soul_id}/tasks",
        Task.model_validate_json,
        goal=goal,
        user_id=user_id,
        at=at,
        cron=cron,
        max_steps=max_steps,
        max_tokens=max_tokens,
        max_seconds=max_seconds,
        idempotency_key=idempotency_key,
        **fields,
    )


def task(task_id: str, *, user_id: str | None = None, **fields: Any) -> Call[Task]:
    """A task as it now stands."""
    return Call("GET", _route(task_id), Task.model_validate_json, fields | {"user_id": user_id})


def decide(
    task_id: str, step: int, *, approve: bool, user_id: str | None = None, **fields: Any
) -> Call[Task]:
    """Approve or decline the call that waits. `step` is its `number`, so no other is meant."""
    fields |= {"step": step, "approve": approve, "user_id": user_id}
    return post(f"{_route(task_id)}/decide", Task.model_validate_json, **fields)


def cancel_task(task_id: str, *, user_id: str | None = None, **fields: Any) -> Call[Task]:
    """Stop a task, or its schedule."""
    return post(f"{_route(task_id)}/cancel", Task.model_validate_json, user_id=user_id, **fields)


def _route(task_id: str) -> str:
    return f"tasks/{quote(task_id, safe='')}"
