"""Giving, deciding on and ending tasks. `soulkeep.turns` takes their steps."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice, pairwise
from uuid import UUID

from cronsim import CronSim
from django.db.models import Q
from django.utils import timezone

from memory.agency.models import Step, Task
from memory.agency.schemas.tasks import NewTask, TaskDecision
from memory.agency.selectors.tasks import access_task
from memory.llm.services import engine_of
from orgs.access import Access, in_org
from orgs.locks import lock_against_erasure
from orgs.screening import Screen
from orgs.selectors.access import access_of_member, serving
from orgs.services.jobs import enqueue
from orgs.services.people import get_or_create_person
from orgs.services.records import journal
from soulkeep.lib.errors import Conflict, Forbidden, Invalid
from soulkeep.lib.schemas import in_zone
from souls.selectors.souls import access_soul, require_changeable

TASK_JOB, REPORT_JOB = "task", "report_task"
MOST_OPEN = 50
SHORTEST_INTERVAL = timedelta(minutes=5)


@in_org
def give_task(
    access: Access,
    reference: str,
    new: NewTask,
    *,
    room: list[str] | None = None,
    reply_to: UUID | None = None,
) -> Task:
    task = draft_task(access, reference, new, room=room, reply_to=reply_to)
    if engine_of(access) is None:
        raise Conflict(
            "A task needs a language model; an admin sets one with `PUT /api/v1/engine`."
        )
    if new.cron or new.at:
        task.status, task.cron = Task.Status.SCHEDULED, new.cron or ""
        task.due_at = _first_time(access, new)
    return start_task(access, task)


@in_org
def draft_task(
    access: Access, reference: str, new: NewTask, *, room: list[str] | None, reply_to: UUID | None
) -> Task:
    """Unsaved, for one whom the caller may serve."""
    served = serving(access, get_or_create_person(access, new.user_id)) if new.user_id else access
    if access.is_operator:
        if not (served.person and served.person.is_member):
            raise Forbidden("A task runs with a member's access; name one.")
        served = access_of_member(served.person)
    served.require_content()
    soul = access_soul(served, reference)
    require_changeable(soul)
    lock_against_erasure(served, soul.id)
    theirs = Q(person=served.person) & (Q() if served.person else Q(key=access.key))
    if Task.objects.filter(theirs, finished_at=None).count() >= MOST_OPEN:
        raise Conflict(f"One person can have {MOST_OPEN} open tasks; cancel some.")
    return Task(
        org=access.org,
        soul=soul,
        person=served.person,
        key=access.key,
        room=room,
        reply_to=reply_to,
        **new.model_dump(include={"goal", "max_steps", "max_tokens", "max_seconds"}),
    )


def start_task(access: Access, task: Task) -> Task:
    """In the caller's transaction."""
    task.save(force_insert=True)
    if task.status != Task.Status.SCHEDULED:
        enqueue(access, TASK_JOB, task.id)
    return task


@in_org
def decide(access: Access, task_id: UUID, decision: TaskDecision) -> Task:
    task = lock_task(access_task(access, task_id, decision.user_id).id)
    waiting = Step.objects.filter(task=task_id, number=decision.step, status=Step.Status.WAITING)
    status = Step.Status.READY if decision.approve else Step.Status.DENIED
    if not (task and waiting.update(status=status)):
        raise Conflict("That step is not waiting for a decision.")
    task.status = Task.Status.RUNNING
    task.save(update_fields=["status"])
    enqueue(access, TASK_JOB, task.id)
    decided = {"task": str(task.id), "step": decision.step, "approved": decision.approve}
    journal(access, "task.decided", decided, scope=task.soul.scopes)
    return access_task(access, task_id, decision.user_id)


@in_org
def cancel_task(access: Access, task_id: UUID, user_id: str | None = None) -> Task:
    """A call that is under way is not undone. Safe to repeat."""
    if task := lock_task(access_task(access, task_id, user_id).id):
        end_task(access, task, Task.Status.CANCELLED)
    return access_task(access, task_id, user_id)


def lock_task(task_id: UUID) -> Task | None:
    """None if it has ended, or has been erased."""
    unfinished = Task.objects.filter(id=task_id, finished_at=None)
    return unfinished.select_for_update(no_key=True).first()


def await_approval(access: Access, task: Task) -> None:
    """The caller holds its lock. It has no job until `decide` gives it one."""
    if task.status != Task.Status.WAITING:
        task.status = Task.Status.WAITING
        task.save(update_fields=["status"])
        _announce(access, task, "task.waiting")


def end_task(access: Access, task: Task, status: Task.Status, text: str = "") -> None:
    """The caller holds its lock. `text` is its result, or why it has none."""
    if status == Task.Status.DONE:
        task.result = Screen.lenient(access.org).value(text)
    else:
        task.error = text
    task.status, task.finished_at = status, timezone.now()
    task.due_at = task.sealed_messages = None
    task.save()
    steps = Step.objects.filter(task=task)
    steps.filter(status__in=[Step.Status.WAITING, Step.Status.READY]).update(
        status=Step.Status.DENIED
    )
    steps.filter(status=Step.Status.RUNNING).update(status=Step.Status.UNKNOWN)
    steps.update(sealed=None)
    _announce(access, task, "task.ended")


def _announce(access: Access, task: Task, event: str) -> None:
    if task.reply_to:
        enqueue(access, REPORT_JOB, task.id)
    journal(access, event, {"task": str(task.id), "status": task.status}, scope=task.soul.scopes)


def _first_time(access: Access, new: NewTask) -> datetime | None:
    if new.at:
        if (moment := in_zone(new.at, access.org.zone)) <= timezone.now():
            raise Invalid.field("at", "Must be in the future.")
        return moment
    times = list(islice(times_of(access, new.cron or ""), 61))
    if any(later - earlier < SHORTEST_INTERVAL for earlier, later in pairwise(times)):
        raise Invalid.field("cron", "Its times must be at least five minutes apart.")
    return times[0]


def times_of(access: Access, cron: str) -> Iterator[datetime]:
    """From now on."""
    return CronSim(cron, timezone.localtime(timezone=access.org.zone))
