"""A task is as private as its person's memory: no admin sees another's."""

from uuid import UUID

from django.db.models import Exists, Func, OuterRef, Q, QuerySet

from memory.agency.models import Task
from memory.models import Memory, Space
from orgs.access import Access, in_org
from orgs.selectors.access import on_behalf_of
from soulkeep.lib.errors import NotFound
from souls.selectors.souls import visible_souls


@in_org
def visible_tasks(access: Access, user_id: str | None) -> QuerySet[Task]:
    """A task may have read all that its credential can, so no narrower one is shown it."""
    served, key = on_behalf_of(access, user_id), access.key
    served.require_content()
    theirs = Q(person=served.person) if served.person or user_id is None else Q(id=None)
    if key and not access.is_whole_member:
        theirs &= Q(key=key)
    tasks = Task.objects.filter(theirs, within_grants(served), soul__in=visible_souls(served))
    return tasks.select_related("soul").prefetch_related("steps").order_by("-created_at", "-id")


def within_grants(served: Access) -> Q:
    """Its steps and result may repeat what it read. In a room it read by the room's grants."""
    closed = Space.objects.filter(owner=None, company=None).exclude(served.shared.readable())
    its_own = Func(OuterRef("memory_ids"), template="(SELECT unnest(%(expressions)s))")
    lost = Memory.objects.filter(public_id__in=its_own, space__in=closed)
    return Q(room__isnull=False) | Q(~Exists(lost))


@in_org
def access_task(access: Access, task_id: UUID, user_id: str | None = None) -> Task:
    if (task := visible_tasks(access, user_id).filter(id=task_id).first()) is None:
        raise NotFound("No such task.")
    return task
