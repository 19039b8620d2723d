import time

from redis import RedisError

from common.errors import Throttled
from common.redis import redis_client


def throttle(counter: str, *, per_minute: int, refusal: str) -> None:
    """Count one use, and refuse it past the limit. Without Redis there is no limit or outage."""
    minute, second = divmod(int(time.time()), 60)
    key = f"soulkeep:{counter}:{minute}"
    try:
        count = redis_client().incr(key)
        if count == 1:
            redis_client().expire(key, 120)
    except RedisError:
        return
    if count > per_minute:
        raise Throttled(refusal, retry_after=60 - second)
