"""The operator's own last word on the order of results, such as a cross-encoder's."""

import logging
import math
from collections.abc import Sequence
from functools import cache
from typing import Protocol

from django.conf import settings
from django.utils.module_loading import import_string

from memory.schemas import RecalledMemory
from soulkeep.lib.errors import Unavailable

logger = logging.getLogger(__name__)

SHORTLIST = 50


class Rescorer(Protocol):
    """Made once in each process, with no arguments, and called from several threads."""

    def rescore(self, query: str, memories: Sequence[RecalledMemory]) -> Sequence[float]:
        """A new score for each memory; higher is better."""


def current_rescorer() -> Rescorer | None:
    return _rescorer(settings.RESCORER) if settings.RESCORER else None


def rescored(query: str, memories: list[RecalledMemory]) -> list[RecalledMemory]:
    """In the rescorer's order. If there is none, or it fails, the order stands."""
    try:
        rescorer = current_rescorer()
        if rescorer is None or not memories:
            return memories
        scores = [float(score) for score in rescorer.rescore(query, memories)]
        if not all(map(math.isfinite, scores)):
            raise ValueError
        changed = [m.model_copy(update={"score": s}) for m, s in zip(memories, scores, strict=True)]
    except Exception as error:  # noqa: BLE001 - it is someone else's code.
        logger.error("The rescorer %s failed with %s.", settings.RESCORER, type(error).__name__)
        return memories
    return sorted(changed, key=lambda memory: -memory.score)


@cache
def _rescorer(path: str) -> Rescorer:
    try:
        rescorer: Rescorer = import_string(path)()
    except Exception as error:  # noqa: BLE001
        raise Unavailable(f"SOULKEEP_RESCORER: cannot make a {path} ({error}).") from None
    if not hasattr(rescorer, "rescore"):
        raise Unavailable(f"SOULKEEP_RESCORER: {path} has no `rescore` method.")
    return rescorer
