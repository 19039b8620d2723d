"""The signs of large spaces' vectors, kept in the process so that they can be scanned at once.

They only draw up a shortlist, which is then read from the database, so one that is out of date
can never bring back an erased memory.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

import numpy as np
from cachetools import TLRUCache
from numpy.typing import NDArray

from memory.matching import Ids
from soulkeep.lib.prepared import fetch

# Room for a million vectors of the default model.
MOST_BYTES = 64 * 1024**2
# New vectors are added at each use. This is how long a deleted one lingers.
KEPT_SECONDS = 300

_ADDED_SINCE = """
SELECT added.* FROM unnest(%s::uuid[], %s::bigint[]) WITH ORDINALITY AS known (space, seen, place),
LATERAL (
    SELECT max(batch), string_agg(int8send(memory_id) || signs, '') FROM memory_embedding
    WHERE space_id = space AND model = %s AND batch > seen
) AS added ORDER BY place
"""


class Signs(NamedTuple):
    ids: Ids
    # A column for each passage.
    words: NDArray[np.uint64]
    last_batch: int
    expires_at: float

    def extended(self, last_batch: int, packed: bytes) -> "Signs":
        rows = np.frombuffer(packed, [("id", ">i8"), ("words", np.uint64, (len(self.words),))])
        return self._replace(
            ids=np.concatenate([self.ids, rows["id"]]),
            words=np.ascontiguousarray(np.hstack([self.words, rows["words"].T])),
            last_batch=last_batch,
        )


_kept: "TLRUCache[tuple[UUID, str], Signs]" = TLRUCache(
    MOST_BYTES,
    ttu=lambda key, signs, now: signs.expires_at,
    getsizeof=lambda signs: signs.ids.nbytes + signs.words.nbytes,
)
_keeping = threading.Lock()


def signs_in(spaces: Sequence[UUID], model: str, words: int) -> list[Signs]:
    """The signs, of this many words each, in spaces that the caller has found to be in view."""
    none = Signs(
        np.empty(0, np.int64), np.empty((words, 0), np.uint64), 0, time.monotonic() + KEPT_SECONDS
    )
    with _keeping:
        found = [_kept.get((space, model), none) for space in spaces]
    added = fetch(_ADDED_SINCE, [spaces, [signs.last_batch for signs in found], model])
    for place, (last_batch, packed) in enumerate(added):
        if packed:
            found[place] = found[place].extended(last_batch, packed)
            with _keeping, suppress(ValueError):  # Too large to keep.
                _kept[spaces[place], model] = found[place]
    return found
