"""Reading who said what from messages in OpenAI's or Anthropic's form. No database."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from memory.context.blocks import without_ours
from memory.context.messages import own_words
from memory.llm.reasoning import without_opening_thought
from memory.media.parts import FilePart, files_in
from orgs.schemas import Naming
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import Label, LocalMoment, clipped

Json = dict[str, Any]

ROLES = ("user", "assistant", "tool", "function", "system", "developer")
# As OpenAI's Responses API and Anthropic's name them.
_CALLS, _RESULTS = {"function_call", "tool_use"}, {"function_call_output", "tool_result"}
RESULT_BYTES, ARGUMENTS_BYTES = 8000, 300
# What our own tools return is memory already, and a copy would outlive its erasure.
_OWN_TOOL = re.compile(r"(^|[_.:/])soul_[a-z_]+$")


class Turn(NamedTuple):
    role: Literal["user", "assistant", "tool"]
    text: str
    # A speaker's label, or a tool's name.
    name: str = ""
    user_id: str | None = None
    at: datetime | None = None
    files: tuple[FilePart, ...] = ()

    @property
    def identity(self) -> list[object]:
        """What tells that it was sent before."""
        digests = [part.digest for part in self.files]
        return [self.role, self.text, self.name, self.user_id, self.at, *digests]


class Stretch(NamedTuple):
    """One speaker's messages in a row, and all that answers them."""

    name: str
    user_id: str | None
    turns: list[Turn]

    def side(self, role: str) -> str:
        return "\n".join(turn.text for turn in self.turns if turn.role == role and turn.text)


class _Envelope(Naming):
    """The fields of a message that are ours to check."""

    name: Label | None = None
    occurred_at: LocalMoment | None = None


def turns_of(messages: Sequence[Json]) -> list[Turn]:
    """Instructions, reasoning and our own notes are nobody's words, and are left out."""
    calls: dict[str, Json] = {}
    turns: list[Turn] = []
    for place, message in enumerate(messages):
        try:
            given = _Envelope.parse(
                {name: message.get(name) or None for name in _Envelope.model_fields}
            )
            turns += (turn._replace(at=given.occurred_at) for turn in _read(message, given, calls))
        except Invalid as fault:
            raise Invalid.field(f"messages[{place}]", fault.detail) from None
    return turns


def stretches_of(turns: Sequence[Turn]) -> list[Stretch]:
    """What the agent says before anyone speaks is said to the first who does."""
    found: list[Stretch] = []
    first = next((turn for turn in turns if turn.role == "user"), Turn("user", ""))
    for turn in turns:
        speaker = turn if turn.role == "user" else first
        goes_on = found and (
            turn.role != "user"
            or (found[-1].turns[-1].role == "user" and found[-1][:2] == (turn.name, turn.user_id))
        )
        if not goes_on:
            found.append(Stretch(speaker.name, speaker.user_id, []))
        found[-1].turns.append(turn)
    return found


def in_parts(turns: Sequence[Turn], most_bytes: int) -> Iterator[list[Turn]]:
    """All of their words, in runs of which neither side is longer than this."""
    part, sizes = list[Turn](), Counter[str]()
    for turn in turns:
        for place, text in enumerate([*_pieces(turn.text, most_bytes)] or [""] * bool(turn.files)):
            size = len(text.encode())
            if turn.role != "tool" and sizes[turn.role] + size > most_bytes:
                yield part
                part, sizes = [], Counter()
            part.append(turn._replace(text=text, files=() if place else turn.files))
            sizes[turn.role] += size + 1
    yield part


def _pieces(text: str, most_bytes: int) -> Iterator[str]:
    """Cut after a sentence, or else a word, if the second half of a piece has one."""
    while len(head := clipped(text, most_bytes)) < len(text):
        ends = (head.rfind(mark, len(head) // 2) + 1 for mark in ("\n", ". ", "。", " "))
        end = next(filter(None, ends), len(head) or 1)
        yield text[:end]
        text = text[end:].lstrip()
    if text:
        yield text


def _read(message: Json, given: _Envelope, calls: dict[str, Json]) -> Iterator[Turn]:
    role, content = message.get("role"), message.get("content")
    if role is None and isinstance(message.get("type"), str):
        role, content = "system", [message]
    if role not in ROLES:
        raise Invalid(f"`role` must be one of {', '.join(ROLES)}.")
    if not isinstance(content, str | list | None):
        raise Invalid("`content` must be text, a list of parts, or null.")
    for call in _objects(message.get("tool_calls")):
        calls[str(call.get("id"))] = (
            call["function"] if isinstance(call.get("function"), dict) else {}
        )
    yield from _results_among(content, calls)
    if role in {"tool", "function"}:
        yield from _result(
            calls.get(str(message.get("tool_call_id")), {"name": given.name}), content
        )
    elif role == "user":
        text, files = own_words(_text_of(content)), tuple(files_in(_objects(content)))
        if text or files:
            yield Turn("user", text, given.name or "", given.user_id, files=files)
    elif role == "assistant" and (text := without_opening_thought(_text_of(content)).strip()):
        yield Turn("assistant", text)


def _results_among(content: object, calls: dict[str, Json]) -> Iterator[Turn]:
    for part in _objects(content):
        if (kind := str(part.get("type"))) in _CALLS:
            calls[str(part.get("call_id", part.get("id")))] = part
        elif kind in _RESULTS:
            call = calls.get(str(part.get("call_id", part.get("tool_use_id"))), {})
            yield from _result(
                call, part.get("output", part.get("content")), bool(part.get("is_error"))
            )


def _result(call: Json, content: object, is_error: bool = False) -> Iterator[Turn]:
    name = " ".join(str(call.get("name") or "a tool").split())[:100]
    text = (
        json.dumps(content, ensure_ascii=False) if isinstance(content, dict) else _text_of(content)
    )
    if not text or _OWN_TOOL.search(name):
        return
    asked = call.get("arguments", call.get("input")) or ""
    asked = asked if isinstance(asked, str) else json.dumps(asked, ensure_ascii=False)
    outcome = "failed" if is_error else "returned"
    shown = (
        f"{name}({_shortened(asked, ARGUMENTS_BYTES)}) {outcome}: {_shortened(text, RESULT_BYTES)}"
    )
    yield Turn("tool", shown, name)


def _shortened(text: str, most_bytes: int) -> str:
    return clipped(text, most_bytes) + "…" * (len(text.encode()) > most_bytes)


def _objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _text_of(content: object) -> str:
    texts = [content] if isinstance(content, str) else [p.get("text") for p in _objects(content)]
    return without_ours("\n".join(text for text in texts if isinstance(text, str))).strip()
