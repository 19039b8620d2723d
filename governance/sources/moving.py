"""The job that brings a source's documents to its scope. It needs no file, and embeds nothing."""

import time
from uuid import UUID

from governance.models import KnowledgeSource, SourceFile
from governance.services.documents import delete_document, replace_edition
from governance.sources.selectors import documents_of
from governance.sources.syncing import SLICE_SECONDS
from memory.editions import Draft, Edition
from memory.media.storage import content_of
from memory.models import Document, MediaDraft, MediaFile, Memory
from memory.schemas import NewDocument
from memory.selectors.editions import Match
from orgs.access import Access, in_org
from orgs.services.orgs import lock_org
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict, Refusal
from soulkeep.lib.progress import Progress, advance

_CARRIED = ("title", "file_name", "url", "pages", "digest")


def move_documents(access: Access, source_id: UUID) -> bool:
    sources = KnowledgeSource.objects.filter(id=source_id)
    with org_transaction(access.org.id):
        if (source := sources.first()) is None:
            return False
        documents = documents_of(access, source)
        astray = list(documents.exclude(space__scopes=[source.scope]).values_list("id", flat=True))
        total = documents.count()
    deadline, refusals = time.monotonic() + SLICE_SECONDS, []
    for done, document_id in enumerate(astray, total - len(astray)):
        advance(Progress("Moving documents", done, total))
        try:
            _move(access, source_id, document_id)
        except Refusal as refusal:  # One that is held must not keep the rest where they were.
            refusals.append(refusal.detail)
        else:
            if time.monotonic() > deadline:
                return True
    if refusals:
        error = f"Documents that could not be moved: {len(refusals):,}. {refusals[0]}"
        with org_transaction(access.org.id):
            sources.update(error=error)
        raise Conflict(error)
    return False


@in_org
def _move(access: Access, source_id: UUID, document_id: UUID) -> None:
    lock_org(access)
    source = KnowledgeSource.objects.select_related("soul").filter(id=source_id).first()
    document = source and documents_of(access, source).filter(id=document_id).first()
    if not (source and document) or document.scope == source.scope:
        return
    # A key that cannot see the old scope may have sent it to the new one already.
    twins = documents_of(access, source).filter(external_id=document.external_id)
    if not twins.filter(space__scopes=[source.scope]) and (edition := _as_stored(document)):
        files = list(SourceFile.objects.filter(document=document))
        match = Match(source.scope, [document], [])
        replace_edition(access, source.soul, match, NewDocument.of(), edition)
        for file in files:  # They went with the old edition.
            file.save()
    else:
        delete_document(access, str(source.soul_id), document.id)


def _as_stored(document: Document) -> Edition | None:
    """What is served of it, or else waits to be. A passage that was restricted does not travel."""
    passages = document.passages.filter(sensitivity=Memory.Sensitivity.NORMAL).order_by("id")
    kept = list(passages.filter(state=Memory.State.ACTIVE))
    kept = kept or list(passages.filter(state=Memory.State.PENDING_REVIEW))
    if not kept:
        return None
    fields = {name: getattr(document, name) for name in _CARRIED}
    drafts = [Draft(passage.content, passage.metadata) for passage in kept]
    return Edition(fields, drafts, [], _picture_of(kept[0]))


def _picture_of(passage: Memory) -> MediaDraft | None:
    file = MediaFile.objects.filter(id=passage.file_id).first() if passage.file_id else None
    if file is None:
        return None
    return MediaDraft(passage.file_type or "", content_of(file), passage.file_reader)
