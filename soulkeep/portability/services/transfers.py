"""Imports, exports, archives and documents as jobs. Each is checked now, and when it runs."""

import json
from datetime import timedelta
from io import BytesIO
from pathlib import PurePath
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from governance.copies.models import Transfer
from governance.copies.staging import (
    EXPORTS,
    destroy_stray_keys,
    discard,
    request_of,
    set_request,
    stage,
    staged,
)
from governance.services.documents import check_document, store_edition
from memory.editions import read_edition
from memory.schemas import NewDocument
from orgs.access import Access, in_org
from orgs.models import Job
from orgs.selectors.access import access_of_key, access_of_member
from orgs.selectors.jobs import access_job
from orgs.services.jobs import enqueue, open_job
from orgs.services.orgs import lock_org
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict, Forbidden, Interrupted, NotFound, Refusal, Unavailable
from soulkeep.lib.files import Outgoing, size_of
from soulkeep.lib.schemas import Input, Output, Text
from soulkeep.lib.uploads import Incoming, Upload, check_upload_size
from soulkeep.portability.schemas import (
    ArchiveOut,
    MemoryImport,
    NewArchives,
    OrgExport,
    SoulExport,
    SoulImport,
)
from soulkeep.portability.services import archives, exporting, importing, memories, org_export
from souls.models import Soul
from souls.selectors.souls import writable_soul

Kind = Transfer.Kind
LIFETIME = timedelta(hours=24)
MOST_KEPT_EACH = 20
ALREADY_THERE = "It is there already. Choose to replace it, or give this one another title."


def queue_soul_import(access: Access, file: Incoming | None, asked: SoulImport) -> Job:
    access.require_admin("import souls")
    return _queue(access, Kind.IMPORT_SOUL, asked, file=importing.required(file))


def queue_memory_import(
    access: Access, reference: str, file: Incoming | None, asked: MemoryImport
) -> Job:
    soul, file = writable_soul(access, reference), importing.required(file)
    check_upload_size(size_of(file.stream))
    return _queue(access, Kind.IMPORT_MEMORIES, asked, soul, file)


class _Reading(Input):
    document: NewDocument
    file_name: Text | None


def queue_document(access: Access, reference: str, new: NewDocument, upload: Upload | None) -> Job:
    soul, _ = check_document(access, reference, new, upload)
    asked = _Reading.model_construct(document=new, file_name=upload and upload.name)
    file = Incoming("", BytesIO(upload.content)) if upload else None
    return _queue(access, Kind.READ_DOCUMENT, asked, soul, file)


def queue_soul_export(access: Access, reference: str, asked: SoulExport) -> Job:
    return _queue(access, Kind.EXPORT_SOUL, asked, exporting.check_export(access, reference, asked))


def queue_org_export(access: Access, asked: OrgExport) -> Job:
    access.require_owner(org_export.EXPORT)
    return _queue(access, Kind.EXPORT_ORG, asked)


def queue_archiving(access: Access, reference: str, asked: NewArchives) -> Job:
    return _queue(
        access, Kind.ARCHIVE_SOUL, asked, archives.check_archiving(access, reference, asked)
    )


@in_org
def _queue(
    access: Access, kind: Kind, asked: Input, soul: Soul | None = None, file: Incoming | None = None
) -> Job:
    own = Transfer.objects.filter(key=access.key, login=access.login)
    if own.exclude(sealed_request=None).count() >= MOST_KEPT_EACH:
        raise Conflict(f"You have {MOST_KEPT_EACH} files waiting; let some finish.")
    finished = own.filter(sealed_request=None).order_by("-created_at")
    discard(access.org.id, finished[MOST_KEPT_EACH:])
    transfer = Transfer(
        org=access.org,
        kind=kind,
        soul=soul,
        key=access.key,
        login=access.login,
        # The rest of its name may be a person's.
        file_name=f"upload{PurePath(file.name).suffix[:20]}" if file else "",
    )
    set_request(transfer, asked.model_dump_json().encode())
    transfer.save(force_insert=True)
    if file:
        stage(transfer, file.stream)
    enqueue(access, kind, transfer.id)
    open_job(kind, transfer.id).update(soul_id=transfer.soul_id)
    return open_job(kind, transfer.id).get()


def carry_out(operator: Access, transfer_id: UUID) -> bool:
    """Safe to run twice, even at once: the result commits with the end of the request."""
    waiting = Transfer.objects.filter(id=transfer_id).exclude(sealed_request=None)
    with org_transaction(operator.org.id):
        transfer = waiting.first()
        if transfer is None and any(job.result for job in _job_of(transfer_id)):
            return False
    if transfer is None:
        raise Conflict("Its file, its soul or its key is gone; start it again.")
    try:
        access = _asker(operator, transfer)
        request = json.loads(request_of(transfer))
        if transfer.kind in EXPORTS:
            return _export(access, transfer, request)
        others = {Kind.ARCHIVE_SOUL: _archive, Kind.READ_DOCUMENT: _read_document}
        others.get(Kind(transfer.kind), _import)(access, transfer, request)
    except Refusal as refusal:
        if not isinstance(refusal, Unavailable | Interrupted):
            with org_transaction(operator.org.id):
                discard(operator.org.id, waiting)
        raise
    return False


@in_org
def drop_waiting_imports(access: Access) -> None:
    """For a restore: run again, one would bring back, under new ids, what was erased after it."""
    imports = [Kind.IMPORT_SOUL, Kind.IMPORT_MEMORIES, Kind.READ_DOCUMENT]
    discard(access.org.id, Transfer.objects.filter(kind__in=imports).exclude(sealed_request=None))


@in_org
def fetch_export(access: Access, job_id: UUID) -> Outgoing:
    """Only for whoever asked: an admin can see the job, but the file may be a member's own."""
    job = access_job(access, job_id)
    if job.kind not in EXPORTS or job.creator != access.actor:
        raise NotFound("This job has no file for you.")
    if job.status != Job.Status.DONE:
        raise Conflict(f"The job is {job.status}.")
    mine = Transfer.objects.filter(id=job.subject_id, key=access.key, login=access.login)
    transfer = mine.filter(created_at__gt=timezone.now() - LIFETIME).select_for_update().first()
    if transfer is None:
        raise NotFound(
            "Its file is kept for a day, or until something in it is erased; export again."
        )
    if job.kind == Kind.EXPORT_ORG:
        access.require_owner(org_export.EXPORT)
    elif (job.result or {}).get("whole"):
        access.require_admin("fetch a whole export")
    return Outgoing(transfer.file_name, staged(transfer))


@in_org
def prune_transfers(access: Access) -> None:
    old = Transfer.objects.filter(created_at__lt=timezone.now() - LIFETIME)
    discard(access.org.id, old.select_for_update(skip_locked=True))
    destroy_stray_keys(access.org.id)


@in_org
def _asker(operator: Access, transfer: Transfer) -> Access:
    key, login = transfer.key, transfer.login
    if (key and key.status != "active") or (login and not login.is_member):
        raise Forbidden("Whoever asked for it can no longer use this org.")
    return access_of_key(key) if key else access_of_member(login) if login else operator


def _finish(transfer: Transfer, result: dict[str, Any]) -> None:
    _conclude(transfer, result)
    discard(transfer.org_id, Transfer.objects.filter(id=transfer.id))


def _job_of(transfer_id: UUID) -> QuerySet[Job]:
    return Job.objects.filter(kind__in=Kind.values, subject_id=transfer_id, finished_at=None)


def _conclude(transfer: Transfer, result: dict[str, Any]) -> None:
    soul_id = transfer.soul_id or result.get("id")  # An import has only just made its soul.
    if not _job_of(transfer.id).update(result=result, soul_id=soul_id):
        raise Interrupted("The job was cancelled.")


@in_org
def _import(access: Access, transfer: Transfer, request: object) -> None:
    if not Transfer.objects.select_for_update().filter(id=transfer.id):
        return
    file = Incoming(transfer.file_name, staged(transfer))
    if transfer.kind == Kind.IMPORT_SOUL:
        report: Output = importing.import_soul(access, file, SoulImport.parse(request))
    else:
        report = memories.import_memories(
            access, str(transfer.soul_id), file, MemoryImport.parse(request)
        )
    _finish(transfer, report.model_dump(mode="json"))


def _read_document(access: Access, transfer: Transfer, request: object) -> None:
    """No transaction is open while it is read, so the right to store it is checked afresh."""
    asked = _Reading.parse(request)
    with org_transaction(access.org.id), staged(transfer) as file:
        upload = None if asked.file_name is None else Upload(asked.file_name, file.read())
    soul, new = check_document(access, str(transfer.soul_id), asked.document, upload)
    edition = read_edition(access, new, upload)
    with org_transaction(access.org.id):
        lock_org(access)
        if not (current := Transfer.objects.select_for_update().filter(id=transfer.id).first()):
            return
        access = _asker(access, current)
        try:
            stored = store_edition(access, writable_soul(access, str(soul.id)), new, edition)
        except Conflict as conflict:
            if [error.field for error in conflict.errors] == ["overwrite"]:
                # A failed job outlives the document, and so must not have its title.
                raise Conflict(ALREADY_THERE) from None
            raise
        _finish(transfer, stored.model_dump(mode="json"))


def _export(access: Access, transfer: Transfer, request: object) -> bool:
    """Says whether it must be made again, because something was erased meanwhile."""
    if transfer.kind == Kind.EXPORT_ORG:
        file, is_whole = org_export.export_org(access, OrgExport.parse(request)), True
    else:
        asked = SoulExport.parse(request)
        file = exporting.export_soul(access, str(transfer.soul_id), asked)
        is_whole = exporting.is_whole(access, asked)
    with org_transaction(access.org.id):
        unchanged = Transfer.objects.filter(id=transfer.id, erasures=transfer.erasures)
        if not unchanged.exclude(sealed_request=None).update(
            sealed_request=None, file_name=file.name
        ):
            return True
        stage(transfer, file.stream)
        _conclude(transfer, {"bytes": size_of(file.stream), "whole": is_whole})
    return False


def _archive(access: Access, transfer: Transfer, request: object) -> None:
    made = archives.archive_soul(access, str(transfer.soul_id), NewArchives.parse(request))
    with org_transaction(access.org.id):
        _finish(transfer, {"archives": [ArchiveOut.of(a).model_dump(mode="json") for a in made]})
