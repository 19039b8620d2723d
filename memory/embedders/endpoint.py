"""A model behind an OpenAI-compatible `/embeddings` endpoint."""

import time
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from threading import Thread

import httpx2
from django.conf import settings
from pydantic import BaseModel

from memory.embedders import REST_SECONDS, Embedder, EmbedderUnavailable, Vector, unit
from memory.llm.endpoints import key_headers
from soulkeep.lib import outbound
from soulkeep.lib.crypto import sha256_hex

# The smallest default among the common servers, that of Text Embeddings Inference.
BATCH = 32
QUERY_SECONDS = 3
BATCH_SECONDS = 20


class _Item(BaseModel):
    index: int | None = None  # Gemini leaves out a 0.
    embedding: list[float]


class _Answer(BaseModel):
    data: list[_Item]

    def by_index(self) -> dict[int, Vector]:
        if all(item.index is None for item in self.data):
            return {place: unit(item.embedding) for place, item in enumerate(self.data)}
        return {item.index or 0: unit(item.embedding) for item in self.data}


class EndpointEmbedder(Embedder):
    def __init__(self, model: str, url: str, api_key: str | None) -> None:
        # Two servers may give one name to different models.
        self.name = f"{model}@{sha256_hex(url)[:6]}"
        self._model = model
        self._url = outbound.joined(url, "embeddings")
        self._headers = key_headers(url, api_key) if api_key else {}
        self._client = outbound.client(url, BATCH_SECONDS)
        self._waking: Thread | None = None
        self._size = 0
        self._cause, self._resting_until = "", 0.0

    def load(self, *, download: bool = False) -> None:
        self._request(["ready?"], settings.MODEL_SECONDS if download else QUERY_SECONDS)

    def embed_query(self, text: str) -> Vector:
        if time.monotonic() < self._resting_until or self._is_waking():
            raise EmbedderUnavailable(self._model, self._cause)
        return self._request([text], QUERY_SECONDS, wakes=True)[0]

    def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
        return [vector for batch in batches for vector in self._request(batch, BATCH_SECONDS)]

    def _request(
        self, texts: Sequence[str], seconds: float, *, wakes: bool = False
    ) -> list[Vector]:
        try:
            body = {"model": self._model, "input": texts}
            response = self._client.post(
                self._url, json=body, headers=self._headers, timeout=seconds
            )
            answer = _Answer.model_validate_json(response.raise_for_status().content)
            by_index = answer.by_index()
            self._note_size(by_index[0])
            return [by_index[index] for index in range(len(texts))]
        # An error's own words may quote the text, so only its kind is passed on.
        except httpx2.HTTPStatusError as error:
            self._cause = f"its endpoint answered {error.response.status_code}"
            if error.response.status_code == HTTPStatus.BAD_REQUEST:  # This text, not the server.
                raise EmbedderUnavailable(self._model, self._cause) from None
        except httpx2.HTTPError as error:
            self._cause = f"its endpoint gave no answer: {outbound.cause_of(error)}"
            if wakes and isinstance(error, httpx2.ReadTimeout):
                self._wake()
        except (ValueError, KeyError):
            self._cause = "its endpoint's answer was not one vector for each text"
        self._resting_until = time.monotonic() + REST_SECONDS
        raise EmbedderUnavailable(self._model, self._cause)

    def _note_size(self, vector: Vector) -> None:
        if len(vector) != self._size:  # It serves another model now.
            self._size = len(vector)
            self.forget_measures()

    def _is_waking(self) -> bool:
        return self._waking is not None and self._waking.is_alive()

    def _wake(self) -> None:
        """Ollama unloads an idle model, and stops loading it again if whoever asked hangs up."""

        def wait_for_it() -> None:
            with suppress(EmbedderUnavailable):
                self.load(download=True)
                self._resting_until = 0.0

        if not self._is_waking():
            self._waking = Thread(target=wait_for_it, daemon=True)
            self._waking.start()
