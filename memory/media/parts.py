"""The pictures and sounds that are inside a chat message. No database."""

import binascii
from base64 import b64decode
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple, Self

from soulkeep.lib.errors import Invalid


class FilePart(NamedTuple):
    digest: str
    encoded: str

    @classmethod
    def of(cls, encoded: str) -> Self:
        return cls(sha256(encoded.encode(errors="replace")).hexdigest(), encoded)

    @property
    def content(self) -> bytes:
        try:
            return b64decode("".join(self.encoded.split()), validate=True)
        except (binascii.Error, ValueError):
            raise Invalid.field("file", "Is not valid base64.") from None


def files_in(parts: list[dict[str, Any]]) -> Iterator[FilePart]:
    """In OpenAI's forms or Anthropic's. One that is only linked to is never fetched."""
    for part in parts:
        match part:
            case (
                {"image_url": {"url": str(url)}}
                | {"image_url": str(url)}
                | {"audio_url": {"url": str(url)}}
            ):
                head, _, encoded = url.partition(",")
                if head.startswith("data:") and head.endswith(";base64"):
                    yield FilePart.of(encoded)
            case {"input_audio": {"data": str(encoded)}} | {
                "type": "image",
                "source": {"type": "base64", "data": str(encoded)},
            }:
                yield FilePart.of(encoded.rpartition(";base64,")[2])
