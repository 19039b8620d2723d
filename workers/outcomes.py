"""How each attempt at a job ended: a line in the log, and a count that all workers share."""

import logging
from contextlib import suppress
from typing import Literal, cast

from redis import RedisError

from soulkeep.lib.redis import redis_client

logger = logging.getLogger(__name__)

Outcome = Literal["done", "postponed", "refused", "failed"]

_KEY = "soulkeep:job-runs"


def record(kind: str, outcome: Outcome, seconds: float) -> None:
    logger.info("job", extra={"facts": {"outcome": outcome, "ms": round(seconds * 1000, 1)}})
    with suppress(RedisError):
        redis_client().hincrby(_KEY, f"{kind} {outcome}")


def counts() -> dict[tuple[str, ...], int]:
    """By kind and outcome, since Redis last started."""
    stored = cast(dict[bytes, bytes], redis_client().hgetall(_KEY))
    return {tuple(labels.decode().split()): int(count) for labels, count in stored.items()}
