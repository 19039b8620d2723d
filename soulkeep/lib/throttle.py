"""Counting uses by the minute. Without Redis, each process counts for itself."""

import time
from threading import Lock
from typing import NamedTuple, cast

from cachetools import LRUCache
from redis import RedisError

from soulkeep.lib.errors import Throttled
from soulkeep.lib.redis import redis_client, run_script

# Gives the place of the first counter that is full, from 1; or else counts on all.
_COUNT = """
for place, key in ipairs(KEYS) do
    if tonumber(redis.call('GET', key) or 0) >= tonumber(ARGV[place]) then return place end
end
for _, key in ipairs(KEYS) do
    if redis.call('INCR', key) == 1 then redis.call('EXPIRE', key, 120) end
end
"""

# Past minutes' counters are the least recently used, and so are the first to go.
MOST_LOCAL_COUNTERS = 20_000
_local_counts = LRUCache[str, int](MOST_LOCAL_COUNTERS)
_counting = Lock()


class Rate(NamedTuple):
    counter: str
    per_minute: int
    refusal: str


def throttle(counter: str, *, per_minute: int, refusal: str) -> None:
    """Count one use, and refuse it past the limit."""
    throttle_all(Rate(counter, per_minute, refusal))


def throttle_all(*rates: Rate) -> None:
    """A use that one of them refuses counts for none."""
    minute, second = divmod(int(time.time()), 60)
    keys = [_key(rate.counter, minute) for rate in rates]
    try:
        full = run_script(_COUNT, keys, *(rate.per_minute for rate in rates))
    except RedisError:
        full = _count_here(keys, rates)
    if full:
        raise Throttled(rates[full - 1].refusal, retry_after=60 - second)


def _count_here(keys: list[str], rates: tuple[Rate, ...]) -> int | None:
    """As `_COUNT` does in Redis."""
    with _counting:
        counts = [_local_counts.get(key, 0) for key in keys]
        for place, (count, rate) in enumerate(zip(counts, rates, strict=True), start=1):
            if count >= rate.per_minute:
                return place
        _local_counts.update({key: count + 1 for key, count in zip(keys, counts, strict=True)})
    return None


def uses_this_minute(counter: str) -> int | None:
    try:
        uses = redis_client().get(_key(counter, int(time.time()) // 60))
    except RedisError:
        return None
    return int(cast(bytes | None, uses) or 0)


def _key(counter: str, minute: int) -> str:
    return f"soulkeep:{counter}:{minute}"
