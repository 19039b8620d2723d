"""Making and finding souls, and moving them in and out."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from soulkeep_client.results import (
    Result,
    SoulInfo,
)
from soulkeep_client.wire import Call, post


class _Seed(Result):
    seed: str


class _Card(Result):
    card: str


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
    return post(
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
