"""Chat messages, as OpenAI shapes them: their text, their cost, and their tool chains."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Message = dict[str, Any]

BYTES_IN_A_TOKEN = 4
MESSAGE_TOKENS = 4
# A picture, a sound or a file: providers count these by measures of their own.
MEDIA_TOKENS = 1000
INSTRUCTING = ("system", "developer")
# What Claude Code and Codex put in the user's name. One that is left open runs to the end, or each
# later one would be tried too.
_OF_THE_PROGRAM = re.compile(
    r"^(?:# AGENTS\.md instructions.*\s+<(INSTRUCTIONS)>|<(system-reminder|environment_context)>)"
    r"(?s:.*?)(?:</(?:\1|\2)>|(?P<open>\Z))",
    re.MULTILINE,
)


class Placed(NamedTuple):
    """A message, with its place in the list that was given."""

    place: int
    message: Message

    @property
    def role(self) -> str:
        return str(self.message["role"])

    @property
    def text(self) -> str:
        return text_of(self.message)


def text_of(message: Message) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if _is_text(part))
    return content if isinstance(content, str) else ""


def own_words(text: str) -> str:
    """A user's message, less what a coding agent added to it."""
    rest = _OF_THE_PROGRAM.sub(lambda found: "" if found["open"] is None else found[0], text)
    return text if rest == text else rest.strip()


def tokens_in(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_IN_A_TOKEN)


def cost_of(message: Message) -> int:
    content = message.get("content")
    media = sum(not _is_text(part) for part in content) if isinstance(content, list) else 0
    others = {name: value for name, value in message.items() if name not in {"role", "content"}}
    extra = json.dumps(others, ensure_ascii=False) if others else ""
    return MESSAGE_TOKENS + tokens_in(text_of(message) + extra) + media * MEDIA_TOKENS


def without_orphans(messages: Sequence[Placed]) -> Iterator[Placed]:
    """A tool's result stays only if the message that it follows called for it, and only once."""
    awaited: set[str] = set()
    for placed in messages:
        if placed.role != "tool":
            awaited = {call["id"] for call in _calls(placed)}
            yield placed
        elif isinstance(answers := placed.message.get("tool_call_id"), str) and answers in awaited:
            awaited.remove(answers)
            yield placed


def turns(messages: Sequence[Placed]) -> list[list[Placed]]:
    """Each message with the results that follow it, less any calls that have none.

    Providers reject a call with no result, and a result with no call, so a turn is never split.
    """
    found: list[list[Placed]] = []
    for placed in without_orphans(messages):
        if placed.role == "tool":
            found[-1].append(placed)
        else:
            found.append([placed])
    return [answered for turn in found if (answered := _answered(turn))]


def _answered(turn: list[Placed]) -> list[Placed]:
    first, *results = turn
    if not first.message.get("tool_calls"):
        return turn
    answers = {result.message["tool_call_id"] for result in results}
    message = first.message | {"tool_calls": [c for c in _calls(first) if c["id"] in answers]}
    if not results:
        del message["tool_calls"]
    return [Placed(first.place, message), *results] if results or message.get("content") else []


def _calls(placed: Placed) -> list[Message]:
    calls = placed.message.get("tool_calls") if placed.role == "assistant" else None
    listed = calls if isinstance(calls, list) else []
    return [call for call in listed if isinstance(call, dict) and isinstance(call.get("id"), str)]


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)
