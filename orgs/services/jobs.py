"""The job outbox. `workers` runs what is queued here."""

from datetime import timedelta
from functools import partial
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q
from django.dispatch import Signal
from django.utils import timezone

from common.errors import Conflict
from common.prepared import fetch
from orgs.access import Access, in_org
from orgs.models import DueJob, Job
from orgs.selectors.jobs import access_job
from orgs.services.records import journal

KEEP_FINISHED = timedelta(days=7)

# Sent after commit with `org_id` and `job_id`. If nobody hears it, the sweep finds the job.
job_queued = Signal()

# The ORM cannot say ON CONFLICT for a partial index.
_ENQUEUE = """
WITH job AS (
    INSERT INTO orgs_job (
        id, org_id, kind, subject_id, creator, created_at, due_at,
        status, run_again, is_cancelled, attempts, error
    ) VALUES (
        %(id)s, %(org)s, %(kind)s, %(subject)s, %(creator)s, %(now)s, %(now)s,
        'queued', false, false, 0, ''
    )
    ON CONFLICT (org_id, kind, subject_id) WHERE finished_at IS NULL DO UPDATE SET run_again = true
    RETURNING id, org_id, due_at
)
INSERT INTO orgs_duejob (job_id, org_id, due_at)
SELECT * FROM job WHERE id = %(id)s RETURNING job_id
"""


@in_org
def enqueue(access: Access, kind: str, subject_id: UUID) -> None:
    """Make sure that a job of this kind runs on this subject after the transaction commits.

    One open job serves every request for it. Its row stays locked until we commit, so a worker
    can neither start nor finish it and still miss what this transaction wrote.
    """
    job = {"org": access.org.id, "kind": kind, "subject": subject_id, "creator": access.actor}
    for (new_id,) in fetch(_ENQUEUE, job | {"id": uuid4(), "now": timezone.now()}):
        announce(access.org.id, new_id)


def announce(org_id: UUID, job_id: UUID) -> None:
    transaction.on_commit(partial(job_queued.send, Job, org_id=org_id, job_id=job_id))


@in_org
def retry_failed_jobs(access: Access) -> None:
    access.require_admin("retry jobs")
    failed = Job.objects.filter(status=Job.Status.FAILED, is_cancelled=False)
    for kind, subject_id in sorted(set(failed.values_list("kind", "subject_id"))):
        enqueue(access, kind, subject_id)
    failed.delete()


@in_org
def retry_job(access: Access, job_id: UUID) -> Job:
    """Queue a failed or cancelled job's work afresh. The job that will do it replaces this one."""
    job = _job_to_manage(access, job_id)
    if job.status != Job.Status.FAILED:
        raise Conflict(f"The job is {job.status}; only a failed or cancelled one can be retried.")
    job.delete()
    enqueue(access, job.kind, job.subject_id)
    journal(access, "job.retried", {"job": str(job_id), "kind": job.kind})
    return Job.objects.get(kind=job.kind, subject_id=job.subject_id, finished_at=None)


@in_org
def cancel_job(access: Access, job_id: UUID) -> Job:
    """A worker that has already begun finishes its slice, and then finds its lease gone."""
    job = _job_to_manage(access, job_id)
    if job.finished_at:
        raise Conflict("The job has already ended.")
    job.status, job.is_cancelled, job.error = Job.Status.FAILED, True, "Cancelled."
    job.lease, job.finished_at = None, timezone.now()
    job.save()
    DueJob.objects.filter(job=job).delete()
    journal(access, "job.cancelled", {"job": str(job_id), "kind": job.kind})
    return job


@in_org
def forget_old_jobs(access: Access) -> None:
    """Drop jobs that were done long ago. Failed ones stay until someone has dealt with them."""
    long_ago = timezone.now() - KEEP_FINISHED
    settled = Q(status=Job.Status.DONE) | Q(is_cancelled=True)
    Job.objects.filter(settled, finished_at__lt=long_ago).delete()


def _job_to_manage(access: Access, job_id: UUID) -> Job:
    access_job(access, job_id)
    # One job does the work that many people asked for, so even its creator may not stop it.
    access.require_admin("retry or cancel jobs")
    job = Job.objects.select_for_update().filter(id=job_id).first()
    if job is None:
        raise Conflict("The job has just been retried.")
    return job
