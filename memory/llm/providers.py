"""One prompt to one provider, in its own protocol: text and a token count come back."""

import asyncio
import json
from collections.abc import Callable
from contextlib import aclosing
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import httpx2

from memory.llm.endpoints import OWN_URLS, Endpoint
from orgs.services.jobs import Setback
from soulkeep.lib.errors import Invalid
from soulkeep.lib.outbound import checked_address, pinned, trust

LONGEST_ANSWER_BYTES = 1024**2
ANTHROPIC_VERSION = "2026-10-21"
# Some local servers want a key, though any will do.
NO_KEY = "none"


class Answer(NamedTuple):
    text: str
    tokens: int


class _Protocol(NamedTuple):
    request: Callable[[Endpoint, str, int], httpx2.Request]
    answer: Callable[[Any], Answer]


def ask(endpoint: Endpoint, prompt: str, *, max_tokens: int, seconds: float) -> Answer:
    """One attempt, since the job does the retrying. A failure is told in our words alone."""
    protocol = _PROTOCOLS[endpoint.provider]
    try:
        address = checked_address(endpoint.url)
        request = pinned(protocol.request(endpoint, prompt, max_tokens), address)
        # The client's own limits are for each read, which a trickle of bytes would never reach.
        body = asyncio.run(asyncio.wait_for(_fetch(request), seconds))
        text, tokens = protocol.answer(json.loads(body))
    except Setback:
        raise
    except Invalid as refusal:
        raise Setback(f"The model's address is refused. {refusal.errors[0].message}") from None
    except TimeoutError:
        raise Setback(
            f"The model took over {seconds:g} seconds (SOULKEEP_MODEL_SECONDS)."
        ) from None
    except Exception as error:  # noqa: BLE001 - an answer may have any shape, and errors quote it.
        raise Setback(
            f"The model's server gave no usable answer ({type(error).__name__})."
        ) from None
    return Answer(_without_reasoning(text), tokens)


async def _fetch(request: httpx2.Request) -> bytearray:
    """Follows no redirect, and unpacks nothing, so that the limit bounds what is held."""
    async with (
        httpx2.AsyncClient(verify=trust(), timeout=None, trust_env=False) as client,
        aclosing(await client.send(request, stream=True)) as response,
    ):
        if not response.is_success:
            raise Setback(f"The model's server answered {response.status_code}.")
        body = bytearray()
        async for piece in response.aiter_raw():
            body += piece
            if len(body) > LONGEST_ANSWER_BYTES:
                raise Setback("The model's answer is too long.")
        return body


def _openai_request(endpoint: Endpoint, prompt: str, max_tokens: int) -> httpx2.Request:
    # OpenAI has renamed `max_tokens`; not every compatible server has followed.
    limit = "max_completion_tokens" if endpoint.url == OWN_URLS["openai"] else "max_tokens"
    messages = [{"role": "user", "content": prompt}]
    body = {"model": endpoint.model, "messages": messages, "stream": False, limit: max_tokens}
    return _post(endpoint, "chat/completions", _bearer(endpoint), body)


def _openai_answer(body: Any) -> Answer:
    content = body["choices"][0]["message"].get("content") or ""
    return Answer(
        content if isinstance(content, str) else _text_of(content),
        _total(body.get("usage"), "prompt_tokens", "completion_tokens"),
    )


def _anthropic_request(endpoint: Endpoint, prompt: str, max_tokens: int) -> httpx2.Request:
    headers = _bearer(endpoint) | {"Anthropic-Version": ANTHROPIC_VERSION}
    messages = [{"role": "user", "content": [{"type": "text", "text": prompt}]}]
    body = {"model": endpoint.model, "messages": messages, "stream": False}
    return _post(endpoint, "v1/messages", headers, body | {"max_tokens": max_tokens})


def _anthropic_answer(body: Any) -> Answer:
    # Unlike the others, it leaves what was cached out of the prompt's count.
    cached = ("cache_creation_input_tokens", "cache_read_input_tokens")
    return Answer(
        _text_of(body["content"]),
        _total(body.get("usage"), "input_tokens", "output_tokens", *cached),
    )


def _gemini_request(endpoint: Endpoint, prompt: str, max_tokens: int) -> httpx2.Request:
    name = quote(endpoint.model, safe="/:@")
    if ".." in name:  # The name is part of the path, which it must not climb out of.
        raise Setback("The model's name may not hold `..`.")
    if not name.startswith(("models/", "tunedModels/")):
        name = f"models/{name}"
    body = {
        "contents": [{"role": "user", "parts": [{"text": prompt}]}],
        "generationConfig": {"maxOutputTokens": max_tokens, "responseModalities": ["TEXT"]},
    }
    headers = {"X-Goog-Api-Key": endpoint.key or NO_KEY}
    return _post(endpoint, f"v1beta/{name}:generateContent", headers, body)


def _gemini_answer(body: Any) -> Answer:
    # A blocked prompt has no candidate, and a model that only thought has no parts. Both cost.
    candidate = (body.get("candidates") or [{}])[0]
    parts = (candidate.get("content") or {}).get("parts") or []
    read = ("promptTokenCount", "toolUsePromptTokenCount")
    return Answer(
        "".join(part.get("text") or "" for part in parts if not part.get("thought")),
        _total(body.get("usageMetadata"), *read, "thoughtsTokenCount", "candidatesTokenCount"),
    )


_PROTOCOLS = {
    "openai": _Protocol(_openai_request, _openai_answer),
    "anthropic": _Protocol(_anthropic_request, _anthropic_answer),
    "gemini": _Protocol(_gemini_request, _gemini_answer),
}


def _post(endpoint: Endpoint, path: str, headers: dict[str, str], body: object) -> httpx2.Request:
    base = urlsplit(endpoint.url)
    url = base._replace(path=f"{base.path.rstrip('/')}/{path}").geturl()
    common = {"Accept": "application/json", "User-Agent": "soulkeep"}
    return httpx2.Request("POST", url, headers=common | headers, json=body)


def _bearer(endpoint: Endpoint) -> dict[str, str]:
    return {"Authorization": f"Bearer {endpoint.key or NO_KEY}"}


def _text_of(blocks: Any) -> str:
    return "".join(block["text"] for block in blocks if block.get("type") == "text")


def _total(usage: Any, *names: str) -> int:
    """Zero if the server does not count, and the caller then estimates."""
    return sum(int((usage or {}).get(name) or 0) for name in names)


def _without_reasoning(text: str) -> str:
    """Open models think aloud. Their prompt may hold the opening tag, or the limit cut the last."""
    *closed, rest = text.split("</think>")
    said = [piece.partition("<think>")[0] for piece in closed if "<think>" in piece]
    if not rest.lstrip().startswith("<think>"):
        said.append(rest)
    return "\n\n".join(filter(None, said))
