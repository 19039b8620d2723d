"""Downloading the models that recall, facts and speech use."""

import logging
from collections.abc import Callable
from functools import partial

from django.conf import settings

from memory.embedders import EmbedderUnavailable, Lazy, current_embedder
from memory.embedders.bridge import MULTILINGUAL
from memory.media import whisper
from memory.recall.reranking import CROSS_ENCODER

logger = logging.getLogger(__name__)

_FURTHER = {
    MULTILINGUAL: "no facts are drawn, and only English is found by its meaning,",
    CROSS_ENCODER: "`rerank` cannot be used",
}


def downloads() -> dict[str, Callable[[], object]]:
    """By each model's name. One that is already here costs no request."""
    embedder = current_embedder()
    local: dict[str, Callable[[], object]] = (
        {} if settings.EMBEDDING_URL else {embedder.name: partial(embedder.load, download=True)}
    )
    if whisper.is_installed():
        speech = Lazy(whisper.model_name(), whisper.fetch_model, "sounds are not transcribed here")
        local[whisper.model_name()] = partial(speech, download=True)
    # These are only put on disk: whoever fetches them may never need them.
    return local | {
        model.name: partial(
            Lazy(model.name, partial(model.graph, settings.MODEL_DIR), effect), download=True
        )
        for model, effect in _FURTHER.items()
    }


def fetch_what_is_missing() -> None:
    """For a worker, since a request never downloads."""
    for download in downloads().values():
        try:
            download()
        except EmbedderUnavailable as error:
            logger.warning("%s", error)
