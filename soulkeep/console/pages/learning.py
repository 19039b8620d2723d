"""What a soul has learnt, as the member at the console may see it."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from governance.services import upkeep
from memory.context.selectors.prompt import system_prompt
from memory.dreaming.schemas.upkeep import Cleanup, Repair
from memory.dreaming.selectors.health import check_health
from memory.learning import rubrics
from memory.learning.schemas.graph import GraphQuery, PathQuery
from memory.learning.schemas.learning import Exchange, Sides
from memory.learning.selectors import graph
from memory.learning.services import evaluating
from memory.observe import observe
from memory.schemas import MemoryOut
from memory.selectors.memories import inspectable_in
from memory.selectors.spaces import open_view
from orgs.tenancy import org_transaction
from soulkeep.console.base import Action, Context, FormPage, Page
from soulkeep.console.drawing import laid_out
from soulkeep.console.forms import Filter, Form, search_field, text_area
from soulkeep.console.pages.souls import AboutSoul
from soulkeep.lib.errors import Refusal
from souls.schemas import Feeling
from souls.services.state import feel


class AboutLearning(AboutSoul):
    def prepare(self, **path: Any) -> None:
        super().prepare(**path)
        self.access.require_content()

    def back(self) -> HttpResponse:
        return redirect("admin:soul", self.soul.id)


class ExchangeForm(Form):
    user_input = text_area(3, label="You say")
    agent_output = text_area(3, label="The agent answers")
    then = forms.ChoiceField(
        label="The soul is to",
        choices=[
            ("observe", "Observe it"),
            ("evaluate", "Have the model judge the answer"),
            ("learn", "Have it judged, and keep any lesson"),
        ],
    )
    domain = forms.ChoiceField(
        label="Judge it as",
        required=False,
        choices=[
            ("", "Its usual role"),
            *((name, name.replace("_", " ").capitalize()) for name in rubrics.RUBRICS),
        ],
    )


class TryExchange(AboutLearning, FormPage[ExchangeForm]):
    title, button = "Try an exchange", "Send"
    template, form_class = "console/exchange.html", ExchangeForm
    lead = "It is remembered for you alone, just as if your agent had sent it."

    def context(self) -> Context:
        return {"soul": self.soul}

    def submit(self, form: ExchangeForm) -> HttpResponse:
        sides, then = form.given("user_input", "agent_output"), form.cleaned_data["then"]
        if then == "observe":
            seen = observe(self.access, self.reference, Exchange.of(channel="console", **sides))
            with org_transaction(self.access.org.id):
                kept = inspectable_in(open_view(self.access, self.reference, None)).filter(
                    public_id__in=seen.memory_ids
                )
                result: Context = {
                    "observed": seen,
                    "kept": list(map(MemoryOut.of_memory, kept.reverse())),
                }
        else:
            judge = evaluating.evaluate if then == "evaluate" else evaluating.learn
            result = {
                then: judge(self.access, self.reference, Sides.of(**sides, **form.given("domain")))
            }
        return self.show(
            form=ExchangeForm(self.access), lead=self.lead, button=self.button, **result
        )


class Feel(AboutLearning, Action):
    def perform(self) -> HttpResponse:
        feel(self.access, self.reference, Feeling.parse(self.posted("mood", "focus")))
        return self.done("Saved, for you alone.", "soul", self.soul.id)


class PromptPage(AboutLearning, Page):
    title, template = "System prompt", "console/prompt.html"

    def context(self) -> Context:
        return {
            "soul": self.soul,
            "prompt": system_prompt(self.access, self.reference, None),
        }


class GraphFilter(Filter):
    entity = search_field("Start from a name")
    to = search_field("Path to another")
    as_of = forms.DateField(label="As of", required=False, widget=forms.DateInput({"type": "date"}))
    history = forms.ChoiceField(
        label="Edges",
        required=False,
        choices=[("", "That held then"), ("true", "Past and present")],
    )


class GraphPage(AboutLearning, Page):
    title, template = "Knowledge graph", "console/graph.html"

    def context(self) -> Context:
        form = GraphFilter(self.access, self.request.GET)
        day, entity, goal = form.value("as_of"), form.value("entity") or None, form.value("to")
        dated = {
            "as_of": f"{day}T23:59:59" if day else None,
            "history": bool(form.value("history")),
        }
        context: Context = {"soul": self.soul, "filter": form}
        try:
            if goal:
                found = graph.shortest_path(
                    self.access, self.reference, PathQuery.of(source=entity, target=goal, **dated)
                )
            else:
                found = graph.neighbours(
                    self.access,
                    self.reference,
                    GraphQuery.of(entity=entity, depth=2, limit=40, **dated),
                )
        except Refusal as refusal:
            form.add_refusal(refusal)
            return context
        names = {node.id: node.name for node in found.nodes}
        edges = [(names.get(edge.source), edge, names.get(edge.target)) for edge in found.edges]
        return context | {
            "graph": found,
            "drawing": laid_out(found),
            "edges": edges,
            "is_path": bool(goal),
        }


class HealthPage(AboutLearning, Page):
    title, template = "Health", "console/health.html"

    def context(self) -> Context:
        return {"soul": self.soul, "health": check_health(self.access, self.reference, None)}


class Tend(AboutLearning, Action):
    def back(self) -> HttpResponse:
        return redirect("admin:health", self.soul.id)

    def perform(self) -> HttpResponse:
        task, shared = self.request.POST.get("task", ""), bool(self.request.POST.get("shared"))
        if task in {"preview", "cleanup"}:
            result = upkeep.clean_up(
                self.access, self.reference, Cleanup.of(apply=task == "cleanup", shared=shared)
            )
            message = (
                f"Removed: {result.removed}."
                if task == "cleanup"
                else f"A clean-up would remove: {result.total_items}."
            )
        else:
            upkeep.repair(self.access, self.reference, Repair.parse({task: True, "shared": shared}))
            message = "The graph is being rebuilt." if task == "rebuild_graph" else "Done."
        return self.done(message, "health", self.soul.id)
