"""One prompt to one provider, in its own protocol: text and a token count come back."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2

from memory.llm.dialects import NEW_LIMIT, OLD_LIMIT, Negotiation, text_in
from memory.llm.endpoints import Endpoint, key_headers
from memory.llm.files import ShownFile, parts_for
from memory.llm.reasoning import without_reasoning
from orgs.services.jobs import Hopeless, Postponed, Setback
from soulkeep.lib.errors import Invalid
from soulkeep.lib.outbound import (
    async_transport,
    cause_of,
    checked_address,
    joined,
    pinned,
    retry_after,
)

LONGEST_ANSWER_BYTES = 1024**2
ANTHROPIC_VERSION = "2026-10-21"
# Some local servers want a key, though any will do.
NO_KEY = "none"

# A timeout, a clash and a rate limit: the same request may well be taken later.
_PASSING = (408, 409, 429)
_ADVICE = {
    401: "Check the language model's key.",
    402: "Check the account's credit.",
    403: "Check that the key may use this model.",
    404: "Check the model's name and address.",
}
_GENERAL_ADVICE = "Check the model's name, and that it allows SOULKEEP_MODEL_ANSWER_TOKENS."
_GEMINI_BLOCKS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")


class Refused(Hopeless):
    """The server turned the request down, and so charged nothing."""


class Answer(NamedTuple):
    text: str
    tokens: int
    is_cut: bool = False
    is_declined: bool = False


class _Prompt(NamedTuple):
    text: str
    # A file, in the provider's form.
    parts: list[dict[str, Any]]


class _Protocol(NamedTuple):
    send: Callable[[Endpoint, _Prompt, int, str], Awaitable[bytes]]
    answer: Callable[[Any], Answer]


def ask(
    endpoint: Endpoint,
    prompt: str,
    *,
    max_tokens: int,
    seconds: float,
    file: ShownFile | None = None,
) -> Answer:
    """One attempt, since the job does the retrying. A failure is told in our words alone."""
    protocol = _PROTOCOLS[endpoint.provider]
    whole = _Prompt(prompt, parts_for(endpoint.provider, file))
    try:
        sending = protocol.send(endpoint, whole, max_tokens, checked_address(endpoint.url))
        # The client's own limits are for each read, which a trickle of bytes would never reach.
        answer = protocol.answer(json.loads(asyncio.run(asyncio.wait_for(sending, seconds))))
        return answer._replace(text=without_reasoning(answer.text))
    except (Postponed, Setback):
        raise
    except Invalid as refusal:
        raise Setback(f"The model's address is refused. {refusal.errors[0].message}") from None
    except TimeoutError:
        raise Setback(
            f"The model took over {seconds:g} seconds (SOULKEEP_MODEL_SECONDS)."
        ) from None
    except Exception as error:  # noqa: BLE001 - an answer may have any shape, and errors quote it.
        raise Setback(f"The model's server gave no usable answer ({cause_of(error)}).") from None


async def _fetch(request: httpx2.Request, address: str) -> tuple[httpx2.Response, bytes]:
    """Follows no redirect, and unpacks nothing, so that the limit bounds what is held."""
    async with (
        async_transport(str(request.url)) as transport,
        aclosing(await transport.handle_async_request(pinned(request, address))) as response,
    ):
        body = bytearray()
        async for piece in response.aiter_raw():
            body += piece
            if len(body) > LONGEST_ANSWER_BYTES:
                raise Setback("The model's answer is too long.")
        return response, bytes(body)


def _accepted(response: httpx2.Response, body: bytes) -> bytes:
    if response.is_success:
        return body
    status = response.status_code
    told = f"The model's server answered {status}."
    if response.is_client_error and status not in _PASSING:
        raise Refused(f"{told} {_ADVICE.get(status, _GENERAL_ADVICE)}")
    if response.is_error and (wait := retry_after(response)):
        raise Postponed(f"{told} It asked for a wait of {wait.total_seconds():,.0f} seconds.", wait)
    raise Setback(told)


async def _send_openai(endpoint: Endpoint, prompt: _Prompt, max_tokens: int, address: str) -> bytes:
    # OpenAI has renamed `max_tokens`; not every compatible server has followed.
    limit = NEW_LIMIT if endpoint.is_openai else OLD_LIMIT
    parts = [*prompt.parts, {"type": "text", "text": prompt.text}]
    messages = [{"role": "user", "content": parts if prompt.parts else prompt.text}]
    body = {"model": endpoint.model, "messages": messages, "stream": False, limit: max_tokens}
    negotiation = Negotiation(endpoint, body)
    while True:
        request = _post(endpoint, "chat/completions", _bearer(endpoint), negotiation.body)
        response, content = await _fetch(request, address)
        if response.is_success:
            negotiation.remember()
        if not negotiation.gives_way(response.status_code, content):
            return _accepted(response, content)


def _openai_answer(body: Any) -> Answer:
    choice = body["choices"][0]
    message, reason = choice["message"], choice.get("finish_reason")
    return Answer(
        text_in(message.get("content")),
        _total(body.get("usage"), "prompt_tokens", "completion_tokens"),
        is_cut=reason == "length",
        is_declined=reason == "content_filter" or bool(message.get("refusal")),
    )


async def _send_anthropic(
    endpoint: Endpoint, prompt: _Prompt, max_tokens: int, address: str
) -> bytes:
    headers = _bearer(endpoint) | {"Anthropic-Version": ANTHROPIC_VERSION}
    messages = [{"role": "user", "content": [*prompt.parts, {"type": "text", "text": prompt.text}]}]
    body = {"model": endpoint.model, "messages": messages, "stream": False}
    request = _post(endpoint, "v1/messages", headers, body | {"max_tokens": max_tokens})
    return _accepted(*await _fetch(request, address))


def _anthropic_answer(body: Any) -> Answer:
    # Unlike the others, it leaves what was cached out of the prompt's count.
    cached = ("cache_creation_input_tokens", "cache_read_input_tokens")
    return Answer(
        text_in(body["content"]),
        _total(body.get("usage"), "input_tokens", "output_tokens", *cached),
        is_cut=body.get("stop_reason") == "max_tokens",
        is_declined=body.get("stop_reason") == "refusal",
    )


async def _send_gemini(endpoint: Endpoint, prompt: _Prompt, max_tokens: int, address: str) -> bytes:
    name = quote(endpoint.model, safe="/:@")
    if ".." in name:  # The name is part of the path, which it must not climb out of.
        raise Setback("The model's name may not hold `..`.")
    if not name.startswith(("models/", "tunedModels/")):
        name = f"models/{name}"
    body = {
        "contents": [{"role": "user", "parts": [*prompt.parts, {"text": prompt.text}]}],
        "generationConfig": {"maxOutputTokens": max_tokens, "responseModalities": ["TEXT"]},
    }
    headers = {"X-Goog-Api-Key": endpoint.key or NO_KEY}
    request = _post(endpoint, f"v1beta/{name}:generateContent", headers, body)
    return _accepted(*await _fetch(request, address))


def _gemini_answer(body: Any) -> Answer:
    # A blocked prompt has no candidate, and a model that only thought has no parts. Both cost.
    candidate = (body.get("candidates") or [{}])[0]
    parts = (candidate.get("content") or {}).get("parts") or []
    read = ("promptTokenCount", "toolUsePromptTokenCount")
    return Answer(
        "".join(part.get("text") or "" for part in parts if not part.get("thought")),
        _total(body.get("usageMetadata"), *read, "thoughtsTokenCount", "candidatesTokenCount"),
        is_cut=candidate.get("finishReason") == "MAX_TOKENS",
        is_declined=candidate.get("finishReason") in _GEMINI_BLOCKS
        or bool((body.get("promptFeedback") or {}).get("blockReason")),
    )


_PROTOCOLS = {
    "openai": _Protocol(_send_openai, _openai_answer),
    "anthropic": _Protocol(_send_anthropic, _anthropic_answer),
    "gemini": _Protocol(_send_gemini, _gemini_answer),
}


def _post(endpoint: Endpoint, path: str, headers: dict[str, str], body: object) -> httpx2.Request:
    common = {"Accept": "application/json", "User-Agent": "soulkeep"}
    return httpx2.Request("POST", joined(endpoint.url, path), headers=common | headers, json=body)


def _bearer(endpoint: Endpoint) -> dict[str, str]:
    return key_headers(endpoint.url, endpoint.key or NO_KEY)


def _total(usage: Any, *names: str) -> int:
    """Zero if the server does not count, and the caller then estimates."""
    return sum(int((usage or {}).get(name) or 0) for name in names)
