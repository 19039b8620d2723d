"""Knowledge: documents, stored as shared passages that say where they came from."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from common.errors import Invalid, NotFound, TooLarge
from common.uploads import Upload
from memory.models import SEMANTIC, Document, Memory, Space
from memory.passages import passages_of
from memory.reading import Section, read_markdown, read_upload
from memory.schemas import NewDocument, StoredDocument
from memory.selectors.documents import access_document
from memory.services.remember import store, writable_soul
from memory.services.spaces import shared_space
from memory.services.words import unindex_words
from orgs.access import Access, in_org
from orgs.scopes import Level
from orgs.selectors.scopes import access_scope
from souls.models import Soul
from souls.services.chain import sign_on_chain

DOMAIN = "knowledge"
IMPORTANCE = 5
# Long enough to answer a question, and short enough that ten fit in a prompt.
PASSAGE_BYTES = 1000
# Reading takes time even where there is no text.
MOST_PAGES = 2000


class _Contents(NamedTuple):
    passages: list[Section]
    pages: int | None
    warnings: list[str]


def save_document(
    access: Access, reference: str, new: NewDocument, upload: Upload | None
) -> StoredDocument:
    """Add a document. It replaces one of the same title in the same soul and scope."""
    soul = writable_soul(access, reference)
    scope = new.scope or soul.scope
    access_scope(access, scope, need=Level.WRITE)
    if (upload is None) == (not new.text):
        raise Invalid("Give either a file or pasted text.")
    file_name = PurePath(upload.name).name if upload else ""
    title = new.title or NewDocument.of(title=PurePath(file_name).stem[:200].strip() or None).title
    if title is None:
        raise Invalid.field("title", "Pasted text needs a title.")
    # Outside the transaction, as a long file takes seconds to read.
    contents = _contents(read_upload(upload) if upload else read_markdown(new.text or ""))
    document = _replace(access, soul, scope, title, file_name, contents)
    return StoredDocument.of_document(document, warnings=contents.warnings)


@in_org
def delete_document(access: Access, reference: str, document_id: UUID) -> Document:
    soul = writable_soul(access, reference)
    document = access_document(access, reference, document_id)
    shared_space(access, soul, document.space.scopes[0])
    if not Document.objects.filter(id=document_id).exists():
        raise NotFound("No such document.")  # It went while we waited for the lock.
    removed = _remove_passages(document)
    Document.objects.filter(id=document_id).delete()
    sign_on_chain(access, soul, "memory.forget", {"document": str(document_id), "ids": removed})
    return document


@in_org
def _replace(
    access: Access, soul: Soul, scope: str, title: str, file_name: str, contents: _Contents
) -> Document:
    space, now = shared_space(access, soul, scope), timezone.now()
    same = {"org": access.org, "space": space, "title_key": " ".join(title.casefold().split())}
    document = Document.objects.filter(**same).first() or Document(**same)
    replaced = _remove_passages(document) if document.version else []
    document.space = space
    document.title, document.file_name, document.updated_at = title, file_name, now
    document.pages, document.passage_count = contents.pages, len(contents.passages)
    document.version += 1
    document.save()
    passages = [_memory(document, space, passage) for passage in contents.passages]
    store(access, soul, passages, document=str(document.id), replaced=replaced)
    return document


def _memory(document: Document, space: Space, passage: Section) -> Memory:
    return Memory(
        org_id=document.org_id,
        space=space,
        document=document,
        content=passage.text,
        layer=SEMANTIC,
        domain=DOMAIN,
        importance=IMPORTANCE,
        confidence=1.0,
        entities=[document.title],
        occurred_at=document.updated_at,
        recorded_at=document.updated_at,
        metadata={"title": document.title, "page": passage.page, "heading": passage.heading},
    )


def _remove_passages(document: Document) -> list[str]:
    passages = Memory.objects.filter(document=document)
    removed = list(passages.only("public_id", "space").order_by("id").select_for_update())
    unindex_words(removed)
    passages.delete()
    return [str(memory.public_id) for memory in removed]


def _contents(sections: Iterable[Section]) -> _Contents:
    passages: list[Section] = []
    pages, most = 0, settings.LIMITS.document_passages
    for text, page, heading in sections:
        pages = page or pages
        for piece in passages_of(text.strip(), PASSAGE_BYTES) if text.strip() else []:
            # Under its heading, "Never above 15%" is about discounts.
            passages.append(
                Section("\n".join(filter(None, [heading, piece.strip()])), page, heading)
            )
        if len(passages) > most:
            raise TooLarge(f"Has over {most:,} passages (SOULKEEP_LIMIT_DOCUMENT_PASSAGES).")
        if pages > MOST_PAGES:
            raise TooLarge(f"Has over {MOST_PAGES:,} pages; split it.")
    if not passages:
        hint = " If it is a scan, run text recognition (OCR) on it first." if pages else ""
        raise Invalid(f"The document has no text to keep.{hint}")
    blank = sorted(set(range(1, pages + 1)) - {passage.page for passage in passages})
    listed = ", ".join(map(str, blank[:20])) + "…" * (len(blank) > 20)
    warning = f"No text was found on page {listed}. Pictures and scanned pages are not read."
    return _Contents(passages, pages or None, [warning] if blank else [])
