from datetime import timedelta
from uuid import UUID

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from common.errors import NotFound
from orgs.access import Access, in_org
from orgs.models import Job


def visible_jobs(access: Access) -> QuerySet[Job]:
    jobs = Job.objects.order_by("-created_at", "-id")
    return jobs if access.is_admin else jobs.filter(creator=access.actor)


@in_org
def access_job(access: Access, job_id: UUID) -> Job:
    job = visible_jobs(access).filter(id=job_id).first()
    if job is None:
        raise NotFound("No such job.")
    return job


@in_org
def count_pending_jobs(access: Access) -> int:
    due = Q(status=Job.Status.RUNNING) | Q(due_at__lte=timezone.now())
    return Job.objects.filter(due, finished_at=None).count()


@in_org
def count_failed_jobs(access: Access) -> int:
    return visible_jobs(access).filter(status=Job.Status.FAILED, is_cancelled=False).count()


@in_org
def count_jobs(access: Access) -> dict[str, int]:
    jobs = visible_jobs(access).filter(is_cancelled=False).order_by()
    counts = dict(jobs.values_list("status").annotate(Count("id")))
    return {status: counts.get(status, 0) for status in Job.Status.values}


@in_org
def has_stalled_jobs(access: Access) -> bool:
    long_ago = timezone.now() - timedelta(minutes=5)
    return visible_jobs(access).filter(finished_at=None, due_at__lt=long_ago).exists()
