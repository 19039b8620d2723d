from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, QuerySet

from memory.models import Document, Memory, Space, Unembedded
from memory.schemas import DocumentOut, DocumentQuery
from memory.selectors.spaces import open_view
from orgs.access import Access, in_org
from orgs.scopes import Level
from orgs.selectors.scopes import access_scope
from soulkeep.lib.errors import NotFound


@in_org
def visible_documents(access: Access, reference: str) -> QuerySet[Document]:
    spaces = open_view(access, reference, None).spaces
    return Document.objects.filter(space__in=spaces).select_related("space").order_by("id")


@in_org
def access_document(access: Access, reference: str, document_id: UUID) -> Document:
    document = visible_documents(access, reference).filter(id=document_id).first()
    if document is None:
        raise NotFound("No such document.")
    return document


@in_org
def writable_document(access: Access, reference: str, document_id: UUID) -> Document:
    document = access_document(access, reference, document_id)
    access_scope(access, document.scope, need=Level.WRITE)
    return document


@in_org
def find_documents(access: Access, reference: str, query: DocumentQuery) -> QuerySet[Document]:
    given = {"external_id": query.external_id, "external_id__startswith": query.prefix}
    return visible_documents(access, reference).filter(**{k: v for k, v in given.items() if v})


@in_org
def documents_by_id(access: Access, reference: str, prefix: str = "") -> dict[str, DocumentOut]:
    """Those whose senders gave them an id that starts with `prefix`."""
    found = visible_documents(access, reference).filter(external_id__startswith=prefix)
    return {d.external_id: DocumentOut.of_document(d) for d in found.exclude(external_id="")}


@in_org
def count_waiting_passages(access: Access, documents: list[Document]) -> dict[UUID, int]:
    """For each of these visible documents, the passages that have no vector yet."""
    waiting = Unembedded.objects.filter(memory__document__in=documents)
    return dict(waiting.values_list("memory__document").annotate(Count("memory")))


class Revision(NamedTuple):
    """The passages that only the old edition has, and those that only the new has."""

    removed: str
    added: str


def revision_by(access: Access, passage: Memory) -> Revision | None:
    """What the waiting edition of this passage changes, for one who may read the served one."""
    editions = Memory.objects.filter(document=passage.document_id).order_by("id")
    readable = Space.objects.filter(access.shared.readable())
    served = editions.filter(state=Memory.State.ACTIVE, space__in=readable)
    served = served.filter(sensitivity=Memory.Sensitivity.NORMAL)
    if not (old := dict.fromkeys(served.values_list("content", flat=True))):
        return None
    waiting = editions.filter(occurred_at=passage.occurred_at)
    new = dict.fromkeys(waiting.values_list("content", flat=True))
    return Revision(
        "\n\n".join(t for t in old if t not in new), "\n\n".join(t for t in new if t not in old)
    )
