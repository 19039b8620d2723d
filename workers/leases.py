"""A job's life: claimed under an expiring lease, then finished, put off or failed."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import wraps
from typing import Any, ParamSpec
from uuid import UUID, uuid4

from django.db import InterfaceError, OperationalError, connection
from django.db.models import F, Q, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from orgs.access import Access, in_org
from orgs.models import DueJob, Job
from orgs.services.jobs import announce
from orgs.tenancy import org_transaction
from soulkeep.lib.prepared import Prepared
from soulkeep.lib.progress import Progress

LEASE = timedelta(seconds=60)
MOST_ATTEMPTS = 5
FIRST_RETRY = timedelta(seconds=5)
SWEPT_PER_ORG = 20
RECONNECT_SECONDS = 0.5

# The rows that wait for the job on a subject.
Backlog = Callable[[UUID], QuerySet[Any]]

_Arguments = ParamSpec("_Arguments")
_JOBS = Prepared(Job.objects.all())


def _patiently(record: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    """Outwait a database that is restarting, or the job would stand still until its lease ended."""

    @wraps(record)
    def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        deadline = time.monotonic() + LEASE.total_seconds()
        while time.monotonic() < deadline:
            with suppress(InterfaceError, OperationalError):
                return record(*args, **kwargs)
            connection.close()
            time.sleep(RECONNECT_SECONDS)
        return record(*args, **kwargs)

    return run


@in_org
def claim(access: Access, job_id: UUID) -> Job | None:
    """Take a job that is due. One whose lease has run out is due again."""
    now = timezone.now()
    job = _locking().filter(id=job_id, finished_at=None, due_at__lte=now).first()
    if job is None:
        return None
    if job.attempts >= MOST_ATTEMPTS:
        job.error = "Its worker stopped without a word."
        _close(job, Job.Status.FAILED)
        return None
    job.status, job.lease, job.run_again = Job.Status.RUNNING, uuid4(), False
    job.attempts += 1
    _reschedule(job, LEASE)
    return job


@in_org
def extend(access: Access, claimed: Job, by: timedelta) -> None:
    if job := _still_held(claimed):
        _reschedule(job, LEASE + by)


@in_org
def report(access: Access, claimed: Job, progress: Progress | None) -> bool:
    """Renew the lease, and say whether it was still held."""
    if job := _still_held(claimed):
        job.progress = progress._asdict() if progress else None
        _reschedule(job, LEASE)
    return job is not None


@_patiently
@in_org
def give_up(access: Access, claimed: Job, *, error: str) -> None:
    """For a refusal, which no retry would change."""
    if job := _still_held(claimed):
        job.error = error
        _close(job, Job.Status.FAILED)


@_patiently
@in_org
def finish(access: Access, claimed: Job, *, more: bool, backlog: Backlog | None = None) -> None:
    if job := _still_held(claimed):
        job.error = ""
        if more or job.run_again or (backlog and not _is_drained(job, backlog)):
            job.attempts = 0
            _requeue(job, timedelta())
            announce(job.org_id, job.id)  # At the back of the queue, behind other orgs' jobs.
        else:
            _close(job, Job.Status.DONE)


@_patiently
@in_org
def postpone(access: Access, claimed: Job, *, reason: str, delay: timedelta) -> None:
    """Wait for something outside the job, for as long as it takes."""
    if job := _still_held(claimed):
        job.error, job.attempts = reason, 0
        _requeue(job, delay)


@_patiently
@in_org
def fail(access: Access, claimed: Job, *, error: str) -> None:
    if job := _still_held(claimed):
        job.error = error
        if job.attempts < MOST_ATTEMPTS:
            _requeue(job, FIRST_RETRY * 2 ** (job.attempts - 1))
        else:
            _close(job, Job.Status.FAILED)


def due_jobs() -> list[tuple[UUID, UUID]]:
    """(org id, job id) for jobs that are due, taking the orgs in turn."""
    turn = Window(RowNumber(), partition_by=F("org"), order_by="due_at")
    due = DueJob.objects.filter(due_at__lte=timezone.now()).annotate(turn=turn)
    in_turn = due.filter(turn__lte=SWEPT_PER_ORG).order_by("turn", "due_at")
    return [(row.org_id, row.job_id) for row in in_turn]


def next_due(org_id: UUID, most: int) -> list[UUID]:
    due = DueJob.objects.filter(org=org_id, due_at__lte=timezone.now()).order_by("due_at")
    return list(due.values_list("job_id", flat=True)[:most])


def if_due(org_id: UUID, job_id: UUID) -> Job | None:
    with org_transaction(org_id):
        return _JOBS.first(Q(id=job_id, finished_at=None, due_at__lte=timezone.now()))


def move_to_back(job_id: UUID) -> None:
    """Put a job that is due behind its org's others, which there may be a thread for."""
    now = timezone.now()
    DueJob.objects.filter(job=job_id, due_at__lte=now).update(due_at=now)


def _is_drained(job: Job, backlog: Backlog) -> bool:
    """Whether no work waits, nor is being written. If so, none can be until we commit.

    Writers overlap, so to wait for them all could take for ever. The job runs again instead.
    """
    is_alone = Job.objects.select_for_update(skip_locked=True).filter(id=job.id).exists()
    return is_alone and not backlog(job.subject_id).exists()


def _locking() -> QuerySet[Job]:
    """Under a lock that neither waits for `keep_job_open` nor holds it up."""
    return Job.objects.select_for_update(no_key=True)


def _still_held(claimed: Job) -> Job | None:
    """The job, unless its lease ran out and another worker has it now."""
    return _locking().filter(id=claimed.id, lease=claimed.lease).first()


def _requeue(job: Job, delay: timedelta) -> None:
    job.status, job.lease = Job.Status.QUEUED, None
    _reschedule(job, delay)


def _reschedule(job: Job, delay: timedelta) -> None:
    job.due_at = timezone.now() + delay
    job.save()
    DueJob.objects.filter(job=job).update(due_at=job.due_at)


def _close(job: Job, status: Job.Status) -> None:
    job.status, job.lease, job.finished_at = status, None, timezone.now()
    job.save()
    DueJob.objects.filter(job=job).delete()
