"""The Redis client for counters and heartbeats. Nothing kept there is ever the only copy."""

import time
from functools import cache
from typing import Any

import redis
from django.conf import settings
from redis.backoff import NoBackoff
from redis.retry import Retry

REST_SECONDS = 5


class _Impatient(redis.Redis):
    """A Redis that hangs is left alone for a while, or every request would wait for it in turn."""

    _resting_until = 0.0

    def execute_command(self, *command: Any, **options: Any) -> Any:
        if time.monotonic() < self._resting_until:
            raise redis.TimeoutError("It timed out a moment ago")
        try:
            return super().execute_command(*command, **options)  # type: ignore[no-untyped-call]
        except redis.TimeoutError:
            self._resting_until = time.monotonic() + REST_SECONDS
            raise


@cache
def redis_client() -> redis.Redis:
    # Callers carry on without Redis, so waiting for it would only slow them down.
    return _Impatient.from_url(
        settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1, retry=Retry(NoBackoff(), 0)
    )


def run_script(script: str, keys: list[str], *arguments: object) -> Any:
    """Run Lua on the server, as one step. Sent whole, since a restart forgets stored scripts."""
    return redis_client().eval(script, len(keys), *keys, *map(str, arguments))
