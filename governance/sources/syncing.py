"""The steps of a sync, whatever the kind of source.

Each writes under the org's lock, and only while its sync is the source's latest. So of two at
once the later wins, and the earlier can neither remove nor bring back anything.
"""

import time
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote
from uuid import UUID, uuid4

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.models import KnowledgeSource, SourceFile
from governance.services.documents import delete_document, replace_edition
from governance.sources.schemas import Plan, Taken
from governance.sources.selectors import documents_of, path_of
from governance.sources.services import journal_source
from memory.editions import Edition, digest_of, read_edition
from memory.models import Document, Memory
from memory.reading.cutting import NoText
from memory.schemas import NewDocument
from memory.selectors.editions import Match
from memory.services.vectors import embed_ahead, vectors_by_text
from orgs.access import Access, in_org
from orgs.scopes import Level
from orgs.screening import Screen
from orgs.selectors.scopes import access_scope
from orgs.services.orgs import lock_org
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict, Interrupted, Refusal
from soulkeep.lib.progress import watched_by
from soulkeep.lib.uploads import Upload
from souls.selectors.souls import writable_soul

SLICE_SECONDS = 2
EMPTY = (
    "Nothing was listed, so nothing was removed. If it is meant to be empty, sync it with "
    "allow_empty (--allow-empty)."
)
OVERTAKEN = "This sync is over: a later one has taken its place."
State = SourceFile.State


class Listing(NamedTuple):
    # By path: a stamp that changes with the file, or "" if only fetching it can tell.
    stamps: Mapping[str, str]
    skipped: int = 0
    errors: Mapping[str, str] = {}


def address_of(source: KnowledgeSource, path: str) -> str:
    if source.kind == source.Kind.WEBSITE:
        return path
    if "{page}" in source.base_url:
        return source.base_url.replace(
            "{page}", quote(path.removesuffix(PurePosixPath(path).suffix))
        )
    return source.base_url and f"{source.base_url.rstrip('/')}/{quote(path)}"


def is_in_place(source: KnowledgeSource, path: str, document: Document, digest: str) -> bool:
    url = (document.next_edition or {}).get("url", document.url)
    return (
        document.latest_digest == digest
        and document.scope == source.scope
        and address_of(source, path) in {"", url}
    )


@in_org
def begin_sync(
    access: Access, source: KnowledgeSource, listing: Listing, *, may_empty: bool, dry_run: bool
) -> Plan:
    """Mark what is due and what has gone. Nothing is removed until the rest has been taken."""
    writable_soul(access, str(source.soul_id))
    if not dry_run:
        lock_org(access)
    documents = {path_of(source, each): each for each in documents_of(access, source)}
    if documents and not (listing.stamps or may_empty):
        raise Conflict(EMPTY)
    known = {file.path: file for file in source.files.all()}
    files = _files_of(access, source, listing, documents, known)
    plan = _plan(files, documents, None if dry_run else uuid4())
    if not dry_run:
        kept = {f.id for f in files if f.state == State.DONE and not f._state.adding}
        source.files.filter(id__in={file.id for file in known.values()} - kept).delete()
        SourceFile.objects.bulk_create([f for f in files if f.id not in kept], batch_size=1000)
        failed = sum(file.state == State.FAILED for file in files)
        counts = {"unchanged": plan.unchanged, "skipped": listing.skipped, "failed": failed}
        source.sync_id, source.counts, source.error = plan.sync_id, counts, ""
        _row_of(source).update(sync_id=plan.sync_id, counts=counts, error="")
    return plan


def _files_of(
    access: Access,
    source: KnowledgeSource,
    listing: Listing,
    documents: Mapping[str, Document],
    known: Mapping[str, SourceFile],
) -> list[SourceFile]:
    files, screen = {}, Screen.lenient(access.org)
    for path in listing.stamps.keys() | documents.keys():
        old, document, stamp = known.get(path), documents.get(path), listing.stamps.get(path)
        file = SourceFile(org=access.org, source=source, path=path, document=document)
        file.state, file.stamp = State.DUE, stamp or ""
        # A folder's stamp is the digest itself.
        digest = file.stamp if source.kind == source.Kind.FOLDER else old.digest if old else ""
        if stamp is None:
            file.state = State.GONE
        elif not document and (shown := screen.value(path)) != path:
            file.path, file.state, file.error = shown, State.FAILED, "Its name holds a secret."
        elif path in listing.errors:
            file.state, file.error = State.FAILED, listing.errors[path]
        elif document and digest and is_in_place(source, path, document, digest):
            file.digest, file.validators = digest, old.validators if old else {}
            if old and stamp and (old.state, old.stamp) == (State.DONE, stamp):
                file = old
            elif stamp == digest:
                file.state = State.DONE
        files[file.path] = file
    return sorted(files.values(), key=lambda file: file.path)


def _plan(files: list[SourceFile], documents: Mapping[str, Document], sync_id: UUID | None) -> Plan:
    done = sum(file.state == State.DONE for file in files)
    most = settings.LIMITS.upload_bytes
    plan = Plan(
        sync_id=sync_id, add=[], update=[], rename={}, remove=[], unchanged=done, most_bytes=most
    )
    gone: dict[str, list[str]] = {}
    for file in files:
        if file.state == State.GONE:
            gone.setdefault(documents[file.path].latest_digest, []).append(file.path)
    for file in (file for file in files if file.state == State.DUE):
        if file.path in documents:
            plan.update.append(file.path)
        elif gone.get(file.stamp):
            plan.rename[file.path] = gone[file.stamp].pop()
        else:
            plan.add.append(file.path)
    plan.remove = sorted(path for paths in gone.values() for path in paths)
    return plan


def take_file(access: Access, source: KnowledgeSource, file: SourceFile, upload: Upload) -> Taken:
    """With no transaction open. If it cannot be read or stored, its last edition stays."""
    digest = digest_of(upload.content)
    with org_transaction(access.org.id):
        earlier = _earlier(access, source, file, digest)
        is_replacing = bool(earlier) or source.files.filter(state=State.GONE).exists()
    file.digest = digest
    if file.document_id and earlier and is_in_place(source, file.path, earlier, digest):
        return settle(access, source, file, "unchanged")
    if not (earlier or upload.content.strip()):
        return settle(access, source, file, "skipped")
    try:
        url = address_of(source, file.path) or None
        new = NewDocument.of(external_id=source.prefix + file.path, url=url)
        with watched_by(lambda progress: None):  # The sync's progress is in files, not pages.
            edition = read_edition(access, new, upload)
        if is_replacing:
            edition = _with_vectors(access, edition, earlier)
        return _store(access, source, file, new, edition)
    except Interrupted:
        raise
    except Refusal as refusal:
        if isinstance(refusal, NoText) and not earlier:  # A wiki's page that only redirects, say.
            return settle(access, source, file, "skipped")
        return settle(access, source, file, "failed", refusal.detail.removeprefix("file: "))


def _earlier(
    access: Access, source: KnowledgeSource, file: SourceFile, digest: str
) -> Document | None:
    """Its own document, or else one of the same bytes whose path has gone."""
    if file.document_id:
        return documents_of(access, source).filter(id=file.document_id).first()
    gone = source.files.filter(state=State.GONE).values_list("document", "document__digest")
    twin = next((document for document, theirs in gone if theirs == digest), None)
    return documents_of(access, source).filter(id=twin).first() if twin else None


def _with_vectors(access: Access, edition: Edition, earlier: Document | None) -> Edition:
    """Or it would be found only by its words for a while, where the old one was by its meaning."""
    texts = [draft.content for draft in edition.drafts]
    with org_transaction(access.org.id):
        passages = Memory.objects.filter(document__in=[earlier] if earlier else []).order_by("id")
        old = list(passages.values_list("content", flat=True))
        vectors = vectors_by_text(passages, set(old))
    if earlier and earlier.digest == edition.fields["digest"] and len(old) == len(texts):
        # A rename changes only the title that heads each passage.
        vectors = {new: vectors[was] for was, new in zip(old, texts, strict=True) if was in vectors}
    return edition._replace(vectors=vectors | embed_ahead(set(texts) - vectors.keys()))


@in_org
def _store(
    access: Access, source: KnowledgeSource, file: SourceFile, new: NewDocument, edition: Edition
) -> Taken:
    scope = _hold(access, source).scope
    earlier = _earlier(access, source, file, file.digest)
    for each in {scope, earlier.scope if earlier else scope}:
        access_scope(access, each, need=Level.WRITE)
    # Not by title: a source never takes the place of a document that was added by hand.
    match = Match(scope, [earlier] if earlier else [], [])
    outcome = "added" if not earlier else "updated" if file.document_id else "renamed"
    if outcome == "renamed":
        source.files.filter(document=earlier).delete()
    soul = writable_soul(access, str(source.soul_id))
    file.document, _ = replace_edition(access, soul, match, new, edition)
    return _record(source, file, outcome)


@in_org
def settle(
    access: Access, source: KnowledgeSource, file: SourceFile, outcome: str, error: str = ""
) -> Taken:
    """For a file that changes no document."""
    _hold(access, source)
    if not source.files.filter(id=file.id).exists():  # It went with its document meanwhile.
        return Taken(outcome="skipped")
    return _record(source, file, outcome, error)


def finish_sync(access: Access, source: KnowledgeSource) -> bool:
    """Remove a slice of what has gone, and say whether more has. If not, the sync is over."""
    deadline = time.monotonic() + SLICE_SECONDS
    while _remove_one(access, source):
        if time.monotonic() > deadline:
            return True
    return False


@in_org
def _remove_one(access: Access, source: KnowledgeSource) -> bool:
    counts = _hold(access, source).counts
    if waiting := source.files.filter(state=State.DUE).count():
        raise Conflict(f"Files are still to be sent: {waiting:,}.")
    file = source.files.filter(state=State.GONE).first()
    if file is None:
        _row_of(source).update(sync_id=None, synced_at=timezone.now())
        if any(counts.get(name) for name in ("added", "updated", "renamed", "removed", "failed")):
            journal_source(access, source, "source.synced", **counts)
        return False
    try:
        with transaction.atomic():
            assert file.document_id
            delete_document(access, str(source.soul_id), file.document_id)
    except Refusal as refusal:
        _record(source, file, "failed", f"It has gone, but was not removed. {refusal.detail}")
    else:
        source.files.filter(id=file.id).delete()
        _count(source, "removed")
    return True


@in_org
def note_failure(access: Access, source: KnowledgeSource, refusal: Refusal) -> None:
    """Of the sync as a whole."""
    _row_of(source).update(error=refusal.detail, sync_id=None)


def _hold(access: Access, source: KnowledgeSource) -> KnowledgeSource:
    """The source as it is now, if the sync that `source` was read with is still its own."""
    lock_org(access)
    current = _row_of(source).exclude(sync_id=None).filter(sync_id=source.sync_id).first()
    if current is None:
        raise Interrupted(OVERTAKEN)
    return current


def _record(source: KnowledgeSource, file: SourceFile, outcome: str, error: str = "") -> Taken:
    file.state, file.error = State.FAILED if error else State.DONE, error
    if error:  # So that it is fetched again, whatever its server says.
        file.digest, file.validators = "", {}
    file.save()
    _count(source, outcome)
    return Taken(outcome=outcome, error=error or None)


def _count(source: KnowledgeSource, outcome: str) -> None:
    counts = Counter(_row_of(source).values_list("counts", flat=True).get())
    _row_of(source).update(counts=counts + Counter([outcome]))


def _row_of(source: KnowledgeSource) -> QuerySet[KnowledgeSource]:
    return KnowledgeSource.objects.filter(id=source.id)
