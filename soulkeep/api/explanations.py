"""Why a soul said something. The id is that of a call, or of feedback."""

from uuid import UUID

from rest_framework.response import Response

from governance.explanation_schemas import (
    ExplainedAnswer,
    Grounds,
    Mended,
    PresentContext,
    Question,
    Remedy,
)
from governance.selectors.explanations import explain
from governance.services.explanations import mend, open_case, present_context
from soulkeep.api.base import OrgView, operation


class Explanation(OrgView):
    @operation("get_explanation", {200: ExplainedAnswer})
    def get(self, case_id: UUID) -> Response:
        """What was in a call's context, and what was left out. Another's must be opened first."""
        return Response(explain(self.access, case_id))

    @operation("open_explanation", {200: ExplainedAnswer}, repeatable=True)
    def post(self, case_id: UUID, body: Grounds) -> Response:
        """Open it for an hour. For another's memory this is journaled, and shown to them."""
        return Response(open_case(self.access, case_id, body))


class Mending(OrgView):
    @operation("mend_memory", {200: Mended})
    def post(self, case_id: UUID, memory_id: UUID, body: Remedy) -> Response:
        """Correct, retire or forget the memory at fault."""
        return Response(mend(self.access, case_id, memory_id, body))


class ContextNow(OrgView):
    @operation("get_present_context", {200: PresentContext}, repeatable=True)
    def post(self, case_id: UUID, body: Question) -> Response:
        """The context that the same question would get now. It leaves no receipt."""
        return Response(present_context(self.access, case_id, body))
