"""Work that a soul does for a person, with their approval where it needs that."""

from uuid import UUID

from rest_framework.response import Response

from memory.agency.schemas.tasks import NewTask, TaskDecision, TaskFilter, TaskOut
from memory.agency.selectors.tasks import access_task, visible_tasks
from memory.agency.services import tasks
from orgs.schemas import Naming
from orgs.tenancy import org_transaction
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page


class Giving(OrgView):
    @operation("give_task", {202: TaskOut})
    def post(self, soul: str, body: NewTask) -> Response:
        """It runs with the access of this key and person, as that stands at each step."""
        with org_transaction(self.access.org.id):
            return Response(TaskOut.of_task(tasks.give_task(self.access, soul, body)), 202)


class TaskList(OrgView):
    @operation("list_tasks", {200: Page[TaskOut]})
    def get(self, query: TaskFilter) -> Response:
        found = visible_tasks(self.access, query.user_id)
        found = found.filter(status=query.status) if query.status else found
        return self.page(found, query, TaskOut.of_task)


class TaskDetail(OrgView):
    @operation("get_task", {200: TaskOut})
    def get(self, task_id: UUID, query: Naming) -> Response:
        return Response(TaskOut.of_task(access_task(self.access, task_id, query.user_id)))


class Deciding(OrgView):
    @operation("decide_task_step", {200: TaskOut})
    def post(self, task_id: UUID, body: TaskDecision) -> Response:
        """Approve or decline a call that waits."""
        return Response(TaskOut.of_task(tasks.decide(self.access, task_id, body)))


class Cancelling(OrgView):
    @operation("cancel_task", {200: TaskOut})
    def post(self, task_id: UUID, body: Naming) -> Response:
        return Response(TaskOut.of_task(tasks.cancel_task(self.access, task_id, body.user_id)))
