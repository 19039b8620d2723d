"""Connecting, changing, syncing and removing a source. The Knowledge page lists them."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from governance.models import KnowledgeSource
from governance.sources import services
from governance.sources.schemas import NewSource, SourceChange, SourceRemoval, SyncRequest
from governance.sources.selectors import access_source, describe
from orgs.access import Access
from orgs.scopes import Level
from soulkeep.console.base import Action, FormPage
from soulkeep.console.forms import Form, scope_choices
from soulkeep.console.pages.choosing import WithSoul

Kind = KnowledgeSource.Kind


class SourceForm(Form):
    name = forms.CharField(help_text="One word, such as “wiki”.")
    scope = forms.ChoiceField(label="Share with")
    address = forms.CharField()
    endpoint = forms.CharField(required=False, help_text="Unless the store is AWS.")
    region = forms.CharField(required=False, help_text="By default, us-east-1.")
    access_key_id = forms.CharField(required=False, help_text="A key that may list and read it.")
    secret_access_key = forms.CharField(
        required=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    base_url = forms.CharField(
        label="Where its files are on the web",
        required=False,
        help_text="Results link to a file's path under this address.",
    )
    pictures = forms.BooleanField(label="Read its pictures too", required=False)
    every_hours = forms.IntegerField(
        label="Hours between syncs", min_value=0, help_text="With 0, only when you ask."
    )

    def prepare(self, access: Access) -> None:
        access.require_admin("connect or change sources")
        self.offer("scope", scope_choices(access, Level.WRITE))

    def narrow(self, kind: str, *more: str) -> None:
        self.fields["address"].help_text = (
            "Such as s3://bucket/prefix." if kind == Kind.S3 else "Of its sitemap, or of the site."
        )
        kept = {"scope", *more, *services.SETTINGS[kind]}
        self.fields = {name: field for name, field in self.fields.items() if name in kept}


class _SourcePage(FormPage[SourceForm]):
    section, form_class = "knowledge", SourceForm

    def new_form(self, *args: Any, **kwargs: Any) -> SourceForm:
        form = super().new_form(*args, **kwargs)
        self.adapt(form)
        return form

    def adapt(self, form: SourceForm) -> None:
        raise NotImplementedError


class ConnectSource(WithSoul, _SourcePage):
    button = "Connect"
    kind = Kind.FOLDER
    title, lead = "Connect a folder", "It is then sent from any machine, by one command."

    def adapt(self, form: SourceForm) -> None:
        form.narrow(self.kind, "name")

    def initial(self) -> dict[str, Any]:
        return {"scope": self.soul.scope, "every_hours": services.USUAL_HOURS}

    def submit(self, form: SourceForm) -> HttpResponse:
        new = NewSource.of(kind=self.kind.value, **form.cleaned_data)
        source = services.connect_source(self.access, self.reference, new)
        return self.done(f"Connected {source.name}.", "knowledge", query=self.query)


class ConnectBucket(ConnectSource):
    kind, title, lead = Kind.S3, "Connect an S3 prefix", "The server reads it with its own key."


class ConnectWebsite(ConnectSource):
    kind, title = Kind.WEBSITE, "Connect a website"
    lead = "The server reads the pages in its sitemap that its robots.txt allows."


class ChangeSource(_SourcePage):
    button, lead = "Save", "If you change whom it is shared with, its documents are moved."

    def prepare(self, **path: Any) -> None:
        self.source = _named(self.access, **path)
        self.title = f"Change {self.source.name}"

    def adapt(self, form: SourceForm) -> None:
        form.narrow(self.source.kind)
        if self.source.sealed_credentials:
            form.fields["access_key_id"].help_text = "Leave both parts empty to keep its key."

    def initial(self) -> dict[str, Any]:
        return describe(self.access, self.source).model_dump()

    def submit(self, form: SourceForm) -> HttpResponse:
        given = {n: v for n, v in form.cleaned_data.items() if v or n not in services.KEY_PARTS}
        soul, name = str(self.source.soul_id), self.source.name
        services.change_source(self.access, soul, name, SourceChange.of(**given))
        return self.done(f"Changed {name}.", "knowledge", query=f"?soul={soul}")


class RemovalForm(Form):
    documents = forms.ChoiceField(
        label="Its documents",
        choices=[
            ("", "Choose…"),
            ("keep", "Keep them, as they are now"),
            ("delete", "Delete them, with all their passages"),
        ],
    )

    def prepare(self, access: Access) -> None:
        access.require_admin("remove sources")


class RemoveSource(FormPage[RemovalForm]):
    section, form_class, button = "knowledge", RemovalForm, "Remove"

    def prepare(self, **path: Any) -> None:
        self.source = _named(self.access, **path)
        self.title = f"Remove {self.source.name}"
        self.lead = (
            f"Documents that came from it: {describe(self.access, self.source).documents:,}."
        )

    def submit(self, form: RemovalForm) -> HttpResponse:
        soul, name = str(self.source.soul_id), self.source.name
        services.remove_source(self.access, soul, name, SourceRemoval.of(**form.cleaned_data))
        return self.done(f"Removed {name}.", "knowledge", query=f"?soul={soul}")


class SyncSource(Action):
    section = "knowledge"

    def perform(self) -> HttpResponse:
        source = _named(self.access, **self.kwargs)
        asked = SyncRequest.of(allow_empty=self.request.POST.get("value") == "empty")
        services.request_sync(self.access, str(source.soul_id), source.name, asked)
        return self.done(f"Syncing {source.name}.", "knowledge", query=f"?soul={source.soul_id}")

    def back(self) -> HttpResponse:
        response = redirect("admin:knowledge")
        response["Location"] += f"?soul={self.kwargs['soul_id']}"
        return response


def _named(access: Access, soul_id: UUID, source_id: UUID) -> KnowledgeSource:
    return access_source(access, str(soul_id), str(source_id))
