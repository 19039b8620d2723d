"""A folder's sync, which its owner drives: a listing, the files that are due, and the end."""

from uuid import UUID

from governance.models import KnowledgeSource, SourceFile
from governance.sources import syncing
from governance.sources.schemas import Plan, Push, PushedFile, SourceOut, Taken
from governance.sources.selectors import access_source, describe
from orgs.access import Access, in_org
from orgs.screening import Screen
from soulkeep.lib.errors import Conflict, Interrupted, Invalid
from soulkeep.lib.uploads import Upload


def begin_push(access: Access, reference: str, name: str, push: Push) -> Plan:
    source, screen = _folder(access, reference, name), Screen.lenient(access.org)
    stamps = {file.path: file.digest or "" for file in push.files}
    if len(stamps) < len(push.files):
        raise Invalid.field("files", "A path is listed twice.")
    errors = {file.path: screen.value(file.error) for file in push.files if file.error}
    listing = syncing.Listing(stamps, push.skipped, errors)
    try:
        return syncing.begin_sync(
            access, source, listing, may_empty=push.allow_empty, dry_run=push.dry_run
        )
    except Conflict as refusal:
        if not push.dry_run:
            syncing.note_failure(access, source, refusal)
        raise


def push_file(
    access: Access,
    reference: str,
    name: str,
    sync_id: UUID,
    pushed: PushedFile,
    upload: Upload | None,
) -> Taken:
    source, file = _awaited(access, reference, name, sync_id, pushed)
    if (upload is None) == (pushed.error is None):
        raise Invalid("Give either a file or an error.")
    if file.state != file.State.DUE:  # Its first answer was lost.
        return Taken(outcome="failed" if file.error else "unchanged", error=file.error or None)
    if upload is None:
        error = Screen.lenient(access.org).value(pushed.error or "")
        return syncing.settle(access, source, file, "failed", error)
    return syncing.take_file(access, source, file, upload._replace(name=file.path))


def finish_push(access: Access, reference: str, name: str, sync_id: UUID) -> SourceOut:
    """To be called again for as long as the answer `is_syncing`."""
    source = _folder(access, reference, name)
    source.sync_id = sync_id
    syncing.finish_sync(access, source)
    return describe(access, _folder(access, reference, name))


@in_org
def _awaited(
    access: Access, reference: str, name: str, sync_id: UUID, pushed: PushedFile
) -> tuple[KnowledgeSource, SourceFile]:
    source = _folder(access, reference, name)
    if source.sync_id != sync_id:
        raise Interrupted(syncing.OVERTAKEN)
    file = source.files.filter(path=pushed.path).exclude(state=SourceFile.State.GONE).first()
    if file is None:
        raise Invalid.field("path", "Was not listed, or its document has since been deleted.")
    return source, file


def _folder(access: Access, reference: str, name: str) -> KnowledgeSource:
    source = access_source(access, reference, name)
    if source.kind != source.Kind.FOLDER:
        raise Conflict("That source is not a folder; the server reads it for itself.")
    return source
