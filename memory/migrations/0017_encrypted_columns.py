from orgs.encryption.fields import EncryptedBytes
from soulkeep.lib.crypto import new_salt
from memory.expiry import ExpiryField
from django.db import migrations, models

from orgs.encryption.fields import EncryptedJSON, EncryptedText, KeyedDigest
from orgs.encryption.operations import EncryptColumns, add_digests

# Through a change of type, since row-level security hides every row from an UPDATE.
FILL_EXPIRY = """
ALTER TABLE memory_memory ALTER expires_at TYPE text
USING substring(metadata ->> 'soulkeep_expires_at' FROM '^[0-9]{4}-[-0-9T :.+Z]{0,40}$')
"""


class Migration(migrations.Migration):
    dependencies = [("memory", "0016_sources")]

    operations = [
        migrations.RunSQL(
            ["ALTER TABLE memory_memory ADD expires_at text", FILL_EXPIRY],
            state_operations=[
                migrations.AddField("memory", "expires_at", ExpiryField("metadata", null=True))
            ],
        ),
        migrations.AddIndex(
            "memory",
            models.Index(
                condition=models.Q(("expires_at__isnull", False)),
                fields=["org", "expires_at"],
                name="memory_by_expires_at",
            ),
        ),
        EncryptColumns(
            "item",
            key=EncryptedText(blank=True),
            content=EncryptedBytes(help_text="A file's bytes; for any other kind, JSON."),
            words=EncryptedText(help_text="Its text and the ids that it cites, for erasure."),
        ),
        migrations.RemoveIndex("document", "document_by_title"),
        migrations.RemoveConstraint("document", "document_title"),
        add_digests("document", "memory_document", title_digest=KeyedDigest("title_key")),
        EncryptColumns(
            "document",
            title=EncryptedText(),
            title_key=EncryptedText(
                help_text="The title, without case: a new version has the same."
            ),
            file_name=EncryptedText(blank=True),
            url=EncryptedText(blank=True),
            digest=EncryptedText(blank=True, help_text="SHA-256 of the bytes that were sent."),
            next_edition=EncryptedJSON(
                help_text="What these fields become if its waiting passages are approved.",
                null=True,
            ),
        ),
        migrations.AddIndex(
            "document",
            models.Index(fields=["org", "space", "title_digest"], name="document_by_title"),
        ),
        migrations.AddConstraint(
            "document",
            models.UniqueConstraint(
                condition=models.Q(("external_id", "")),
                fields=("org", "space", "title_digest"),
                name="document_title",
            ),
        ),
        EncryptColumns(
            "memory",
            correction_reason=EncryptedText(blank=True),
            content=EncryptedText(),
            emotion=EncryptedText(blank=True),
            speaker=EncryptedText(blank=True),
            entities=EncryptedJSON(default=list),
            metadata=EncryptedJSON(default=dict),
            salt=EncryptedBytes(default=new_salt),
            terms=EncryptedBytes(
                help_text="See `memory.packing`. Null until reindexed.", null=True
            ),
        ),
        migrations.AddField(
            "embedding",
            "is_masked",
            models.BooleanField(db_default=False, help_text="See `memory.masking`."),
        ),
        EncryptColumns(
            "mediafile",
            content=EncryptedBytes(help_text="Null while it is in S3.", null=True),
            key=EncryptedBytes(help_text="What it is encrypted with there.", null=True),
        ),
        EncryptColumns(
            "review",
            reason=EncryptedText(blank=True),
            decision_reason=EncryptedText(blank=True),
        ),
        EncryptColumns(
            "trace",
            proposed=EncryptedJSON(),
            correction=EncryptedJSON(null=True),
            tags=EncryptedJSON(default=list),
        ),
    ]
