from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from memory.context.schemas.conversations import (
    Assembled,
    Assembly,
    Described,
    Expanded,
    Expansion,
    Grep,
    Hits,
    Ingested,
    NewMessage,
    Thread,
)
from memory.context.selectors.conversations import describe
from memory.context.services.conversations import assemble, expand, grep, ingest
from soulkeep.api.base import OrgView, operation

tagged = extend_schema(tags=["Conversations"])


@tagged
class Ingesting(OrgView):
    @operation("ingest_message", {201: Ingested})
    def post(self, request: Request, soul: str, body: NewMessage) -> Response:
        """Add a message to a conversation, word for word."""
        return Response(ingest(self.access, soul, body), 201)


@tagged
class Assembling(OrgView):
    @operation("assemble_conversation", {200: Assembled}, repeatable=True)
    def post(self, request: Request, soul: str, body: Assembly) -> Response:
        """A conversation within a budget: the latest messages whole, and older ones compacted."""
        return Response(assemble(self.access, soul, body))


@tagged
class Grepping(OrgView):
    @operation("grep_conversation", {200: Hits}, repeatable=True)
    def post(self, request: Request, soul: str, body: Grep) -> Response:
        """Search every message of a conversation, compacted or not."""
        return Response(grep(self.access, soul, body))


@tagged
class Expanding(OrgView):
    @operation("expand_node", {200: Expanded}, repeatable=True)
    def post(self, request: Request, soul: str, body: Expansion) -> Response:
        """The original messages behind a node."""
        return Response(expand(self.access, soul, body))


@tagged
class Describing(OrgView):
    @operation("describe_conversation", {200: Described})
    def get(self, request: Request, soul: str, query: Thread) -> Response:
        return Response(describe(self.access, soul, query))


urlpatterns = [
    path("souls/<str:soul>/conversations/ingest", Ingesting.as_view()),
    path("souls/<str:soul>/conversations/assemble", Assembling.as_view()),
    path("souls/<str:soul>/conversations/grep", Grepping.as_view()),
    path("souls/<str:soul>/conversations/expand", Expanding.as_view()),
    path("souls/<str:soul>/conversations/describe", Describing.as_view()),
]
