from hashlib import sha256
from typing import Any, ClassVar, Self

from django.contrib.postgres.fields import ArrayField
from django.db import models

from orgs.encryption.fields import EncryptedBytes, EncryptedJSON, EncryptedText
from orgs.encryption.queries import EncryptingManager, GatedManager
from orgs.models import Entity, Head, OrgForeignKey, Person, Record, Reviewable, Scoped
from soulkeep.lib.crypto import new_salt, salted_digest
from soulkeep.lib.gated import Gated

ROOT_ROLE = "root"
NEW_BOND = 50


def default_immutable_traits() -> list[str]:
    return ["core_values"]


class Temper(models.Model):
    """How a soul stands with one person; or, on the soul's own row, with nobody in particular."""

    class Mood(models.TextChoices):
        NEUTRAL = "neutral"
        CURIOUS = "curious"
        FOCUSED = "focused"
        TIRED = "tired"
        EXCITED = "excited"
        CONTEMPLATIVE = "contemplative"
        SATISFIED = "satisfied"
        CONCERNED = "concerned"

    mood = models.TextField(choices=Mood, default=Mood.NEUTRAL)
    valence = models.FloatField(default=0, help_text="Smoothed; 0 unless inferred.")
    energy = models.FloatField(default=100)
    social_battery = models.FloatField(default=100)
    focus = models.TextField(default="medium")
    focus_override = models.TextField(blank=True)
    recent_interactions = ArrayField(models.DateTimeField(), default=list)
    interaction_count = models.BigIntegerField(default=0)
    bond_strength = models.FloatField(default=NEW_BOND)

    class Meta:
        abstract = True


class Soul(Scoped, Temper, Gated):
    class Lifecycle(models.TextChoices):
        BORN = "born"
        ACTIVE = "active"
        DORMANT = "dormant"
        RETIRED = "retired"

    class Evolution(models.TextChoices):
        DISABLED = "disabled"
        SUPERVISED = "supervised"
        AUTONOMOUS = "autonomous"

    class Feature(models.TextChoices):
        HEARTBEAT = "heartbeat"
        FOLLOW_UPS = "follow_ups"
        REPLY_CHECKS = "reply_checks"

    # A change to any of these is a new `SoulVersion`.
    VERSIONED = (
        "name",
        "archetype",
        "role",
        "origin_story",
        "prime_directive",
        "core_values",
        "dna",
        "persona",
        "human",
        "skills",
        "lifecycle",
        "scopes",
        "evolution_mode",
        "immutable_traits",
        "features",
    )
    has_own_key = True

    # Its temper is how it is now, not who it is.
    open_fields = frozenset(field.name for field in Temper._meta.fields)

    did = models.TextField()
    name = models.TextField()
    archetype = EncryptedText(blank=True)
    role = models.TextField(blank=True)
    origin_story = EncryptedText(blank=True)
    prime_directive = EncryptedText(blank=True)
    core_values = EncryptedJSON(default=list)
    axioms = EncryptedJSON(default=list)
    dna = EncryptedJSON()
    persona = EncryptedText(blank=True)
    human = EncryptedText(blank=True, help_text="For those with no `Relationship.human`.")
    skills = EncryptedJSON(default=list)
    seed_domains = EncryptedJSON(default=dict)
    template = models.TextField(blank=True)
    lifecycle = models.TextField(choices=Lifecycle, default=Lifecycle.ACTIVE)
    evolution_mode = models.TextField(choices=Evolution, default=Evolution.SUPERVISED)
    immutable_traits = ArrayField(models.TextField(), default=default_immutable_traits)
    version = models.PositiveIntegerField(default=0)
    features = ArrayField(
        models.TextField(choices=Feature), default=list, db_default=[], help_text="Opted in to."
    )

    objects: ClassVar[GatedManager[Self]] = GatedManager()
    ungated = EncryptingManager["Soul"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "did"], name="soul_did"),
            models.UniqueConstraint(
                fields=["org"], condition=models.Q(role=ROOT_ROLE), name="one_root_soul"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def scope(self) -> str:
        return self.scopes[0]

    @property
    def snapshot(self) -> dict[str, Any]:
        fields = {field: getattr(self, field) for field in self.VERSIONED}
        # Left out when there are none, as in the versions whose digests chains already hold.
        return fields | {"axioms": self.axioms} if self.axioms else fields

    @property
    def is_root(self) -> bool:
        return self.role == ROOT_ROLE


class SoulVersion(Entity):
    withheld_privileges = ("UPDATE",)  # Erasure may delete one, but nothing can change one.

    key_parents = ("soul",)

    soul = OrgForeignKey(Soul, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    change = models.TextField()
    actor = models.TextField()
    snapshot = EncryptedJSON()
    salt = EncryptedBytes(default=new_salt)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "soul", "number"], name="soul_version_number")
        ]


class Mutation(Reviewable):
    """A proposed change to one trait. For `human`, to the text about `person`."""

    key_parents = ("soul", "person")

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    trait = models.TextField()
    old_value = EncryptedJSON()
    new_value = EncryptedJSON()
    evidence = ArrayField(models.UUIDField(), default=list, help_text="Memories' public ids.")

    class Meta:
        indexes = [
            models.Index(fields=["org", "soul", "status"], name="mutation_of_soul"),
            models.Index(fields=["org", "status", "created_at"], name="mutation_queue"),
        ]


class Relationship(Entity, Temper):
    """What a soul holds about one person, apart from memories. Only that person sees it."""

    key_parents = ("soul", "person")

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    person = OrgForeignKey(Person, related_name="+")
    human = EncryptedText(blank=True, help_text="The core memory's `human` text.")
    rapport = EncryptedJSON(default=dict, help_text="As `souls.rapport.Rapport`.")
    salt = EncryptedBytes(default=new_salt)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "soul", "person"], name="one_relationship")
        ]

    @property
    def human_digest(self) -> str:
        return salted_digest(bytes(self.salt), [str(self.person_id), self.human])


class TrustChain(Head):
    # Repeats the soul's lifecycle on the row that writers lock, so none can slip in afterwards.
    soul_is_retired = models.BooleanField(default=False)
    signs_marks = models.BooleanField(
        default=False, db_default=False, help_text="Not until a chain of format 1 has caught up."
    )
    soul = OrgForeignKey(Soul, when_deleted="protect", related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "soul"], name="one_trust_chain")]


class ChainEntry(Record):
    pk = models.CompositePrimaryKey("org", "chain", "seq")
    chain = OrgForeignKey(
        TrustChain, when_deleted="protect", related_name="entries", db_index=False
    )
    actor_did = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["org", "chain", "timestamp", "seq"], name="chain_by_time")]

    def signed_fields(self) -> dict[str, object]:
        return super().signed_fields() | {"actor_did": self.actor_did}


class Segment(Entity):
    """A chain that came in a file and cannot be continued. It is kept byte for byte."""

    withheld_privileges = ("UPDATE", "DELETE")

    soul = OrgForeignKey(Soul, related_name="segments", db_index=False)
    number = models.PositiveIntegerField()
    public_key = models.TextField(blank=True)
    compressed = models.BinaryField(help_text="The file, in gzip; empty if only a key came.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "soul", "number"], name="segment_number")
        ]

    @property
    def digest(self) -> str:
        return sha256(self.public_key.encode() + bytes(self.compressed)).hexdigest()


class OrgTemplate(Entity):
    """One of an org's own role templates, kept as it was written."""

    slug = models.TextField()
    source = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "slug"], name="template_slug")]
