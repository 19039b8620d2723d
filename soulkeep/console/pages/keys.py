from datetime import timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.utils import timezone

from governance.selectors.names import names_of
from governance.services.keys import create_key, would_reach
from orgs.access import Access
from orgs.models import ApiKey
from orgs.schemas import KeyRotation, NewKey
from orgs.scopes import Level
from orgs.selectors.keys import is_usable, issuers_of, visible_keys
from orgs.services import keys
from orgs.tenancy import org_transaction
from soulkeep.console.base import Action, ConsoleView, Context, FormPage, Page
from soulkeep.console.forms import LEVELS, Filter, Form, scope_choices, scope_ticks, search_field
from soulkeep.lib.errors import Invalid
from souls.selectors.souls import working_souls

SOULS_SHOWN = 20


class AboutKeys(ConsoleView):
    section = "keys"


class IssuesKey(AboutKeys):
    already_done = (
        "That key was already issued, and no second one was made. A key is shown only once: "
        "if you did not copy it, rotate it here to get a new one."
    )

    def after_repeat(self) -> str:
        return "admin:keys"

    def issued(self, issued: keys.Issued, note: str = "") -> HttpResponse:
        context = {"title": "Key ready", "issued": issued, "note": note, "url": settings.PUBLIC_URL}
        return self.render("console/key_issued.html", lambda: context)


class KeyFilter(Filter):
    q = search_field("Search names")
    kind = forms.ChoiceField(
        required=False,
        choices=[("", "Any kind"), ("service", "Service"), ("member", "Member"), ("scim", "SCIM")],
    )
    status = forms.ChoiceField(required=False, choices=[("", "Active"), ("ended", "Ended")])


class Keys(AboutKeys, Page):
    title, template = "Keys", "console/keys.html"

    def context(self) -> Context:
        form = KeyFilter(self.access, self.request.GET)
        found = visible_keys(self.access).filter(
            ~is_usable() if form.value("status") else is_usable(), name__icontains=form.value("q")
        )
        if kind := form.value("kind"):
            found = found.filter(
                member__isnull=kind != "member", purpose="scim" if kind == "scim" else "api"
            )
        listed = self.listed(found.order_by("-created_at", "-id"))
        issuers = self._issuers(listed["rows"]) if self.access.is_admin else {}
        rows = [(key, issuers.get(str(key.id))) for key in listed["rows"]]
        return listed | {"filter": form, "rows": rows}

    def _issuers(self, shown: list[ApiKey]) -> dict[str, str]:
        actors = issuers_of(self.access, shown)
        ids = {key_id: actor.partition(":")[2] for key_id, actor in actors.items()}
        names = names_of(self.access, filter(None, ids.values()))
        return {
            key_id: names.get(person, "a former member") if person else "the operator"
            for key_id, person in ids.items()
        }


class KeyForm(Form):
    name = forms.CharField(help_text="What it is for, so that you know which to revoke.")
    days = forms.ChoiceField(
        label="Expires",
        required=False,
        choices=[("", "Never"), ("30", "In 30 days"), ("90", "In 90 days"), ("365", "In a year")],
    )
    daily_tokens = forms.IntegerField(
        label="Tokens a day",
        required=False,
        min_value=0,
        help_text="The most of the language model that it may use. Leave empty for no cap.",
    )

    def basics(self) -> dict[str, Any]:
        days = self.cleaned_data["days"]
        expiry = timezone.now() + timedelta(int(days)) if days else None
        given = {name: self.cleaned_data[name] for name in ("name", "daily_tokens")}
        return given | {"expires_at": expiry}


class NewOwnKey(IssuesKey, FormPage[KeyForm]):
    title, button, form_class = "New personal key", "Issue key", KeyForm
    lead = "It acts as you, and opens your own memory."

    def submit(self, form: KeyForm) -> HttpResponse:
        return self.issued(create_key(self.access, NewKey.of(kind="member", **form.basics())))


class ServiceKeyForm(KeyForm):
    scopes = scope_ticks(help_text="The souls and shared memory that the agent can use.")
    level = forms.ChoiceField(label="There it may", choices=LEVELS[:2], initial=Level.WRITE)
    outsider_scopes = scope_ticks(
        label="While it serves a customer, it may read",
        help_text="Whatever you tick here can end up in an answer to someone outside the org.",
    )
    souls = scope_ticks(label="Only these souls", help_text="With none ticked, any soul.")
    members = forms.BooleanField(
        label="May act for members",
        required=False,
        help_text="It can then open any member's own memory. Members are told, in My memory.",
    )

    def prepare(self, access: Access) -> None:
        scopes = scope_choices(access, Level.WRITE, subtrees_only=True)
        self.offer("scopes", scopes)
        self.offer("outsider_scopes", scopes)
        self.offer("souls", [(str(s.id), s.name) for s in working_souls(access)])


class NewServiceKey(IssuesKey, FormPage[ServiceKeyForm]):
    title, button, form_class = "New service key", "Issue key", ServiceKeyForm
    lead = "For an agent. It belongs to the org, and outlives whoever made it."
    template = "console/new_service_key.html"

    def context(self) -> Context:
        return {"served": working_souls(self.access)[:SOULS_SHOWN]}

    def prepare(self, **path: Any) -> None:
        self.access.require_admin("issue service keys")

    def submit(self, form: ServiceKeyForm) -> HttpResponse:
        data = form.cleaned_data
        new = NewKey.of(
            kind="service",
            scopes=[{"scope": scope, "level": data["level"]} for scope in data["scopes"]],
            outsider_scopes=[{"scope": s, "level": Level.READ} for s in data["outsider_scopes"]],
            **form.given("souls", "members"),
            **form.basics(),
        )
        with org_transaction(self.access.org.id):
            souls = list(working_souls(self.access))
        if souls and not new.souls and not any(would_reach(new, soul) for soul in souls):
            example = f"{souls[0].name} needs {souls[0].scope}"
            raise Invalid.field("scopes", f"The key could reach no soul; {example}.")
        opened = ", ".join(data["outsider_scopes"])
        note = "For a customer it gives the soul's persona and rules, and their own memory"
        note += f"; and what is shared with {opened}." if opened else "; and no shared memory."
        return self.issued(create_key(self.access, new), note)


class RotateKey(IssuesKey, Action):
    def perform(self) -> HttpResponse:
        issued = keys.rotate_key(self.access, self.kwargs["key_id"], KeyRotation.of())
        return self.issued(
            issued,
            "It replaces the old key, which works for up to a day more. Put this one in its "
            "place; to end the old one sooner, revoke it under Keys.",
        )


class RevokeKey(AboutKeys, Action):
    def perform(self) -> HttpResponse:
        keys.revoke_key(self.access, self.kwargs["key_id"])
        return self.done("The key is revoked.", "keys")
