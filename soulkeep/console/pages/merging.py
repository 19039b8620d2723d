"""Merging one person into another, after a look at what that would do."""

from typing import Any

from django import forms
from django.http import HttpResponse

from governance.merging.people import merge_people
from governance.merging.schemas import Merge
from orgs.selectors.people import access_person
from soulkeep.console.base import FormPage
from soulkeep.console.forms import Form
from soulkeep.console.pages.people import AboutPerson


class MergeForm(Form):
    into = forms.CharField(label="Who stays", help_text="Their address, id or alias.")


class MergePerson(AboutPerson, FormPage[MergeForm]):
    template, form_class, button = "console/merge_person.html", MergeForm, "Preview"
    lead = "For one human who is known here twice. Everything of theirs goes to the one who stays."

    def prepare(self, **path: Any) -> None:
        self.access.require_admin("merge people")
        super().prepare(**path)
        self.title = f"Merge {self.person.label}"

    def submit(self, form: MergeForm) -> HttpResponse:
        named = {"user_id": self.person.user_id, "into": form.cleaned_data["into"]}
        preview = merge_people(self.access, Merge.parse(named))
        # The button names whom it was shown for, so that an edit since then is previewed too.
        if self.request.POST.get("agreed") != preview.user_id:
            self.is_repeatable = True
            return self.show(form=form, lead=self.lead, button=self.button, preview=preview)
        merge_people(self.access, Merge.of(**named, apply=True))
        kept = access_person(self.access, preview.user_id)
        return self.done(f"{self.person.user_id} is now {kept.label}.", "person", kept.id)
