"""What others have said of a person: seeing just those sentences, and redacting them."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from governance.erasure.mentions import open_mentions, redact_mentions
from governance.schemas import MentionRedaction, MentionSearch
from orgs.selectors.people import access_person_by_id
from soulkeep.console.base import Action, FormPage
from soulkeep.console.downloads import json_data_url
from soulkeep.console.forms import Form, text_area
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import as_uuid
from souls.axioms import lines_of

# Django reads a form of at most a thousand fields.
SHOWN = 500


class MentionForm(Form):
    user_id = forms.CharField(
        label="Person",
        required=False,
        help_text="Their name, id and aliases are looked for. Leave it out if they are erased.",
    )
    names = text_area(
        3,
        label="Other names",
        required=False,
        help_text="What others call them, one to a line: Tom Becker, and perhaps Tom.",
    )
    reason = forms.CharField(help_text="Those whose words you see are shown it, with your name.")


class FindMentions(FormPage[MentionForm]):
    section, title, button = "people", "Mentions", "Find"
    template, form_class = "console/mentions.html", MentionForm
    lead = "The sentences that name a person in anyone else's memory, and nothing around them."

    def prepare(self, **path: Any) -> None:
        self.access.require_admin("look for mentions of a person")

    def initial(self) -> dict[str, Any]:
        person_id = as_uuid(self.request.GET.get("of", ""))
        return {"user_id": access_person_by_id(self.access, person_id).user_id} if person_id else {}

    def submit(self, form: MentionForm) -> HttpResponse:
        names = lines_of(form.cleaned_data["names"])
        asked = MentionSearch.of(names=names, **form.given("user_id", "reason"))
        found = open_mentions(self.access, asked)
        shown = {"found": found, "rows": found.mentions[:SHOWN], "saved": json_data_url(found)}
        return self.show(200, form=form, lead=self.lead, button=self.button, asked=asked, **shown)


class RedactMentions(Action):
    section = "people"

    def perform(self) -> HttpResponse:
        self.access.require_admin("redact mentions of a person")
        if not (ids := self.request.POST.getlist("chosen")):
            raise Invalid("No sentence was ticked, so nothing was redacted.")
        names = self.request.POST.getlist("names")
        asked = MentionRedaction.of(ids=ids, names=names, **self.posted("user_id"))
        result = redact_mentions(self.access, asked)
        context = {"title": "Redacted", "result": result, "saved": json_data_url(result.receipt)}
        return self.render("console/redacted.html", lambda: context)

    def back(self) -> HttpResponse:
        return redirect("admin:mentions")
