"""Importing and exporting. A small one is done at once, and a large one by a job."""

from typing import Any

from django import forms
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from governance.services.souls import delete_soul
from orgs.access import Access
from orgs.models import Job
from orgs.scopes import Level
from soulkeep.console.base import ConsoleView, Context, FormPage
from soulkeep.console.forms import Form, scope_choices, text_area, time_zone_choices
from soulkeep.console.pages.choosing import WithSoul
from soulkeep.lib.code_pages import CODE_PAGES
from soulkeep.lib.errors import Invalid
from soulkeep.lib.uploads import Incoming
from soulkeep.portability.schemas import (
    Destruction,
    Imported,
    MemoryImport,
    OrgExport,
    SoulExport,
    SoulImport,
)
from soulkeep.portability.selectors.archives import unarchived
from soulkeep.portability.selectors.entries import count_exported
from soulkeep.portability.services import transfers
from soulkeep.portability.services.archives import erase_soul
from soulkeep.portability.services.exporting import export_soul
from soulkeep.portability.services.importing import import_soul
from soulkeep.portability.services.memories import import_memories
from soulkeep.portability.services.org_export import destroy_org
from souls.selectors.souls import access_soul

# About three seconds' work.
DIRECT_BYTES, DIRECT_MEMORIES = 200_000, 5000
FORMATS = [
    ("soul", "A .soul file, with its memory"),
    ("json", "JSON, with no memories"),
    ("yaml", "YAML, with no memories"),
    ("md", "A DNA sheet, in Markdown"),
    ("soul-md", "SOUL.md"),
    ("soulspec", "SoulSpec, zipped"),
    ("tavern", "A TavernAI card, as JSON"),
    ("tavern-png", "A TavernAI card, as PNG"),
    ("a2a", "An A2A card"),
    ("seed", "SEED.md, from what you can see"),
    ("knowledge-graph", "knowledge-graph.jsonl, from what you can see"),
]


def password_field(help_text: str) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(required=False, strip=False, widget=widget, help_text=help_text)


def to_job(job: Job) -> HttpResponse:
    return redirect("admin:job", job.id)


class ImportForm(Form):
    file = forms.FileField()
    scope = forms.ChoiceField(required=False)
    users = text_area(
        2,
        label="Map people",
        required=False,
        help_text="A line for each, such as “user-ana=ana@example.com”.",
    )
    time_zone = forms.ChoiceField(
        required=False, help_text="Where the file was written; its times have no offset."
    )
    dry_run = forms.BooleanField(label="Only preview it", required=False)
    usual_scope = "As the file says, or else the whole org"

    def prepare(self, access: Access) -> None:
        self.offer("scope", [("", self.usual_scope), *scope_choices(access, Level.WRITE)])
        self.offer(
            "time_zone",
            [("", f"As the file says, or else {access.org.time_zone}"), *time_zone_choices()],
        )

    @property
    def is_large(self) -> bool:
        return bool(self.cleaned_data["file"].size > DIRECT_BYTES)

    def incoming(self) -> Incoming:
        return Incoming.of_file(self.cleaned_data["file"])

    def options(self) -> dict[str, Any]:
        return self.given(*(name for name in self.fields if name != "file"))


class SoulImportForm(ImportForm):
    password = password_field("If the file is encrypted.")
    copy = forms.BooleanField(label="Import it as a copy, under a new DID", required=False)
    accept_tampered = forms.BooleanField(
        label="Accept a trust chain that does not verify", required=False
    )
    field_order = ["file", "password", "scope", "users", "time_zone", "copy", "accept_tampered"]


class ShowsImport(ConsoleView):
    def imported(self, report: Imported) -> HttpResponse:
        title = "A preview: nothing was stored" if report.dry_run else "Imported"
        return self.render(
            "console/imported.html", lambda: {"title": title, "report": report.model_dump()}
        )


class ImportSoul(ShowsImport, FormPage[SoulImportForm]):
    section, title, button, form_class = "souls", "Import a soul", "Import", SoulImportForm
    lead = (
        "From a .soul file or a zipped soul folder, JSON, YAML, SOUL.md, SoulSpec, a character "
        "card or an A2A card."
    )

    def prepare(self, **path: Any) -> None:
        self.access.require_admin("import souls")

    def submit(self, form: SoulImportForm) -> HttpResponse:
        asked = SoulImport.parse(form.options())
        if form.is_large:
            return to_job(transfers.queue_soul_import(self.access, form.incoming(), asked))
        return self.imported(import_soul(self.access, form.incoming(), asked))


class MemoryImportForm(ImportForm):
    date_order = forms.ChoiceField(
        required=False,
        choices=[
            ("", "As the dates show"),
            ("day-first", "Day first: 31/01/2026"),
            ("month-first", "Month first: 01/31/2026"),
        ],
    )
    encoding = forms.ChoiceField(
        required=False,
        choices=[("", "Unicode, or Western"), *((n, f"{w} ({n})") for n, w in CODE_PAGES.items())],
        help_text="For a CSV that Excel did not save as “CSV UTF-8”.",
    )
    field_order = ["file", "scope", "users", "time_zone", "date_order", "encoding"]
    usual_scope = "None"

    def prepare(self, access: Access) -> None:
        super().prepare(access)
        self.fields["scope"].label = "Scope, for records that name no person or scope"
        if not access.is_admin:
            del self.fields["users"]


class ImportMemories(WithSoul, ShowsImport, FormPage[MemoryImportForm]):
    section, title, button, form_class = "memories", "Import memories", "Import", MemoryImportForm
    lead = "From JSON Lines, from CSV with a Content column, or from what mem0's get_all returns."

    def submit(self, form: MemoryImportForm) -> HttpResponse:
        request = (self.access, self.reference, form.incoming(), MemoryImport.parse(form.options()))
        if form.is_large:
            return to_job(transfers.queue_memory_import(*request))
        return self.imported(import_memories(*request))


class AboutOneSoul(ConsoleView):
    section = "souls"

    def prepare(self, **path: Any) -> None:
        self.soul = access_soul(self.access, str(path["soul_id"]))
        self.reference = str(self.soul.id)
        self.access.require_content()

    def context(self) -> Context:
        return {"soul": self.soul}


class ExportForm(Form):
    format = forms.ChoiceField(choices=FORMATS)
    password = password_field("Encrypts a .soul file. It cannot be recovered.")
    whole = forms.BooleanField(
        label="Everyone's memory. This is journaled, and shown to every member",
        required=False,
        initial=True,
        help_text="Without this, the file has only what you can see, and no trust chain.",
    )
    private_key = forms.BooleanField(
        label="Its private key, so that its trust chain can go on elsewhere", required=False
    )

    def prepare(self, access: Access) -> None:
        if not access.is_admin:
            del self.fields["whole"], self.fields["private_key"]


class ExportSoul(AboutOneSoul, FormPage[ExportForm]):
    title, button, form_class, template = "Export", "Export", ExportForm, "console/export.html"
    lead = "Once a file has left, erasing here cannot reach it."

    def submit(self, form: ExportForm) -> HttpResponseBase:
        asked = SoulExport.parse({"whole": False} | form.given(*form.fields))
        if (
            asked.format == "soul"
            and count_exported(self.access, self.reference, whole=asked.whole) > DIRECT_MEMORIES
        ):
            return to_job(transfers.queue_soul_export(self.access, self.reference, asked))
        return export_soul(self.access, self.reference, asked).as_download()


class JobFile(ConsoleView):
    def get(self, request: HttpRequest) -> HttpResponseBase:
        return transfers.fetch_export(self.access, self.kwargs["job_id"]).as_download()


class NameForm(Form):
    name = forms.CharField(label="Type its name")


class DeleteSoulForm(NameForm):
    erase = forms.BooleanField(
        label="Revoke its archives too, so that none can bring it back", required=False
    )


class DeleteSoul(AboutOneSoul, FormPage[DeleteSoulForm]):
    button, form_class = "Delete for good", DeleteSoulForm
    lead = "This deletes the soul, everyone's memory in it, and its trust chain."
    template = "console/delete_soul.html"

    def prepare(self, **path: Any) -> None:
        super().prepare(**path)
        self.access.require_admin("delete souls")
        self.title = f"Delete {self.soul.name}"

    def context(self) -> Context:
        return {"soul": self.soul, "unarchived": unarchived(self.access, self.soul)}

    def submit(self, form: DeleteSoulForm) -> HttpResponse:
        if form.cleaned_data["name"] != self.soul.name:
            raise Invalid.field("name", "Is not the soul's name; nothing was changed.")
        remove = erase_soul if form.cleaned_data["erase"] else delete_soul
        return self.done(f"{remove(self.access, self.reference).name} is deleted.", "souls")


class OrgExportForm(Form):
    password = password_field("Encrypts the file. It cannot be recovered.")


class ForOwners(ConsoleView):
    section = "settings"

    def prepare(self, **path: Any) -> None:
        self.access.require_owner("export or destroy the org")


class ExportOrg(ForOwners, FormPage[OrgExportForm]):
    title, button, form_class = "Export the org", "Export", OrgExportForm
    lead = (
        "One file with everyone's memory and the org's signing keys, which an operator can "
        "restore on any server. This is journaled, and shown to every member."
    )

    def submit(self, form: OrgExportForm) -> HttpResponse:
        return to_job(
            transfers.queue_org_export(self.access, OrgExport.parse(form.given("password")))
        )


class DestroyForm(OrgExportForm, NameForm):
    confirm = forms.BooleanField(label="Delete every soul, memory, member and key")
    erase = forms.BooleanField(
        label="Erase it: write no export, and leave none of its archives open", required=False
    )
    i_mean_it = forms.BooleanField(label="I mean it")


class DestroyOrg(ForOwners, FormPage[DestroyForm]):
    title, button, form_class = "Destroy the org", "Destroy", DestroyForm
    lead = (
        "Unless you erase it, its export is first written to the server's archive folder, where "
        "only the operator can reach it."
    )

    def submit(self, form: DestroyForm) -> HttpResponse:
        destroyed, _ = destroy_org(self.access, Destruction.parse(form.given(*form.fields)))
        logout(self.request)
        told = {
            "title": "The org is destroyed",
            "detail": f"The operator has its archive, {destroyed.archive}."
            if destroyed.archive
            else "Its keys are destroyed, and no export was made.",
        }
        return render(self.request, "signin/refusal.html", told)
