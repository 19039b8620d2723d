"""Storing, recalling and forgetting."""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from soulkeep_client.results import (
    Forgotten,
    Memory,
    Observed,
    Recalled,
    Result,
    StoredMedia,
)
from soulkeep_client.wire import Call, post


class _Found(Result):
    memories: list[Recalled]


def observe(
    soul_id: str,
    /,
    user_input: str | None = None,
    agent_output: str | None = None,
    *,
    messages: Sequence[Mapping[str, Any]] | None = None,
    metadata: Mapping[str, Any] | None = None,
    user_id: str | None = None,
    company: str | None = None,
    channel: str | None = None,
    conversation: str | None = None,
    occurred_at: datetime | None = None,
    receipt: str | None = None,
    idempotency_key: str | None = None,
    **fields: Any,
) -> Call[Observed]:
    """Learn from one exchange, or from `messages`, of which only the new ones are stored."""
    return post(
        f"souls/{soul_id}/observe",
        Observed.model_validate_json,
        user_input=user_input,
        agent_output=agent_output,
        receipt=receipt,
        messages=messages,
        metadata=metadata,
        user_id=user_id,
        company=company,
        channel=channel,
        conversation=conversation,
        occurred_at=occurred_at,
        idempotency_key=idempotency_key,
        **fields,
    )


def remember(
    soul_id: str,
    /,
    content: str,
    *,
    user_id: str | None = None,
    company: str | None = None,
    scope: str | Sequence[str] | None = None,
    layer: str | None = None,
    domain: str | None = None,
    importance: int | None = None,
    emotion: str | None = None,
    occurred_at: datetime | None = None,
    metadata: Mapping[str, Any] | None = None,
    idempotency_key: str | None = None,
    **fields: Any,
) -> Call[Memory]:
    """Store a memory: shared with `scope` if given, else personal to `user_id` or the caller."""
    return post(
        f"souls/{soul_id}/memories",
        Memory.model_validate_json,
        content=content,
        user_id=user_id,
        company=company,
        scope=scope,
        layer=layer,
        domain=domain,
        importance=importance,
        emotion=emotion,
        occurred_at=occurred_at,
        metadata=metadata,
        idempotency_key=idempotency_key,
        **fields,
    )


def remember_media(
    soul_id: str,
    /,
    source: str | os.PathLike[str] | bytes,
    *,
    caption: str | None = None,
    user_id: str | None = None,
    scope: str | None = None,
    idempotency_key: str | None = None,
    **fields: Any,
) -> Call[StoredMedia]:
    """Keep a picture or a sound, from a file or its bytes. It is recalled by the words in it."""
    upload = "media", source if isinstance(source, bytes) else Path(source).read_bytes()
    fields |= {"caption": caption, "user_id": user_id, "scope": scope}
    if "metadata" in fields:  # A form holds only text.
        fields["metadata"] = json.dumps(fields["metadata"] or {})
    route, read = f"souls/{soul_id}/media", StoredMedia.model_validate_json
    return Call("POST", route, read, fields, idempotency_key, upload, moves_a_file=True)


def get_media(
    soul_id: str, /, memory_id: str, *, user_id: str | None = None, **fields: Any
) -> Call[bytes]:
    """The picture or the sound that a memory carries."""
    route = f"souls/{soul_id}/memories/{quote(memory_id, safe='')}/media"
    return Call("GET", route, bytes, fields | {"user_id": user_id}, moves_a_file=True)


def recall(
    soul_id: str,
    /,
    query: str,
    *,
    user_id: str | None = None,
    company: str | None = None,
    limit: int | None = None,
    layer: str | None = None,
    domain: str | None = None,
    min_importance: int | None = None,
    where: Mapping[str, Any] | None = None,
    since: date | None = None,
    until: date | None = None,
    conversation: str | None = None,
    scope: str | None = None,
    min_relevance: float | None = None,
    rerank: bool | None = None,
    as_of: datetime | None = None,
    audience: Sequence[str] | None = None,
    **fields: Any,
) -> Call[list[Recalled]]:
    """The memories that best answer `query`, best first."""
    return post(
        f"souls/{soul_id}/recall",
        lambda body: _Found.model_validate_json(body).memories,
        query=query,
        user_id=user_id,
        company=company,
        limit=limit,
        layer=layer,
        domain=domain,
        min_importance=min_importance,
        where=where,
        since=since,
        until=until,
        conversation=conversation,
        scope=scope,
        min_relevance=min_relevance,
        rerank=rerank,
        as_of=as_of,
        audience=audience,
        **fields,
    )


def forget(
    soul_id: str,
    /,
    query: str | None = None,
    *,
    id: str | None = None,
    entity: str | None = None,
    before: datetime | None = None,
    where: Mapping[str, Any] | None = None,
    since: date | None = None,
    until: date | None = None,
    conversation: str | None = None,
    scope: str | None = None,
    user_id: str | None = None,
    company: str | None = None,
    apply: bool = False,
    only: list[str] | None = None,
    **fields: Any,
) -> Call[Forgotten]:
    """List what matches one of `query`, `id`, `entity` and `before`; with `apply`, erase it.

    Filters narrow any but `id`, or choose by themselves.
    `only` keeps it to those of a preview's `matches`, by their ids.
    """
    return post(
        f"souls/{soul_id}/forget",
        Forgotten.model_validate_json,
        query=query,
        id=id,
        entity=entity,
        before=before,
        where=where,
        since=since,
        until=until,
        conversation=conversation,
        scope=scope,
        user_id=user_id,
        company=company,
        apply=apply,
        only=only,
        **fields,
    )
