"""The model that turns text into vectors."""

import logging
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

if TYPE_CHECKING:
    from fastembed import TextEmbedding

logger = logging.getLogger(__name__)

Vector = NDArray[np.float32]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
LOOK_AGAIN_SECONDS = 5


class EmbedderUnavailable(Exception):
    pass


class Embedder:
    def __init__(self, name: str) -> None:
        self.name = name
        self._model: TextEmbedding | None = None
        self._missing_until = 0.0
        self._loading = threading.Lock()

    def load(self, *, download: bool = False) -> "TextEmbedding":
        """Open the model. Requests never download it: they do without until a worker has."""
        with self._loading:
            if self._model is None and (download or time.monotonic() >= self._missing_until):
                self._model = _open(self.name, download=download)
                self._missing_until = time.monotonic() + LOOK_AGAIN_SECONDS
        if self._model is None:
            raise EmbedderUnavailable(
                f"The embedding model {self.name} is not available, so memories are found by "
                "their words alone until it can be fetched."
            )
        return self._model

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        # One at a time: in a quantised model, a text's vector depends on the rest of its batch.
        return [row.astype(np.float32) for row in self.load().embed(texts, batch_size=1)]


_embedders: dict[str, Embedder] = {}


def current_embedder() -> Embedder:
    return _embedders.setdefault(settings.EMBEDDING_MODEL, Embedder(settings.EMBEDDING_MODEL))


def _open(name: str, *, download: bool) -> "TextEmbedding | None":
    # Imported here because it takes half a second, which most commands need not pay.
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from loguru import logger as fastembed_logger

    fastembed_logger.disable("fastembed")
    if all(known["model"] != DEFAULT_MODEL for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            DEFAULT_MODEL,
            PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=DEFAULT_MODEL),
            dim=384,
            model_file="onnx/model_quantized.onnx",
        )
    try:
        return TextEmbedding(
            name, str(settings.MODEL_DIR), threads=1, local_files_only=not download
        )
    except Exception as error:  # noqa: BLE001 - the hub, the disk and ONNX each raise their own.
        logger.debug("Could not open %s: %s", name, error)
        return None
