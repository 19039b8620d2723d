"""Documents that a soul can cite."""

from uuid import UUID

from rest_framework.response import Response

from governance.services.documents import delete_document, save_document
from memory.schemas import DocumentOut, NewDocument, StoredDocument
from memory.selectors.documents import visible_documents
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page
from soulkeep.lib.uploads import Upload


class DocumentList(OrgView):
    @operation("list_documents", {200: Page[DocumentOut]})
    def get(self, soul: str, query: PageQuery) -> Response:
        return self.page(visible_documents(self.access, soul), query, DocumentOut.of_document)

    @operation("save_document", {201: StoredDocument, 200: StoredDocument})
    def post(self, soul: str, body: NewDocument, upload: Upload | None = None) -> Response:
        """Give a soul text, Markdown, a PDF or a DOCX. Answers 200 if it replaces a version."""
        stored = save_document(self.access, soul, body, upload)
        return Response(stored, 201 if stored.version == 1 else 200)


class DocumentDetail(OrgView):
    @operation("delete_document", {204: None})
    def delete(self, soul: str, document_id: UUID) -> Response:
        """Remove a document and all of its passages."""
        delete_document(self.access, soul, document_id)
        return Response(status=204)
