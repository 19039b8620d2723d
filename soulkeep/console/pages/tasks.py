"""A member's own tasks: giving one, watching it, and deciding on its calls."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from memory.agency.schemas.tasks import NewTask, TaskDecision, TaskOut
from memory.agency.selectors.tasks import access_task, visible_tasks
from memory.agency.services import tasks
from orgs.access import Access
from soulkeep.console.base import Action, ConsoleView, Context, FormPage, Page
from soulkeep.console.forms import Form, text_area
from soulkeep.lib.errors import Invalid
from souls.selectors.souls import working_souls


def watched(access: Access, task_id: UUID) -> Context:
    """For `parts/task.html`."""
    task = TaskOut.of_task(access_task(access, task_id))
    steps = [step for step in task.steps if step.kind == "tool"]
    waiting = next((step for step in steps if step.status == "waiting"), None)
    return {"task": task, "steps": steps, "waiting": waiting}


class AboutTasks(ConsoleView):
    section = "tasks"

    def prepare(self, **path: Any) -> None:
        if "task_id" in path:
            self.task = access_task(self.access, path["task_id"])
        self.access.require_content()

    def back(self) -> HttpResponse:
        return redirect("admin:task", self.task.id)


class TaskForm(Form):
    soul = forms.ChoiceField()
    goal = text_area(3, label="What is it to do?")
    at = forms.DateTimeField(
        label="Start at",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}),
        help_text="In the org's time zone. Leave empty to start now.",
    )
    cron = forms.CharField(
        label="Or repeat", required=False, help_text="A cron line: 0 9 * * 1 is Mondays at nine."
    )

    def prepare(self, access: Access) -> None:
        self.offer("soul", [(str(soul.id), soul.name) for soul in working_souls(access)])


class Tasks(AboutTasks, FormPage[TaskForm]):
    title, button = "Tasks", "Give the task"
    template, form_class = "console/tasks.html", TaskForm
    lead = "A soul works on these with your access, and asks before it uses a tool that needs that."

    def context(self) -> Context:
        return self.listed(visible_tasks(self.access, None))

    def submit(self, form: TaskForm) -> HttpResponse:
        given = form.cleaned_data
        at = given["at"] and given["at"].replace(tzinfo=None).isoformat()
        new = NewTask.of(goal=given["goal"], at=at, cron=given["cron"] or None)
        return self.done(
            "It has the task.", "task", tasks.give_task(self.access, given["soul"], new).id
        )


class TaskPage(AboutTasks, Page):
    title, template = "A task", "console/task.html"

    def context(self) -> Context:
        return watched(self.access, self.task.id) | {"soul": self.task.soul}


class Decide(AboutTasks, Action):
    def perform(self) -> HttpResponse:
        verdict, _, step = self.request.POST.get("value", "").partition(":")
        if not (step.isascii() and step.isdecimal() and len(step) < 6):
            raise Invalid("Choose Approve or Decline.")
        decision = TaskDecision.of(step=int(step), approve=verdict == "approve")
        tasks.decide(self.access, self.task.id, decision)
        return self.back()


class Cancel(AboutTasks, Action):
    def perform(self) -> HttpResponse:
        tasks.cancel_task(self.access, self.task.id)
        return self.back()
