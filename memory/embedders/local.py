"""A fastembed model, run in this process."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from memory.embedders.base import REST_SECONDS, Embedder, EmbedderUnavailable, Vector, unit

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_LATIN = regex.compile(r"\p{Latin}")
_LETTER = regex.compile(r"\p{L}")


class LocalEmbedder(Embedder):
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
