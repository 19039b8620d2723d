from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from orgs.access import Access, in_org
from orgs.models import DueJob, Job
from soulkeep.lib.errors import NotFound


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
def count_pending_jobs(access: Access, *, or_waiting_for: str) -> int:
    """`or_waiting_for` is a reason for being postponed that will soon pass."""
    due = Q(status=Job.Status.RUNNING) | Q(due_at__lte=timezone.now()) | Q(error=or_waiting_for)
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


def count_queue() -> dict[str, int]:
    """`due` and `not_due`, over all orgs: the list of them holds nothing of any org's."""
    is_due = Q(due_at__lte=timezone.now())
    return DueJob.objects.aggregate(
        due=Count("pk", filter=is_due), not_due=Count("pk", filter=~is_due)
    )


@in_org
def longest_due_since(access: Access) -> datetime | None:
    """By the job's own time, since its place in the queue is renewed whenever it is passed over."""
    due = visible_jobs(access).filter(finished_at=None, due_at__lte=timezone.now())
    return due.order_by("due_at").values_list("due_at", flat=True).first()


@in_org
def unfinished_since(access: Access, *kinds: str) -> datetime | None:
    jobs = visible_jobs(access).filter(kind__in=kinds, finished_at=None)
    return jobs.values_list("created_at", flat=True).last()
