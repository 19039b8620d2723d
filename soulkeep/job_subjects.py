"""What a job works on: whose soul that is, and whether it is still there to work on again."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from governance.copies.models import Transfer
from governance.models import KnowledgeSource, Peer
from memory.inner_life.models import Beat, Outreach
from memory.learning.models import Run, Schedule
from memory.models import Space
from orgs.access import Access, in_org
from orgs.models import Job
from orgs.selectors.jobs import access_job
from orgs.services.job_control import retry_job
from soulkeep.lib.errors import Conflict
from souls.selectors.souls import visible_souls

_OF_A_SOUL: list[Any] = [Space, Run, Beat, Outreach, Schedule, KnowledgeSource, Peer]


def soul_names(access: Access, jobs: Sequence[Job]) -> dict[UUID, str]:
    """By job, for those that are about a soul which the caller can see."""
    subjects = {job.subject_id for job in jobs}
    souls: dict[UUID, UUID] = {}
    for model in _OF_A_SOUL:
        souls |= dict(model.objects.filter(id__in=subjects).values_list("id", "soul"))
    about = {job.id: job.soul_id or souls.get(job.subject_id) or job.subject_id for job in jobs}
    names = dict(visible_souls(access).filter(id__in=about.values()).values_list("id", "name"))
    return {job_id: names[soul_id] for job_id, soul_id in about.items() if soul_id in names}


def spent_among(jobs: Sequence[Job]) -> set[UUID]:
    """Transfers whose request is gone, as it is once it has been refused."""
    transfers = {job.subject_id: job.id for job in jobs if job.kind in Transfer.Kind.values}
    waiting = Transfer.objects.filter(id__in=transfers).exclude(sealed_request=None)
    return {transfers[i] for i in transfers.keys() - set(waiting.values_list("id", flat=True))}


@in_org
def retry_if_possible(access: Access, job_id: UUID) -> Job:
    """A retry replaces the job, and so would lose the reason that it failed for."""
    job = access_job(access, job_id)
    access.require_admin("retry or cancel jobs")
    if job.status == Job.Status.FAILED and spent_among([job]):
        raise Conflict(f"It cannot be retried; start it again. It failed with: {job.error}")
    return retry_job(access, job_id)
