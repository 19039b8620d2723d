from django.db import migrations, models

from orgs.encryption.fields import EncryptedBytes, EncryptedJSON, EncryptedText, KeyedDigest
from orgs.encryption.operations import EncryptColumns, add_digests


class Migration(migrations.Migration):
    dependencies = [("cognition", "0010_media")]

    operations = [
        EncryptColumns(
            "soulbrief",
            worth_remembering=EncryptedText(blank=True),
            never_keep=EncryptedText(blank=True),
            fields=EncryptedJSON(default=list),
        ),
        migrations.RemoveConstraint("skill", "one_skill"),
        add_digests("skill", "cognition_skill", key_digest=KeyedDigest("key")),
        EncryptColumns(
            "skill",
            key=EncryptedText(),
            name=EncryptedText(),
        ),
        migrations.AddConstraint(
            "skill",
            models.UniqueConstraint(fields=("org", "space", "key_digest"), name="one_skill"),
        ),
        migrations.RemoveConstraint("selfimage", "one_self_image"),
        add_digests("selfimage", "cognition_selfimage", domain_digest=KeyedDigest("domain")),
        EncryptColumns(
            "selfimage",
            domain=EncryptedText(),
        ),
        migrations.AddConstraint(
            "selfimage",
            models.UniqueConstraint(
                fields=("org", "space", "domain_digest"), name="one_self_image"
            ),
        ),
        EncryptColumns(
            "insight",
            text=EncryptedText(),
        ),
        EncryptColumns(
            "event",
            theme=EncryptedText(),
        ),
        migrations.RemoveIndex("claim", "claim_lookup"),
        EncryptColumns(
            "claim",
            value=EncryptedText(),
            key=EncryptedText(help_text="The value's terms."),
        ),
        migrations.AddIndex(
            "claim",
            models.Index(fields=["org", "space_id", "speaker", "attribute"], name="claim_lookup"),
        ),
        migrations.RemoveIndex("mention", "mention_lookup"),
        add_digests("mention", "cognition_mention", key_digest=KeyedDigest("key")),
        migrations.RunSQL(
            "ALTER TABLE cognition_mention DROP CONSTRAINT cognition_mention_pkey, ADD PRIMARY KEY (org_id, memory_id, key_digest)",
            state_operations=[
                migrations.AlterField(
                    "mention",
                    "pk",
                    models.CompositePrimaryKey(
                        "org",
                        "memory",
                        "key_digest",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                )
            ],
        ),
        EncryptColumns(
            "mention",
            key=EncryptedText(),
            name=EncryptedText(),
            kind=EncryptedText(),
        ),
        migrations.AddIndex(
            "mention", models.Index(fields=["org", "space_id", "key_digest"], name="mention_lookup")
        ),
        migrations.RemoveIndex("edge", "edge_from"),
        migrations.RemoveIndex("edge", "edge_to"),
        add_digests(
            "edge",
            "cognition_edge",
            source_digest=KeyedDigest("source"),
            relation_digest=KeyedDigest("relation"),
            target_digest=KeyedDigest("target"),
        ),
        migrations.RunSQL(
            "ALTER TABLE cognition_edge DROP CONSTRAINT cognition_edge_pkey, ADD PRIMARY KEY (org_id, memory_id, source_digest, relation_digest, target_digest)",
            state_operations=[
                migrations.AlterField(
                    "edge",
                    "pk",
                    models.CompositePrimaryKey(
                        "org",
                        "memory",
                        "source_digest",
                        "relation_digest",
                        "target_digest",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                )
            ],
        ),
        EncryptColumns(
            "edge",
            source=EncryptedText(),
            relation=EncryptedText(),
            target=EncryptedText(),
        ),
        migrations.AddIndex(
            "edge", models.Index(fields=["org", "space_id", "source_digest"], name="edge_from")
        ),
        migrations.AddIndex(
            "edge", models.Index(fields=["org", "space_id", "target_digest"], name="edge_to")
        ),
        EncryptColumns(
            "meaning",
            vector=EncryptedBytes(),
        ),
        EncryptColumns(
            "finding",
            details=EncryptedJSON(),
        ),
    ]
