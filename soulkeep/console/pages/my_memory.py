from collections.abc import Iterable
from itertools import chain
from typing import cast

from django import forms
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from governance.erasure.download import export_person
from governance.erasure.forgetting import FORGOTTEN, forget_own
from governance.peers.selectors import consents_of, erasure_receipt
from governance.schemas import OpenRequest
from governance.services.profiles import profile_for
from memory.answers.showing import text_of
from memory.governing_schemas import Forgetting
from memory.llm.selectors import where_text_goes
from memory.schemas import OwnReadQuery
from memory.selectors.memories import count_by_soul, inspectable_in, souls_of
from memory.selectors.oversight import own_waiting_offers
from memory.selectors.readers import described_reads, own_readers, own_reads
from memory.selectors.spaces import open_own_view
from orgs.access import Access
from orgs.models import JournalEntry, Person
from orgs.oversight_schemas import OpeningOut, Pause
from orgs.policy import policy_of
from orgs.selectors.keys import keys_acting_for_members
from orgs.selectors.oversight import openings_of
from orgs.selectors.records import own_entries
from orgs.selectors.streams import every_row
from orgs.services.people import set_pause
from soulkeep.console.base import Action, ConsoleView, Context, Page
from soulkeep.console.downloads import csv_download, json_data_url, json_download
from soulkeep.console.forms import Filter, search_field
from soulkeep.console.pages.forgetting import Erasing
from soulkeep.console.pages.inbox import inbox_in
from soulkeep.console.pages.memories import found_in
from souls.selectors.souls import own_core_texts, visible_souls

LATEST_RECEIPTS = 5


class OwnFilter(Filter):
    q = search_field("Search what is remembered about you")
    soul = forms.ChoiceField(required=False)


class MyMemory(Page):
    section, title, template = "my_memory", "My memory", "console/my_memory.html"

    def context(self) -> Context:
        access = self.access
        view, form = open_own_view(access), OwnFilter(access, self.request.GET)
        counts, inbox = count_by_soul(access, view), inbox_in(view)
        souls = sorted({s.soul for s in view.spaces if s.soul_id in counts}, key=lambda s: s.name)
        form.offer("soul", [("", "Every soul"), *((str(soul.id), soul.name) for soul in souls)])
        if chosen := form.value("soul"):
            view = view._replace(spaces=[s for s in view.spaces if str(s.soul_id) == chosen])
        found = found_in(self, view, form, {})
        holders = souls_of(access, view, [memory.id for memory in found["rows"]])
        by_id = {space.soul_id: space.soul for space in view.spaces}
        usable = set(visible_souls(access).filter(id__in=by_id))
        rows = [(m, by_id[holders[m.id]]) for m in found["rows"] if m.id in holders]
        person = cast(Person, access.member)
        is_elsewhere = found.get("is_search") or found.get("is_later_page")
        return (
            found
            | inbox
            | {
                "rows": [
                    (memory, soul.name, soul if soul in usable else None) for memory, soul in rows
                ],
                "notice": policy_of(access.org).notice,
                "openings": list(map(OpeningOut.of_opening, openings_of(access, person))),
                "readers": own_readers(access),
                "read_log_days": policy_of(access.org).read_log_days,
                "filter": form,
                "person": person,
                "profile": None if is_elsewhere else profile_for(access, chosen),
                "counts": [(soul, counts[soul.id]) for soul in souls],
                "core_texts": own_core_texts(access),
                "model_host": where_text_goes(access),
                "receipts": _receipts(access, own_entries(access, FORGOTTEN)[:LATEST_RECEIPTS]),
                "waiting": own_waiting_offers(access),
                "consents": consents_of(access, None),
                "agents": keys_acting_for_members(access),
            }
        )


class MyReceipts(Page):
    section, title, template = "my_memory", "My receipts", "console/my_receipts.html"

    def context(self) -> Context:
        listed = self.listed(own_entries(self.access, FORGOTTEN))
        return listed | {"receipts": _receipts(self.access, listed["rows"])}


def _receipts(access: Access, entries: Iterable[JournalEntry]) -> list[Context]:
    return [
        {
            "at": entry.timestamp,
            "count": entry.payload["count"],
            "others": sum(entry.payload["also"].values()),
            "saved": json_data_url(receipt),
            "peers": receipt.peers,
        }
        for entry in entries
        for receipt in [erasure_receipt(access, entry.id)]
    ]


class MyReads(Page):
    section, title, template = "my_memory", "Who read my memory", "console/my_reads.html"

    def context(self) -> Context:
        query = OwnReadQuery.of(actor=self.request.GET.get("actor") or None)
        listed = self.listed(own_reads(self.access, query.actor))
        return listed | {"rows": described_reads(self.access, listed["rows"])}


class DownloadMyMemory(ConsoleView):
    section = "my_memory"

    def get(self, request: HttpRequest) -> StreamingHttpResponse:
        access = self.access
        if request.GET.get("format") != "csv":
            return json_download("my-memory", export_person(access, OpenRequest.of()))
        memories = inspectable_in(open_own_view(access)).select_related("space__soul")
        rows = chain(
            ((held.soul.name, held.human, "core") for held in own_core_texts(access)),
            (
                (
                    m.space.soul.name,
                    text_of(m),
                    m.layer,
                    m.state,
                    ", ".join(m.space.scopes),
                    m.occurred_at,
                )
                for m in every_row(access, memories)
            ),
        )
        return csv_download(
            "my-memory", ["Soul", "Memory", "Layer", "State", "Shared with", "When"], rows
        )


class PauseMyMemory(Action):
    section = "my_memory"

    def perform(self) -> HttpResponse:
        paused = set_pause(self.access, Pause.of(paused=self.request.POST.get("value") == "pause"))
        return self.done(
            "Paused." if paused else "Souls can remember about you again.", "my_memory"
        )


class EraseMyMemory(Erasing, Action):
    section = "my_memory"

    def perform(self) -> HttpResponse:
        value = self.request.POST.get("value", "")
        memory_id = None if value == "all" else Forgetting.of(id=value).id
        return self.receipt(forget_own(self.access, memory_id))
