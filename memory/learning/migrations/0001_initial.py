import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import orgs.constraints


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("memory", "0002_learning"),
        ("orgs", "0002_destroy_org"),
        ("souls", "0002_learning"),
    ]

    operations = [
        migrations.CreateModel(
            name="Event",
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
                ("theme", models.TextField()),
                (
                    "anchor",
                    models.ForeignKey(
                        db_constraint=False,
                        help_text="The memory that its words came from; null if they are the soul's or our own.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
                (
                    "org",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.space",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "constraints": [
                    orgs.constraints.OrgPolicy(name="cognition_event_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="cognition_event_org_id"),
                    orgs.constraints.SameOrgReference(
                        field="anchor", name="cognition_event_anchor_fk", when_deleted="cascade"
                    ),
                    orgs.constraints.SameOrgReference(
                        field="space", name="cognition_event_space_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Insight",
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
                ("text", models.TextField()),
                (
                    "anchor",
                    models.ForeignKey(
                        db_constraint=False,
                        help_text="The memory that its words came from; null if they are the soul's or our own.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
                (
                    "org",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.space",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("org", "space"), name="one_insight"),
                    orgs.constraints.OrgPolicy(name="cognition_insight_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="cognition_insight_org_id"),
                    orgs.constraints.SameOrgReference(
                        field="space", name="cognition_insight_space_fk", when_deleted="cascade"
                    ),
                    orgs.constraints.SameOrgReference(
                        field="anchor", name="cognition_insight_anchor_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "org",
                        "memory",
                        "key",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("space_id", models.UUIDField()),
                ("key", models.TextField()),
                ("name", models.TextField()),
                ("kind", models.TextField()),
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
            ],
            options={
                "indexes": [models.Index(fields=["org", "space_id", "key"], name="mention_lookup")],
                "constraints": [
                    orgs.constraints.OrgPolicy(name="cognition_mention_policy"),
                    orgs.constraints.SameOrgReference(
                        field="memory", name="cognition_mention_memory_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Run",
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
                    "routine",
                    models.TextField(
                        choices=[
                            ("reflect", "Reflect"),
                            ("dream", "Dream"),
                            ("archive", "Archive"),
                            ("chart", "Rebuild the graph"),
                        ]
                    ),
                ),
                (
                    "trigger",
                    models.TextField(
                        choices=[
                            ("request", "Request"),
                            ("schedule", "Schedule"),
                            ("volume", "Volume"),
                            ("idleness", "Idleness"),
                        ],
                        default="request",
                    ),
                ),
                ("creator", models.TextField(blank=True)),
                ("is_dry", models.BooleanField(default=False)),
                ("since", models.DateTimeField(null=True)),
                ("archives", models.BooleanField(default=True)),
                ("synthesizes", models.BooleanField(default=True)),
                (
                    "proposals",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(), default=list, size=None
                    ),
                ),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "org",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
                (
                    "soul",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="souls.soul",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["org", "soul", "created_at"], name="run_by_time")],
                "constraints": [
                    orgs.constraints.OrgPolicy(name="cognition_run_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="cognition_run_org_id"),
                    orgs.constraints.SameOrgReference(
                        field="soul", name="cognition_run_soul_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Schedule",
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
                    "routine",
                    models.TextField(
                        choices=[
                            ("reflect", "Reflect"),
                            ("dream", "Dream"),
                            ("archive", "Archive"),
                            ("chart", "Rebuild the graph"),
                        ]
                    ),
                ),
                ("cron", models.TextField(blank=True)),
                ("after_exchanges", models.PositiveIntegerField(null=True)),
                ("idle_minutes", models.PositiveIntegerField(null=True)),
                (
                    "counted_from",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="When its cron line last fired, or was set.",
                    ),
                ),
                (
                    "org",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
                (
                    "soul",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="souls.soul",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("org", "soul", "routine"), name="one_schedule", nulls_distinct=False
                    ),
                    orgs.constraints.OrgPolicy(name="cognition_schedule_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="cognition_schedule_org_id"),
                    orgs.constraints.SameOrgReference(
                        field="soul", name="cognition_schedule_soul_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="SelfImage",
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
                ("domain", models.TextField()),
                ("evidence", models.BigIntegerField(default=0)),
                (
                    "anchor",
                    models.ForeignKey(
                        db_constraint=False,
                        help_text="The memory that its words came from; null if they are the soul's or our own.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
                (
                    "org",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.space",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("org", "space", "domain"), name="one_self_image"
                    ),
                    orgs.constraints.OrgPolicy(name="cognition_selfimage_policy"),
                    models.UniqueConstraint(
                        fields=("org", "id"), name="cognition_selfimage_org_id"
                    ),
                    orgs.constraints.SameOrgReference(
                        field="space", name="cognition_selfimage_space_fk", when_deleted="cascade"
                    ),
                    orgs.constraints.SameOrgReference(
                        field="anchor", name="cognition_selfimage_anchor_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Skill",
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
                ("key", models.TextField()),
                ("name", models.TextField()),
                ("level", models.PositiveSmallIntegerField(default=1)),
                (
                    "xp",
                    models.PositiveIntegerField(default=0, help_text="As it was when last used."),
                ),
                ("xp_to_next", models.PositiveIntegerField(default=100)),
                ("last_used_at", models.DateTimeField()),
                (
                    "anchor",
                    models.ForeignKey(
                        db_constraint=False,
                        help_text="The memory that its words came from; null if they are the soul's or our own.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
                (
                    "org",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.space",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("org", "space", "key"), name="one_skill"),
                    orgs.constraints.OrgPolicy(name="cognition_skill_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="cognition_skill_org_id"),
                    orgs.constraints.SameOrgReference(
                        field="space", name="cognition_skill_space_fk", when_deleted="cascade"
                    ),
                    orgs.constraints.SameOrgReference(
                        field="anchor", name="cognition_skill_anchor_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="TokenUse",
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
                ("day", models.DateField(help_text="In the org's time zone.")),
                ("tokens", models.BigIntegerField(default=0)),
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
                "constraints": [
                    models.UniqueConstraint(fields=("org", "day"), name="one_token_use"),
                    orgs.constraints.OrgPolicy(name="cognition_tokenuse_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="cognition_tokenuse_org_id"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Backlog",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "org",
                        "space",
                        "routine",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "routine",
                    models.TextField(
                        choices=[
                            ("reflect", "Reflect"),
                            ("dream", "Dream"),
                            ("archive", "Archive"),
                            ("chart", "Rebuild the graph"),
                        ]
                    ),
                ),
                ("reached", models.BigIntegerField(default=0, help_text="A memory's id.")),
                (
                    "exchanges",
                    models.PositiveIntegerField(default=0, help_text="Observed since it last ran."),
                ),
                ("last_exchange_at", models.DateTimeField(null=True)),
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
                    "space",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.space",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "constraints": [
                    orgs.constraints.OrgPolicy(name="cognition_backlog_policy"),
                    orgs.constraints.SameOrgReference(
                        field="space", name="cognition_backlog_space_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "org",
                        "memory",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("space_id", models.UUIDField()),
                ("speaker", models.TextField(help_text="The subject's node in the graph.")),
                ("attribute", models.TextField()),
                ("value", models.TextField()),
                ("key", models.TextField(help_text="The value's terms.")),
                ("is_negated", models.BooleanField()),
                ("is_firm", models.BooleanField(help_text="Sure enough to replace another.")),
                ("stated_at", models.DateTimeField(help_text="When it was last said.")),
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
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["org", "space_id", "speaker", "attribute", "key"],
                        name="claim_lookup",
                    )
                ],
                "constraints": [
                    orgs.constraints.OrgPolicy(name="cognition_claim_policy"),
                    orgs.constraints.SameOrgReference(
                        field="memory", name="cognition_claim_memory_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Edge",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "org",
                        "memory",
                        "source",
                        "relation",
                        "target",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("space_id", models.UUIDField()),
                ("source", models.TextField()),
                ("relation", models.TextField()),
                ("target", models.TextField()),
                ("valid_from", models.DateTimeField()),
                ("valid_to", models.DateTimeField(null=True)),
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
            ],
            options={
                "indexes": [
                    models.Index(fields=["org", "space_id", "source"], name="edge_from"),
                    models.Index(fields=["org", "space_id", "target"], name="edge_to"),
                ],
                "constraints": [
                    orgs.constraints.OrgPolicy(name="cognition_edge_policy"),
                    orgs.constraints.SameOrgReference(
                        field="memory", name="cognition_edge_memory_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Engine",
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
                    "provider",
                    models.TextField(
                        choices=[
                            ("openai", "OpenAI, or a compatible server (Ollama, vLLM, llama.cpp)"),
                            ("anthropic", "Anthropic"),
                            ("gemini", "Gemini"),
                            ("hook", "This server's own function"),
                        ]
                    ),
                ),
                ("model", models.TextField(blank=True)),
                ("url", models.TextField(blank=True)),
                ("sealed_key", models.BinaryField(null=True)),
                ("daily_tokens", models.BigIntegerField()),
                (
                    "last_error",
                    models.TextField(blank=True, help_text="Its kind; never the model's words."),
                ),
                ("last_error_at", models.DateTimeField(null=True)),
                ("last_success_at", models.DateTimeField(null=True)),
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
                "constraints": [
                    models.UniqueConstraint(fields=("org",), name="one_engine"),
                    orgs.constraints.OrgPolicy(name="cognition_engine_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="cognition_engine_org_id"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Evaluation",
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
                ("rubric", models.TextField()),
                ("score", models.FloatField()),
                ("criteria", models.JSONField()),
                (
                    "org",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.space",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["org", "space", "created_at"], name="evaluation_by_time")
                ],
                "constraints": [
                    orgs.constraints.OrgPolicy(name="cognition_evaluation_policy"),
                    models.UniqueConstraint(
                        fields=("org", "id"), name="cognition_evaluation_org_id"
                    ),
                    orgs.constraints.SameOrgReference(
                        field="space", name="cognition_evaluation_space_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="EventEpisode",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "org",
                        "memory",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="episodes",
                        to="cognition.event",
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
            ],
            options={
                "abstract": False,
                "constraints": [
                    orgs.constraints.OrgPolicy(name="cognition_eventepisode_policy"),
                    orgs.constraints.SameOrgReference(
                        field="memory",
                        name="cognition_eventepisode_memory_fk",
                        when_deleted="cascade",
                    ),
                    orgs.constraints.SameOrgReference(
                        field="event",
                        name="cognition_eventepisode_event_fk",
                        when_deleted="cascade",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Part",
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
                ("stage", models.PositiveSmallIntegerField(default=0)),
                ("reached", models.BigIntegerField(default=0, help_text="A memory's id.")),
                (
                    "steps",
                    models.PositiveIntegerField(
                        default=0, help_text="Tells a worker that it was overtaken."
                    ),
                ),
                ("is_done", models.BooleanField(default=False)),
                ("tallies", models.JSONField(default=dict)),
                ("model_outcome", models.TextField(blank=True)),
                (
                    "org",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.space",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="parts",
                        to="cognition.run",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["org", "run", "is_done"], name="part_of_run")],
                "constraints": [
                    orgs.constraints.OrgPolicy(name="cognition_part_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="cognition_part_org_id"),
                    orgs.constraints.SameOrgReference(
                        field="run", name="cognition_part_run_fk", when_deleted="cascade"
                    ),
                    orgs.constraints.SameOrgReference(
                        field="space", name="cognition_part_space_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Finding",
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
                ("kind", models.TextField()),
                ("details", models.JSONField()),
                (
                    "anchor",
                    models.ForeignKey(
                        db_constraint=False,
                        help_text="As `Learnt.anchor`.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
                (
                    "org",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
                (
                    "part",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="findings",
                        to="cognition.part",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "constraints": [
                    orgs.constraints.OrgPolicy(name="cognition_finding_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="cognition_finding_org_id"),
                    orgs.constraints.SameOrgReference(
                        field="part", name="cognition_finding_part_fk", when_deleted="cascade"
                    ),
                    orgs.constraints.SameOrgReference(
                        field="anchor", name="cognition_finding_anchor_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
    ]
