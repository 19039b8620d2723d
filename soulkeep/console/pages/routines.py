"""Reflection and dreams: their reports, their schedules, and the model that may help."""

from typing import Any

from django import forms
from django.http import HttpResponse

from memory.dreaming.schemas.routines import DreamRequest, NewSchedule, RunRequest, ScheduleChoice
from memory.dreaming.selectors.reports import runs_in
from memory.dreaming.selectors.schedules import DEFAULTS, list_schedules
from memory.dreaming.services.runs import read_report, request_run
from memory.learning.models import Routine
from memory.selectors.spaces import open_view
from orgs.access import Access
from soulkeep.console.base import Action, ConsoleView, Context, FormPage, Page
from soulkeep.console.forms import Form
from soulkeep.console.pages.learning import AboutLearning
from soulkeep.console.templatetags.console import words
from souls.selectors.souls import working_souls
from workers import schedules


class Reports(AboutLearning, Page):
    title, template = "Reflections and dreams", "console/reports.html"

    def context(self) -> Context:
        view = open_view(self.access, self.reference, None)
        return {"soul": self.soul} | self.listed(runs_in(view, self.soul))


class StartRun(AboutLearning, Action):
    def perform(self) -> HttpResponse:
        name, _, is_dry = self.request.POST.get("value", "").partition(":")
        routine = Routine(ScheduleChoice.of(routine=name).routine)
        shape = DreamRequest if routine == Routine.DREAM else RunRequest
        started = request_run(self.access, self.reference, routine, shape.of(dry_run=bool(is_dry)))
        return self.done("Started.", "report", self.soul.id, started.report_id)


class ReportPage(AboutLearning, Page):
    title, template = "Report", "console/report.html"

    def context(self) -> Context:
        report = read_report(self.access, self.reference, self.kwargs["report_id"], None)
        return {
            "title": f"{report.routine.label}: {self.soul.name}",
            "soul": self.soul,
            "report": report,
        }


class AboutSchedules(ConsoleView):
    section = "schedules"

    def prepare(self, **path: Any) -> None:
        self.access.require_admin("change schedules")


class ScheduleForm(Form):
    routine = forms.ChoiceField(choices=[(name, words(name)) for name in DEFAULTS])
    soul = forms.ChoiceField(label="For", required=False)
    cron = forms.CharField(
        label="Cron line", required=False, help_text="Such as “0 3 * * *”, in the org's time zone."
    )
    after_exchanges = forms.IntegerField(
        label="Also after this many exchanges in a space", required=False, min_value=1
    )
    idle_minutes = forms.IntegerField(
        label="Also when a space has been quiet for this many minutes", required=False, min_value=1
    )

    def prepare(self, access: Access) -> None:
        souls = [(str(soul.id), soul.name) for soul in working_souls(access).order_by("name")]
        self.offer("soul", [("", "Every soul with no schedule of its own"), *souls])


class Schedules(AboutSchedules, FormPage[ScheduleForm]):
    title, button = "Schedules", "Save"
    template, form_class = "console/schedules.html", ScheduleForm
    lead = (
        "When souls reflect, dream and archive, and those that opted in run their checks. A "
        "space with nothing new is skipped. Leave a "
        "trigger empty to turn it off."
    )

    def initial(self) -> dict[str, Any]:
        routine, soul = (
            self.request.GET.get("routine", Routine.REFLECT),
            self.request.GET.get("soul", ""),
        )
        fitting = [
            s
            for s in list_schedules(self.access)
            if s.routine == routine and str(s.soul_id or soul) == soul
        ]
        return fitting[-1].model_dump() | {"soul": soul} if fitting else {}

    def context(self) -> Context:
        return {"rows": list_schedules(self.access)}

    def submit(self, form: ScheduleForm) -> HttpResponse:
        saved = schedules.set_schedule(self.access, NewSchedule.parse(form.given(*form.fields)))
        return self.done(
            "Saved.", "schedules", query=f"?routine={saved.routine}&soul={saved.soul_id or ''}"
        )


class ResetSchedule(AboutSchedules, Action):
    def perform(self) -> HttpResponse:
        schedules.reset_schedule(self.access, ScheduleChoice.parse(self.posted("routine", "soul")))
        return self.done("The schedule is reset.", "schedules")
