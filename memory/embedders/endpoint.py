"""A model behind an OpenAI-compatible `/embeddings` endpoint."""

import time
from collections.abc import Sequence
from http import HTTPStatus

import httpx2
from pydantic import BaseModel

from memory.embedders import REST_SECONDS, Embedder, EmbedderUnavailable, Vector, unit
from soulkeep.lib.crypto import sha256_hex

# The smallest default among the common servers, that of Text Embeddings Inference.
BATCH = 32
QUERY_SECONDS = 3
BATCH_SECONDS = 20


class _Item(BaseModel):
    index: int
    embedding: list[float]


class _Answer(BaseModel):
    data: list[_Item]


class EndpointEmbedder(Embedder):
    def __init__(self, model: str, url: str, api_key: str | None) -> None:
        # Two servers may give one name to different models.
        self.name = f"{model}@{sha256_hex(url)[:6]}"
        self._model = model
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._client = httpx2.Client(base_url=url, headers=headers)
        self._cause, self._resting_until = "", 0.0

    def load(self, *, download: bool = False) -> None:
        self._request(["ready?"], QUERY_SECONDS)

    def embed_query(self, text: str) -> Vector:
        if time.monotonic() < self._resting_until:
            raise EmbedderUnavailable(self._model, self._cause)
        return self._request([text], QUERY_SECONDS)[0]

    def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
        return [vector for batch in batches for vector in self._request(batch, BATCH_SECONDS)]

    def _request(self, texts: Sequence[str], seconds: float) -> list[Vector]:
        try:
            body = {"model": self._model, "input": texts}
            response = self._client.post("embeddings", json=body, timeout=seconds)
            answer = _Answer.model_validate_json(response.raise_for_status().content)
            by_index = {item.index: unit(item.embedding) for item in answer.data}
            return [by_index[index] for index in range(len(texts))]
        # An error's own words may quote the text, so only its kind is passed on.
        except httpx2.HTTPStatusError as error:
            self._cause = f"its endpoint answered {error.response.status_code}"
            if error.response.status_code == HTTPStatus.BAD_REQUEST:  # This text, not the server.
                raise EmbedderUnavailable(self._model, self._cause) from None
        except httpx2.HTTPError as error:
            self._cause = f"its endpoint gave {type(error).__name__}"
        except (ValueError, KeyError):
            self._cause = "its endpoint's answer was not one vector for each text"
        self._resting_until = time.monotonic() + REST_SECONDS
        raise EmbedderUnavailable(self._model, self._cause)
