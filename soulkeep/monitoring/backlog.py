"""Work that waits, over all orgs. It is read from the database, so every process agrees."""

from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from memory.selectors.memories import count_unembedded, first_unembedded_at
from memory.services.vectors import EMBED_JOB, REEMBED_JOB
from orgs.access import Access, in_org
from orgs.selectors.jobs import count_failed_jobs, count_queue, longest_due_since, unfinished_since
from orgs.selectors.orgs import all_orgs
from soulkeep.lib.errors import Unavailable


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
    queue = count_queue()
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
    lag = _age(_waiting_since(access)) if unembedded else 0
    return _OfOrg(count_failed_jobs(access), unembedded, lag, _age(longest_due_since(access)))


def _waiting_since(access: Access) -> datetime | None:
    """The later of two bounds: an imported memory is older than its wait, and so is a busy job."""
    bounds = first_unembedded_at(access), unfinished_since(access, EMBED_JOB, REEMBED_JOB)
    return max(filter(None, bounds), default=None)


def _age(moment: datetime | None) -> float:
    return max((timezone.now() - moment).total_seconds(), 0) if moment else 0
