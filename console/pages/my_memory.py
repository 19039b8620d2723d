from itertools import chain

from django import forms
from django.http import HttpRequest, StreamingHttpResponse

from console.base import ConsoleView, Context, Page
from console.downloads import csv_download, every_row, json_download
from console.forms import Filter, search_field
from console.pages.memories import found_in
from memory.schemas import OwnCore, OwnMemory, Selection
from memory.selectors.memories import count_by_soul, newest_in, souls_of
from memory.selectors.spaces import open_own_view
from orgs.selectors.keys import keys_acting_for_members
from souls.selectors.souls import own_core_texts


class OwnFilter(Filter):
    q = search_field("Search what is remembered about you")
    soul = forms.ChoiceField(required=False)


class MyMemory(Page):
    section, title, template = "my_memory", "My memory", "console/my_memory.html"

    def context(self) -> Context:
        access = self.access
        view, form = open_own_view(access), OwnFilter(access, self.request.GET)
        counts = count_by_soul(access, view)
        souls = sorted({s.soul for s in view.spaces if s.soul_id in counts}, key=lambda s: s.name)
        form.offer("soul", [("", "Every soul"), *((str(soul.id), soul.name) for soul in souls)])
        if chosen := form.value("soul"):
            view = view._replace(spaces=[s for s in view.spaces if str(s.soul_id) == chosen])
        found = found_in(self, view, form, {})
        names = souls_of(access, view, [memory.id for memory in found["rows"]])
        return found | {
            "rows": [(memory, names.get(memory.id)) for memory in found["rows"]],
            "filter": form,
            "counts": [(soul, counts[soul.id]) for soul in souls],
            "core_texts": own_core_texts(access),
            "agents": keys_acting_for_members(access),
        }


class DownloadMyMemory(ConsoleView):
    section = "my_memory"

    def get(self, request: HttpRequest) -> StreamingHttpResponse:
        access = self.access
        rows = newest_in(open_own_view(access), Selection.of()).select_related("space__soul")
        memories = (
            OwnMemory.of_memory(row, soul=row.space.soul.name) for row in every_row(access, rows)
        )
        core = [OwnCore(soul=held.soul.name, content=held.human) for held in own_core_texts(access)]
        if request.GET.get("format") != "csv":
            return json_download("my-memory", chain(core, memories))
        lines = chain(
            ((c.soul, c.content, c.layer, "", "", "") for c in core),
            (
                (
                    m.soul,
                    m.content,
                    m.layer,
                    m.domain,
                    ", ".join(m.scope),
                    m.occurred_at.isoformat(),
                )
                for m in memories
            ),
        )
        return csv_download(
            "my-memory", ["Soul", "Memory", "Layer", "Domain", "Shared with", "When"], lines
        )
