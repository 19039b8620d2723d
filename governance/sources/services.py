"""Connecting, changing and removing sources, and asking for a sync."""

import re
from datetime import timedelta

from django.utils import timezone

from governance.erasure.erasure import Erasure
from governance.models import KnowledgeSource
from governance.sources.credentials import sealed
from governance.sources.schemas import NewSource, SourceChange, SourceRemoval, SyncRequest
from governance.sources.selectors import SYNC_JOB, access_source, documents_of
from memory.models import Memory
from orgs.access import Access, in_org
from orgs.models import Job
from orgs.scopes import Level
from orgs.selectors.scopes import access_scope
from orgs.services.jobs import enqueue, enqueue_now, open_job
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from soulkeep.lib import outbound
from soulkeep.lib.errors import Conflict, Invalid, Taken
from soulkeep.lib.extras import require_extra
from souls.models import Soul
from souls.selectors.souls import writable_soul

MOVE_DOCUMENTS_JOB = "move_documents"
MOST_SOURCES, USUAL_HOURS = 50, 24
Kind = KnowledgeSource.Kind

KEY_PARTS = {"access_key_id", "secret_access_key"}
SETTINGS: dict[str, set[str]] = {
    Kind.FOLDER: {"base_url", "pictures"},
    Kind.S3: {"address", "endpoint", "region", "base_url", "pictures", "every_hours", *KEY_PARTS},
    Kind.WEBSITE: {"address", "every_hours"},
}
_BUCKET = re.compile(r"s3://[A-Za-z0-9][\w.-]{1,254}(/.*)?", re.ASCII)


@in_org
def connect_source(access: Access, reference: str, new: NewSource) -> KnowledgeSource:
    """One that the server reads for itself starts its first sync."""
    soul = writable_soul(access, reference)
    access.require_admin("connect sources")
    source = KnowledgeSource(org=access.org, soul=soul, name=new.name, kind=new.kind)
    source.scope, source.every_hours = soul.scope, USUAL_HOURS * (source.kind != Kind.FOLDER)
    _apply(source, new)
    _check_addresses(source)
    lock_org(access)
    access_scope(access, source.scope, need=Level.WRITE)
    others = KnowledgeSource.objects.filter(soul=soul)
    if others.filter(name=new.name).exists():
        raise Taken.field("name", "The soul has a source of this name.")
    if others.count() >= MOST_SOURCES:
        raise Conflict(f"A soul can have {MOST_SOURCES} sources; remove one first.")
    source.save()
    if source.kind != Kind.FOLDER:
        _request(access, source)
    journal_source(access, source, "source.connected", kind=source.kind)
    return source


@in_org
def change_source(
    access: Access, reference: str, name: str, change: SourceChange
) -> KnowledgeSource:
    source = _managed(access, reference, name)
    _apply(source, change)
    if change.address is not None or change.endpoint is not None:
        _check_addresses(source)  # Before the lock, since a name may be slow to look up.
    lock_org(access)
    source = _managed(access, reference, name)
    before = (source.address, source.endpoint)
    _apply(source, change)
    access_scope(access, source.scope, need=Level.WRITE)
    if before != (source.address, source.endpoint):  # What it listed was somewhere else.
        source.sync_id = None
    source.save()
    if documents_of(access, source).exclude(space__scopes=[source.scope]).exists():
        enqueue(access, MOVE_DOCUMENTS_JOB, source.id)
    journal_source(access, source, "source.changed", fields=sorted(change.model_fields_set))
    return source


@in_org
def remove_source(access: Access, reference: str, name: str, asked: SourceRemoval) -> int:
    """Returns how many documents it had. A source of the same name takes up those that stay."""
    _managed(access, reference, name)
    lock_org(access)
    source = _managed(access, reference, name)
    documents = documents_of(access, source)
    count = documents.count()
    if count and asked.documents is None:
        raise Invalid.field("documents", f"It has {count:,}; say whether to keep or delete them.")
    if count and asked.documents == "delete":
        for scopes in set(map(tuple, documents.values_list("space__scopes", flat=True))):
            access_scope(access, scopes[0], need=Level.WRITE)
        passages = Memory.objects.filter(document__in=documents.values("id"))
        Erasure(access, memories=passages.values_list("id", flat=True)).carry_out()
    elif documents.exclude(space__scopes=[source.scope]).exists():
        raise Conflict("Its documents are still being moved to its scope; try again afterwards.")
    journal_source(access, source, "source.removed", documents=asked.documents, count=count)
    source.delete()
    return count


@in_org
def request_sync(access: Access, reference: str, name: str, asked: SyncRequest) -> Job:
    source = access_source(access, reference, name)
    writable_soul(access, reference)
    access.require_admin("start a sync")
    if source.kind == Kind.FOLDER:
        raise Conflict("A folder is sent from where it is, by `soulkeep knowledge sync`.")
    _request(access, source, may_empty=asked.allow_empty)
    return open_job(SYNC_JOB, source.id).get()


@in_org
def start_due_syncs(access: Access) -> None:
    due = KnowledgeSource.objects.filter(due_at__lte=timezone.now())
    due = due.exclude(soul__in=Soul.objects.filter(lifecycle=Soul.Lifecycle.RETIRED))
    for source in due.select_for_update(no_key=True, skip_locked=True):
        if not open_job(SYNC_JOB, source.id).exists():  # A long one is left to finish.
            _request(access, source)


def journal_source(access: Access, source: KnowledgeSource, action: str, **more: object) -> None:
    about = {"source": str(source.id), "soul": str(source.soul_id)}
    journal(access, action, about | more, scope=[source.scope])


def _managed(access: Access, reference: str, name: str) -> KnowledgeSource:
    source = access_source(access, reference, name)
    access.require_admin("change sources")
    return source


def _request(access: Access, source: KnowledgeSource, *, may_empty: bool = False) -> None:
    source.is_requested, source.may_empty = True, may_empty
    _schedule(source)
    source.save(update_fields=["is_requested", "may_empty", "due_at"])
    enqueue_now(access, SYNC_JOB, source.id)


def _schedule(source: KnowledgeSource) -> None:
    hours = source.every_hours
    source.due_at = timezone.now() + timedelta(hours=hours) if hours else None


def _apply(source: KnowledgeSource, change: SourceChange) -> None:
    given = change.model_dump(exclude_none=True, exclude={"name", "kind"})
    for field in sorted(given.keys() - SETTINGS[source.kind] - {"scope"}):
        if given.pop(field):
            raise Invalid.field(field, f"Does not apply to a source of the kind {source.kind}.")
    key_id, secret = change.access_key_id, change.secret_access_key
    if bool(key_id) != bool(secret):
        raise Invalid.field("secret_access_key", "Give both parts of the key, or neither.")
    if given.keys() & KEY_PARTS:
        source.sealed_credentials = sealed(key_id, secret) if key_id and secret else None
    for field in given.keys() - KEY_PARTS:
        setattr(source, field, given[field])
    if "every_hours" in given:
        _schedule(source)


def _check_addresses(source: KnowledgeSource) -> None:
    """For an early word. Each request is checked again as it is made."""
    field, url = "address", source.address
    if source.kind == Kind.S3:
        require_extra("s3", "botocore")
        if not _BUCKET.fullmatch(source.address):
            raise Invalid.field("address", "Must be like s3://bucket/prefix.")
        field, url = "endpoint", source.endpoint
    if url or source.kind == Kind.WEBSITE:
        try:
            outbound.checked_address(url)
        except Invalid as refusal:
            raise Invalid.field(field, refusal.errors[0].message) from None
