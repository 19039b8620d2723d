import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
import pgvector.django.halfvec
from django.db import migrations, models

import soulkeep.lib as common
import orgs.constraints


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("orgs", "0001_initial"),
        ("souls", "0001_initial"),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.CreateModel(
            name="Document",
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
                ("title", models.TextField()),
                (
                    "title_key",
                    models.TextField(
                        help_text="The title, without case: a new version has the same."
                    ),
                ),
                ("file_name", models.TextField(blank=True)),
                ("version", models.PositiveIntegerField(default=0)),
                ("pages", models.PositiveIntegerField(null=True)),
                ("passage_count", models.PositiveIntegerField(default=0)),
                ("updated_at", models.DateTimeField()),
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
        ),
        migrations.CreateModel(
            name="Space",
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
                    "scopes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "covered_by",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("memory_count", models.BigIntegerField(default=0)),
                ("term_count", models.BigIntegerField(default=0)),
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
                    "owner",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.person",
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
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("public_id", models.UUIDField(default=uuid.uuid4, editable=False)),
                (
                    "line",
                    models.UUIDField(
                        help_text="The same for all versions of one memory.", null=True
                    ),
                ),
                ("correction_reason", models.TextField(blank=True)),
                ("content", models.TextField()),
                ("layer", models.TextField()),
                ("domain", models.TextField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("active", "Active"),
                            ("pending_review", "Pending Review"),
                            ("rejected", "Rejected"),
                            ("quarantined", "Quarantined"),
                            ("superseded", "Superseded"),
                            ("retired", "Retired"),
                            ("expired", "Expired"),
                        ],
                        default="active",
                    ),
                ),
                (
                    "visibility",
                    models.TextField(
                        choices=[
                            ("public", "Public"),
                            ("bonded", "Bonded"),
                            ("private", "Private"),
                        ],
                        default="public",
                    ),
                ),
                (
                    "sensitivity",
                    models.TextField(
                        choices=[
                            ("normal", "Normal"),
                            ("private", "Private"),
                            ("restricted", "Restricted"),
                        ],
                        default="normal",
                    ),
                ),
                ("is_pinned", models.BooleanField(default=False)),
                ("importance", models.PositiveSmallIntegerField()),
                ("confidence", models.FloatField()),
                ("emotion", models.TextField(blank=True)),
                ("speaker", models.TextField(blank=True)),
                ("conversation", models.TextField(blank=True)),
                (
                    "entities",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("occurred_at", models.DateTimeField()),
                ("recorded_at", models.DateTimeField()),
                (
                    "ended_at",
                    models.DateTimeField(help_text="When it stopped being active.", null=True),
                ),
                ("metadata", models.JSONField(default=dict)),
                (
                    "fingerprint",
                    models.UUIDField(help_text="Equal for duplicate semantic memories.", null=True),
                ),
                ("salt", models.BinaryField(default=common.crypto.new_salt)),
                (
                    "document",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="passages",
                        to="memory.document",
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
                    "origin",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        help_text="What it is a shared copy of.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
                (
                    "subject",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        help_text="Whom a shared one is about.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.person",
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
        ),
        migrations.AddField(
            model_name="document",
            name="space",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="memory.space",
            ),
        ),
        migrations.CreateModel(
            name="Trace",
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
                ("proposed", models.JSONField()),
                (
                    "context",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="Memories' public ids.",
                        size=None,
                    ),
                ),
                ("event_id", models.UUIDField(help_text="The journal entry of the proposal.")),
                ("correction", models.JSONField(null=True)),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "corrector",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.person",
                    ),
                ),
                (
                    "offered_as",
                    models.ForeignKey(
                        db_constraint=False,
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
                (
                    "subject",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.person",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Unembedded",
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
                ("soul_id", models.UUIDField()),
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
        ),
        migrations.CreateModel(
            name="Usage",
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
                ("uses", models.BigIntegerField()),
                ("last_used_at", models.DateTimeField()),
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
            },
        ),
        migrations.CreateModel(
            name="IndexState",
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
                ("index", models.TextField(choices=[("words", "Words"), ("vectors", "Vectors")])),
                ("built_with", models.TextField(help_text="A language, or an embedder's name.")),
                (
                    "rebuilt_up_to",
                    models.BigIntegerField(help_text="A memory's id; null when done.", null=True),
                ),
                (
                    "last_batch",
                    models.BigIntegerField(default=0, help_text="See `Embedding.batch`."),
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
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("org", "index"), name="one_index_state"),
                    orgs.constraints.OrgPolicy(name="memory_indexstate_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="memory_indexstate_org_id"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "org",
                        "memory",
                        "model",
                        "part",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("model", models.TextField(db_collation="C")),
                ("part", models.PositiveSmallIntegerField()),
                ("space_id", models.UUIDField()),
                ("vector", pgvector.django.halfvec.HalfVectorField()),
                ("signs", models.BinaryField()),
                ("batch", models.BigIntegerField()),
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
                    "memory",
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
                "indexes": [
                    models.Index(
                        fields=["org", "space_id", "model", "batch"],
                        include=("memory", "signs"),
                        name="embedding_lookup",
                    )
                ],
                "constraints": [
                    orgs.constraints.OrgPolicy(name="memory_embedding_policy"),
                    orgs.constraints.SameOrgReference(
                        field="memory", name="memory_embedding_memory_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Posting",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "org",
                        "memory",
                        "term",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("term", models.TextField(db_collation="C")),
                ("frequency", models.PositiveSmallIntegerField()),
                ("space_id", models.UUIDField()),
                ("length", models.PositiveSmallIntegerField()),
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
                        fields=["org", "space_id", "term"],
                        include=("memory", "frequency", "length"),
                        name="posting_lookup",
                    )
                ],
                "constraints": [
                    orgs.constraints.OrgPolicy(name="memory_posting_policy"),
                    orgs.constraints.SameOrgReference(
                        field="memory", name="memory_posting_memory_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Read",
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
                ("actor", models.TextField()),
                ("key_id", models.UUIDField(null=True)),
                (
                    "memory_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(), size=None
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
                    "person",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.person",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["org", "created_at", "id"], name="read_by_time")],
                "constraints": [
                    orgs.constraints.OrgPolicy(name="memory_read_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="memory_read_org_id"),
                    orgs.constraints.SameOrgReference(
                        field="person", name="memory_read_person_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Review",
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
                    "status",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("stale", "Stale"),
                        ],
                        default="pending",
                    ),
                ),
                ("proposer", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("decider", models.TextField(blank=True)),
                ("decision_reason", models.TextField(blank=True)),
                ("decided_at", models.DateTimeField(null=True)),
                ("is_outcome_mailed", models.BooleanField(default=False)),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("write", "Write"),
                            ("correction", "Correction"),
                            ("share", "Share"),
                            ("pattern", "Pattern"),
                        ]
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        db_constraint=False,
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
                    "person",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.person",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["org", "status", "created_at"], name="review_queue")
                ],
                "constraints": [
                    orgs.constraints.OrgPolicy(name="memory_review_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="memory_review_org_id"),
                    orgs.constraints.SameOrgReference(
                        field="person", name="memory_review_person_fk", when_deleted="cascade"
                    ),
                    orgs.constraints.SameOrgReference(
                        field="memory", name="memory_review_memory_fk", when_deleted="cascade"
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="space",
            constraint=models.UniqueConstraint(
                fields=("org", "soul", "owner", "scopes"), name="one_space", nulls_distinct=False
            ),
        ),
        migrations.AddConstraint(
            model_name="space",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("owner__isnull", False), ("scopes", [])),
                    models.Q(("owner", None), models.Q(("scopes", []), _negated=True)),
                    _connector="OR",
                ),
                name="space_is_personal_or_shared",
            ),
        ),
        migrations.AddConstraint(
            model_name="space",
            constraint=orgs.constraints.OrgPolicy(name="memory_space_policy"),
        ),
        migrations.AddConstraint(
            model_name="space",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="memory_space_org_id"),
        ),
        migrations.AddConstraint(
            model_name="space",
            constraint=orgs.constraints.SameOrgReference(
                field="soul", name="memory_space_soul_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="space",
            constraint=orgs.constraints.SameOrgReference(
                field="owner", name="memory_space_owner_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["org", "space", "id"], name="memory_in_space"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["org", "space", "occurred_at"], name="memory_by_time"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("conversation", ""), _negated=True),
                fields=["org", "space", "conversation", "occurred_at", "id"],
                name="memory_turns",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(
                    models.Q(("state", "active"), _negated=True),
                    models.Q(("visibility", "public"), _negated=True),
                    models.Q(("sensitivity", "normal"), _negated=True),
                    _connector="OR",
                ),
                fields=["org", "space"],
                name="memory_unusual",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("fingerprint__isnull", False)),
                fields=["org", "fingerprint"],
                name="memory_by_fingerprint",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("subject__isnull", False)),
                fields=["org", "subject"],
                name="memory_by_subject",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("document__isnull", False)),
                fields=["org", "document"],
                name="memory_by_document",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("origin__isnull", False)),
                fields=["org", "origin"],
                name="memory_by_origin",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("replaces__isnull", False)),
                fields=["org", "replaces"],
                name="memory_by_replaces",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("line__isnull", False)),
                fields=["org", "line"],
                name="memory_by_line",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(
                fields=("org", "public_id"), name="memory_public_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.CheckConstraint(
                condition=models.Q(("confidence__range", (0, 1)), ("importance__range", (1, 10))),
                name="memory_ranges",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=orgs.constraints.OrgPolicy(name="memory_memory_policy"),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="memory_memory_org_id"),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=orgs.constraints.SameOrgReference(
                field="space", name="memory_memory_space_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=orgs.constraints.SameOrgReference(
                field="subject", name="memory_memory_subject_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=orgs.constraints.SameOrgReference(
                field="document", name="memory_memory_document_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=orgs.constraints.SameOrgReference(
                field="origin", name="memory_memory_origin_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=orgs.constraints.SameOrgReference(
                field="replaces", name="memory_memory_replaces_fk", when_deleted="clear"
            ),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(
                fields=("org", "space", "title_key"), name="document_title"
            ),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=orgs.constraints.OrgPolicy(name="memory_document_policy"),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="memory_document_org_id"),
        ),
        migrations.AddConstraint(
            model_name="document",
            constraint=orgs.constraints.SameOrgReference(
                field="space", name="memory_document_space_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="trace",
            constraint=orgs.constraints.OrgPolicy(name="memory_trace_policy"),
        ),
        migrations.AddConstraint(
            model_name="trace",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="memory_trace_org_id"),
        ),
        migrations.AddConstraint(
            model_name="trace",
            constraint=orgs.constraints.SameOrgReference(
                field="space", name="memory_trace_space_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="trace",
            constraint=orgs.constraints.SameOrgReference(
                field="subject", name="memory_trace_subject_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="trace",
            constraint=orgs.constraints.SameOrgReference(
                field="corrector", name="memory_trace_corrector_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="trace",
            constraint=orgs.constraints.SameOrgReference(
                field="offered_as", name="memory_trace_offered_as_fk", when_deleted="clear"
            ),
        ),
        migrations.AddIndex(
            model_name="unembedded",
            index=models.Index(fields=["org", "soul_id", "memory"], name="unembedded_of_soul"),
        ),
        migrations.AddConstraint(
            model_name="unembedded",
            constraint=orgs.constraints.OrgPolicy(name="memory_unembedded_policy"),
        ),
        migrations.AddConstraint(
            model_name="unembedded",
            constraint=orgs.constraints.SameOrgReference(
                field="memory", name="memory_unembedded_memory_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="usage",
            constraint=orgs.constraints.OrgPolicy(name="memory_usage_policy"),
        ),
        migrations.AddConstraint(
            model_name="usage",
            constraint=orgs.constraints.SameOrgReference(
                field="memory", name="memory_usage_memory_fk", when_deleted="cascade"
            ),
        ),
    ]
