"""Archives of souls, and what came with an import."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse, HttpResponseBase

from governance.services.attachments import delete_attachment, release_attachment
from memory.models import Item
from memory.selectors.attachments import access_attachment, items_of, visible_attachments
from orgs.access import Access
from soulkeep.console.base import Action, ConsoleView, Context, FormPage, Page
from soulkeep.console.forms import Filter, Form
from soulkeep.console.pages.transfers import ShowsImport, to_job
from soulkeep.lib.documents import load_json
from soulkeep.portability.schemas import ItemOut, NewArchives, SoulImport
from soulkeep.portability.selectors.archives import visible_archives
from soulkeep.portability.services import archives
from soulkeep.portability.services.transfers import queue_archiving
from soulkeep.portability.stores import TIERS, is_set_up
from souls.selectors.souls import visible_souls


class AboutArchives(ConsoleView):
    section = "archives"

    def prepare(self, **path: Any) -> None:
        self.access.require_admin("see archives")


class ArchiveForm(Form):
    soul = forms.ChoiceField()
    tiers = forms.MultipleChoiceField(label="Stores", widget=forms.CheckboxSelectMultiple)

    def prepare(self, access: Access) -> None:
        self.offer(
            "soul",
            [(str(s.id), s.name) for s in visible_souls(access).order_by("name") if not s.is_root],
        )
        self.offer("tiers", [(tier, label) for tier, label in TIERS.items() if is_set_up(tier)])


class Archives(AboutArchives, FormPage[ArchiveForm]):
    title, button = "Archives", "Archive now"
    template, form_class = "console/archives.html", ArchiveForm

    def initial(self) -> dict[str, Any]:
        return {"soul": self.request.GET.get("soul"), "tiers": settings.ARCHIVE_TIERS}

    def context(self) -> Context:
        listed = self.listed(visible_archives(self.access))
        here = visible_souls(self.access).filter(did__in={row.did for row in listed["rows"]})
        return listed | {"dids_here": set(here.values_list("did", flat=True))}

    def submit(self, form: ArchiveForm) -> HttpResponse:
        asked = NewArchives.parse(form.given("tiers"))
        return to_job(queue_archiving(self.access, form.cleaned_data["soul"], asked))


class ArchiveSoul(AboutArchives, Action):
    def perform(self) -> HttpResponse:
        return to_job(queue_archiving(self.access, str(self.kwargs["soul_id"]), NewArchives.of()))


class Recover(AboutArchives, Action):
    def perform(self) -> HttpResponseBase:
        return archives.recover(self.access, str(self.kwargs["archive_id"])).as_download()


class Restore(AboutArchives, ShowsImport, Action):
    def perform(self) -> HttpResponse:
        asked = SoulImport.of(copy=bool(self.posted("value")))
        return self.imported(archives.restore(self.access, str(self.kwargs["archive_id"]), asked))


class Revoke(AboutArchives, Action):
    def perform(self) -> HttpResponse:
        revoked = archives.revoke(self.access, str(self.kwargs["archive_id"]))
        left = "" if revoked.is_removed else " Its store still has it, but nothing opens it now."
        return self.done(f"The archive is revoked.{left}", "archives")


class Attachments(Page):
    section, title, template = "attachments", "Attachments", "console/attachments.html"

    def context(self) -> Context:
        return self.listed(visible_attachments(self.access))


class KindFilter(Filter):
    kind = forms.ChoiceField(required=False, choices=[("", "Any kind"), *Item.Kind.choices])


class AttachmentPage(Page):
    section, title, template = "attachments", "An attachment", "console/attachment.html"

    def context(self) -> Context:
        attachment = access_attachment(self.access, self.kwargs["attachment_id"])
        form = KindFilter(self.access, self.request.GET)
        listed = self.listed(items_of(self.access, attachment.id, form.value("kind")))
        return listed | {
            "title": f"What came with {attachment.soul or 'the org'}",
            "attachment": attachment,
            "filter": form,
            "rows": [(item, _details(item)) for item in map(ItemOut.of_item, listed["rows"])],
        }


def _details(item: ItemOut) -> list[tuple[str, str]]:
    return list(_labelled(load_json(item.content))) if item.content else []


def _labelled(value: object, label: str = "") -> Iterator[tuple[str, str]]:
    """Every value of some JSON, since whoever releases it must have seen all that it says."""
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _labelled(part, f"{label} {name}".strip())
    elif isinstance(value, list) and any(isinstance(part, dict | list) for part in value):
        for part in value:
            yield from _labelled(part, label)
    elif value not in (None, "", []):
        yield label, ", ".join(map(str, value)) if isinstance(value, list) else str(value)


class ReleaseAttachment(Action):
    section = "attachments"

    def perform(self) -> HttpResponse:
        release_attachment(self.access, self.kwargs["attachment_id"])
        return self.done("It is released.", "attachments")


class DeleteAttachment(Action):
    section = "attachments"

    def perform(self) -> HttpResponse:
        attachment_id, item_id = self.kwargs["attachment_id"], self.kwargs.get("item_id")
        delete_attachment(self.access, attachment_id, item_id)
        back = ("attachment", attachment_id) if item_id else ("attachments",)
        return self.done("It is deleted.", *back)
