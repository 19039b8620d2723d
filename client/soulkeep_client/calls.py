"""Each operation, described once. The sync and async clients make their methods from these.

Any further keyword goes to the server as a field, so a newer server needs no newer client.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, TypeVar
from urllib.parse import quote

from soulkeep_client.results import (
    Brief,
    CheckedReply,
    Context,
    Document,
    Feedback,
    FieldValue,
    Forgotten,
    Memory,
    Observed,
    OpenItem,
    OwnField,
    Profile,
    Recalled,
    Result,
    SoulInfo,
    Source,
    StoredMedia,
)
from soulkeep_client.wire import Call

T = TypeVar("T")


class _Found(Result):
    memories: list[Recalled]


class _Fields(Result):
    fields: list[FieldValue]


class _Sources(Result):
    results: list[Source]


class _Prompt(Result):
    prompt: str


class _Seed(Result):
    seed: str


class _Card(Result):
    card: str


def _post(
    route: str,
    read: Callable[[bytes], T],
    /,
    *,
    idempotency_key: str | None = None,
    **fields: Any,
) -> Call[T]:
    return Call("POST", route, read, fields, idempotency_key)


def request(
    method: str, route: str, /, *, idempotency_key: str | None = None, **fields: Any
) -> Call[Any]:
    """Call any JSON route under `/api/v1`, or a page's `next`, with the same retries and errors."""
    return Call(
        method.upper(), route, lambda body: json.loads(body or "null"), fields, idempotency_key
    )


def birth(
    name: str,
    *,
    template: str | None = None,
    archetype: str | None = None,
    persona: str | None = None,
    values: Sequence[str] | None = None,
    scope: str | None = None,
    idempotency_key: str | None = None,
    **fields: Any,
) -> Call[SoulInfo]:
    """Create a soul. It needs an admin's key."""
    return _post(
        "souls",
        SoulInfo.model_validate_json,
        name=name,
        template=template,
        archetype=archetype,
        persona=persona,
        values=values,
        scope=scope,
        idempotency_key=idempotency_key,
        **fields,
    )


def soul(reference: str) -> Call[SoulInfo]:
    """The soul with this name, id or DID."""
    return Call("GET", f"souls/{quote(reference, safe='')}", SoulInfo.model_validate_json, {})


def awaken(
    source: str | os.PathLike[str] | bytes,
    *,
    password: str | None = None,
    idempotency_key: str | None = None,
    **fields: Any,
) -> Call[SoulInfo]:
    """Import a soul from a file, or from its bytes. It needs an admin's key."""
    if isinstance(source, bytes):
        upload = "soul", source
    else:
        upload = Path(source).name, Path(source).read_bytes()
    read, fields = SoulInfo.model_validate_json, fields | {"password": password}
    return Call("POST", "souls/import", read, fields, idempotency_key, upload, moves_a_file=True)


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
    return _post(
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
    return _post(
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
    return _post(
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
    return _post(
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
    return _post(f"souls/{soul_id}/open-items", OpenItem.model_validate_json, **fields)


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


def prompt(soul_id: str, /, *, user_id: str | None = None, **fields: Any) -> Call[str]:
    """The system prompt for talking to this person."""
    return Call(
        "GET",
        f"souls/{soul_id}/prompt",
        lambda body: _Prompt.model_validate_json(body).prompt,
        fields | {"user_id": user_id},
    )


def seed(soul_id: str, /, *, user_id: str | None = None, **fields: Any) -> Call[str]:
    """SEED.md, as this person may see it: the soul in about 4 KB, for any model."""
    return Call(
        "GET",
        f"souls/{soul_id}/seed",
        lambda body: _Seed.model_validate_json(body).seed,
        fields | {"user_id": user_id},
    )


def card(soul_id: str, /, **fields: Any) -> Call[str]:
    """The soul's card, in Markdown. It holds nothing personal."""
    return Call(
        "GET", f"souls/{soul_id}/card", lambda body: _Card.model_validate_json(body).card, fields
    )


def check_reply(
    soul_id: str,
    /,
    reply: str,
    *,
    user_id: str | None = None,
    company: str | None = None,
    user_input: str | None = None,
    audience: Sequence[str] | None = None,
    **fields: Any,
) -> Call[CheckedReply]:
    """Hold a reply's claims about the past against what this person may recall."""
    return _post(
        f"souls/{soul_id}/check-reply",
        CheckedReply.model_validate_json,
        reply=reply,
        user_id=user_id,
        company=company,
        user_input=user_input,
        audience=audience,
        **fields,
    )


def context(
    soul_id: str,
    /,
    messages: Sequence[Mapping[str, Any]],
    *,
    user_id: str | None = None,
    company: str | None = None,
    max_tokens: int | None = None,
    mode: Literal["work", "daily", "crisis"] | None = None,
    audience: Sequence[str] | None = None,
    conversation: str | None = None,
    **fields: Any,
) -> Call[Context]:
    """The messages with persona and memory put in, ready to send to a model; and a receipt."""
    return _post(
        f"souls/{soul_id}/context",
        Context.model_validate_json,
        messages=messages,
        user_id=user_id,
        company=company,
        max_tokens=max_tokens,
        mode=mode,
        audience=audience,
        conversation=conversation,
        **fields,
    )


def feedback(
    soul_id: str,
    /,
    rating: Literal["up", "down"],
    *,
    receipt: str | None = None,
    memory_id: str | None = None,
    user_id: str | None = None,
    comment: str | None = None,
    **fields: Any,
) -> Call[Feedback]:
    """Rate an answer, by the `id` in its context's receipt, or else one memory."""
    return _post(
        f"souls/{soul_id}/feedback",
        Feedback.model_validate_json,
        rating=rating,
        receipt=receipt,
        memory_id=memory_id,
        user_id=user_id,
        comment=comment,
        **fields,
    )


def add_document(
    soul_id: str,
    /,
    path: str | os.PathLike[str] | None = None,
    *,
    text: str | None = None,
    title: str | None = None,
    scope: str | None = None,
    external_id: str | None = None,
    url: str | None = None,
    **fields: Any,
) -> Call[Document]:
    """Give the soul a file, or some text. It replaces one of the same id, or else title."""
    fields |= {"text": text, "title": title, "scope": scope, "external_id": external_id, "url": url}
    upload = None if path is None else (Path(path).name, Path(path).read_bytes())
    route = f"souls/{soul_id}/knowledge"
    return Call("POST", route, Document.model_validate_json, fields, None, upload, True)


def connect_source(
    soul_id: str, /, name: str, kind: Literal["folder", "s3", "website"], **fields: Any
) -> Call[Source]:
    """For admins. Give its `scope`, and for S3 or a website its `address`."""
    fields |= {"name": name, "kind": kind}
    return Call("POST", f"souls/{soul_id}/sources", Source.model_validate_json, fields)


def sources(soul_id: str, /) -> Call[list[Source]]:
    """The soul's sources of knowledge, each with its last sync."""
    route = f"souls/{soul_id}/sources"
    return Call("GET", route, lambda body: _Sources.model_validate_json(body).results, {})


def sync_source(soul_id: str, /, name: str, *, allow_empty: bool = False) -> Call[str]:
    """Start a sync of an S3 prefix or a website, and return its job's id."""
    route, fields = (
        f"souls/{soul_id}/sources/{quote(name, safe='')}/sync",
        {"allow_empty": allow_empty},
    )
    return Call("POST", route, lambda body: str(json.loads(body)["job_id"]), fields)


def remove_source(
    soul_id: str, /, name: str, *, documents: Literal["keep", "delete"]
) -> Call[None]:
    """Disconnect a source, and keep or delete what came from it."""
    route = f"souls/{soul_id}/sources/{quote(name, safe='')}"
    return Call("DELETE", route, lambda body: None, {"documents": documents})


def remove_document(soul_id: str, /, document_id: str) -> Call[None]:
    """Delete a document and its passages, by the `id` that the server gave it."""
    route = f"souls/{soul_id}/knowledge/{quote(document_id, safe='')}"
    return Call("DELETE", route, lambda body: None, {})


def export(
    soul_id: str,
    /,
    path: str | os.PathLike[str] | None = None,
    *,
    format: str | None = None,
    user_id: str | None = None,
    password: str | None = None,
    **fields: Any,
) -> Call[bytes]:
    """The soul as a file, by default a `.soul` archive. Given a `path`, it is saved there too."""

    def keep(content: bytes) -> bytes:
        if path is not None:
            _save_privately(content, Path(path))
        return content

    fields |= {"format": format, "user_id": user_id, "password": password}
    return Call("POST", f"souls/{soul_id}/export", keep, fields, moves_a_file=True)


def _save_privately(content: bytes, path: Path) -> None:
    """Whole or not at all, so that a failure cannot cost the export that was there before."""
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        draft.write_bytes(content)
        draft.replace(path)
