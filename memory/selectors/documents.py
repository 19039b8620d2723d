from uuid import UUID

from django.db.models import Count, QuerySet

from memory.models import Document, Unembedded
from memory.selectors.spaces import open_view
from orgs.access import Access, in_org
from soulkeep.lib.errors import NotFound


@in_org
def visible_documents(access: Access, reference: str) -> QuerySet[Document]:
    spaces = open_view(access, reference, None).spaces
    documents = Document.objects.filter(space__in=spaces).select_related("space")
    return documents.order_by("title_key", "id")


@in_org
def access_document(access: Access, reference: str, document_id: UUID) -> Document:
    document = visible_documents(access, reference).filter(id=document_id).first()
    if document is None:
        raise NotFound("No such document.")
    return document


@in_org
def count_waiting_passages(access: Access, documents: list[Document]) -> dict[UUID, int]:
    """For each of these visible documents, the passages that have no vector yet."""
    waiting = Unembedded.objects.filter(memory__document__in=documents)
    return dict(waiting.values_list("memory__document").annotate(Count("memory")))
