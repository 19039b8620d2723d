from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from memory.context.schemas.calls import CallOut, OpenedCall
from memory.context.selectors.calls import open_call, visible_calls
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page

tagged = extend_schema(tags=["Context"])


@tagged
class Calls(OrgView):
    @operation("list_calls", {200: Page[CallOut]})
    def get(self, request: Request, query: PageQuery) -> Response:
        """Calls through the gateway: the caller's own, or for admins and auditors all."""
        return self.page(visible_calls(self.access), query, CallOut.of)


@tagged
class CallDetail(OrgView):
    @operation("get_call", {200: OpenedCall})
    def get(self, request: Request, call_id: UUID) -> Response:
        """With its receipt. The id is in the answer's `Soulkeep-Receipt` header."""
        return Response(open_call(self.access, call_id))


urlpatterns = [path("calls", Calls.as_view()), path("calls/<uuid:call_id>", CallDetail.as_view())]
