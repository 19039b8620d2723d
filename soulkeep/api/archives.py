"""Copies of souls, in stores."""

from typing import Any
from uuid import UUID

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


class SoulArchives(OrgView):
    @operation("get_eternal_status", {200: EternalStatus})
    def get(self, soul: str) -> Response:
        """The soul's newest archive in each tier, and whether the store still has it."""
        return Response(eternal_status(self.access, soul))

    @operation("archive_soul", {202: Queued})
    def post(self, soul: str, body: NewArchives) -> Response:
        """Put the whole soul in each store. For admins, as is all that follows."""
        return queued(queue_archiving(self.access, soul, body))


class Archives(OrgView):
    @operation("list_archives", {200: Page[ArchiveOut]})
    def get(self, query: ArchiveQuery) -> Response:
        """Newest first, of deleted souls too."""
        return self.page(visible_archives(self.access, query.soul), query, ArchiveOut.of)


class ArchiveDetail(OrgView):
    @operation("revoke_archive", {200: Revoked}, repeatable=True)
    def delete(self, archive_id: UUID) -> Response:
        """Destroy its key, and remove it from its store."""
        return Response(archives.revoke(self.access, str(archive_id)))


class ArchiveFile(OrgView):
    @operation("recover_archive", {200: bytes})
    def get(self, archive_id: UUID) -> Any:
        """Checked and decrypted, as a `.soul` file. This is journaled."""
        return archives.recover(self.access, str(archive_id)).as_download()


class Restoration(OrgView):
    @operation("restore_archive", {201: ImportedSoul, 200: ImportedSoul})
    def post(self, archive_id: UUID, body: SoulImport) -> Response:
        """Import the archived soul."""
        report = archives.restore(self.access, str(archive_id), body)
        return Response(report, 200 if body.dry_run else 201)
