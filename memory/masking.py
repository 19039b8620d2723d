"""Stored vectors are turned by a rotation that only their space's key gives.

It keeps every distance within a space, so PostgreSQL can still compare them. That makes it a mask,
not a cipher: it shows which are alike, and enough known pairs would undo it.
"""

from hashlib import shake_256
from typing import Self

import numpy as np
from numpy.typing import NDArray

from memory.models import Embedding, Space
from orgs.encryption.keyring import Key, key_for

Vectors = NDArray[np.float32]

ROUNDS = 2


class Mask:
    """Each round shuffles the dimensions, flips some, and shifts the phase of every frequency.

    A dense matrix would take milliseconds to make for each space.
    """

    def __init__(self, key: Key, dimensions: int) -> None:
        # Not from NumPy's generators, whose output may change between its releases.
        stream = shake_256(key.lasting(b"vectors")).digest(ROUNDS * 3 * dimensions * 4)
        drawn = np.frombuffer(stream, "<u4").reshape(ROUNDS, 3, dimensions)
        self._dimensions = dimensions
        self._orders = drawn[:, 0].argsort(kind="stable")
        self._signs = np.where(drawn[:, 1] & 1, 1, -1).astype(np.float32)
        turns = drawn[:, 2, : dimensions // 2 + 1] / 2**32
        # These frequencies are real, and must stay so.
        turns[:, [0] if dimensions % 2 else [0, -1]] = 0
        self._phases = np.exp(2j * np.pi * turns).astype(np.complex64)

    @classmethod
    def of(cls, space: Space, dimensions: int) -> Self:
        return cls(key_for(space.org_id, space.key_holder), dimensions)

    def on(self, vectors: Vectors) -> Vectors:
        for order, signs, phases in zip(self._orders, self._signs, self._phases, strict=True):
            vectors = self._shifted(vectors.take(order, axis=-1) * signs, phases)
        return vectors

    def off(self, vectors: Vectors) -> Vectors:
        for n in reversed(range(ROUNDS)):
            unshifted = self._shifted(vectors, self._phases[n].conj()) * self._signs[n]
            vectors = unshifted.take(self._orders[n].argsort(), axis=-1)
        return vectors

    def _shifted(self, vectors: Vectors, phases: NDArray[np.complex64]) -> Vectors:
        shifted = np.fft.irfft(np.fft.rfft(vectors) * phases, self._dimensions)
        return shifted.astype(np.float32, copy=False)


def unmasked(embedding: Embedding, space: Space) -> Vectors:
    vector = np.asarray(embedding.vector, np.float32)
    return Mask.of(space, len(vector)).off(vector) if embedding.is_masked else vector
