"""What the scheduler and the broker ask of a worker."""

import logging
import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from uuid import UUID

from celery import signals
from django.contrib.sessions.backends.db import SessionStore
from django.db import DatabaseError

from governance.erasure.retention import RETENTION_JOB, has_retention_work
from governance.peers.services import start_exchanges
from governance.selectors.reviews import count_to_decide
from governance.services.checkpoints import CHECKPOINT_JOB
from governance.services.marks import request_missing_marks
from governance.services.notices import DIGESTS_JOB
from governance.sources.services import start_due_syncs
from memory.agency.services.task_upkeep import start_due_tasks, tidy_tasks
from memory.agency.services.tools import request_due_checks
from memory.agency.services.world import request_world_checks
from memory.context.services.responses import prune_responses
from memory.facts.mending import request_rereading
from memory.facts.waiting import resume_reading
from memory.fetching import fetch_what_is_missing
from memory.media.storage import request_moves
from memory.read_log import prune_logs, store_reads
from memory.services.rebuilding import follow_embedder, follow_release
from orgs.access import Access
from orgs.selectors.orgs import all_orgs
from orgs.services import mail
from orgs.services.connections import prune_tokens
from orgs.services.idempotency import prune_idempotency_records
from orgs.services.jobs import enqueue_if_due, prune_jobs
from orgs.services.quotas import reset_tally
from orgs.services.webhooks import prune_deliveries
from soulkeep.backups import key_backups
from soulkeep.celery import app
from soulkeep.channels.listening import host
from soulkeep.channels.upkeep import tend_channels, tidy_channels
from soulkeep.jobs import JOBS
from soulkeep.lib.errors import Refusal
from soulkeep.portability.services.transfers import prune_transfers
from workers import dispatching, heartbeat
from workers.schedules import start_due_runs

logger = logging.getLogger(__name__)

# A little short, or the hourly round would come too early and leave it for an hour more.
DAILY, HOURLY = timedelta(hours=23, minutes=30), timedelta(minutes=55)


@app.task(name="run_job")
def run_job(org_id: str, job_id: str) -> None:
    dispatching.take_turn(JOBS, UUID(org_id), UUID(job_id))


@app.task(name="sweep")
def sweep() -> None:
    """Wake a worker for each job that is due: retries, lost messages and lapsed leases."""
    dispatching.wake_for_all_due()
    heartbeat.beat()
    store_reads()


@app.task(name="follow_schedules")
def follow_schedules() -> None:
    _for_each_org(start_due_runs)
    _for_each_org(start_due_tasks)
    _for_each_org(start_due_syncs)
    _for_each_org(start_exchanges)
    _for_each_org(tend_channels)


@app.task(name="tidy")
def tidy() -> None:
    SessionStore.clear_expired()
    _for_each_org(_tidy_org)


@app.task(name="tend_key_backups")
def tend_key_backups() -> None:
    key_backups.tend()


@app.task(name="listen")
def listen() -> None:
    _for_each_org(host.take_up_unheard)


@app.task(name="fetch_models")
def fetch_models() -> None:
    fetch_what_is_missing()


def _tidy_org(access: Access) -> None:
    follow_embedder(access)
    follow_release(access)
    request_missing_marks(access)
    request_rereading(access)
    resume_reading(access)
    request_moves(access)
    prune_idempotency_records(access)
    prune_jobs(access)
    prune_tokens(access)
    prune_transfers(access)
    prune_logs(access)
    prune_responses(access)
    tidy_tasks(access)
    tidy_channels(access)
    request_due_checks(access)
    request_world_checks(access)
    prune_deliveries(access)
    reset_tally(access)
    enqueue_if_due(access, CHECKPOINT_JOB, DAILY)
    if has_retention_work(access):
        enqueue_if_due(access, RETENTION_JOB, HOURLY)
    if mail.is_configured() and count_to_decide(access):
        enqueue_if_due(access, DIGESTS_JOB, DAILY)


def _for_each_org(routine: Callable[[Access], None]) -> None:
    for org in all_orgs():
        try:
            routine(Access.operator(org))
        except (DatabaseError, Refusal) as error:  # One org's trouble must not stop the others'.
            kind = type(error).__name__  # Its message may quote memory text.
            logger.error("%s failed for org %s with %s.", routine.__name__, org.id, kind)


@signals.worker_init.connect
def _count_seats(*, sender: Any, **signal_details: object) -> None:
    dispatching.seats.threads = sender.concurrency or os.cpu_count() or 1


@signals.worker_init.connect
def _admit_listeners(**signal_details: object) -> None:
    host.is_open = True


@signals.worker_shutdown.connect
def _hand_over_listeners(**signal_details: object) -> None:
    host.close()


@signals.worker_ready.connect
def _tidy_on_start(**signal_details: object) -> None:
    listen.delay()
    tend_key_backups.delay()
    fetch_models.delay()
    tidy.delay()  # A start is when the embedder, or the release, can have changed.
