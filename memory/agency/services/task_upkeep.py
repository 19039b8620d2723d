"""What happens to tasks with nobody asking: as their times come, as they age, and on a restore."""

from datetime import timedelta
from uuid import uuid4

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from memory.agency.models import Step, Task
from memory.agency.services.tasks import TASK_JOB, end_task, start_task, times_of
from orgs.access import Access, in_org
from orgs.models import Hold, Job
from orgs.services.jobs import enqueue

APPROVAL_WAIT = timedelta(days=1)
KEPT_FOR = timedelta(days=30)
# Long enough for its outcome to be read.
KEPT_IN_A_PAUSE = timedelta(hours=1)
RESTORED = "The org was restored from a copy, so it may have gone further than is shown."


@in_org
def start_due_tasks(access: Access) -> None:
    """However many times were missed, it runs once; and never beside its own last run."""
    due = Task.objects.filter(due_at__lte=timezone.now()).exclude(goal="")
    for task in due.select_for_update(skip_locked=True, no_key=True).order_by("id"):
        if not task.cron:
            Task.objects.filter(id=task.id).update(status=Task.Status.QUEUED, due_at=None)
            enqueue(access, TASK_JOB, task.id)
            continue
        Task.objects.filter(id=task.id).update(due_at=next(times_of(access, task.cron), None))
        if not Task.objects.filter(schedule_id=task.id, finished_at=None).exists():
            task.schedule_id, task.id, task.created_at = task.id, uuid4(), timezone.now()
            task.status, task.cron, task.due_at = Task.Status.QUEUED, "", None
            start_task(access, task)


def tidy_tasks(access: Access) -> None:
    is_waiting = Q(status=Task.Status.WAITING)
    unanswered = Step.objects.filter(
        task=OuterRef("id"),
        status=Step.Status.WAITING,
        created_at__lte=timezone.now() - APPROVAL_WAIT,
    )
    reason = "Nobody approved its call within a day."
    _end_each(access, is_waiting & Q(Exists(unanswered)), Task.Status.CANCELLED, reason)
    job = Job.objects.filter(kind=TASK_JOB, subject_id=OuterRef("id"), finished_at=None)
    stranded = ~is_waiting & Q(~Exists(job), due_at=None)
    _end_each(access, stranded, Task.Status.FAILED, "Its job was stopped.")
    _prune_tasks(access)


def stop_restored_tasks(access: Access) -> None:
    """What they went on to do is not in the copy, and would be done again."""
    may_have_begun = Q(cron="") & (Q(due_at=None) | Q(due_at__lte=timezone.now()))
    _end_each(access, may_have_begun, Task.Status.FAILED, RESTORED)


@in_org
def _end_each(access: Access, which: Q, status: Task.Status, reason: str) -> None:
    unfinished = Task.objects.filter(which, finished_at=None)
    for task in unfinished.select_for_update(skip_locked=True, no_key=True):
        end_task(access, task, status, reason)


@in_org
def _prune_tasks(access: Access) -> None:
    now = timezone.now()
    is_old = Q(finished_at__lt=now - KEPT_FOR)
    is_old |= Q(finished_at__lt=now - KEPT_IN_A_PAUSE, person__is_paused=True)
    holds = Hold.objects.filter(
        Q(person=None) | Q(person=OuterRef("person")), company=None, scope=""
    )
    Task.objects.filter(is_old, ~Exists(holds)).delete()
