"""Folders, S3 prefixes and websites that a soul's documents are kept in step with."""

from uuid import UUID

from rest_framework.response import Response

from governance.schemas import Queued
from governance.sources import pushing, services
from governance.sources.schemas import (
    Failure,
    NewSource,
    Plan,
    Push,
    PushedFile,
    SourceChange,
    SourceOut,
    SourceRemoval,
    SyncRequest,
    Taken,
)
from governance.sources.selectors import access_source, describe, failures_of, visible_sources
from soulkeep.api.base import OrgView, operation
from soulkeep.api.transfers import queued
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page
from soulkeep.lib.uploads import Upload


class SourceList(OrgView):
    @operation("list_sources", {200: Page[SourceOut]})
    def get(self, soul: str, query: PageQuery) -> Response:
        """Those in scopes where you may write."""
        sources = visible_sources(self.access, soul)
        return self.page(sources, query, lambda source: describe(self.access, source))

    @operation("connect_source", {201: SourceOut})
    def post(self, soul: str, body: NewSource) -> Response:
        """For admins. An S3 prefix or a website starts its first sync."""
        source = services.connect_source(self.access, soul, body)
        return Response(describe(self.access, source), 201)


class SourceDetail(OrgView):
    @operation("get_source", {200: SourceOut})
    def get(self, soul: str, source: str) -> Response:
        return Response(describe(self.access, access_source(self.access, soul, source)))

    @operation("change_source", {200: SourceOut})
    def patch(self, soul: str, source: str, body: SourceChange) -> Response:
        changed = services.change_source(self.access, soul, source, body)
        return Response(describe(self.access, changed))

    @operation("remove_source", {204: None})
    def delete(self, soul: str, source: str, query: SourceRemoval) -> Response:
        services.remove_source(self.access, soul, source, query)
        return Response(status=204)


class FailureList(OrgView):
    @operation("list_source_failures", {200: Page[Failure]})
    def get(self, soul: str, source: str, query: PageQuery) -> Response:
        return self.page(failures_of(access_source(self.access, soul, source)), query, Failure.of)


class SourceSync(OrgView):
    @operation("sync_source", {202: Queued})
    def post(self, soul: str, source: str, body: SyncRequest) -> Response:
        """Sync an S3 prefix or a website now."""
        return queued(services.request_sync(self.access, soul, source, body))


class PushList(OrgView):
    @operation("begin_push", {200: Plan}, repeatable=True)
    def post(self, soul: str, source: str, body: Push) -> Response:
        """List a folder, and learn which files to send. It ends any sync that is under way."""
        return Response(pushing.begin_push(self.access, soul, source, body))


class PushedFiles(OrgView):
    @operation("push_file", {200: Taken}, repeatable=True)
    def post(
        self, soul: str, source: str, sync_id: UUID, body: PushedFile, upload: Upload | None = None
    ) -> Response:
        """Send one that is to be added, updated or renamed."""
        return Response(pushing.push_file(self.access, soul, source, sync_id, body, upload))


class PushEnd(OrgView):
    @operation("finish_push", {200: SourceOut}, repeatable=True)
    def post(self, soul: str, source: str, sync_id: UUID) -> Response:
        """Remove what was not listed. Call it again for as long as the answer `is_syncing`."""
        return Response(pushing.finish_push(self.access, soul, source, sync_id))
