"""What a worker does with a message: run its job if the org has a seat, and send for the next."""

import time
from collections import defaultdict
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from orgs.models import Job
from orgs.services.waking import MESSAGES_PER_ORG, note_received, wake_workers
from orgs.tenancy import org_transaction
from workers import leases, runner, turns

DEFAULT_THREADS = 4
GATHERING = timedelta(seconds=0.5)
ENOUGH_GATHERED = 50

seats = turns.Seats(DEFAULT_THREADS)
# For each org, a job that a person waits for, and that found no seat. It is sent for first.
_first_in_line: dict[UUID, UUID] = {}


def take_turn(handlers: runner.Handlers, org_id: UUID, job_id: UUID) -> None:
    note_received(org_id, job_id)
    if (job := leases.if_due(org_id, job_id)) is None:
        return
    handler = runner.handler_of(handlers, job)
    is_slow = handler.pace is not runner.Pace.SLICED
    with seats.taken(org_id, is_slow=is_slow, is_awaited=handler.is_awaited) as has_seat:
        if not has_seat:
            if handler.is_awaited:
                _first_in_line.setdefault(org_id, job_id)
            if is_slow:
                leases.move_to_back(job_id)
            return
        _send_for_next(org_id, besides=job_id)
        if handler.backlog:
            _let_writes_gather(job, handler.backlog)
        runner.run_job(handlers, org_id, job_id)
    for waiting in seats.call_back():
        if first := _first_in_line.pop(waiting, None):
            wake_workers(waiting, [first])
        _send_for_next(waiting)


def wake_for_all_due() -> None:
    by_org = defaultdict(list)
    for org_id, job_id in leases.due_jobs():
        by_org[org_id].append(job_id)
    for org_id, job_ids in by_org.items():
        wake_workers(org_id, job_ids)


def _let_writes_gather(job: Job, backlog: leases.Backlog) -> None:
    """A job costs several times what one vector does, so a stream of writes shares a few jobs.

    A worker that is behind never waits: its jobs are older than this, or have enough to do.
    """
    if (left := GATHERING - (timezone.now() - job.due_at)) <= timedelta():
        return
    with org_transaction(job.org_id):
        has_enough = backlog(job.subject_id)[ENOUGH_GATHERED:].exists()
    if not has_enough:
        time.sleep(left.total_seconds())


def _send_for_next(org_id: UUID, *, besides: UUID | None = None) -> None:
    due = leases.next_due(org_id, MESSAGES_PER_ORG + 1)
    wake_workers(org_id, [job_id for job_id in due if job_id != besides])
