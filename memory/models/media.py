from django.db import models

from memory.models.memories import Memory
from orgs.encryption.fields import EncryptedBytes
from orgs.models import Entity, OrgForeignKey


class MediaFile(Entity):
    """A picture or a sound. Corrections and shared copies name it too, by `Memory.file_id`."""

    key_parents = ("memory",)

    memory = OrgForeignKey(
        Memory, related_name="+", db_index=False, help_text="The one that it came with."
    )
    size = models.BigIntegerField()
    content = EncryptedBytes(null=True, help_text="Null while it is in S3.")
    object_id = models.UUIDField(null=True, help_text="Its name in S3.")
    key = EncryptedBytes(null=True, help_text="What it is encrypted with there.")

    class Meta:
        indexes = [
            models.Index(fields=["org", "memory"], name="file_of_memory"),
            models.Index(fields=["org", "object_id"], name="file_by_object"),
        ]


class BucketObject(Entity):
    """Something of ours that is, or may be, in S3. It outlives its file until it is removed."""

    file = OrgForeignKey(
        MediaFile, when_deleted="clear", null=True, related_name="+", db_index=False
    )

    class Meta:
        indexes = [models.Index(fields=["org", "file"], name="object_of_file")]
