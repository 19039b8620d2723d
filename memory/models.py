from datetime import UTC
from uuid import uuid4

from django.db import models
from pgvector.django import HalfVectorField

from common.crypto import new_salt, salted_digest
from orgs.models import OrgForeignKey, Person, Scoped, TenantModel
from souls.models import Soul

SEMANTIC = "semantic"
BUILT_IN_LAYERS = ("episodic", SEMANTIC, "procedural", "social")
DEFAULT_DOMAIN = "default"


class Space(Scoped):
    """The unit of privacy: one person's memory in a soul, or what is shared with some scopes."""

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    owner = OrgForeignKey(Person, null=True, related_name="+")
    # BM25's statistics, kept for each space so that no hidden space can sway a score.
    memory_count = models.BigIntegerField(default=0)
    term_count = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["org", "soul", "owner", "scopes"], nulls_distinct=False, name="one_space"
            ),
            models.CheckConstraint(
                condition=models.Q(owner__isnull=False, scopes=[])
                | (models.Q(owner=None) & ~models.Q(scopes=[])),
                name="space_is_personal_or_shared",
            ),
        ]


class Memory(TenantModel):
    class State(models.TextChoices):
        ACTIVE = "active"
        PENDING_REVIEW = "pending_review"
        REJECTED = "rejected"
        QUARANTINED = "quarantined"
        SUPERSEDED = "superseded"
        RETIRED = "retired"
        EXPIRED = "expired"

    # Compact for the indexes, and never shown: it counts every org's writes.
    id = models.BigAutoField(primary_key=True)
    public_id = models.UUIDField(default=uuid4, editable=False)
    space = OrgForeignKey(Space, related_name="+", db_index=False)
    subject = OrgForeignKey(
        Person, null=True, related_name="+", db_index=False, help_text="Whom a shared one is about."
    )
    content = models.TextField()
    layer = models.TextField()
    domain = models.TextField()
    state = models.TextField(choices=State, default=State.ACTIVE)
    importance = models.PositiveSmallIntegerField()
    confidence = models.FloatField()
    emotion = models.TextField(blank=True)
    speaker = models.TextField(blank=True)
    conversation = models.TextField(blank=True)
    occurred_at = models.DateTimeField()
    recorded_at = models.DateTimeField()
    metadata = models.JSONField(default=dict)
    fingerprint = models.UUIDField(null=True, help_text="Equal for duplicate semantic memories.")
    salt = models.BinaryField(default=new_salt)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "public_id"], name="memory_public_id"),
            models.CheckConstraint(
                condition=models.Q(importance__range=(1, 10), confidence__range=(0, 1)),
                name="memory_ranges",
            ),
        ]
        indexes = [
            models.Index(fields=["org", "space", "id"], name="memory_in_space"),
            models.Index(
                fields=["org", "fingerprint"],
                condition=models.Q(fingerprint__isnull=False),
                name="memory_fingerprint",
            ),
            models.Index(
                fields=["org", "subject"],
                condition=models.Q(subject__isnull=False),
                name="memory_subject",
            ),
        ]

    @property
    def digest(self) -> str:
        """What the trust chain holds in place of the memory."""
        signed = {
            "id": str(self.public_id),
            "space": str(self.space_id),
            "content": self.content,
            "layer": self.layer,
            "domain": self.domain,
            "speaker": self.speaker,
            "occurred_at": self.occurred_at.astimezone(UTC).isoformat(),
        }
        return salted_digest(bytes(self.salt), signed)


class Posting(TenantModel):
    """One term of one memory. Row-level security rules out a GIN index, but not this B-tree."""

    pk = models.CompositePrimaryKey("org", "memory", "term")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    term = models.TextField(db_collation="C")
    frequency = models.PositiveSmallIntegerField()
    # Copied from the memory, so that scoring reads nothing but the index.
    space_id = models.UUIDField()
    length = models.PositiveSmallIntegerField()

    class Meta:
        indexes = [
            models.Index(
                fields=["org", "space_id", "term"],
                include=["memory", "frequency", "length"],
                name="posting_lookup",
            )
        ]


class Embedding(TenantModel):
    """A memory's vector under one model. Vectors of different models are never compared."""

    pk = models.CompositePrimaryKey("org", "memory", "model")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    model = models.TextField(db_collation="C")
    space_id = models.UUIDField()
    vector = HalfVectorField()

    class Meta:
        indexes = [models.Index(fields=["org", "space_id", "model"], name="embedding_lookup")]


class Unembedded(TenantModel):
    """A memory that waits for its vector."""

    pk = models.CompositePrimaryKey("org", "memory")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    soul_id = models.UUIDField()

    class Meta:
        indexes = [models.Index(fields=["org", "soul_id", "memory"], name="unembedded_of_soul")]
