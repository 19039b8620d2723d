"""The clients that members have connected by OAuth, and which of them the org allows."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse

from governance.services.policy import change_policy
from orgs.connection_schemas import ConnectionOut
from orgs.policy import Policy, policy_of
from orgs.selectors.connections import visible_connections
from orgs.services.connections import revoke_connection
from soulkeep.console.base import Action, Context, FormPage, Page
from soulkeep.console.forms import Form, text_area
from soulkeep.oauth.metadata import resource_of
from souls.selectors.souls import visible_souls


class Connections(Page):
    section, title, template = "connections", "Connections", "console/connections.html"

    def context(self) -> Context:
        listed = self.listed(visible_connections(self.access))
        shown = [ConnectionOut.of_connection(row) for row in listed["rows"]]
        souls = visible_souls(self.access).filter(id__in=[each.soul_id for each in shown])
        names = dict(souls.values_list("id", "name"))
        rows = [(each, names.get(each.soul_id)) for each in shown]
        return listed | {"rows": rows, "address": resource_of(settings.PUBLIC_URL)}


class RevokeConnection(Action):
    section = "connections"

    def perform(self) -> HttpResponse:
        revoke_connection(self.access, self.kwargs["connection_id"])
        return self.done("The connection is ended.", "connections")


class ClientsForm(Form):
    clients = forms.ChoiceField(
        label="Members may connect",
        choices=[("any", "Any client"), ("listed", "Only those listed"), ("none", "No client")],
    )
    allowed_clients = text_area(
        6,
        label="Listed clients",
        required=False,
        help_text="One on each line: a host such as claude.ai, localhost for programs on a "
        "member's own computer, an app's scheme such as cursor:, or a client's id.",
    )


class AllowedClients(FormPage[ClientsForm]):
    section, title, button, form_class = "connections", "Allowed clients", "Save", ClientsForm
    lead = "A client that is shut out stops working at once, for those who have connected it too."

    def prepare(self, **path: Any) -> None:
        self.access.require_admin("choose which clients may connect")

    def initial(self) -> dict[str, Any]:
        policy = policy_of(self.access.org)
        return {"clients": policy.clients, "allowed_clients": "\n".join(policy.allowed_clients)}

    def submit(self, form: ClientsForm) -> HttpResponse:
        listed = form.cleaned_data["allowed_clients"].replace(",", " ").split()
        change = Policy.of(clients=form.cleaned_data["clients"], allowed_clients=listed)
        change_policy(self.access, change)
        unused = " The list is not in force until you choose “Only those listed”."
        return self.done(
            "Saved." + unused * (change.clients == "any" and bool(listed)), self.section
        )
