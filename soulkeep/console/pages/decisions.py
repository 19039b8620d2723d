import json

from django.http import HttpResponse

from memory.governing_schemas import TraceCorrection
from memory.selectors.oversight import access_trace, traces_in
from memory.selectors.spaces import open_view
from memory.services.traces import correct_trace
from soulkeep.console.base import Action, Context, Page
from soulkeep.console.pages.choosing import WithSoul
from soulkeep.lib.terminal import comma_list


class Decisions(WithSoul, Page):
    section, title, template = "decisions", "Decisions", "console/decisions.html"

    def context(self) -> Context:
        view = open_view(self.access, self.reference, None)
        listed = self.listed(traces_in(view))
        listed["rows"] = [
            (
                trace,
                json.dumps(trace.proposed["proposal"], ensure_ascii=False),
                view.writes(trace.space),
            )
            for trace in listed["rows"]
        ]
        return super().context() | listed


class CorrectDecision(Action):
    section = "decisions"

    def perform(self) -> HttpResponse:
        soul_id, tags = self.kwargs["soul_id"], comma_list(self.request.POST.get("tags"))
        access_trace(open_view(self.access, str(soul_id), None), self.kwargs["trace_id"])
        given = TraceCorrection.of(
            structured_reason_tags=tags, **self.posted("disposition", "correction_reason")
        )
        trace = correct_trace(self.access, str(soul_id), self.kwargs["trace_id"], given)
        offered = " It repeats others, so a memory is offered for review." * bool(
            trace.offered_as_id
        )
        return self.done(f"Recorded.{offered}", "decisions", query=f"?soul={soul_id}")
