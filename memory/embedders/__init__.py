"""The model that turns text into vectors, as the settings choose it."""

from functools import cache
from pathlib import Path

from django.conf import settings

from memory.embedders.base import Embedder, EmbedderUnavailable, Vector
from memory.embedders.endpoint import EndpointEmbedder
from memory.embedders.local import DEFAULT_MODEL, LocalEmbedder

__all__ = ["Embedder", "EmbedderUnavailable", "Vector", "current_embedder"]


def current_embedder() -> Embedder:
    model = settings.EMBEDDING_MODEL or DEFAULT_MODEL
    return _embedder(model, settings.EMBEDDING_URL, settings.EMBEDDING_API_KEY, settings.MODEL_DIR)


@cache
def _embedder(model: str, url: str | None, api_key: str | None, folder: Path) -> Embedder:
    return EndpointEmbedder(model, url, api_key) if url else LocalEmbedder(model, folder)
