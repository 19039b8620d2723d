from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize

from governance.services.documents import delete_document, save_document
from governance.sources.selectors import describe_sources
from governance.sources.syncing import EMPTY
from memory.editions import title_from
from memory.reading.formats import NAMES, SUFFIXES
from memory.schemas import NewDocument
from memory.selectors.documents import access_document, count_waiting_passages, visible_documents
from memory.selectors.editions import match_document
from memory.selectors.gaps import DAYS, FEWEST_ASKERS, gaps_of
from orgs.access import Access
from orgs.schemas import ScopeGrant
from orgs.scopes import Level, node_of
from orgs.selectors.audience import audience_of
from soulkeep.console.base import Action, Context, FormPage, Page
from soulkeep.console.forms import Form, scope_choices, text_area
from soulkeep.console.pages.choosing import WithSoul
from soulkeep.console.pages.transfers import to_job
from soulkeep.lib.errors import Forbidden
from soulkeep.lib.schemas import as_uuid
from soulkeep.portability.services.transfers import queue_document

# A larger file is read by a job, whose page shows how far it has got.
DIRECT_BYTES = 50_000
REPLACING = "The old edition is erased, even if this one has another title or scope."


class Knowledge(WithSoul, Page):
    section, title, template = "knowledge", "Knowledge", "console/knowledge.html"

    def context(self) -> Context:
        access = self.access
        listed = self.listed(visible_documents(access, self.reference), by="title_key")
        waiting = count_waiting_passages(access, listed["rows"])
        listed["rows"] = [
            (row, waiting.get(row.id, 0), access.reach.covers(row.space.scopes[0], Level.WRITE))
            for row in listed["rows"]
        ]
        may_add = bool(scope_choices(access, Level.WRITE))
        return super().context() | listed | self._upkeep() | {"may_add": may_add}

    def _upkeep(self) -> Context:
        sources = describe_sources(self.access, self.reference)
        return {
            "sources": sources,
            "is_pulling": any(each.is_syncing and each.kind != "folder" for each in sources),
            "listed_nothing": EMPTY,
            "gaps": gaps_of(self.access, self.reference) if self.access.is_admin else None,
            "gap_days": DAYS,
            "fewest_askers": FEWEST_ASKERS,
        }


class DocumentForm(Form):
    file = forms.FileField(
        label=f"A {NAMES} file, or a picture",
        required=False,
        widget=forms.FileInput({"accept": ",".join([*SUFFIXES, "image/*", ".heic"])}),
    )
    text = text_area(6, label="Or paste text", required=False)
    title = forms.CharField(required=False, help_text="By default, the file's name.")
    url = forms.CharField(
        label="Its address", required=False, help_text="If it is on the web, results link to it."
    )
    scope = forms.ChoiceField(label="Share with")
    replaces = forms.UUIDField(required=False, widget=forms.HiddenInput)
    overwrite = forms.BooleanField(
        label="Replace or move the document of the same title, if there is one", required=False
    )

    def prepare(self, access: Access) -> None:
        self.scopes = scope_choices(access, Level.WRITE)
        if not self.scopes:
            raise Forbidden("Adding knowledge needs a write grant; ask an admin for one.")
        self.offer("scope", self.scopes)


class AddDocument(WithSoul, FormPage[DocumentForm]):
    section, title, button = "knowledge", "Add knowledge", "Add"
    template, form_class = "console/new_document.html", DocumentForm

    def initial(self) -> dict[str, Any]:
        """The soul's subtree if the caller may write there; else their own, inside it if can be."""
        writable = [scope for scope, _ in DocumentForm(self.access).scopes]
        node = node_of(self.soul.scope)
        inside = [scope for scope in writable if f"{scope}:".startswith(f"{node}:")]
        return {"scope": [*inside, *writable][0]}

    def get(self, request: HttpRequest) -> HttpResponse:
        initial = self.initial()
        if document_id := as_uuid(request.GET.get("replaces", "")):
            old = access_document(self.access, self.reference, document_id)
            initial = {"replaces": old.id, "title": old.title, "url": old.url, "scope": old.scope}
        return self.show_form(DocumentForm(self.access, initial=initial))

    def show_form(self, form: DocumentForm, status: int = 200) -> HttpResponse:
        scope = form["scope"].value()
        if scope not in dict(form.scopes):
            scope = form.scopes[0][0]
        audience = audience_of(self.access, scope, soul_id=self.soul.id)
        shown = {"form": form, "button": self.button, "audience": audience}
        if form["replaces"].value():
            form.fields["overwrite"].widget = forms.HiddenInput()
            shown |= {"title": "Replace a document", "button": "Replace", "lead": REPLACING}
        if self.request.FILES:  # A browser cannot be given a file back.
            form.fields["file"].help_text = "Nothing was added. Choose the file again."
        return self.show(status, **shown)

    def submit(self, form: DocumentForm) -> HttpResponse:
        new = NewDocument.of(
            overwrite=form.cleaned_data["overwrite"],
            **form.given("title", "text", "url", "scope", "replaces"),
        )
        upload = form.upload()
        if upload and len(upload.content) > DIRECT_BYTES:
            # Now, while the form can still ask whether to replace it.
            match_document(self.access, self.soul, new, new.title or title_from(upload.name), [])
            return to_job(queue_document(self.access, self.reference, new, upload))
        stored = save_document(self.access, self.reference, new, upload)
        for warning in stored.warnings:
            messages.warning(self.request, warning)
        done, count = "Added" if stored.version == 1 else "Replaced", stored.passage_count
        message = f"{done} {stored.title}: {count:,} passage{pluralize(count)}."
        return self.done(message, "knowledge", query=self.query)


class DocumentAudience(WithSoul, Page):
    """The part of the form that changes with its scope."""

    title, template = "Who will see it", "console/parts/audience.html"

    def context(self) -> Context:
        scope = ScopeGrant.of(scope=self.request.GET.get("scope")).scope
        return {"audience": audience_of(self.access, scope, soul_id=self.soul.id)}


class DeleteDocument(Action):
    section = "knowledge"

    def perform(self) -> HttpResponse:
        soul_id, document_id = self.kwargs["soul_id"], self.kwargs["document_id"]
        document = delete_document(self.access, str(soul_id), document_id)
        message = f"Deleted {document.title} and its passages."
        return self.done(message, "knowledge", query=f"?soul={soul_id}")
