"""The org's language models."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse

from memory.facts.believing import REASONS
from memory.facts.waiting import read_earlier
from memory.learning.models import Engine
from memory.llm.further import remove_model, set_model
from memory.llm.schemas import NewEngine, NewModel
from memory.llm.selectors import describe_engine
from memory.llm.services import remove_engine, set_engine
from orgs.access import Access
from soulkeep.console.base import Action, ConsoleView, Context, FormPage
from soulkeep.console.forms import Form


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
    reads_files = forms.BooleanField(
        label="Send it the pictures and sounds that this server cannot read",
        required=False,
        initial=True,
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


class ModelForm(Form):
    name = forms.CharField(help_text="What gateway requests call it. One of this name is replaced.")
    provider = forms.ChoiceField(
        choices=[(p.value, p.label) for p in Engine.Provider if p != Engine.Provider.HOOK]
    )
    model = forms.CharField(help_text="The provider's name for it.")
    url = EngineForm.base_fields["url"]
    api_key = EngineForm.base_fields["api_key"]
    is_fallback = forms.BooleanField(
        label="Ask it when the chosen model fails",
        required=False,
        help_text="For the gateway and for learning. People's exchanges are then sent to it.",
    )


class AddModel(AboutEngine, FormPage[ModelForm]):
    title, button, form_class = "Add a further model", "Save", ModelForm
    lead = "It shares the daily budget."

    def submit(self, form: ModelForm) -> HttpResponse:
        given = {name: value for name, value in form.cleaned_data.items() if value != ""}
        set_model(self.access, NewModel.parse(given))
        return self.done("Saved.", "engine")


class RemoveModel(AboutEngine, Action):
    def perform(self) -> HttpResponse:
        remove_model(self.access, self.kwargs["model_id"])
        return self.done("The model is removed, with its key.", "engine")
