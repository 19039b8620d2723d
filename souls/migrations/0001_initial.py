import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import soulkeep.lib as common
import orgs.constraints
import souls.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("orgs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Soul",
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
                ("did", models.TextField()),
                ("name", models.TextField()),
                ("archetype", models.TextField(blank=True)),
                ("role", models.TextField(blank=True)),
                ("origin_story", models.TextField(blank=True)),
                ("prime_directive", models.TextField(blank=True)),
                (
                    "core_values",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("dna", models.JSONField()),
                ("persona", models.TextField(blank=True)),
                (
                    "human",
                    models.TextField(
                        blank=True, help_text="For those with no `Relationship.human`."
                    ),
                ),
                (
                    "skills",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("seed_domains", models.JSONField(default=dict)),
                ("template", models.TextField(blank=True)),
                (
                    "lifecycle",
                    models.TextField(
                        choices=[
                            ("born", "Born"),
                            ("active", "Active"),
                            ("dormant", "Dormant"),
                            ("retired", "Retired"),
                        ],
                        default="active",
                    ),
                ),
                (
                    "evolution_mode",
                    models.TextField(
                        choices=[
                            ("disabled", "Disabled"),
                            ("supervised", "Supervised"),
                            ("autonomous", "Autonomous"),
                        ],
                        default="supervised",
                    ),
                ),
                (
                    "immutable_traits",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        default=souls.models.default_immutable_traits,
                        size=None,
                    ),
                ),
                ("version", models.PositiveIntegerField(default=0)),
                (
                    "mood",
                    models.TextField(
                        choices=[
                            ("neutral", "Neutral"),
                            ("curious", "Curious"),
                            ("focused", "Focused"),
                            ("tired", "Tired"),
                            ("excited", "Excited"),
                            ("contemplative", "Contemplative"),
                            ("satisfied", "Satisfied"),
                            ("concerned", "Concerned"),
                        ],
                        default="neutral",
                    ),
                ),
                ("energy", models.FloatField(default=100)),
                ("social_battery", models.FloatField(default=100)),
                ("focus", models.TextField(default="medium")),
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
            name="Relationship",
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
                    "human",
                    models.TextField(blank=True, help_text="The core memory's `human` text."),
                ),
                ("bond_strength", models.FloatField(default=50)),
                ("salt", models.BinaryField(default=common.crypto.new_salt)),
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
            name="Mutation",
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
                ("trait", models.TextField()),
                ("old_value", models.JSONField()),
                ("new_value", models.JSONField()),
                (
                    "evidence",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        default=list,
                        help_text="Memories' public ids.",
                        size=None,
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
            name="SoulVersion",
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
                ("number", models.PositiveIntegerField()),
                ("change", models.TextField()),
                ("actor", models.TextField()),
                ("snapshot", models.JSONField()),
                ("salt", models.BinaryField(default=common.crypto.new_salt)),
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
                        related_name="versions",
                        to="souls.soul",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TrustChain",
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
                ("soul_is_retired", models.BooleanField(default=False)),
                (
                    "key",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="orgs.signingkey",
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
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="souls.soul",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ChainEntry",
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
                    "pk",
                    models.CompositePrimaryKey(
                        "org",
                        "chain",
                        "seq",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("actor_did", models.TextField()),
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
                    "chain",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="entries",
                        to="souls.trustchain",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="OrgTemplate",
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
                ("slug", models.TextField()),
                ("source", models.TextField()),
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
                    models.UniqueConstraint(fields=("org", "slug"), name="template_slug"),
                    orgs.constraints.OrgPolicy(name="souls_orgtemplate_policy"),
                    models.UniqueConstraint(fields=("org", "id"), name="souls_orgtemplate_org_id"),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="soul",
            constraint=models.UniqueConstraint(fields=("org", "did"), name="soul_did"),
        ),
        migrations.AddConstraint(
            model_name="soul",
            constraint=models.UniqueConstraint(
                condition=models.Q(("role", "root")), fields=("org",), name="one_root_soul"
            ),
        ),
        migrations.AddConstraint(
            model_name="soul",
            constraint=orgs.constraints.OrgPolicy(name="souls_soul_policy"),
        ),
        migrations.AddConstraint(
            model_name="soul",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="souls_soul_org_id"),
        ),
        migrations.AddConstraint(
            model_name="relationship",
            constraint=models.UniqueConstraint(
                fields=("org", "soul", "person"), name="one_relationship"
            ),
        ),
        migrations.AddConstraint(
            model_name="relationship",
            constraint=orgs.constraints.OrgPolicy(name="souls_relationship_policy"),
        ),
        migrations.AddConstraint(
            model_name="relationship",
            constraint=models.UniqueConstraint(
                fields=("org", "id"), name="souls_relationship_org_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="relationship",
            constraint=orgs.constraints.SameOrgReference(
                field="soul", name="souls_relationship_soul_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="relationship",
            constraint=orgs.constraints.SameOrgReference(
                field="person", name="souls_relationship_person_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddIndex(
            model_name="mutation",
            index=models.Index(fields=["org", "soul", "status"], name="mutation_of_soul"),
        ),
        migrations.AddIndex(
            model_name="mutation",
            index=models.Index(fields=["org", "status", "created_at"], name="mutation_queue"),
        ),
        migrations.AddConstraint(
            model_name="mutation",
            constraint=orgs.constraints.OrgPolicy(name="souls_mutation_policy"),
        ),
        migrations.AddConstraint(
            model_name="mutation",
            constraint=models.UniqueConstraint(fields=("org", "id"), name="souls_mutation_org_id"),
        ),
        migrations.AddConstraint(
            model_name="mutation",
            constraint=orgs.constraints.SameOrgReference(
                field="person", name="souls_mutation_person_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="mutation",
            constraint=orgs.constraints.SameOrgReference(
                field="soul", name="souls_mutation_soul_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="soulversion",
            constraint=models.UniqueConstraint(
                fields=("org", "soul", "number"), name="soul_version_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="soulversion",
            constraint=orgs.constraints.OrgPolicy(name="souls_soulversion_policy"),
        ),
        migrations.AddConstraint(
            model_name="soulversion",
            constraint=models.UniqueConstraint(
                fields=("org", "id"), name="souls_soulversion_org_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="soulversion",
            constraint=orgs.constraints.SameOrgReference(
                field="soul", name="souls_soulversion_soul_fk", when_deleted="cascade"
            ),
        ),
        migrations.AddConstraint(
            model_name="trustchain",
            constraint=models.UniqueConstraint(fields=("org", "soul"), name="one_trust_chain"),
        ),
        migrations.AddConstraint(
            model_name="trustchain",
            constraint=orgs.constraints.OrgPolicy(name="souls_trustchain_policy"),
        ),
        migrations.AddConstraint(
            model_name="trustchain",
            constraint=models.UniqueConstraint(
                fields=("org", "id"), name="souls_trustchain_org_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="trustchain",
            constraint=orgs.constraints.SameOrgReference(
                field="key", name="souls_trustchain_key_fk", when_deleted="protect"
            ),
        ),
        migrations.AddConstraint(
            model_name="trustchain",
            constraint=orgs.constraints.SameOrgReference(
                field="soul", name="souls_trustchain_soul_fk", when_deleted="protect"
            ),
        ),
        migrations.AddIndex(
            model_name="chainentry",
            index=models.Index(fields=["org", "chain", "timestamp", "seq"], name="chain_by_time"),
        ),
        migrations.AddConstraint(
            model_name="chainentry",
            constraint=orgs.constraints.OrgPolicy(name="souls_chainentry_policy"),
        ),
        migrations.AddConstraint(
            model_name="chainentry",
            constraint=orgs.constraints.SameOrgReference(
                field="chain", name="souls_chainentry_chain_fk", when_deleted="protect"
            ),
        ),
    ]
