import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import orgs.constraints


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("orgs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                (
                    "statement",
                    models.TextField(help_text="Canonical JSON, exactly as it was signed."),
                ),
                ("public_key", models.TextField()),
                ("signature", models.TextField()),
                (
                    "org",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "constraints": [
                    orgs.constraints.OrgPolicy(name="governance_checkpoint_policy"),
                    models.UniqueConstraint(
                        fields=("org", "id"), name="governance_checkpoint_org_id"
                    ),
                ],
            },
        ),
    ]
