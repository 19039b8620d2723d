"""What a chat completion says, gathered so that it can be said in another protocol."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from memory.llm.dialects import text_in
from soulkeep.gateway.checking import FIELD
from soulkeep.gateway.protocols.shapes import Json, picked


@dataclass
class ToolCall:
    id: str = field(default_factory=lambda: f"call_{uuid4().hex}")
    name: str = ""
    arguments: str = ""
    # Gemini signs a call, and wants that back.
    extra: Json = field(default_factory=dict)

    @property
    def given(self) -> Json | None:
        """Its arguments, if they are an object."""
        with suppress(RecursionError, ValueError):
            return found if isinstance(found := json.loads(self.arguments or "{}"), dict) else None
        return None


class Reply:
    """Text can be passed on as it comes. Calls may come interleaved, so they wait for the end."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._calls: dict[object, ToolCall] = {}
        self.calls: list[ToolCall] = []
        self.refusal = self.reason = self.error = ""
        # A reply check's result, under its name.
        self.added: Json = {}
        self.input_tokens = self.output_tokens = self.cached_tokens = self.reasoning_tokens = 0

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    @property
    def is_cut(self) -> bool:
        return self.reason in {"length", "model_length", "max_tokens"}

    def read(self, data: bytes) -> str:
        """A whole completion, or one chunk. Returns its text."""
        with suppress(AttributeError, KeyError, RecursionError, TypeError, ValueError):
            found = json.loads(data)
            self.added |= picked(found, FIELD)
            self.error = error_in(data) if found.get("error") else self.error
            for choice in found.get("choices") or []:
                if not choice.get("index"):
                    return self._read_choice(choice)
        return ""

    def count(self, usage: Json, estimate: tuple[int, int]) -> None:
        def number(source: object, name: str) -> int:
            return found if isinstance(found := picked(source, name).get(name), int) else 0

        self.input_tokens = number(usage, "prompt_tokens") or estimate[0]
        self.output_tokens = number(usage, "completion_tokens") or estimate[1]
        self.cached_tokens = number(usage.get("prompt_tokens_details"), "cached_tokens")
        self.reasoning_tokens = number(usage.get("completion_tokens_details"), "reasoning_tokens")

    def _read_choice(self, choice: Json) -> str:
        said = choice.get("message") or choice.get("delta") or {}
        self._pieces.append(text := text_in(said.get("content")))
        self.refusal += said.get("refusal") or ""
        self.reason = choice.get("finish_reason") or self.reason or "stop" * ("message" in choice)
        for piece in said.get("tool_calls") or []:
            self._read_call(piece)
        return text

    def _read_call(self, piece: Json) -> None:
        """Gemini gives every call the same index, or none; but each has an id of its own."""
        call, named = self._calls.get(piece.get("index")), picked(piece, "id")
        if call is None or (named.get("id") or call.id) != call.id:
            call = self._calls[piece.get("index")] = ToolCall()
            call.id = str(named.get("id") or call.id)
            self.calls.append(call)
        function = piece.get("function") or {}
        arguments = function.get("arguments") or ""
        call.extra |= picked(piece, "extra_content")
        call.name = call.name or function.get("name") or ""
        call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)


def error_in(body: bytes) -> str:
    """The model's own words for what went wrong."""
    found: Any = None
    with suppress(RecursionError, ValueError):
        found = json.loads(body)
    match found:
        case {"error": {"message": str(text)} | str(text)} | [{"error": {"message": str(text)}}]:
            return text
    return body.decode(errors="replace")[:1000] or "The model's server gave no reason."
