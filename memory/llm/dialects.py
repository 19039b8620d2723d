"""How "compatible" servers differ: fields that they refuse, and reasoning among their words."""

import re
from collections.abc import Collection
from http import HTTPStatus
from threading import Lock
from typing import Any

from cachetools import TTLCache

from memory.llm.endpoints import Endpoint

OLD_LIMIT, NEW_LIMIT = "max_tokens", "max_completion_tokens"
REFUSALS = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
# Gemini refuses an earlier tool call that lacks its signature, unless the call says this.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}

# By endpoint and model. An endpoint includes its key, so one org teaches another nothing.
_refused: TTLCache[tuple[Endpoint, str], frozenset[str]] = TTLCache(1000, ttl=3600)
_lock = Lock()


class Negotiation:
    """One request, reworded until its server takes it. A refused request costs nothing.

    The limit on tokens can go by its other name, and `optional` fields can be left out.
    """

    def __init__(
        self, endpoint: Endpoint, body: dict[str, Any], optional: Collection[str] = ()
    ) -> None:
        self._key, self._body, self._optional = (endpoint, body["model"]), body, set(optional)
        with _lock:
            self._refused = _refused.get(self._key, frozenset())

    @property
    def body(self) -> dict[str, Any]:
        body = {k: v for k, v in self._body.items() if k not in self._refused & self._optional}
        for name, other in [(OLD_LIMIT, NEW_LIMIT), (NEW_LIMIT, OLD_LIMIT)]:
            if name in self._refused and name in self._body:
                body.setdefault(other, body.pop(name))
        return body

    def gives_way(self, status: int, error: bytes) -> bool:
        """Whether this answer blames something that `body` will now do without."""
        if status not in REFUSALS:
            return False
        named = set(re.findall(r"\w+", error.decode(errors="replace")))
        blamed = named & self._optional
        # A server either asks for the new name, or does not know it.
        if NEW_LIMIT in named and not self._refused & {OLD_LIMIT, NEW_LIMIT}:
            blamed |= {OLD_LIMIT if OLD_LIMIT in self._body else NEW_LIMIT} & self._body.keys()
        is_news = not blamed <= self._refused
        self._refused |= blamed
        return is_news

    def remember(self) -> None:
        """It was taken, so the next request can start from here."""
        with _lock:
            if self._refused != _refused.get(self._key, frozenset()):
                _refused[self._key] = self._refused


def as_taken_by(endpoint: Endpoint, messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Responses and Messages carry no signature back, and another model's calls never had one."""

    def signed(message: dict[str, Any]) -> dict[str, Any]:
        match message.get("tool_calls"):
            case [dict(first), *others]:  # Of several at once, only the first is signed.
                return message | {"tool_calls": [_UNSIGNED | first, *others]}
        return message

    return list(map(signed, messages)) if endpoint.provider == "gemini" else messages


def text_in(content: Any) -> str:
    """Of a message or a piece of one, which may be in parts."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or () if part.get("type") == "text")
