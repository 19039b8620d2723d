"""Proof that the scheduler, the broker and a worker are all running: a sweep needs each."""

from soulkeep.lib.redis import redis_client

_KEY = "soulkeep:swept"
_FRESH_SECONDS = 15


def beat() -> None:
    redis_client().set(_KEY, 1, ex=_FRESH_SECONDS)


def is_fresh() -> bool:
    return bool(redis_client().exists(_KEY))
