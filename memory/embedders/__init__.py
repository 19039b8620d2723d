"""The model that turns text into vectors: in this process, or behind an endpoint."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
import regex
from django.conf import settings
from numpy.typing import ArrayLike, NDArray

from memory.embedders.bridge import MULTILINGUAL, Bridge
from memory.languages import identifier, is_english

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Vector = NDArray[np.float32]
Model = TypeVar("Model")

# How long requests do without a model that has just failed, rather than each wait for it.
REST_SECONDS = 5

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# What the English model makes of another language still helps with names and borrowed words.
OWN_SHARE = 0.5
LEANINGS = Path(__file__).with_name("leanings.npy")
BY_WORDS = "memories are found by their words alone"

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
_EMPTY_TALK = [
    *("I see.", "That is so.", "Not this one.", "Well then."),
    *("Over there.", "Some of them.", "We might.", "It was."),
]


class EmbedderUnavailable(Exception):
    def __init__(self, model: str, cause: str, effect: str = BY_WORDS) -> None:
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

    def load_for(self, text: str | None, *, download: bool = False) -> None:
        """With any further model that this text needs; or, for None, that any text might."""
        self.load(download=download)

    def leaning(self, query: Vector, share: float) -> Vector:
        """Moved that share of the way towards facts which bear on it without naming it."""
        return query

    @cached_property
    def chance(self) -> float:
        """The cosine of unrelated texts: about 0 for some models, and 0.7 for others."""
        queries = np.array([self.embed_query(query) for query in _UNRELATED_QUERIES])
        texts = np.array(self.embed_passages(_UNRELATED_TEXTS))
        return float(np.clip((queries @ texts.T).mean(), 0, 0.95))

    def vagueness(self, query: Vector) -> float:
        """How far above chance it is from talk that says nothing, and so from most things.

        A word or two, or a poor crossing from another language, gives such a vector.
        """
        # Not the nearest, which may share a word with it.
        near = np.sort(self._empty_talk @ query)[-2]
        return max(float(near) - self.chance, 0) / (1 - self.chance)

    def forget_measures(self) -> None:
        for name in ("chance", "_empty_talk"):
            vars(self).pop(name, None)

    @cached_property
    def _empty_talk(self) -> NDArray[np.float32]:
        return np.array(self.embed_passages(_EMPTY_TALK))


class Lazy(Generic[Model]):
    """A model that is opened when first needed, and left alone for a while if that fails."""

    def __init__(self, name: str, opener: Callable[..., Model], effect: str = BY_WORDS) -> None:
        self._name, self._opener, self._effect = name, opener, effect
        self._model: Model | None = None
        self._loading = threading.Lock()
        self._cause, self._resting_until = "", 0.0

    def __call__(self, *, download: bool = False) -> Model:
        with self._loading:
            if self._model is None and (download or time.monotonic() >= self._resting_until):
                try:
                    self._model = self._opener(download=download)
                except Exception as error:  # noqa: BLE001 - the hub, disk and ONNX raise their own.
                    self._cause = str(error).partition(". ")[0].rstrip(".")
                    self._resting_until = time.monotonic() + REST_SECONDS
        if self._model is None:
            raise EmbedderUnavailable(self._name, self._cause, self._effect)
        return self._model


class LocalEmbedder(Embedder):
    """A fastembed model, run in this process."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self._model = Lazy(name, partial(_open_fastembed, name, folder))

    def load(self, *, download: bool = False) -> None:
        self._model(download=download)

    def embed_query(self, text: str) -> Vector:
        [vector] = self._model().query_embed([text])
        return unit(vector)

    def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        # One at a time: in a quantised model, a text's vector depends on the rest of its batch.
        return list(map(self._embed_passage, texts))

    def _embed_passage(self, text: str) -> Vector:
        [vector] = self._model().passage_embed([text])
        return unit(vector)


class DefaultEmbedder(LocalEmbedder):
    """The English model, and a bridge to it from other languages."""

    def __init__(self, folder: Path) -> None:
        super().__init__(DEFAULT_MODEL, folder)
        self._leanings = np.load(LEANINGS).astype(np.float32)
        effect = "what is not in English is found by its words alone"
        self._bridge = Lazy(MULTILINGUAL.name, partial(Bridge, folder), effect)

    def load_for(self, text: str | None, *, download: bool = False) -> None:
        self.load(download=download)
        if text is None or not is_english(text):
            self._bridge(download=download)

    def embed_query(self, text: str) -> Vector:
        return self._embed_passage(text)

    def leaning(self, query: Vector, share: float) -> Vector:
        return unit(query + share * query @ self._leanings)

    def _embed_passage(self, text: str) -> Vector:
        if is_english(text):
            return super()._embed_passage(text)
        bridged = unit(self._bridge().embed(text))
        if 2 * len(_LATIN.findall(text)) <= len(_LETTER.findall(text)):
            return bridged  # To the English model, any two texts in another script look alike.
        own = super()._embed_passage(text)
        if self._bridge().is_gibberish(text):
            return own
        return unit(bridged + OWN_SHARE * (own - self._bridge().foreignness))


def _open_fastembed(name: str, folder: Path, *, download: bool) -> "TextEmbedding":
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
    return TextEmbedding(name, str(folder), threads=1, local_files_only=not download)


def unit(values: ArrayLike) -> Vector:
    vector = np.asarray(values, dtype=np.float32)
    length = np.linalg.norm(vector)
    if vector.ndim != 1 or not 0 < length < np.inf:
        raise ValueError("not a usable vector")
    return vector / length


def warm_up() -> None:
    """Load all that a query may need. Recall does without what is not here."""
    identifier()
    try:
        current_embedder().load()
    except EmbedderUnavailable as error:
        logging.getLogger(__name__).warning("%s", error)
        return
    with suppress(EmbedderUnavailable):  # A worker fetches it, and says so if it cannot.
        current_embedder().load_for(None)


def current_embedder() -> Embedder:
    model = settings.EMBEDDING_MODEL or DEFAULT_MODEL
    return _embedder(model, settings.EMBEDDING_URL, settings.EMBEDDING_API_KEY, settings.MODEL_DIR)


@cache
def _embedder(model: str, url: str | None, api_key: str | None, folder: Path) -> Embedder:
    if not url:
        return DefaultEmbedder(folder) if model == DEFAULT_MODEL else LocalEmbedder(model, folder)
    from memory.embedders.endpoint import EndpointEmbedder  # It imports this module.

    return EndpointEmbedder(model, url, api_key)
