"""Assembled contexts, calls through the gateway, and checks on replies."""

from functools import partial
from uuid import UUID

from rest_framework.response import Response

from memory.context.schemas.calls import CallQuery, ListedCall, OpenedCall
from memory.context.schemas.context import Context, ContextRequest
from memory.context.selectors.calls import listed_call, open_call, search_calls
from memory.context.services.calls import serve_context
from memory.inner_life.schemas.people import CheckedReply, Reply
from memory.inner_life.services.replies import check_reply
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page


class Contexts(OrgView):
    @operation("assemble_context", {200: Context}, repeatable=True)
    def post(self, soul: str, body: ContextRequest) -> Response:
        """The messages, ready to send, with the persona and memory put in; and a receipt."""
        return Response(serve_context(self.access, soul, body))


class Calls(OrgView):
    @operation("list_calls", {200: Page[ListedCall]})
    def get(self, query: CallQuery) -> Response:
        """Contexts and gateway calls: the caller's own, or for admins and auditors all."""
        return self.page(search_calls(self.access, query), query, partial(listed_call, self.access))


class CallDetail(OrgView):
    @operation("get_call", {200: OpenedCall})
    def get(self, call_id: UUID) -> Response:
        """With its receipt. The id is the receipt's, or the gateway's `Soulkeep-Receipt` header."""
        return Response(open_call(self.access, call_id))


class ReplyChecks(OrgView):
    @operation("check_reply", {200: CheckedReply}, repeatable=True)
    def post(self, soul: str, body: Reply) -> Response:
        """Judge its claims about the past by what this reader may recall, and score hollowness."""
        return Response(check_reply(self.access, soul, body))
