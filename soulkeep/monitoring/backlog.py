"""Work that waits, over all orgs. It is read from the database, so every process agrees."""

from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Min, Q
from django.utils import timezone

from common.errors import Unavailable
from memory.models import Memory, Unembedded
from memory.selectors.memories import count_unembedded
from memory.services.rebuilding import REEMBED_JOB
from memory.services.vectors import EMBED_JOB
from orgs.access import Access, in_org
from orgs.models import DueJob, Job
from orgs.selectors.jobs import count_failed_jobs
from orgs.selectors.orgs import all_orgs


class Backlog(NamedTuple):
    jobs_due: int
    jobs_oldest_due_seconds: float
    jobs_not_due: int
    jobs_failed: int
    memories_unembedded: int
    embedding_lag_seconds: float


class _OfOrg(NamedTuple):
    failed: int
    unembedded: int
    lag: float
    longest_wait: float


def measure_backlog() -> Backlog:
    is_due = Q(due_at__lte=timezone.now())
    queue = DueJob.objects.aggregate(
        due=Count("pk", filter=is_due),
        not_due=Count("pk", filter=~is_due),
    )
    orgs = []
    for org in all_orgs():
        with suppress(Unavailable):  # It is being destroyed.
            orgs.append(_of_org(Access.operator(org)))
    return Backlog(
        jobs_due=queue["due"],
        jobs_oldest_due_seconds=max((org.longest_wait for org in orgs), default=0),
        jobs_not_due=queue["not_due"],
        jobs_failed=sum(org.failed for org in orgs),
        memories_unembedded=sum(org.unembedded for org in orgs),
        embedding_lag_seconds=max((org.lag for org in orgs), default=0),
    )


@in_org
def _of_org(access: Access) -> _OfOrg:
    unembedded = count_unembedded(access)
    lag = _age(_waiting_since()) if unembedded else 0
    # By the job's own time, since its place in the queue is renewed whenever it is passed over.
    due = Job.objects.filter(finished_at=None, due_at__lte=timezone.now())
    longest_wait = _age(due.aggregate(first=Min("due_at"))["first"])
    return _OfOrg(count_failed_jobs(access), unembedded, lag, longest_wait)


def _waiting_since() -> datetime | None:
    """The later of two bounds: an imported memory is older than its wait, and so is a busy job."""
    first = Unembedded.objects.order_by("memory_id").values("memory")[:1]
    recorded = Memory.objects.filter(id__in=first).values_list("recorded_at", flat=True).first()
    jobs = Job.objects.filter(kind__in=[EMBED_JOB, REEMBED_JOB], finished_at=None)
    asked = jobs.aggregate(first=Min("created_at"))["first"]
    return max(filter(None, [recorded, asked]), default=None)


def _age(moment: datetime | None) -> float:
    return max((timezone.now() - moment).total_seconds(), 0) if moment else 0
