from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from memory.context.schemas.context import Context, ContextRequest
from memory.context.services.context import assemble_context
from orgs.schemas import Naming
from soulkeep.api.base import OrgView, operation
from souls.schemas import RapportOut
from souls.selectors.souls import describe_rapport
from souls.services.state import reset_rapport

tagged = extend_schema(tags=["Context"])


@tagged
class Contexts(OrgView):
    @operation("assemble_context", {200: Context}, repeatable=True)
    def post(self, request: Request, soul: str, body: ContextRequest) -> Response:
        """The messages, ready to send, with the persona and memory put in; and a receipt."""
        return Response(assemble_context(self.access, soul, body).context)


@tagged
class RapportDetail(OrgView):
    @operation("get_rapport", {200: RapportOut})
    def get(self, request: Request, soul: str, query: Naming) -> Response:
        """How the soul feels towards the person served. It affects tone only."""
        return Response(describe_rapport(self.access, soul, query.user_id))

    @operation("reset_rapport", {204: None})
    def delete(self, request: Request, soul: str, query: Naming) -> Response:
        """Back to neutral."""
        reset_rapport(self.access, soul, query.user_id)
        return Response(status=204)


urlpatterns = [
    path("souls/<str:soul>/context", Contexts.as_view()),
    path("souls/<str:soul>/rapport", RapportDetail.as_view()),
]
