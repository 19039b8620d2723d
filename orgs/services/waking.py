"""Waking workers for an org's jobs.

The broker is first in, first out, so an org may have only a few messages in it. Its other jobs
wait in the database, and each one that starts sends for the next.
"""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from kombu.exceptions import KombuError
from redis import RedisError

from soulkeep.lib.broker import celery_client
from soulkeep.lib.redis import redis_client, run_script

logger = logging.getLogger(__name__)

MESSAGES_PER_ORG = 4
# After this long a message is taken for lost, as it is when its worker is killed.
PATIENCE_SECONDS = 10
# After the broker fails, writes leave their jobs to the sweep for this long, and so stay quick.
BROKER_REST_SECONDS = 2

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

_broker_down_until = 0.0


def wake_workers(org_id: UUID, job_ids: Sequence[UUID]) -> None:
    """For as many of an org's jobs as it has room for in the broker."""
    global _broker_down_until
    if not job_ids or time.monotonic() < _broker_down_until:
        return
    try:
        for job_id in _reserve_messages(org_id, job_ids):
            celery_client().send_task("run_job", [str(org_id), job_id], ignore_result=True)
    except (KombuError, RedisError):
        _broker_down_until = time.monotonic() + BROKER_REST_SECONDS
        logger.info("The broker is not answering; the sweep will pick up job %s.", job_ids[0])


def note_received(org_id: UUID, job_id: UUID) -> None:
    with suppress(RedisError):
        redis_client().zrem(_sent(org_id), str(job_id))


def _reserve_messages(org_id: UUID, job_ids: Sequence[UUID]) -> list[str]:
    """Which of these to send now: those that have no message, while the org has room."""
    limits = time.time(), PATIENCE_SECONDS, MESSAGES_PER_ORG
    return [job.decode() for job in run_script(_RESERVE, [_sent(org_id)], *limits, *job_ids)]


def _sent(org_id: UUID) -> str:
    return f"soulkeep:sent:{org_id}"
