"""A picture or a sound beside a prompt, as each provider wants it."""

from base64 import b64encode
from typing import Any, NamedTuple

from memory.media.types import EXTENSIONS, is_picture


class ShownFile(NamedTuple):
    type: str
    content: bytes

    @property
    def tokens(self) -> int:
        """Roughly, until the provider has counted."""
        return 2000 if is_picture(self.type) else min(len(self.content) // 100, 20_000)


def can_take(provider: str, media_type: str) -> bool:
    return provider in {"openai", "gemini"} or (provider == "anthropic" and is_picture(media_type))


def parts_for(provider: str, file: ShownFile | None) -> list[dict[str, Any]]:
    if file is None:
        return []
    data = b64encode(file.content).decode()
    if provider == "gemini":
        return [{"inlineData": {"mimeType": file.type, "data": data}}]
    if provider == "anthropic":
        source = {"type": "base64", "media_type": file.type, "data": data}
        return [{"type": "image", "source": source}]
    if is_picture(file.type):
        return [{"type": "image_url", "image_url": {"url": f"data:{file.type};base64,{data}"}}]
    return [{"type": "input_audio", "input_audio": {"data": data, "format": EXTENSIONS[file.type]}}]
