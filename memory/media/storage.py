"""Where a file's bytes are.

They are always written to the database, in their memory's transaction. If S3 is chosen, a job moves
them there, each under a key that stays in its row: so deleting the row makes the object unreadable
at once, in any version that the bucket keeps. The same job then removes the object.
"""

import logging
import secrets
from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from memory.models import BucketObject, MediaFile, Memory
from orgs.access import Access, in_org
from orgs.services.jobs import Setback, keep_job_open
from orgs.tenancy import org_transaction
from soulkeep.lib.buckets import Bucket
from soulkeep.lib.chunks import chunks
from soulkeep.lib.crypto import BrokenSeal, seal, unseal
from soulkeep.lib.errors import Unavailable
from soulkeep.lib.prepared import database, insert

logger = logging.getLogger(__name__)

MOVE_JOB = "move_media"
AT_ONCE = 10


def insert_files(access: Access, memories: Sequence[Memory]) -> None:
    """For the write gate, once these have their rows."""
    for memory in memories:
        if (file := memory.new_file) and memory.file_id:
            held = {"content": file.content, "size": len(file.content)}
            insert([MediaFile(id=memory.file_id, org=access.org, memory=memory, **held)])
            memory.new_file = None
    if settings.MEDIA_STORE == "s3":
        keep_job_open(access, MOVE_JOB, access.org.id)


def delete_files(access: Access, memory_ids: Iterable[int], file_ids: Iterable[UUID]) -> set[UUID]:
    """For the lifecycle gate: these, and those that came with these memories. Returns their ids."""
    gone = set(file_ids)
    for memories in chunks(memory_ids):
        gone.update(MediaFile.objects.filter(memory__in=memories).values_list("id", flat=True))
    for files in chunks(gone):
        MediaFile.objects.filter(id__in=files).delete()
    if gone:
        request_moves(access)
    return gone


@in_org
def request_moves(access: Access) -> None:
    if work_in(access.org.id).exists():
        keep_job_open(access, MOVE_JOB, access.org.id)
        database().send_waiting()  # With the commit would be too late to wake a worker.


def work_in(org_id: UUID) -> QuerySet[Any]:
    return _stray_objects().values("id").union(_misplaced_files().values("id"), all=True)


def content_of(file: MediaFile) -> bytes:
    if file.content is not None:
        return bytes(file.content)
    return fetch_object(bucket_of(file.org_id), file.object_id, bytes(file.key or b""))


def fetch_object(bucket: Bucket, object_id: UUID | None, key: bytes) -> bytes:
    with bucket.get(str(object_id)) as stored:
        try:
            return unseal(stored.read(), key)
        except BrokenSeal:
            raise Unavailable("A file in the S3 store has been changed.") from None


def bucket_of(org_id: UUID) -> Bucket:
    if not settings.S3_BUCKET:
        raise Unavailable("Some files are in S3, which is not set up here (SOULKEEP_S3_BUCKET).")
    return Bucket(f"soulkeep/{org_id}/media")


def move_files(access: Access, org_id: UUID) -> bool:
    """Only this job writes to the bucket, so no object can arrive after it has been removed."""
    with org_transaction(org_id):
        strays = list(_stray_objects().values_list("id", flat=True)[:AT_ONCE])
        misplaced = list(_misplaced_files().values_list("id", flat=True)[:AT_ONCE])
    if not (strays or misplaced):
        return False
    try:
        bucket = bucket_of(org_id)
        for object_id in strays:
            bucket.remove(str(object_id))
            with org_transaction(org_id):
                BucketObject.objects.filter(id=object_id).delete()
        for file_id in misplaced:
            _move(access, bucket, file_id)
    except Unavailable as failure:
        raise Setback(failure.detail) from None
    return True


def remove_all_on_commit(access: Access) -> None:
    """For an org that is about to be destroyed, and so will have no job."""
    object_ids = list(BucketObject.objects.values_list("id", flat=True))

    def remove() -> None:
        try:
            bucket = bucket_of(access.org.id)
            for object_id in object_ids:
                bucket.remove(str(object_id))
        except Unavailable as failure:
            logger.error("Unreadable files of org %s stay in S3. %s", access.org.id, failure.detail)

    if object_ids:
        transaction.on_commit(remove)


def _stray_objects() -> QuerySet[BucketObject]:
    return BucketObject.objects.filter(file=None)


def _misplaced_files() -> QuerySet[MediaFile]:
    return MediaFile.objects.filter(object_id__isnull=settings.MEDIA_STORE == "s3")


def _move(access: Access, bucket: Bucket, file_id: UUID) -> None:
    row = MediaFile.objects.filter(id=file_id)
    with org_transaction(access.org.id):
        if (file := row.select_for_update(no_key=True).first()) is None:
            return
        # Noted before it is sent, so that no crash can leave an object that we do not know of.
        stored, _ = BucketObject.objects.get_or_create(org=access.org, file=file)
    if file.content is None:
        content = fetch_object(bucket, file.object_id, bytes(file.key or b""))
        with org_transaction(access.org.id):
            row.update(content=content, key=None, object_id=None)
            BucketObject.objects.filter(id=stored.id).update(file=None)
        return
    key = secrets.token_bytes(32)
    bucket.put(BytesIO(seal(bytes(file.content), key)), str(stored.id))
    with org_transaction(access.org.id):
        row.update(content=None, key=key, object_id=stored.id)
