"""The two forms in which a vector is stored and compared."""

import numpy as np
from numpy.typing import NDArray

from memory.embedders import Vector


def text_of(vector: Vector) -> str:
    """A `halfvec` literal. Half precision has only four digits to give."""
    return "[" + ("%.4g," * len(vector) % tuple(vector.tolist()))[:-1] + "]"


def signs_of(vector: Vector) -> bytes:
    """One bit for each dimension, in whole 64-bit words."""
    return np.packbits(np.pad(vector > 0, (0, -len(vector) % 64))).tobytes()


def signs_differing(words: NDArray[np.uint64], signs: bytes) -> NDArray[np.int32]:
    """For each column of `words`, how many bits differ. Close vectors differ in few."""
    differing = np.zeros(words.shape[1], np.int32)
    for row, word in zip(words, np.frombuffer(signs, np.uint64), strict=True):
        differing += np.bitwise_count(row ^ word)
    return differing
