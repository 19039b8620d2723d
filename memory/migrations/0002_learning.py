import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import orgs.constraints


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0001_initial"),
        ("orgs", "0002_destroy_org"),
    ]

    operations = [
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "org",
                        "memory",
                        "source",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "is_needed",
                    models.BooleanField(
                        help_text="If not, the memory outlives it while it has another."
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
                (
                    "org",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["org", "source"], name="source_of")],
                "constraints": [
                    orgs.constraints.OrgPolicy(name="memory_source_policy"),
                    orgs.constraints.SameOrgReference(
                        field="memory", name="memory_source_memory_fk", when_deleted="cascade"
                    ),
                    orgs.constraints.SameOrgReference(
                        field="source", name="memory_source_source_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.AddField(
            model_name="memory",
            name="arousal",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="memory",
            name="is_archived",
            field=models.BooleanField(default=False, help_text="It then loses a near-tie."),
        ),
        migrations.AddField(
            model_name="memory",
            name="overtaken_by",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                help_text="The fact that holds now, in place of one that this exchange stated.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="memory.memory",
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="salience",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="memory",
            name="significance",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="memory",
            name="sources",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(),
                default=list,
                help_text="Its `Source` rows' public ids, for showing.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="valence",
            field=models.FloatField(null=True),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("overtaken_by__isnull", False)),
                fields=["org", "overtaken_by"],
                name="memory_by_overtaken_by",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("is_archived", False), ("layer", "episodic")),
                fields=["org", "space", "occurred_at"],
                name="memory_unarchived",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=orgs.constraints.SameOrgReference(
                field="overtaken_by", name="memory_memory_overtaken_by_fk", when_deleted="clear"
            ),
        ),
    ]
