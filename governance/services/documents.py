"""Knowledge: documents, stored as shared passages that say where they came from."""

from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from governance.erasure.erasure import Erasure
from governance.models import KnowledgeSource
from memory.answers.moving import carrying_answers
from memory.editions import Draft, Edition, read_edition, require_content
from memory.models import SEMANTIC, Document, Memory, Space
from memory.models.memories import NEVER_SERVED
from memory.schemas import NewDocument, StoredDocument
from memory.selectors.documents import visible_documents, writable_document
from memory.selectors.editions import ID_TAKEN, TITLE_TAKEN, Match, key_of, match_document
from memory.selectors.usage import count_media_bytes, count_stored
from memory.services.spaces import shared_space
from memory.services.vectors import reuse_vectors, vectors_by_text
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from orgs.encryption.fields import digests_of
from orgs.policy import policy_of
from orgs.scopes import Level
from orgs.screening import Screen
from orgs.selectors.scopes import access_scope
from orgs.services.orgs import lock_org
from orgs.services.quotas import check_quota
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.progress import Progress, advance
from soulkeep.lib.uploads import Upload
from souls.models import Soul
from souls.selectors.souls import writable_soul

DOMAIN = "knowledge"
IMPORTANCE = 5


def save_document(
    access: Access, reference: str, new: NewDocument, upload: Upload | None
) -> StoredDocument:
    """Add a document, or put this edition in place of the one that has its id or its title."""
    return store_edition(access, *read_document(access, reference, new, upload))


def read_document(
    access: Access, reference: str, new: NewDocument, upload: Upload | None = None
) -> tuple[Soul, NewDocument, Edition]:
    """The slow half, which no transaction may be open for."""
    soul, new = check_document(access, reference, new, upload)
    return soul, new, read_edition(access, new, upload)


@in_org
def check_document(
    access: Access, reference: str, new: NewDocument, upload: Upload | None
) -> tuple[Soul, NewDocument]:
    """What can be refused before the file is read. A replacement gets the title that it keeps."""
    soul = writable_soul(access, reference)
    replaced = writable_document(access, reference, new.replaces) if new.replaces else None
    if new.scope:
        access_scope(access, new.scope, need=Level.WRITE)
    require_content(new, upload)
    if (new.external_id or "").startswith(KnowledgeSource.ID_MARK):
        raise Invalid.field("external_id", "Ids that start so are kept for connected sources.")
    # Redacted, two ids could become one.
    if Screen.of(access.org).value(new.external_id, "external_id") != new.external_id:
        raise Invalid.field("external_id", "Seems to hold a secret; choose another.")
    return soul, new.model_copy(update={"title": new.title or (replaced and replaced.title)})


@in_org
def store_edition(access: Access, soul: Soul, new: NewDocument, edition: Edition) -> StoredDocument:
    """In one transaction, so that either the old edition or the new is always served."""
    advance(Progress("Storing passages", 0, len(edition.drafts)))
    lock_org(access)
    texts = (draft.content for draft in edition.drafts)
    match = match_document(access, soul, new, edition.fields["title"], texts)
    warnings = [*edition.warnings, *_warnings_of(match, new)]
    document, stays = replace_edition(access, soul, match, new, edition)
    if policy_of(access.org).reviews([match.scope]):
        until = "the one before is recalled" if stays else "it is not recalled"
        warnings.append(f"This edition waits for review, and until then {until}.")
    return StoredDocument.of_document(document, warnings=warnings)


@in_org
def delete_document(access: Access, reference: str, document_id: UUID) -> Document:
    document = writable_document(access, reference, document_id)
    Erasure(access, memories=document.passages.values_list("id", flat=True)).carry_out()
    return document


@in_org
def remove_document(access: Access, reference: str, external_id: str) -> bool:
    """Delete by the sender's id, and say whether there was such a document."""
    named = visible_documents(access, reference).filter(external_id=external_id)
    ids = list(named.exclude(external_id="").values_list("id", flat=True))
    for document_id in ids:
        delete_document(access, reference, document_id)
    return bool(ids)


def adopt_edition(passage: Memory) -> None:
    """The edition that this passage is of has been approved."""
    document, passages = (
        Document.objects.filter(passages=passage),
        Memory.objects.filter(document=passage.document_id),
    )
    if not passages.filter(occurred_at__gt=passage.occurred_at).exists():
        current = document.get()
        edition = current.next_edition or {}
        key = key_of(edition["title"]) if edition else current.title_key
        external_id = edition.get("external_id", current.external_id)
        rivals = Document.objects.filter(space=passage.space_id, external_id=external_id)
        titled = rivals.filter(title_digest__in=digests_of([key], [passage.space]))
        if (rivals if external_id else titled).exclude(id=current.id):
            raise Conflict(ID_TAKEN if external_id else TITLE_TAKEN)
        document.update(**edition, title_key=key, space=passage.space_id, next_edition=None)
    document.update(passage_count=passages.exclude(NEVER_SERVED).count(), updated_at=timezone.now())


def _warnings_of(match: Match, new: NewDocument) -> list[str]:
    moved = {document.scope for document in match.replaced if not new.replaces} - {match.scope}
    return [
        f"It was moved from {scope}, where it is no longer recalled." for scope in sorted(moved)
    ] + [
        f"A document of this title is also in {scope}, and was left there."
        for scope in sorted({document.scope for document in match.left})
    ]


def replace_edition(
    access: Access, soul: Soul, match: Match, new: NewDocument, edition: Edition
) -> tuple[Document, bool]:
    """The document as this edition has it, and whether the one before stays until a review.

    The caller holds the org's lock, and has checked the right to all that `match` names.
    """
    scope, document = match.scope, next(iter(match.replaced), Document(org=access.org))
    earlier = Memory.objects.filter(document__in=[each.id for each in match.replaced])
    served = earlier.filter(document=document.id, state=Memory.State.ACTIVE)
    # A move does not wait: its point may be that the old readers should not have it.
    stays = policy_of(access.org).reviews([scope]) and served.exists()
    stays = stays and (bool(new.replaces) or document.scope == scope)
    vectors = vectors_by_text(earlier, texts := {draft.content for draft in edition.drafts})
    if stays:  # Only copies, and an edition that was never approved, make way now.
        earlier = earlier.filter(NEVER_SERVED | ~Q(document=document.id))
    with carrying_answers(access, soul, earlier, texts) as successors:
        target = Space.objects.filter(soul=soul, scopes=[scope])
        erasure = Erasure(access, memories=earlier.values_list("id", flat=True), spaces=target)
        fields: dict[str, Any] = edition.fields | {
            "external_id": new.external_id or document.external_id,
            "version": document.version + 1,
        }
        for field, value in fields.items():
            setattr(document, field, value)
        document.space, document.title_key = (
            shared_space(access, soul, scope),
            key_of(document.title),
        )
        document.passage_count, document.updated_at = len(edition.drafts), timezone.now()
        document.next_edition = None
        with erasure.carried_out():
            if stays:
                Document.objects.filter(id=document.id).update(next_edition=fields)
            else:
                document.save()
            # Before an erasure is listed.
            check_quota(access, "memories", len(edition.drafts), count_stored)
            size = len(edition.picture.content) if edition.picture else 0
            check_quota(access, "media_bytes", size, count_media_bytes)
            with Writing(access, soul, document=str(document.id)) as writing:
                successors += _passages(document, edition)
                writing.add(successors, Origin.PERSON)
                reuse_vectors(access, successors, {**edition.vectors, **vectors})
    return document, stays


def _passages(document: Document, edition: Edition) -> list[Memory]:
    """Each carries a picture, so that it goes with any of its words."""
    first, *rest = passages = [_memory(document, draft) for draft in edition.drafts]
    if edition.picture:
        first.carry(edition.picture)
        for passage in rest:
            passage.share_file_of(first)
    return passages


def _memory(document: Document, draft: Draft) -> Memory:
    return Memory(
        org_id=document.org_id,
        space=document.space,
        document=document,
        content=draft.content,
        layer=SEMANTIC,
        domain=DOMAIN,
        importance=IMPORTANCE,
        confidence=1.0,
        entities=[document.title],
        occurred_at=document.updated_at,
        recorded_at=document.updated_at,
        metadata=draft.citation,
    )
