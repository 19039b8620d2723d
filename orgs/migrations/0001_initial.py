import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import orgs.constraints


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Account",
            fields=[
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("name", models.TextField(blank=True)),
                (
                    "login_round",
                    models.PositiveIntegerField(
                        default=0, help_text="Raising it ends every login."
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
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
                ("name", models.TextField()),
                ("token_hash", models.TextField()),
                (
                    "hint",
                    models.TextField(help_text="The key's last characters, to tell keys apart."),
                ),
                ("acts_for_members", models.BooleanField(default=False)),
                (
                    "soul_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(), null=True, size=None
                    ),
                ),
                ("limited_to_grants", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(null=True)),
                ("rotated_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("last_used_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Journal",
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
                ("length", models.BigIntegerField(default=0)),
                (
                    "tip",
                    models.TextField(
                        default="0000000000000000000000000000000000000000000000000000000000000000"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Org",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.TextField()),
                ("slug", models.TextField(unique=True)),
                ("purpose", models.TextField(blank=True)),
                (
                    "values",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("root_did", models.TextField()),
                ("time_zone", models.TextField(default="UTC")),
                ("language", models.TextField(default="english")),
                ("policy", models.JSONField(default=dict, help_text="As `orgs.policy.Policy`.")),
                ("is_demo", models.BooleanField(default=False)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JournalEntry",
            fields=[
                ("seq", models.BigIntegerField()),
                ("timestamp", models.DateTimeField()),
                ("action", models.TextField()),
                (
                    "payload_json",
                    models.TextField(help_text="Canonical JSON, exactly as it was hashed."),
                ),
                ("payload_hash", models.TextField()),
                ("prev_hash", models.TextField()),
                ("public_key", models.TextField()),
                ("signature", models.TextField()),
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("actor", models.TextField()),
                (
                    "scope",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                ("causation_id", models.UUIDField(null=True)),
                ("correlation_id", models.UUIDField(null=True)),
                (
                    "journal",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.journal",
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
        migrations.AddField(
            model_name="journal",
            name="org",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="orgs.org",
            ),
        ),
        migrations.CreateModel(
            name="Job",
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
                (
                    "subject_id",
                    models.UUIDField(help_text="What the job works on, such as a soul."),
                ),
                ("creator", models.TextField(blank=True)),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lease", models.UUIDField(null=True)),
                ("run_again", models.BooleanField(default=False)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                (
                    "is_cancelled",
                    models.BooleanField(default=False, help_text="It then counts as failed."),
                ),
                ("result", models.JSONField(help_text="Counts and ids; never text.", null=True)),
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
            ],
        ),
        migrations.CreateModel(
            name="IdempotencyRecord",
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
                ("label_digest", models.TextField()),
                ("request_digest", models.TextField()),
                ("sealed_answer", models.BinaryField(null=True)),
                (
                    "about",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="The ids in the answer.",
                        size=None,
                    ),
                ),
                (
                    "key",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.apikey",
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
            ],
        ),
        migrations.AddField(
            model_name="apikey",
            name="org",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="orgs.org",
            ),
        ),
        migrations.CreateModel(
            name="AccountOrg",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "account",
                        "org",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "org",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="orgs.org"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="account",
            name="confined_to",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="orgs.org",
            ),
        ),
        migrations.CreateModel(
            name="Person",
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
                ("user_id", models.TextField()),
                ("name", models.TextField(blank=True)),
                (
                    "role",
                    models.TextField(
                        blank=True,
                        choices=[
                            ("member", "Member"),
                            ("reviewer", "Reviewer"),
                            ("auditor", "Auditor"),
                            ("admin", "Admin"),
                            ("owner", "Owner"),
                        ],
                    ),
                ),
                ("offboarded_at", models.DateTimeField(null=True)),
                (
                    "is_paused",
                    models.BooleanField(
                        default=False, help_text="Nothing new is remembered of them."
                    ),
                ),
                (
                    "account",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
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
            ],
        ),
        migrations.CreateModel(
            name="Opening",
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
                ("is_export", models.BooleanField(default=False)),
                ("reason", models.TextField(blank=True)),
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
                    "opener",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.person",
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
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Invite",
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
                ("email", models.EmailField(max_length=254)),
                ("name", models.TextField(blank=True)),
                (
                    "role",
                    models.TextField(
                        choices=[
                            ("member", "Member"),
                            ("reviewer", "Reviewer"),
                            ("auditor", "Auditor"),
                            ("admin", "Admin"),
                            ("owner", "Owner"),
                        ]
                    ),
                ),
                ("token_hash", models.TextField()),
                ("mailed_token_hash", models.TextField(blank=True)),
                ("mailed_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField()),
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
                    "inviter",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="invites",
                        to="orgs.person",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Hold",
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
                ("scope", models.TextField(blank=True)),
                ("reason", models.TextField()),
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
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="apikey",
            name="member",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="keys",
                to="orgs.person",
            ),
        ),
        migrations.CreateModel(
            name="Alias",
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
                ("name", models.TextField()),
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
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="aliases",
                        to="orgs.person",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Scope",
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
                ("name", models.TextField()),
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
            name="Grant",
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
                ("subtree", models.BooleanField()),
                (
                    "level",
                    models.TextField(
                        choices=[("read", "read"), ("write", "write"), ("manage", "manage")]
                    ),
                ),
                ("for_outsiders", models.BooleanField(default=False)),
                (
                    "key",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="grants",
                        to="orgs.apikey",
                    ),
                ),
                (
                    "invite",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="grants",
                        to="orgs.invite",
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
                        related_name="grants",
                        to="orgs.person",
                    ),
                ),
                (
                    "node",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SigningKey",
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
                ("signs", models.UUIDField(help_text="The id of a journal or a trust chain.")),
                ("public_key", models.TextField()),
                ("sealed_seed", models.BinaryField()),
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
        migrations.AddField(
            model_name="journal",
            name="key",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="orgs.signingkey",
            ),
        ),
        migrations.CreateModel(
            name="Webhook",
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
                ("url", models.TextField()),
                (
                    "events",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        help_text="Prefixes of actions; empty means all.",
                        size=None,
                    ),
                ),
                ("sealed_secret", models.BinaryField()),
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
            },
        ),
        migrations.CreateModel(
            name="Delivery",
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
                            ("delivered", "Delivered"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("outcome", models.TextField(blank=True, help_text="Of the latest attempt.")),
                ("attempted_at", models.DateTimeField(null=True)),
                (
                    "entry",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.journalentry",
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
                    "webhook",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.webhook",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DueJob",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="orgs.job",
                    ),
                ),
                ("due_at", models.DateTimeField(db_index=True)),
                (
                    "org",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orgs.org",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="journalentry",
            index=models.Index(fields=["org", "timestamp"], name="journal_by_time"),
        ),
        migrations.AddConstraint(
            model_name="journalentry",
            constraint=models.UniqueConstraint(fields=("org", "seq"), name="journal_entry_seq"),
        ),
        migrations.AddConstraint(
            model_name="journalentry",
            constraint=orgs.constraints.OrgPolicy(name="orgs_journalentry_policy"),
        ),
        migrations.AddConstraint(
            model_name="journalentry",
            constraint=models.UniqueConstraint(
                fields=("org", "id"), name="orgs_journalentry_org_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="journalentry",
            constraint=orgs.constraints.SameOrgReference(
                field="journal", name="orgs_journalentry_journal_fk", when_deleted="protect"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["org", "created_at"], name="job_age"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("finished_at", None)),
                fields=("org", "kind", "subject_id"),
                name="one_open_job",
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=orgs.constraints.OrgPolicy(name="orgs_job_policy"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_job_org_id"),
        ),
        migrations.AddIndex(
            model_name="idempotencyrecord",
            index=models.Index(fields=["org", "created_at"], name="idempotency_age"),
        ),
        migrations.AddConstraint(
            model_name="idempotencyrecord",
            constraint=models.UniqueConstraint(
                fields=("org", "key", "label_digest"), name="idempotency_label"
            ),
        ),
        migrations.AddConstraint(
            model_name="idempotencyrecord",
            constraint=orgs.constraints.OrgPolicy(name="orgs_idempotencyrecord_policy"),
        ),
        migrations.AddConstraint(
            model_name="idempotencyrecord",
            constraint=models.UniqueConstraint(
                fields=("org", "id"), name="orgs_idempotencyrecord_org_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="idempotencyrecord",
            constraint=orgs.constraints.SameOrgReference(
                field="key", name="orgs_idempotencyrecord_key_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="account",
            constraint=models.CheckConstraint(
                condition=models.Q(("email", django.db.models.functions.text.Lower("email"))),
                name="account_email_is_lower_case",
            ),
        ),
        migrations.AddConstraint(
            model_name="person",
            constraint=models.UniqueConstraint(fields=("org", "user_id"), name="person_user_id"),
        ),
        migrations.AddConstraint(
            model_name="person",
            constraint=models.UniqueConstraint(fields=("org", "account"), name="person_account"),
        ),
        migrations.AddConstraint(
            model_name="person",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("account", None), ("role", "")),
                    models.Q(
                        ("account__isnull", False),
                        ("role__in", ["member", "reviewer", "auditor", "admin", "owner"]),
                    ),
                    _connector="OR",
                ),
                name="person_has_role_with_account",
            ),
        ),
        migrations.AddConstraint(
            model_name="person",
            constraint=orgs.constraints.OrgPolicy(name="orgs_person_policy"),
        ),
        migrations.AddConstraint(
            model_name="person",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_person_org_id"),
        ),
        migrations.AddConstraint(
            model_name="opening",
            constraint=orgs.constraints.OrgPolicy(name="orgs_opening_policy"),
        ),
        migrations.AddConstraint(
            model_name="opening",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_opening_org_id"),
        ),
        migrations.AddConstraint(
            model_name="opening",
            constraint=orgs.constraints.SameOrgReference(
                field="person", name="orgs_opening_person_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="opening",
            constraint=orgs.constraints.SameOrgReference(
                field="opener", name="orgs_opening_opener_fk", when_deleted="clear"
            ),
        ),
        migrations.AddIndex(
            model_name="invite",
            index=models.Index(fields=["org", "mailed_token_hash"], name="invite_mailed_token"),
        ),
        migrations.AddConstraint(
            model_name="invite",
            constraint=models.UniqueConstraint(fields=("org", "token_hash"), name="invite_token"),
        ),
        migrations.AddConstraint(
            model_name="invite",
            constraint=models.UniqueConstraint(fields=("org", "email"), name="invite_email"),
        ),
        migrations.AddConstraint(
            model_name="invite",
            constraint=orgs.constraints.OrgPolicy(name="orgs_invite_policy"),
        ),
        migrations.AddConstraint(
            model_name="invite",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_invite_org_id"),
        ),
        migrations.AddConstraint(
            model_name="invite",
            constraint=orgs.constraints.SameOrgReference(
                field="inviter", name="orgs_invite_inviter_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=orgs.constraints.OrgPolicy(name="orgs_hold_policy"),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_hold_org_id"),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=orgs.constraints.SameOrgReference(
                field="person", name="orgs_hold_person_fk", when_deleted="protect"
            ),
        ),
        migrations.AddConstraint(
            model_name="apikey",
            constraint=models.UniqueConstraint(fields=("org", "token_hash"), name="key_token"),
        ),
        migrations.AddConstraint(
            model_name="apikey",
            constraint=orgs.constraints.OrgPolicy(name="orgs_apikey_policy"),
        ),
        migrations.AddConstraint(
            model_name="apikey",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_apikey_org_id"),
        ),
        migrations.AddConstraint(
            model_name="apikey",
            constraint=orgs.constraints.SameOrgReference(
                field="member", name="orgs_apikey_member_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="alias",
            constraint=models.UniqueConstraint(fields=("org", "name"), name="alias_name"),
        ),
        migrations.AddConstraint(
            model_name="alias",
            constraint=orgs.constraints.OrgPolicy(name="orgs_alias_policy"),
        ),
        migrations.AddConstraint(
            model_name="alias",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_alias_org_id"),
        ),
        migrations.AddConstraint(
            model_name="alias",
            constraint=orgs.constraints.SameOrgReference(
                field="person", name="orgs_alias_person_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="scope",
            constraint=models.UniqueConstraint(fields=("org", "name"), name="scope_name"),
        ),
        migrations.AddConstraint(
            model_name="scope",
            constraint=orgs.constraints.OrgPolicy(name="orgs_scope_policy"),
        ),
        migrations.AddConstraint(
            model_name="scope",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_scope_org_id"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("invite", None), ("key", None), ("person__isnull", False)),
                    models.Q(("invite", None), ("key__isnull", False), ("person", None)),
                    models.Q(("invite__isnull", False), ("key", None), ("person", None)),
                    _connector="OR",
                ),
                name="grant_has_one_holder",
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(
                fields=("org", "person", "key", "invite", "node", "subtree", "for_outsiders"),
                name="grant_once",
                nulls_distinct=False,
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=orgs.constraints.OrgPolicy(name="orgs_grant_policy"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_grant_org_id"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=orgs.constraints.SameOrgReference(
                field="person", name="orgs_grant_person_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=orgs.constraints.SameOrgReference(
                field="key", name="orgs_grant_key_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=orgs.constraints.SameOrgReference(
                field="invite", name="orgs_grant_invite_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=orgs.constraints.SameOrgReference(
                field="node", name="orgs_grant_node_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddIndex(
            model_name="signingkey",
            index=models.Index(fields=["org", "signs"], name="signing_key_signs"),
        ),
        migrations.AddConstraint(
            model_name="signingkey",
            constraint=orgs.constraints.OrgPolicy(name="orgs_signingkey_policy"),
        ),
        migrations.AddConstraint(
            model_name="signingkey",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_signingkey_org_id"),
        ),
        migrations.AddConstraint(
            model_name="journal",
            constraint=models.UniqueConstraint(fields=("org",), name="one_journal"),
        ),
        migrations.AddConstraint(
            model_name="journal",
            constraint=orgs.constraints.OrgPolicy(name="orgs_journal_policy"),
        ),
        migrations.AddConstraint(
            model_name="journal",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_journal_org_id"),
        ),
        migrations.AddConstraint(
            model_name="journal",
            constraint=orgs.constraints.SameOrgReference(
                field="key", name="orgs_journal_key_fk", when_deleted="protect"
            ),
        ),
        migrations.AddConstraint(
            model_name="webhook",
            constraint=orgs.constraints.OrgPolicy(name="orgs_webhook_policy"),
        ),
        migrations.AddConstraint(
            model_name="webhook",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_webhook_org_id"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["org", "webhook", "created_at"], name="delivery_by_time"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=orgs.constraints.OrgPolicy(name="orgs_delivery_policy"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="orgs_delivery_org_id"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=orgs.constraints.SameOrgReference(
                field="webhook", name="orgs_delivery_webhook_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=orgs.constraints.SameOrgReference(
                field="entry", name="orgs_delivery_entry_fk", when_deleted="cascade"
            ),
        ),
    ]
