"""Sharing the workers between orgs.

The broker is first in, first out, so an org may have only a few messages in it. Its other jobs
wait in the database, and each one that starts sends for the next. And no org, nor slow work, may
hold all of a worker's threads.
"""

import threading
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from uuid import UUID

from redis import RedisError

from soulkeep.lib.redis import redis_client, run_script
from soulkeep.lib.turns import most_of

MESSAGES_PER_ORG = 4
# After this long a message is taken for lost, as it is when its worker is killed.
PATIENCE_SECONDS = 10

_RESERVE = """
local now, patience, most, admitted = ARGV[1], ARGV[2], tonumber(ARGV[3]), {}
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - patience)
for place = 4, #ARGV do
    if redis.call('ZCARD', KEYS[1]) >= most then break end
    if redis.call('ZADD', KEYS[1], 'NX', now, ARGV[place]) == 1 then
        table.insert(admitted, ARGV[place])
    end
end
redis.call('EXPIRE', KEYS[1], patience)
return admitted
"""


def reserve_messages(org_id: UUID, job_ids: Sequence[UUID]) -> list[str]:
    """Which of these to send now: those that have no message, while the org has room."""
    limits = time.time(), PATIENCE_SECONDS, MESSAGES_PER_ORG
    return [job.decode() for job in run_script(_RESERVE, [_sent(org_id)], *limits, *job_ids)]


def note_received(org_id: UUID, job_id: UUID) -> None:
    with suppress(RedisError):
        redis_client().zrem(_sent(org_id), str(job_id))


def _sent(org_id: UUID) -> str:
    return f"soulkeep:sent:{org_id}"


class Seats:
    """One worker's threads, and who holds them."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._held = Counter[Hashable]()
        self._turned_away: set[UUID] = set()
        self._counting = threading.Lock()

    @contextmanager
    def taken(self, org_id: UUID, *, is_slow: bool) -> Iterator[bool]:
        """Says whether there was one."""
        shares: dict[Hashable, int] = {org_id: most_of(self.threads)}
        if is_slow:
            shares |= {"slow": most_of(self.threads), (org_id, "slow"): max(1, self.threads // 2)}
        with self._counting:
            has_seat = all(self._held[holder] < most for holder, most in shares.items())
            mine = Counter(list(shares) if has_seat else [])
            self._held += mine
            if not has_seat:
                self._turned_away.add(org_id)
        try:
            yield has_seat
        finally:
            with self._counting:
                self._held -= mine

    def call_back(self) -> set[UUID]:
        """The orgs that have found no seat since this was last asked."""
        with self._counting:
            orgs, self._turned_away = self._turned_away, set()
        return orgs
