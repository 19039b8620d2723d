"""When to try again, and after how long."""

import random
from dataclasses import dataclass

from soulkeep_client.errors import ApiError, SoulkeepError, Unreachable

_PASSING = {429, 500, 502, 503, 504}


@dataclass(frozen=True)
class Retries:
    """`attempts` counts the first one. Pauses are in seconds."""

    attempts: int = 4
    first_pause: float = 0.5
    longest_pause: float = 60

    def pause_after(self, error: SoulkeepError, attempt: int) -> float | None:
        """None means giving up."""
        may_pass = isinstance(error, Unreachable) or (
            isinstance(error, ApiError) and error.status in _PASSING
        )
        if attempt >= self.attempts or not may_pass:
            return None
        asked = (isinstance(error, ApiError) and error.retry_after) or 0
        if asked > self.longest_pause:  # Coming back sooner would only be refused again.
            return None
        ceiling = min(self.first_pause * 2.0 ** min(attempt - 1, 32), self.longest_pause)
        # At random, so that clients that failed together do not return together.
        return max(asked, random.uniform(ceiling / 2, ceiling))
