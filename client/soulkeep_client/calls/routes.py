"""Any route that has no call of its own."""

import json
from typing import Any

from soulkeep_client.wire import Call


def request(
    method: str, route: str, /, *, idempotency_key: str | None = None, **fields: Any
) -> Call[Any]:
    """Call any JSON route under `/api/v1`, or a page's `next`, with the same retries and errors."""
    return Call(
        method.upper(), route, lambda body: json.loads(body or "null"), fields, idempotency_key
    )
