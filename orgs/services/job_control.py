"""What an admin can do to one job."""

from uuid import UUID

from django.utils import timezone

from orgs.access import Access, in_org
from orgs.models import DueJob, Job
from orgs.selectors.jobs import access_job
from orgs.services.jobs import enqueue, open_job
from orgs.services.records import journal
from soulkeep.lib.errors import Conflict


@in_org
def retry_job(access: Access, job_id: UUID) -> Job:
    """Queue a failed or cancelled job's work afresh. The job that will do it replaces this one."""
    job = _job_to_manage(access, job_id)
    if job.status != Job.Status.FAILED:
        raise Conflict(f"The job is {job.status}; only a failed or cancelled one can be retried.")
    job.delete()
    enqueue(access, job.kind, job.subject_id)
    journal(access, "job.retried", {"job": str(job_id), "kind": job.kind})
    return open_job(job.kind, job.subject_id).get()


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


def _job_to_manage(access: Access, job_id: UUID) -> Job:
    access_job(access, job_id)
    # One job does the work that many people asked for, so even its creator may not stop it.
    access.require_admin("retry or cancel jobs")
    job = Job.objects.select_for_update(no_key=True).filter(id=job_id).first()
    if job is None:
        raise Conflict("The job has just been retried.")
    return job
