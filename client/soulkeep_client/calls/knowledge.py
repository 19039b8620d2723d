"""Documents, and the sources that keep them current."""

import json
import os
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from soulkeep_client.results import (
    Document,
    Result,
    Source,
)
from soulkeep_client.wire import Call


class _Sources(Result):
    results: list[Source]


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


def remove_document(soul_id: str, /, document_id: str) -> Call[None]:
    """Delete a document and its passages, by the `id` that the server gave it."""
    route = f"souls/{soul_id}/knowledge/{quote(document_id, safe='')}"
    return Call("DELETE", route, lambda body: None, {})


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
