"""Reading a model's answer as it passes by, whole or as server-sent events. No database."""

import json
import re
from contextlib import suppress
from typing import Any

from memory.llm.dialects import text_in
from memory.llm.reasoning import without_reasoning
from soulkeep.lib.documents import strings_in

EVENT_END = re.compile(rb"\r?\n\r?\n")
# OpenAI's reasons, and those that other servers and proxies pass on as they are.
CUT_SHORT = {
    *("length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"),
    *("content_filter", "refusal", "safety", "recitation", "prohibited_content", "sensitive"),
    *("error", "abort", "insufficient_system_resource"),
}


def data_of(event: bytes) -> bytes:
    return b"\n".join(line[5:].strip() for line in event.splitlines() if line.startswith(b"data:"))


def is_only_usage(event: bytes) -> bool:
    with suppress(AttributeError, RecursionError, ValueError):
        chunk = json.loads(data_of(event))
        return bool(chunk.get("usage")) and not (chunk.get("choices") or chunk.get("error"))
    return False


class Events:
    """Cuts a stream into its events' data, wherever its blocks happen to end."""

    def __init__(self) -> None:
        self.unended = bytearray()

    def read(self, block: bytes) -> list[bytes]:
        searched = max(len(self.unended) - 3, 0)
        self.unended += block
        if not EVENT_END.search(self.unended, searched):
            return []
        *events, rest = EVENT_END.split(bytes(self.unended))
        self.unended = bytearray(rest)
        return list(map(data_of, events))


class Answer:
    """Its first choice. Whatever cannot be read is passed on all the same, and not learnt from."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._events = Events()
        # Of all that the model wrote: tool calls, reasoning and other choices too.
        self.written_bytes = 0
        self.tokens: int | None = None
        self.usage: dict[str, Any] = {}
        self.is_finished = self.calls_tools = self.is_failed = self.is_over = False
        self.refusal, self._is_cut = "", False

    @property
    def text(self) -> str:
        return without_reasoning("".join(self._pieces))

    @property
    def is_complete(self) -> bool:
        """A finished answer may still have been refused, cut short, or all reasoning."""
        return not (self.refusal or self._is_cut) and (self.calls_tools or bool(self.text.strip()))

    @property
    def held_bytes(self) -> int:
        return len(self._events.unended)

    def read_whole(self, body: bytes) -> None:
        self._read(body, "message")

    def read_events(self, block: bytes) -> None:
        for data in self._events.read(block):
            if data == b"[DONE]":
                self.is_over = True
            elif data:
                self._read(data, "delta")

    def _read(self, data: bytes, part: str) -> None:
        with suppress(AttributeError, KeyError, RecursionError, TypeError, ValueError):
            found: Any = json.loads(data)
            self.is_failed |= bool(found.get("error"))
            if isinstance(total := (found.get("usage") or {}).get("total_tokens"), int):
                self.tokens = max(total, 0)
            self.usage = found.get("usage") or self.usage
            for choice in found.get("choices") or []:
                said = choice.get(part) or {}
                self.written_bytes += sum(len(t.encode(errors="replace")) for t in strings_in(said))
                if not choice.get("index"):
                    self._pieces.append(text_in(said.get("content")))
                    self.refusal += said.get("refusal") or ""
                    self._is_cut |= str(choice.get("finish_reason")).lower() in CUT_SHORT
                    self.calls_tools |= bool(said.get("tool_calls") or said.get("function_call"))
                    self.is_finished |= part == "message" or bool(choice.get("finish_reason"))
