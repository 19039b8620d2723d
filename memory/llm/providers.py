"""One prompt to one provider. Importing this takes a second, so only a job that needs it does."""

import asyncio
from collections.abc import AsyncIterator
from typing import NamedTuple

import httpx2
from anthropic import AsyncAnthropic
from google.genai.types import HttpRetryOptions
from openai import AsyncOpenAI
from pydantic_ai import ModelRequest
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from memory.llm.endpoints import OWN_URLS, Endpoint
from orgs.services.jobs import Setback
from soulkeep.lib.errors import Invalid
from soulkeep.lib.outbound import checked_address, pinned, trust

LONGEST_ANSWER_BYTES = 1024**2
# The SDKs add others from the operator's environment, which a tenant's server must not see.
_SENT_HEADERS = {
    *("host", "accept", "content-type", "content-length", "user-agent"),
    *("authorization", "x-api-key", "x-goog-api-key", "anthropic-version", "anthropic-beta"),
}


class Answer(NamedTuple):
    text: str
    tokens: int


def ask(endpoint: Endpoint, prompt: str, *, max_tokens: int, seconds: float) -> Answer:
    """One attempt, since the job does the retrying. A failure is told in our words alone."""
    try:
        address = checked_address(endpoint.url)
        return asyncio.run(
            asyncio.wait_for(_ask(endpoint, address, prompt, max_tokens, seconds), seconds)
        )
    except Invalid as refusal:
        raise Setback(f"The model's address is refused. {refusal.errors[0].message}") from None
    except ModelHTTPError as error:
        raise Setback(f"The model's server answered {error.status_code}.") from None
    except TimeoutError:
        raise Setback(
            f"The model took over {seconds:g} seconds (SOULKEEP_MODEL_SECONDS)."
        ) from None
    except Exception as error:  # noqa: BLE001 - each SDK has errors of its own, which quote the answer.
        raise Setback(
            f"The model's server gave no usable answer ({type(error).__name__})."
        ) from None


async def _ask(
    endpoint: Endpoint, address: str, prompt: str, max_tokens: int, seconds: float
) -> Answer:
    async with httpx2.AsyncClient(
        transport=_Pinned(address), timeout=seconds, trust_env=False
    ) as client:
        response = await model_request(
            _model(endpoint, client),
            [ModelRequest.user_text_prompt(prompt)],
            model_settings={"max_tokens": max_tokens},
        )
    return Answer(response.text or "", response.usage.total_tokens)


def _model(endpoint: Endpoint, client: httpx2.AsyncClient) -> Model:
    # Always some key and address, or the SDKs would use the operator's from the environment.
    key, url = endpoint.key or "none", endpoint.url
    if endpoint.provider == "anthropic":
        anthropic = AsyncAnthropic(api_key=key, base_url=url, http_client=client, max_retries=0)
        return AnthropicModel(
            endpoint.model, provider=AnthropicProvider(anthropic_client=anthropic)
        )
    if endpoint.provider == "gemini":
        google = GoogleProvider(
            api_key=key,
            base_url=url,
            http_client=client,
            retry_options=HttpRetryOptions(attempts=1),
        )
        return GoogleModel(endpoint.model, provider=google)
    openai = AsyncOpenAI(api_key=key, base_url=url, http_client=client, max_retries=0)
    # OpenAI has renamed `max_tokens`; not every compatible server has followed.
    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=url == OWN_URLS["openai"]
    )
    return OpenAIChatModel(
        endpoint.model, provider=OpenAIProvider(openai_client=openai), profile=profile
    )


class _Pinned(httpx2.AsyncHTTPTransport):
    """Goes to the address that was checked, follows no redirect, and reads only so much."""

    def __init__(self, address: str) -> None:
        super().__init__(verify=trust())
        self._address = address

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        for name in set(request.headers) - _SENT_HEADERS:
            del request.headers[name]
        response = await super().handle_async_request(pinned(request, self._address))
        try:
            body = b"".join([piece async for piece in _bounded(response)])
        finally:
            await response.aclose()
        content_type = response.headers.get("Content-Type", "")
        return httpx2.Response(
            response.status_code, headers={"Content-Type": content_type}, content=body
        )


async def _bounded(response: httpx2.Response) -> AsyncIterator[bytes]:
    size = 0
    async for piece in response.aiter_raw():
        if (size := size + len(piece)) > LONGEST_ANSWER_BYTES:
            raise httpx2.ReadError("The answer is too long.")
        yield piece
