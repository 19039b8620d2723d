"""The model that turns text into vectors: in this process, or behind an endpoint."""

import threading
import time
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import regex
from django.conf import settings
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Vector = NDArray[np.float32]

# How long requests do without a model that has just failed, rather than each wait for it.
REST_SECONDS = 5

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_LATIN = regex.compile(r"\p{Latin}")
_LETTER = regex.compile(r"\p{L}")

_UNRELATED_QUERIES = [
    "How do I descale a kettle?",
    "Who won the regatta?",
    "Which fuse protects the headlights?",
    "When do larches drop their needles?",
]
_UNRELATED_TEXTS = [
    "The invoice was paid a week late.",
    "She practises the oboe every evening.",
    "Our flight connects through a small island airport.",
    "The patient should rest the ankle for ten days.",
]


class EmbedderUnavailable(Exception):
    def __init__(
        self, model: str, cause: str, effect: str = "memories are found by their words alone"
    ) -> None:
        super().__init__(
            f"The embedding model {model} is not available ({cause}), so {effect} until it is."
        )


class Embedder:
    """Turns text into unit vectors. Any method may raise `EmbedderUnavailable`."""

    # Stored with each vector: those of two names are never compared.
    name: str

    def load(self, *, download: bool = False) -> None:
        """Make sure that it works. Requests never download: they do without until a worker has."""
        raise NotImplementedError

    def embed_query(self, text: str) -> Vector:
        raise NotImplementedError

    def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        raise NotImplementedError

    def understands(self, text: str) -> bool:
        return True

    @cached_property
    def chance(self) -> float:
        """The cosine of unrelated texts: about 0 for some models, and 0.7 for others."""
        queries = np.array([self.embed_query(query) for query in _UNRELATED_QUERIES])
        texts = np.array(self.embed_passages(_UNRELATED_TEXTS))
        return float(np.clip((queries @ texts.T).mean(), 0, 0.95))


class LocalEmbedder(Embedder):
    """A fastembed model, run in this process."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self._folder = folder
        self._model: TextEmbedding | None = None
        self._loading = threading.Lock()
        self._cause, self._resting_until = "", 0.0

    def load(self, *, download: bool = False) -> None:
        self._opened(download=download)

    def embed_query(self, text: str) -> Vector:
        [vector] = self._opened().query_embed([text])
        return unit(vector)

    def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        # One at a time: in a quantised model, a text's vector depends on the rest of its batch.
        return [unit(vector) for vector in self._opened().passage_embed(texts, batch_size=1)]

    def understands(self, text: str) -> bool:
        # The default model knows English. To it, any two texts in another script look alike.
        return self.name != DEFAULT_MODEL or 2 * len(_LATIN.findall(text)) > len(
            _LETTER.findall(text)
        )

    def _opened(self, *, download: bool = False) -> "TextEmbedding":
        with self._loading:
            if self._model is None and (download or time.monotonic() >= self._resting_until):
                try:
                    self._model = self._open(download=download)
                except Exception as error:  # noqa: BLE001 - the hub, disk and ONNX raise their own.
                    self._cause = str(error).partition(". ")[0].rstrip(".")
                    self._resting_until = time.monotonic() + REST_SECONDS
        if self._model is None:
            raise EmbedderUnavailable(self.name, self._cause)
        return self._model

    def _open(self, *, download: bool) -> "TextEmbedding":
        # Imported here because it takes half a second, which most commands need not pay.
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
        from loguru import logger

        logger.disable("fastembed")
        if all(known["model"] != DEFAULT_MODEL for known in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(
                DEFAULT_MODEL,
                PoolingType.MEAN,
                normalization=True,
                sources=ModelSource(hf=DEFAULT_MODEL),
                dim=384,
                model_file="onnx/model_quantized.onnx",
            )
        return TextEmbedding(self.name, str(self._folder), threads=1, local_files_only=not download)


def unit(values: ArrayLike) -> Vector:
    vector = np.asarray(values, dtype=np.float32)
    length = np.linalg.norm(vector)
    if vector.ndim != 1 or not 0 < length < np.inf:
        raise ValueError("not a usable vector")
    return vector / length


def current_embedder() -> Embedder:
    model = settings.EMBEDDING_MODEL or DEFAULT_MODEL
    return _embedder(model, settings.EMBEDDING_URL, settings.EMBEDDING_API_KEY, settings.MODEL_DIR)


@cache
def _embedder(model: str, url: str | None, api_key: str | None, folder: Path) -> Embedder:
    if not url:
        return LocalEmbedder(model, folder)
    from memory.embedders.endpoint import EndpointEmbedder  # It imports this module.

    return EndpointEmbedder(model, url, api_key)
