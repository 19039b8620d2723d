"""Files that are in S3 go into a backup too, so that a restore needs no bucket."""

from contextlib import suppress
from functools import cache
from uuid import UUID
from zipfile import ZipFile

from memory.media.storage import bucket_of, fetch_object
from memory.models import MediaFile
from orgs.encryption.keyring import HEADER_BYTES, Holder, KeyDestroyed, decrypt, encrypt, holder_of
from soulkeep.backups.catalogue import Connection
from soulkeep.lib.progress import counted

TABLE = MediaFile._meta.db_table
FOLDER = "media/"
_CONTENT, _KEY = MediaFile._meta.get_field("content"), MediaFile._meta.get_field("key")


def save_files(admin: Connection, backup: ZipFile) -> None:
    """Those that the connection sees. One that has gone since the snapshot was erased."""
    found = admin.execute(f"SELECT id, org_id, object_id, key FROM {TABLE} WHERE content IS NULL")
    bucket_for = cache(bucket_of)
    for file_id, org_id, object_id, stored in counted(found.fetchall(), "Saving files from S3"):
        if (bucket := bucket_for(org_id)).has(str(object_id)):
            with suppress(KeyDestroyed):
                key = decrypt(org_id, stored, _KEY.context_of(file_id))
                content = fetch_object(bucket, object_id, key)
                # As its row would hold it, so that erasure reaches this copy too.
                holder = Holder(holder_of(stored[:HEADER_BYTES]))
                sealed = encrypt(org_id, holder, content, _CONTENT.context_of(file_id))
                backup.writestr(f"{FOLDER}{file_id}", sealed)


def load_files(admin: Connection, backup: ZipFile) -> None:
    """Into the database. If S3 is still chosen, a job moves them there again."""
    names = [name for name in backup.namelist() if name.startswith(FOLDER)]
    for name in counted(names, "Loading files", len(names)):
        admin.execute(
            f"UPDATE {TABLE} SET content = %s, object_id = NULL, key = NULL WHERE id = %s",
            [backup.read(name), UUID(name.removeprefix(FOLDER))],
        )
