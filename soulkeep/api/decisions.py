"""Agents' proposals, and people's corrections."""

from uuid import UUID

from rest_framework.response import Response

from memory.governing_schemas import NewTrace, TraceCorrection, TraceOut, TraceQuery
from memory.selectors.oversight import traces_in
from memory.selectors.spaces import open_view
from memory.services import traces
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page


class TraceList(OrgView):
    @operation("list_decisions", {200: Page[TraceOut]})
    def get(self, soul: str, query: TraceQuery) -> Response:
        found = traces_in(open_view(self.access, soul, query.user_id))
        return self.page(found, query, TraceOut.of_trace)

    @operation("record_decision", {201: TraceOut})
    def post(self, soul: str, body: NewTrace) -> Response:
        """Record what an agent proposed to do."""
        return Response(TraceOut.of_trace(traces.record_trace(self.access, soul, body)), 201)


class TraceAnswer(OrgView):
    @operation("correct_decision", {200: TraceOut})
    def post(self, soul: str, trace_id: UUID, body: TraceCorrection) -> Response:
        """Record a person's answer. The third with the same tags is offered as a memory."""
        return Response(TraceOut.of_trace(traces.correct_trace(self.access, soul, trace_id, body)))
