"""Knowledge: documents, stored as shared passages that say where they came from."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from governance.erasure.erasure import Erasure
from memory.models import SEMANTIC, Document, Memory, Space
from memory.passages import passages_of
from memory.reading import Section, read_markdown, read_upload
from memory.schemas import NewDocument, StoredDocument
from memory.selectors.documents import access_document
from memory.selectors.usage import count_stored
from memory.services.spaces import shared_space
from memory.services.vectors import request_embedding
from memory.write import store, writable_soul
from orgs.access import Access, in_org
from orgs.policy import policy_of
from orgs.scopes import Level
from orgs.selectors.scopes import access_scope
from orgs.services.quotas import check_quota
from soulkeep.lib.errors import Invalid, TooLarge
from soulkeep.lib.uploads import Upload
from souls.models import Soul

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
    policy = policy_of(access.org)
    title, file_name = policy.screened([title, file_name], "title")
    screened = [
        Section(
            policy.screened(text, f"page {page}" if page else "text"),
            page,
            policy.screened(heading, "text"),
        )
        for text, page, heading, _ in contents.passages
    ]
    if policy.reviews([scope]):
        contents.warnings.append("Its passages wait for review, and are not recalled until then.")
    document = _replace(access, soul, scope, title, file_name, contents._replace(passages=screened))
    return StoredDocument.of_document(document, warnings=contents.warnings)


@in_org
def delete_document(access: Access, reference: str, document_id: UUID) -> Document:
    document = access_document(access, reference, document_id)
    access_scope(access, document.space.scopes[0], need=Level.WRITE)
    erasure = Erasure(access)
    erasure.memories(document.passages.values_list("id", flat=True))
    erasure.sign()
    return document


@in_org
def _replace(
    access: Access, soul: Soul, scope: str, title: str, file_name: str, contents: _Contents
) -> Document:
    erasure, space, now = Erasure(access), shared_space(access, soul, scope), timezone.now()
    same = {"org": access.org, "space": space, "title_key": " ".join(title.casefold().split())}
    document = Document.objects.filter(**same).first() or Document(**same)
    erasure.memories(Memory.objects.filter(document=document.id).values_list("id", flat=True))
    document.space = space
    document.title, document.file_name, document.updated_at = title, file_name, now
    document.pages, document.passage_count = contents.pages, len(contents.passages)
    document.version += 1
    document.save()
    passages = [_memory(document, space, passage) for passage in contents.passages]
    request_embedding(access, soul.id)  # Its lock comes before the chain's.
    check_quota(access, "memories", len(passages), count_stored)  # Before an erasure is listed.
    erasure.sign()
    store(access, soul, passages, document=str(document.id))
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


def _contents(sections: Iterable[Section]) -> _Contents:
    passages: list[Section] = []
    pages, most = 0, settings.LIMITS.document_passages
    bare: dict[str, Section] = {}
    for text, page, heading, columns in sections:
        pages, text = page or pages, text.strip()
        if heading and not text:
            bare.setdefault(heading, Section(heading, page, heading))
        # What is past this could not fit, so there is no need to cut it up.
        for piece in passages_of(text[: 2 * most * PASSAGE_BYTES], PASSAGE_BYTES) if text else []:
            # Under its heading, "Never above 15%" is about discounts.
            whole = "\n".join(filter(None, [heading, columns, piece.strip()]))
            passages.append(Section(whole, page, heading))
        if len(passages) + len(bare) > most or len(text) > 2 * most * PASSAGE_BYTES:
            raise TooLarge(f"Has over {most:,} passages (SOULKEEP_LIMIT_DOCUMENT_PASSAGES).")
        if pages > MOST_PAGES:
            raise TooLarge(f"Has over {MOST_PAGES:,} pages; split it.")
    # A heading with nothing under it may be a rule in itself.
    parents = {h.rpartition(" > ")[0] for h in {*bare, *(p.heading or "" for p in passages)}}
    used = parents | {passage.heading for passage in passages}
    passages += [section for heading, section in bare.items() if heading not in used]
    if not passages:
        hint = " If it is a scan, run text recognition (OCR) on it first." if pages else ""
        raise Invalid(f"The document has no text to keep.{hint}")
    blank = sorted(set(range(1, pages + 1)) - {passage.page for passage in passages})
    listed = ", ".join(map(str, blank[:20])) + "…" * (len(blank) > 20)
    warning = f"No text was found on page {listed}. Pictures and scanned pages are not read."
    return _Contents(passages, pages or None, [warning] if blank else [])
