"""Seeing a job through from a command, whether or not a worker is running."""

import time
from uuid import UUID

from django.utils import timezone

from orgs.access import Access
from orgs.models import Job
from orgs.selectors.jobs import access_job
from soulkeep.lib.errors import Unavailable
from workers.runner import Handlers, run_job

POLL_SECONDS = 0.2


def run_until_settled(handlers: Handlers, access: Access, job_id: UUID) -> Job:
    """Until it ends or is put off. It takes leases as a worker does, so the two can share it."""
    while True:
        run_job(handlers, access.org.id, job_id)
        job = access_job(access, job_id)
        if job.finished_at or (job.status == Job.Status.QUEUED and job.due_at > timezone.now()):
            return job
        if job.status == Job.Status.RUNNING:
            time.sleep(POLL_SECONDS)


def complete(handlers: Handlers, access: Access, job_id: UUID) -> Job:
    job = run_until_settled(handlers, access, job_id)
    if job.status != Job.Status.DONE:
        raise Unavailable(f"Job {job.id} has not finished: {job.error.removesuffix('.')}.")
    return job
