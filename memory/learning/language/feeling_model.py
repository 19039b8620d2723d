"""Reading feeling with a classifier, in some fifty languages.

It is a linear layer over the multilingual encoder, which is pinned and runs on ONNX Runtime.
`python -m benchmarks.feeling --fit` rebuilds its weights.
"""

from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np
from django.conf import settings

from memory.embedders import EmbedderUnavailable, Lazy
from memory.embedders.bert import Matrix
from memory.embedders.bridge import MULTILINGUAL, Multilingual
from memory.learning.language import sentiment
from souls.moods import Marker

WEIGHTS = Path(__file__).with_name("feelings.npy")
# Each label's valence and arousal, at its surest.
FEELINGS = {
    "neutral": (0.0, 0.0),
    "joy": (0.75, 0.35),
    "excitement": (0.85, 0.85),
    "gratitude": (0.6, 0.25),
    "curiosity": (0.3, 0.35),
    "confusion": (-0.25, 0.35),
    "sadness": (-0.75, 0.25),
    "frustration": (-0.75, 0.75),
}
# The encoder reads about this many. Feeling is voiced around a pasted log, not in it.
MOST_WORDS = 80


def marker_of(text: str) -> Marker:
    """By the classifier if it is switched on and here; or else by the word list."""
    if settings.FEELING_MODEL and text.strip():
        with suppress(EmbedderUnavailable):
            return classified(text)
    return sentiment.marker_of(text)


def classified(text: str, *, download: bool = False) -> Marker:
    scores = np.exp(features_of(text, download=download) @ _weights())
    chances = scores / scores.sum()
    label = list(FEELINGS)[int(chances.argmax())]
    if label == "neutral":
        return Marker()
    valence, arousal = (chances @ np.array(list(FEELINGS.values()))).round(3).tolist()
    return Marker(valence, arousal, label)


def features_of(text: str, *, download: bool = False) -> Matrix:
    """Its meaning; and its emphasis, which the encoder hardly notices."""
    words = text.split()
    if len(words) > MOST_WORDS:
        words = words[: MOST_WORDS // 2] + words[-MOST_WORDS // 2 :]
    said = " ".join(word[:40] for word in words)
    meaning = _encoder(settings.MODEL_DIR)(download=download).embed(said)
    return np.append(meaning, [0.3 * ("!" in said), 0.3 * ("?" in said), 1]).astype(np.float32)


def reader_in_use() -> str:
    if not settings.FEELING_MODEL:
        return "The word list, which reads English. SOULKEEP_FEELING_MODEL turns the classifier on."
    try:
        _encoder(settings.MODEL_DIR)()
    except EmbedderUnavailable:
        return "The word list, until a worker has fetched the classifier's encoder."
    return f"The classifier, over {MULTILINGUAL.name} at {MULTILINGUAL.revision[:7]}."


@cache
def _encoder(folder: Path) -> Lazy[Multilingual]:
    return Lazy(MULTILINGUAL.name, partial(Multilingual, folder))


@cache
def _weights() -> Matrix:
    weights: Matrix = np.load(WEIGHTS).astype(np.float32)
    return weights
