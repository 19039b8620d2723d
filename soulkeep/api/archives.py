from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.schemas import Queued
from soulkeep.api.base import OrgView, operation
from soulkeep.api.transfers import queued
from soulkeep.lib.schemas import Page
from soulkeep.portability.schemas import (
    ArchiveOut,
    ArchiveQuery,
    EternalStatus,
    ImportedSoul,
    NewArchives,
    Revoked,
    SoulImport,
)
from soulkeep.portability.selectors.archives import eternal_status, visible_archives
from soulkeep.portability.services import archives
from soulkeep.portability.services.transfers import queue_archiving

tagged = extend_schema(tags=["Archives"])


@tagged
class SoulArchives(OrgView):
    @operation("get_eternal_status", {200: EternalStatus})
    def get(self, request: Request, soul: str) -> Response:
        """The soul's newest archive in each tier, and whether the store still has it."""
        return Response(eternal_status(self.access, soul))

    @operation("archive_soul", {202: Queued})
    def post(self, request: Request, soul: str, body: NewArchives) -> Response:
        """Put the whole soul in each store. For admins, as is all that follows."""
        return queued(queue_archiving(self.access, soul, body))


@tagged
class Archives(OrgView):
    @operation("list_archives", {200: Page[ArchiveOut]})
    def get(self, request: Request, query: ArchiveQuery) -> Response:
        """Newest first, of deleted souls too."""
        return self.page(visible_archives(self.access, query.soul), query, ArchiveOut.of)


@tagged
class ArchiveDetail(OrgView):
    @operation("revoke_archive", {200: Revoked}, repeatable=True)
    def delete(self, request: Request, archive_id: UUID) -> Response:
        """Destroy its key, and remove it from its store."""
        return Response(archives.revoke(self.access, str(archive_id)))


@tagged
class ArchiveFile(OrgView):
    @operation("recover_archive", {200: bytes})
    def get(self, request: Request, archive_id: UUID) -> Any:
        """Checked and decrypted, as a `.soul` file. This is journaled."""
        return archives.recover(self.access, str(archive_id)).as_download()


@tagged
class Restoration(OrgView):
    @operation("restore_archive", {201: ImportedSoul, 200: ImportedSoul})
    def post(self, request: Request, archive_id: UUID, body: SoulImport) -> Response:
        """Import the archived soul."""
        report = archives.restore(self.access, str(archive_id), body)
        return Response(report, 200 if body.dry_run else 201)


urlpatterns = [
    path("souls/<str:soul>/archives", SoulArchives.as_view()),
    path("archives", Archives.as_view()),
    path("archives/<uuid:archive_id>", ArchiveDetail.as_view()),
    path("archives/<uuid:archive_id>/file", ArchiveFile.as_view()),
    path("archives/<uuid:archive_id>/restore", Restoration.as_view()),
]
