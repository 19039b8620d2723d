"""A soul's brief: what to remember, what never to keep, and the org's own fields."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from memory.learning.selectors.fields import access_brief
from memory.learning.services.briefs import set_brief
from soulkeep.console.base import Action, Context, FormPage
from soulkeep.console.forms import Form, text_area
from soulkeep.console.pages.souls import AboutSoul
from soulkeep.lib.errors import NotFound
from souls.briefs import Brief, OwnField


class AboutBrief(AboutSoul):
    def prepare(self, **path: Any) -> None:
        super().prepare(**path)
        self.access.require_admin("change a soul's brief")
        self.brief = access_brief(self.access, self.reference)

    def save(self, **parts: object) -> HttpResponse:
        set_brief(self.access, self.reference, Brief.parse(self.brief.model_dump() | parts))
        return self.done("Saved.", "brief", self.soul.id)


class BriefForm(Form):
    worth_remembering = text_area(
        4, required=False, help_text="In plain words, such as: what they bought, what went wrong."
    )
    never_keep = text_area(4, required=False, help_text="Such as: anything about health.")


class BriefPage(AboutBrief, FormPage[BriefForm]):
    title, button = "Brief", "Save"
    template, form_class = "console/brief.html", BriefForm
    lead = "What to remember of conversations, and what not. It takes a language model to apply."

    def context(self) -> Context:
        return {"soul": self.soul, "brief": self.brief}

    def initial(self) -> dict[str, Any]:
        return self.brief.model_dump()

    def submit(self, form: BriefForm) -> HttpResponse:
        return self.save(**form.cleaned_data)


class FieldForm(Form):
    name = forms.CharField(help_text="Such as: seats. If you rename it, it keeps its values.")
    description = forms.CharField(required=False, help_text="It tells a model what to put there.")
    of_company = forms.BooleanField(
        label="It is the company's",
        required=False,
        help_text="What one person says of it is then served to all of their company's people.",
    )


class EditField(AboutBrief, FormPage[FieldForm]):
    title, button, form_class = "Add a field", "Save", FieldForm
    lead = "A field has one current value, and a history."

    def prepare(self, **path: Any) -> None:
        super().prepare(**path)
        name = self.request.GET.get("name", "")
        self.field = self.brief.field_named(name)
        if self.field:
            self.title = "Change a field"
        elif name:
            raise NotFound("No such field.")

    def initial(self) -> dict[str, Any]:
        return self.field.model_dump() if self.field else {}

    def submit(self, form: FieldForm) -> HttpResponse:
        new, fields = OwnField.parse(form.cleaned_data), self.brief.fields
        if old := self.field:
            return self.save(fields=[new.in_place_of(old) if f is old else f for f in fields])
        return self.save(fields=[*fields, new])


class RemoveField(AboutBrief, Action):
    def perform(self) -> HttpResponse:
        name = self.request.POST.get("value")
        return self.save(fields=[field for field in self.brief.fields if field.name != name])

    def back(self) -> HttpResponse:
        return redirect("admin:brief", self.soul.id)
