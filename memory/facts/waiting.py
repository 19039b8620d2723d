"""Putting episodes in the queues of the two readers."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from memory.dreaming.selectors.material import active_spaces
from memory.learning.models import Engine, Reading
from memory.models import Memory, Space
from orgs.access import Access, in_org
from orgs.models import Job
from orgs.services.jobs import enqueue
from orgs.services.records import journal
from soulkeep.lib.errors import Conflict
from soulkeep.lib.prepared import insert

# Each has a space as its subject.
READ_JOB, MODEL_JOB = "read_episodes", "extract_with_model"
A_PAUSE = "Waiting for the conversation to pause."

Stage = Reading.Stage


def await_reading(access: Access, staged: Sequence[tuple[Memory, Stage]]) -> None:
    rows = [
        Reading(org=access.org, memory=episode, space_id=episode.space_id, stage=stage)
        for episode, stage in staged
    ]
    insert(rows, ignore_conflicts=True)
    for space_id in sorted({row.space_id for row in rows if row.stage != Stage.DONE}):
        enqueue(access, READ_JOB, space_id)


@in_org
def resume_reading(access: Access) -> None:
    """For what came in a file, or was left while its speaker was paused."""
    for space_id in _spaces_of(Reading.objects.filter(stage__in=[Stage.NEW, Stage.OLD])):
        enqueue(access, READ_JOB, space_id)
    # Each try may be paid for, so one that has failed is for an admin to retry.
    in_hand = Job.objects.filter(kind=MODEL_JOB).exclude(status=Job.Status.DONE)
    queued = Reading.objects.filter(stage=Stage.QUEUED)
    for space_id in _spaces_of(queued.exclude(space_id__in=in_hand.values("subject_id"))):
        enqueue(access, MODEL_JOB, space_id)


@in_org
def reading_jobs(access: Access, since: datetime) -> list[UUID]:
    """Those that the caller has asked for since then, and that are unfinished."""
    own = Job.objects.filter(kind=READ_JOB, creator=access.actor, created_at__gte=since)
    return list(own.filter(finished_at=None).values_list("id", flat=True))


def unread_by_model() -> QuerySet[Reading]:
    spaces = active_spaces(Space.objects.all()).values("id")
    return Reading.objects.filter(stage=Stage.CLASSIFIED, space_id__in=spaces)


@in_org
def read_earlier(access: Access) -> int:
    """Have the model read what was observed without it. The daily budget sets the pace."""
    access.require_admin("manage the language model")
    if not Engine.objects.exists():
        raise Conflict("Choose a language model first.")
    count = unread_by_model().update(stage=Stage.QUEUED)
    for space_id in _spaces_of(Reading.objects.filter(stage=Stage.QUEUED)):
        enqueue(access, MODEL_JOB, space_id)
    if count:
        journal(access, "engine.read_earlier", {"exchanges": count})
    return count


def _spaces_of(readings: QuerySet[Reading]) -> list[UUID]:
    spaces = active_spaces(Space.objects.filter(id__in=readings.values("space_id")))
    return list(spaces.order_by("id").values_list("id", flat=True))
