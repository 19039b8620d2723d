"""Documents that a soul can cite."""

from uuid import UUID

from rest_framework.response import Response

from governance.schemas import Queued
from governance.services.documents import delete_document, read_document, store_edition
from memory.editions import Edition
from memory.schemas import DocumentOut, DocumentQuery, NewDocument, StoredDocument
from memory.selectors.documents import find_documents
from memory.selectors.gaps import Gaps, gaps_of
from soulkeep.api.base import OrgView, operation
from soulkeep.api.transfers import prefers_a_job, queued
from soulkeep.lib.schemas import Page
from soulkeep.lib.uploads import Upload
from soulkeep.portability.services.transfers import queue_document
from souls.models import Soul


class DocumentList(OrgView):
    @operation("list_documents", {200: Page[DocumentOut]})
    def get(self, soul: str, query: DocumentQuery) -> Response:
        documents = find_documents(self.access, soul, query)
        return self.page(documents, query, DocumentOut.of_document, by="title_key")

    @operation(
        "save_document",
        {201: StoredDocument, 200: StoredDocument, 202: Queued},
        before=read_document,
        unless=prefers_a_job,
    )
    def post(
        self,
        soul: str,
        body: NewDocument,
        upload: Upload | None = None,
        prepared: tuple[Soul, NewDocument, Edition] | None = None,
    ) -> Response:
        """Give a soul a file, or pasted text. Answers 200 if it replaces or moves a document.

        It may be a PDF, DOCX, ODT, PPTX, XLSX, CSV, HTML, e-mail, Markdown, text or a picture.
        `Prefer: respond-async` gives a job, whose `result` is the answer.
        """
        if prepared is None:
            return queued(queue_document(self.access, soul, body, upload))
        stored = store_edition(self.access, *prepared)
        return Response(stored, 201 if stored.version == 1 else 200)


class DocumentDetail(OrgView):
    @operation("delete_document", {204: None})
    def delete(self, soul: str, document_id: UUID) -> Response:
        """Remove a document and all of its passages."""
        delete_document(self.access, soul, document_id)
        return Response(status=204)


class GapList(OrgView):
    @operation("list_knowledge_gaps", {200: Gaps})
    def get(self, soul: str) -> Response:
        """The last thirty days' questions that found nothing, counted by topic. For admins."""
        return Response(gaps_of(self.access, soul))
