"""Checkpoints, verification and the read log."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from governance.schemas import CheckpointOut, SignedCheckpoint
from governance.selectors.anchored import verify_org
from governance.selectors.names import actor_name, audited_names
from governance.selectors.verification import visible_checkpoints
from governance.services.checkpoints import make_checkpoint
from memory.governing_schemas import ReadQuery
from memory.models import Read
from memory.selectors.oversight import search_reads
from orgs.selectors.streams import every_row
from orgs.services.records import rotate_journal_key
from orgs.tenancy import org_transaction
from soulkeep.console.base import Action, ConsoleView, Context, FormPage, Page
from soulkeep.console.downloads import csv_download, json_download
from soulkeep.console.forms import Filter, Form, search_field
from soulkeep.lib.chunks import chunks
from soulkeep.lib.documents import load_json
from soulkeep.lib.errors import NotFound, Refusal


class VerifyForm(Form):
    file = forms.FileField(
        label="A checkpoint that you kept",
        required=False,
        help_text="With one, this also shows whether the latest records have been cut off.",
    )


class Proof(FormPage[VerifyForm]):
    section, title, button = "proof", "Proof", "Verify"
    template, form_class = "console/proof.html", VerifyForm
    lead = "Check the journal, and that scopes, members and souls are as it says."
    is_repeatable = True

    def context(self) -> Context:
        listed = self.listed(visible_checkpoints(self.access).defer("statement"))
        return listed | {"can_anchor": settings.ANCHOR and self.access.is_admin}

    def submit(self, form: VerifyForm) -> HttpResponse:
        upload = form.upload()
        checkpoint = SignedCheckpoint.parse(load_json(upload.content)) if upload else None
        verdict = verify_org(self.access, checkpoint)
        if verdict.valid:
            anchor = f" {verdict.anchor.sentence}" if verdict.anchor else ""
            return self.done(
                f"All {verdict.length:,} events are intact, and the tables match.{anchor}", "proof"
            )
        return self.show(form=form, lead=self.lead, button=self.button, warnings=verdict.faults)


class MakeCheckpoint(Action):
    section = "proof"

    def perform(self) -> HttpResponse:
        make_checkpoint(self.access, anchor=bool(self.posted("value")))
        return self.done("Download the new checkpoint, and keep it off this server.", "proof")


class DownloadCheckpoint(ConsoleView):
    section = "proof"

    def get(self, request: HttpRequest) -> StreamingHttpResponse:
        with org_transaction(self.access.org.id):
            found = visible_checkpoints(self.access).filter(id=self.kwargs["checkpoint_id"]).first()
        if found is None:
            raise NotFound("No such checkpoint.")
        saved = CheckpointOut.of(found).model_dump_json(indent=2)
        return json_download(f"checkpoint-{found.created_at:%Y-%m-%d}", [saved])


class RotateJournalKey(Action):
    section = "proof"

    def perform(self) -> HttpResponse:
        rotate_journal_key(self.access)
        return self.done("The journal has a new signing key.", "proof")


class ReadFilter(Filter):
    user_id = search_field("For a person (address or id)")
    memory_id = search_field("Of a memory (its id)")


class Reads(Page):
    section, title, template = "reads", "Read log", "console/reads.html"

    def prepare(self, **path: Any) -> None:
        self.access.require_auditor("read the read log")
        self.filter = form = ReadFilter(self.access, self.request.GET)
        try:
            query = ReadQuery.parse({name: form.value(name) or None for name in form.fields})
            self.reads = search_reads(self.access, query)
        except Refusal as refusal:
            form.add_refusal(refusal)
            self.reads = Read.objects.none()

    def context(self) -> Context:
        listed = self.listed(self.reads)
        return listed | {"filter": self.filter, "rows": self.named(listed["rows"])}

    def named(self, reads: Sequence[Read]) -> list[tuple[Read, str, str]]:
        """Each with its reader, and the person served."""
        people = [str(read.person_id or "") for read in reads]
        names = audited_names(self.access, [*people, *(r.actor.partition(":")[2] for r in reads)])
        return [
            (read, actor_name(read.actor, names), names.get(person, person[:8]))
            for read, person in zip(reads, people, strict=True)
        ]


class ReadsExport(Reads):
    def get(self, request: HttpRequest) -> StreamingHttpResponse:  # type: ignore[override]
        rows = (
            (
                read.created_at.isoformat(),
                read.actor,
                by,
                served,
                " ".join(map(str, read.memory_ids)),
            )
            for reads in chunks(every_row(self.access, self.reads))
            for read, by, served in self.named(reads)
        )
        return csv_download("reads", ["When", "Actor", "By", "For", "Memories"], rows)
