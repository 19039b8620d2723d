"""The job outbox. `workers` runs what is queued here."""

from datetime import timedelta
from functools import partial
from uuid import UUID

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from orgs.access import Access, in_org
from orgs.models import DueJob, Job

KEEP_FINISHED = timedelta(days=7)

# Sent after commit with `org_id` and `job_id`. If nobody hears it, the sweep finds the job.
job_queued = Signal()


@in_org
def enqueue(access: Access, kind: str, subject_id: UUID) -> None:
    """Make sure that a job of this kind runs on this subject after the transaction commits.

    One open job serves every request for it. Its row stays locked until we commit, so a worker
    can neither start nor finish it and still miss what this transaction wrote.
    """
    same = {"org": access.org, "kind": kind, "subject_id": subject_id, "finished_at": None}
    while not Job.objects.filter(**same).update(run_again=True):
        job, is_new = Job.objects.get_or_create(**same, defaults={"creator": access.actor})
        if is_new:
            DueJob.objects.create(job=job, org=access.org, due_at=job.due_at)
            announce(job)
            return


def announce(job: Job) -> None:
    transaction.on_commit(partial(job_queued.send, Job, org_id=job.org_id, job_id=job.id))


@in_org
def retry_failed_jobs(access: Access) -> None:
    access.require_admin("retry jobs")
    failed = Job.objects.filter(status=Job.Status.FAILED)
    for kind, subject_id in sorted(set(failed.values_list("kind", "subject_id"))):
        enqueue(access, kind, subject_id)
    failed.delete()


@in_org
def forget_old_jobs(access: Access) -> None:
    """Drop jobs that were done long ago. Failed ones stay until someone has dealt with them."""
    long_ago = timezone.now() - KEEP_FINISHED
    Job.objects.filter(status=Job.Status.DONE, finished_at__lt=long_ago).delete()
