"""Pictures and sounds."""

from typing import Any
from uuid import UUID

from rest_framework.response import Response

from memory.media.reading import ReadFile
from memory.media.schemas import NewMedia, StoredMedia
from memory.media.selectors import access_file
from memory.media.services import keep_media, read_media
from memory.selectors.spaces import open_view
from orgs.access import Access
from orgs.schemas import CompanyNaming
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.errors import Invalid
from soulkeep.lib.serving import file_response
from soulkeep.lib.uploads import Upload
from souls.selectors.souls import access_soul


def _read(access: Access, soul: str, body: NewMedia, upload: Upload | None = None) -> ReadFile:
    if upload is None:
        access_soul(access, soul)
        raise Invalid.field("file", "This field is required; send it as multipart/form-data.")
    return read_media(access, soul, upload.content, body)


class MediaList(OrgView):
    @operation("remember_media", {201: StoredMedia}, before=_read)
    def post(
        self, soul: str, body: NewMedia, prepared: ReadFile, upload: Upload | None = None
    ) -> Response:
        """Keep a picture or a sound, as a memory of its caption and the words found in it."""
        return Response(keep_media(self.access, soul, prepared, body), 201)


class MemoryFile(OrgView):
    @operation("get_media", {200: bytes})
    def get(self, soul: str, memory_id: UUID, query: CompanyNaming) -> Any:
        """A memory's picture or sound, for those who may read the memory. `Range` is honoured."""
        view = open_view(self.access, soul, query.user_id, company=query.company)
        return file_response(self.request._request, *access_file(view, memory_id))
