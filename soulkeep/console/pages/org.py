"""The org's settings, and the step from the demo to a real org."""

from typing import Any

import Stemmer
from django import forms
from django.http import HttpResponse

from governance.schemas import RealOrg
from governance.selectors.orgs import NO_FLEET, fleet_names, load_fleet, org_status
from governance.services import demo
from governance.services.orgs import change_org
from orgs.access import Access
from orgs.schemas import NO_STEMMING, OrgChange
from soulkeep.console.base import Action, Context, FormPage
from soulkeep.console.forms import Form, time_zone_choices
from soulkeep.console.signin.views import sign_in
from soulkeep.lib.errors import Forbidden


class SetupForm(Form):
    name = forms.CharField(label="Org name")
    founder_name = forms.CharField(label="Your name")
    founder_email = forms.EmailField(label="Your email")
    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="At least 10 characters.",
    )
    time_zone = forms.ChoiceField(
        choices=time_zone_choices, initial="UTC", widget=forms.Select({"data-local-zone": ""})
    )
    fleet = forms.ChoiceField(label="Start with")
    remove_demo = forms.BooleanField(
        label="Remove the demo org and all that is in it", required=False, initial=True
    )

    def prepare(self, access: Access) -> None:
        fleets = [
            (name, f"{name.capitalize()}: {', '.join(s.name for s in load_fleet(name).souls)}")
            for name in fleet_names()
        ]
        self.offer("fleet", [(NO_FLEET, "No souls yet"), *fleets])


class Setup(FormPage[SetupForm]):
    section, title, button = "index", "Create your org", "Create org"
    form_class = SetupForm
    lead = "You will be its owner, and will sign in with this address and password."

    def prepare(self, **path: Any) -> None:
        if not demo.is_demo_owner(self.access):
            raise Forbidden("Only the operator can create an org.")

    def submit(self, form: SetupForm) -> HttpResponse:
        org, account = demo.found_real_org(self.access, RealOrg.parse(form.cleaned_data))
        return sign_in(self.request, account, org)


class SettingsForm(Form):
    time_zone = forms.ChoiceField(
        choices=time_zone_choices, help_text="For the times shown here, and for “last week”."
    )
    language = forms.ChoiceField(
        choices=[(name, name.capitalize()) for name in [*Stemmer.algorithms(), NO_STEMMING]],
        help_text="Lets “renew” find “renewing”. A change indexes every memory again.",
    )


class Settings(FormPage[SettingsForm]):
    section, title, button = "settings", "Settings", "Save"
    template, form_class = "console/settings.html", SettingsForm

    def prepare(self, **path: Any) -> None:
        self.access.require_admin("change the org's settings")

    def initial(self) -> dict[str, Any]:
        return {"time_zone": self.access.org.time_zone, "language": self.access.org.language}

    def context(self) -> Context:
        return {"status": org_status(self.access)}

    def submit(self, form: SettingsForm) -> HttpResponse:
        change_org(self.access, OrgChange.parse(form.cleaned_data))
        return self.done("Saved.", "settings")


class RemoveDemo(Action):
    section = "settings"

    def perform(self) -> HttpResponse:
        demo.remove_demo(self.access)
        return self.done("The demo org is gone.", "index")
