from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float32]

# How long requests do without a model that has just failed, rather than each wait for it.
REST_SECONDS = 5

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
    def __init__(self, model: str, cause: str) -> None:
        super().__init__(
            f"The embedding model {model} is not available ({cause}), so memories are found by "
            "their words alone until it is."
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


def unit(values: ArrayLike) -> Vector:
    vector = np.asarray(values, dtype=np.float32)
    length = np.linalg.norm(vector)
    if vector.ndim != 1 or not 0 < length < np.inf:
        raise ValueError("not a usable vector")
    return vector / length
