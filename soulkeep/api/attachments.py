"""What came with an import, and has no owner."""

from uuid import UUID

from rest_framework.response import Response

from governance.services.attachments import delete_attachment, release_attachment
from memory.selectors.attachments import items_of, visible_attachments
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page
from soulkeep.portability.schemas import AttachmentOut, ItemOut, ItemQuery


class Attachments(OrgView):
    @operation("list_attachments", {200: Page[AttachmentOut]})
    def get(self, query: PageQuery) -> Response:
        """What came with each import and has no owner, such as a graph or a journal. For admins."""
        return self.page(visible_attachments(self.access), query, AttachmentOut.of)


class AttachmentDetail(OrgView):
    @operation("delete_attachment", {204: None})
    def delete(self, attachment_id: UUID) -> Response:
        """The soul's memories stay."""
        delete_attachment(self.access, attachment_id)
        return Response(status=204)


class Release(OrgView):
    @operation("release_attachment", {200: AttachmentOut})
    def post(self, attachment_id: UUID) -> Response:
        """Show its graph, self-model and skills to all who may read the soul's scope."""
        return Response(AttachmentOut.of(release_attachment(self.access, attachment_id)))


class Items(OrgView):
    @operation("list_attachment_items", {200: Page[ItemOut]})
    def get(self, attachment_id: UUID, query: ItemQuery) -> Response:
        """In the order of the file that they came in."""
        return self.page(items_of(self.access, attachment_id, query.kind), query, ItemOut.of_item)


class ItemDetail(OrgView):
    @operation("delete_attachment_item", {204: None})
    def delete(self, attachment_id: UUID, item_id: UUID) -> Response:
        """Such as a name that must not be released with the rest."""
        delete_attachment(self.access, attachment_id, item_id)
        return Response(status=204)
