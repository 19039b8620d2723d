from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.services.documents import delete_document, save_document
from governance.services.memories import change_memory
from memory.governing_schemas import MemoryChange
from memory.schemas import (
    DocumentOut,
    Layers,
    Listing,
    MemoryOut,
    NewDocument,
    NewMemories,
    NewMemory,
    Recalled,
    RecallQuery,
    Selection,
    StoredDocument,
    StoredIds,
)
from memory.selectors.documents import visible_documents
from memory.selectors.memories import access_memory, count_layers, newest_in
from memory.selectors.spaces import open_view
from memory.services.reads import note_read
from memory.services.recall import recall
from memory.write import remember
from orgs.schemas import Naming
from orgs.selectors.access import on_behalf_of
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page
from soulkeep.lib.uploads import Upload

tagged = extend_schema(tags=["Memory"])


@tagged
class MemoryList(OrgView):
    @operation("list_memories", {200: Page[MemoryOut]})
    def get(self, request: Request, soul: str, query: Listing) -> Response:
        """The memories that the caller may read, newest first."""
        view = open_view(self.access, soul, query.user_id)
        page = self.page(newest_in(view, query), query, MemoryOut.of_memory)
        note_read(view.access, page.data["results"])
        return page

    @operation("remember", {201: MemoryOut, 200: MemoryOut})
    def post(self, request: Request, soul: str, body: NewMemory) -> Response:
        """Store a memory: shared with `scope` if given, else personal to `user_id` or the caller.

        A semantic memory that is already there answers 200 with the existing one.
        """
        [(memory, is_new)] = remember(self.access, soul, [body])
        return Response(MemoryOut.of_memory(memory), 201 if is_new else 200)


@tagged
class MemoryBatch(OrgView):
    @operation("remember_batch", {201: StoredIds})
    def post(self, request: Request, soul: str, body: NewMemories) -> Response:
        """Store all of the memories, in order, or none. Gives an id for each."""
        stored = remember(self.access, soul, body.memories)
        return Response(StoredIds(ids=[memory.public_id for memory, _ in stored]), 201)


@tagged
class MemoryDetail(OrgView):
    @operation("get_memory", {200: MemoryOut})
    def get(self, request: Request, soul: str, memory_id: UUID, query: Selection) -> Response:
        memory = MemoryOut.of_memory(access_memory(self.access, soul, memory_id, query))
        note_read(on_behalf_of(self.access, query.user_id), [memory])
        return Response(memory)

    @operation("change_memory", {200: MemoryOut})
    def patch(self, request: Request, soul: str, memory_id: UUID, body: MemoryChange) -> Response:
        """Pin, retire or quarantine a memory, or set its sensitivity."""
        return Response(MemoryOut.of_memory(change_memory(self.access, soul, memory_id, body)))


@tagged
class Recall(OrgView):
    @operation("recall", {200: Recalled}, repeatable=True)
    def post(self, request: Request, soul: str, body: RecallQuery) -> Response:
        """The memories that best answer `query`, best first."""
        return Response(Recalled(memories=recall(self.access, soul, body)))


@tagged
class LayerCounts(OrgView):
    @operation("count_layers", {200: Layers})
    def get(self, request: Request, soul: str, query: Naming) -> Response:
        """How many memories the caller may read, by layer and domain."""
        return Response(count_layers(self.access, soul, user_id=query.user_id))


@extend_schema(tags=["Knowledge"])
class DocumentList(OrgView):
    @operation("list_documents", {200: Page[DocumentOut]})
    def get(self, request: Request, soul: str, query: PageQuery) -> Response:
        return self.page(visible_documents(self.access, soul), query, DocumentOut.of_document)

    @operation("save_document", {201: StoredDocument, 200: StoredDocument})
    def post(
        self, request: Request, soul: str, body: NewDocument, upload: Upload | None = None
    ) -> Response:
        """Give a soul text, Markdown, a PDF or a DOCX. Answers 200 if it replaces a version."""
        stored = save_document(self.access, soul, body, upload)
        return Response(stored, 201 if stored.version == 1 else 200)


@extend_schema(tags=["Knowledge"])
class DocumentDetail(OrgView):
    @operation("delete_document", {204: None})
    def delete(self, request: Request, soul: str, document_id: UUID) -> Response:
        """Remove a document and all of its passages."""
        delete_document(self.access, soul, document_id)
        return Response(status=204)


urlpatterns = [
    path("souls/<str:soul>/knowledge", DocumentList.as_view()),
    path("souls/<str:soul>/knowledge/<uuid:document_id>", DocumentDetail.as_view()),
    path("souls/<str:soul>/memories", MemoryList.as_view()),
    path("souls/<str:soul>/memories/batch", MemoryBatch.as_view()),
    path("souls/<str:soul>/memories/<uuid:memory_id>", MemoryDetail.as_view()),
    path("souls/<str:soul>/recall", Recall.as_view()),
    path("souls/<str:soul>/layers", LayerCounts.as_view()),
]
