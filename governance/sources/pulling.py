"""The job that syncs an S3 prefix or a website, a slice at a time."""

import time
from datetime import timedelta
from uuid import UUID

from governance.models import KnowledgeSource, SourceFile
from governance.sources import syncing
from governance.sources.s3 import Prefix
from governance.sources.website import Website
from orgs.access import Access, in_org
from orgs.services.jobs import Postponed
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Interrupted, Refusal, Throttled
from soulkeep.lib.progress import Progress, advance


def pull_slice(access: Access, source_id: UUID) -> bool:
    source = _claimed(access, source_id)
    if source is None:
        return False
    try:
        origin = Prefix(source) if source.kind == source.Kind.S3 else Website(source)
        if source.sync_id is None:
            advance(Progress("Listing", 0, None))
            _begin(access, source, origin.listing())
        return _take_some(access, source, origin) or syncing.finish_sync(access, source)
    except Interrupted:
        return True  # If it is this job that was stopped, its lease has gone and nothing follows.
    except Refusal as refusal:
        syncing.note_failure(access, source, refusal)
        raise


@in_org
def _claimed(access: Access, source_id: UUID) -> KnowledgeSource | None:
    """A request starts the sync again, and its leave to empty the source is used only once."""
    rows = KnowledgeSource.objects.filter(id=source_id)
    source = rows.select_for_update(no_key=True).first()
    if source and source.is_requested:
        source.sync_id = None
        rows.update(is_requested=False, may_empty=False, sync_id=None)
    return source


@in_org
def _begin(access: Access, source: KnowledgeSource, listing: syncing.Listing) -> None:
    syncing.begin_sync(access, source, listing, may_empty=source.may_empty, dry_run=False)
    row = KnowledgeSource.objects.filter(id=source.id)
    if not row.filter(address=source.address, endpoint=source.endpoint).update(
        robots=source.robots
    ):
        raise Interrupted("It was changed while it was being listed.")


def _take_some(access: Access, source: KnowledgeSource, origin: Prefix | Website) -> bool:
    """Says whether any file was due."""
    deadline = time.monotonic() + syncing.SLICE_SECONDS
    with org_transaction(access.org.id):
        due = source.files.filter(state=SourceFile.State.DUE).order_by("path")
        total, waiting, files = source.files.count(), due.count(), list(due[:200])
    for done, file in enumerate(files, total - waiting + 1):
        _take(access, source, origin, file)
        advance(Progress("Files", done, total))
        if origin.pause > syncing.SLICE_SECONDS:
            raise Postponed("Its robots.txt asks for a pause.", timedelta(seconds=origin.pause))
        time.sleep(origin.pause)
        if time.monotonic() > deadline:
            break
    return bool(files)


def _take(
    access: Access, source: KnowledgeSource, origin: Prefix | Website, file: SourceFile
) -> None:
    try:
        upload = origin.fetch(file)
    except Throttled:
        raise  # Asking for the rest would only be more of what it has refused.
    except Refusal as refusal:
        syncing.settle(access, source, file, "failed", refusal.detail)
    else:
        if upload:
            syncing.take_file(access, source, file, upload)
        else:
            syncing.settle(access, source, file, "unchanged" if file.digest else "skipped")
