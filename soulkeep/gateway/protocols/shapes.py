"""Pieces of a chat request, as each protocol's reader builds them."""

from collections.abc import Iterator, Mapping
from typing import Any

from memory.context.messages import Message
from soulkeep.lib.errors import Invalid

Json = dict[str, Any]

# Fields that the gateway reads itself, in any protocol.
OURS = ("model", "stream", "audience", "company")


def fields_of(body: object) -> Json:
    if not isinstance(body, dict):
        raise Invalid("The body must be a JSON object.")
    return {name: value for name, value in body.items() if value is not None}


def listed(value: object, field: str) -> Iterator[tuple[str, Any]]:
    """Each item, with the name by which an error calls it."""
    if not isinstance(value, list):
        raise Invalid.field(field, "Must be a list.")
    return ((f"{field}[{place}]", item) for place, item in enumerate(value))


def picked(source: object, *names: str, **renamed: str) -> Json:
    """`renamed` maps our name to theirs."""
    given = source if isinstance(source, Mapping) else {}
    wanted = {name: name for name in names} | renamed
    return {ours: given[theirs] for ours, theirs in wanted.items() if given.get(theirs) is not None}


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def content_of(parts: list[Json]) -> str | list[Json]:
    """As plain text if it can be, since some servers take nothing else."""
    is_text = all(part["type"] == "text" for part in parts)
    return "\n".join(part["text"] for part in parts) if is_text else parts


def function(name: str, **described: Any) -> Json:
    return {"type": "function", "function": {"name": name, **described}}


class Transcript:
    """Chat wants an answer's calls in one message, and their results, as text, straight after."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._attached: list[Json] = []

    def say(self, role: str, parts: list[Json]) -> None:
        self._flush()
        last = self._messages[-1] if self._messages else {}
        if role == "assistant" and last.get("tool_calls") and not last["content"]:
            last["content"] = content_of(parts)
        elif parts:
            self._messages.append({"role": role, "content": content_of(parts)})

    def call(self, call_id: str, name: str, arguments: str) -> None:
        self._flush()
        if not self._messages or self._messages[-1]["role"] != "assistant":
            self._messages.append({"role": "assistant", "content": None})
        called = {"id": call_id, **function(name, arguments=arguments)}
        self._messages[-1].setdefault("tool_calls", []).append(called)

    def result(self, call_id: str, parts: list[Json]) -> None:
        text = content_of([part for part in parts if part["type"] == "text"])
        self._messages.append({"role": "tool", "tool_call_id": call_id, "content": text})
        self._attached += [part for part in parts if part["type"] != "text"]

    def messages(self) -> list[Message]:
        self._flush()
        return self._messages

    def _flush(self) -> None:
        if self._attached:
            self._messages.append({"role": "user", "content": self._attached})
            self._attached = []
