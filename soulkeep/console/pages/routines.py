"""Reflection and dreams: their reports, their schedules, and the model that may help."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse

from memory.dreaming.schemas.routines import DreamRequest, NewSchedule, RunRequest, ScheduleChoice
from memory.dreaming.selectors.reports import runs_in
from memory.dreaming.selectors.schedules import DEFAULTS, list_schedules
from memory.dreaming.services.runs import read_report, request_run
from memory.facts.believing import REASONS
from memory.facts.waiting import read_earlier
from memory.learning.models import Engine, Routine
from memory.llm.schemas import NewEngine
from memory.llm.selectors import describe_engine
from memory.llm.services import remove_engine, set_engine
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


class AboutEngine(ConsoleView):
    section = "engine"

    def prepare(self, **path: Any) -> None:
        self.engine = describe_engine(self.access).engine


class EngineForm(Form):
    provider = forms.ChoiceField()
    model = forms.CharField(required=False)
    work_model = forms.CharField(
        required=False, help_text="For gateway requests that ask for the route “work”."
    )
    url = forms.CharField(
        label="Address", required=False, help_text="Leave empty for the provider's own."
    )
    api_key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=(
            "Stored sealed, and never shown. Leave empty to keep it, unless the address changes."
        ),
    )
    daily_tokens = forms.IntegerField(
        label="Tokens a day", min_value=0, initial=NewEngine.model_fields["daily_tokens"].default
    )
    learning_percent = forms.IntegerField(
        label="Kept for learning (%)",
        required=False,
        min_value=0,
        max_value=100,
        initial=NewEngine.model_fields["learning_percent"].default,
        help_text="Chats and the gateway cannot spend this share of the day's tokens.",
    )

    def prepare(self, access: Access) -> None:
        usable = [p for p in Engine.Provider if p != Engine.Provider.HOOK or settings.THINK_HOOK]
        self.offer("provider", [(provider.value, provider.label) for provider in usable])


class EnginePage(AboutEngine, FormPage[EngineForm]):
    title, button = "Language model", "Save"
    template, form_class = "console/engine.html", EngineForm
    lead = (
        "Optional. It reads conversations for facts and fields, and deepens reflection. People's "
        "exchanges are sent to it, and My memory tells them so."
    )

    def initial(self) -> dict[str, Any]:
        return self.engine.model_dump() if self.engine else {}

    def context(self) -> Context:
        counts = self.engine.statements if self.engine else {}
        turned_down = [
            (why, counts[verdict]) for verdict, why in REASONS.items() if verdict in counts
        ]
        return {"engine": self.engine, "turned_down": turned_down}

    def submit(self, form: EngineForm) -> HttpResponse:
        given = {
            name: value for name, value in form.cleaned_data.items() if value not in (None, "")
        }
        set_engine(self.access, NewEngine.parse(given))
        return self.done("Saved.", "engine")


class RemoveEngine(AboutEngine, Action):
    def perform(self) -> HttpResponse:
        remove_engine(self.access)
        return self.done("No model is used any more.", "engine")


class ReadEarlier(AboutEngine, Action):
    def perform(self) -> HttpResponse:
        return self.done(
            f"Exchanges queued for the model: {read_earlier(self.access):,}.", "engine"
        )
