"""Conversations that are kept word for word."""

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


class Ingesting(OrgView):
    @operation("ingest_message", {201: Ingested})
    def post(self, soul: str, body: NewMessage) -> Response:
        """Add a message to a conversation, word for word."""
        return Response(ingest(self.access, soul, body), 201)


class Assembling(OrgView):
    @operation("assemble_conversation", {200: Assembled}, repeatable=True)
    def post(self, soul: str, body: Assembly) -> Response:
        """A conversation within a budget: the latest messages whole, and older ones compacted."""
        return Response(assemble(self.access, soul, body))


class Grepping(OrgView):
    @operation("grep_conversation", {200: Hits}, repeatable=True)
    def post(self, soul: str, body: Grep) -> Response:
        """Search every message of a conversation, compacted or not."""
        return Response(grep(self.access, soul, body))


class Expanding(OrgView):
    @operation("expand_node", {200: Expanded}, repeatable=True)
    def post(self, soul: str, body: Expansion) -> Response:
        """The original messages behind a node."""
        return Response(expand(self.access, soul, body))


class Describing(OrgView):
    @operation("describe_conversation", {200: Described})
    def get(self, soul: str, query: Thread) -> Response:
        return Response(describe(self.access, soul, query))
