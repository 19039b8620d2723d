from datetime import UTC
from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from pgvector.django import HalfVectorField

from common.crypto import new_salt, salted_digest
from orgs.models import Entity, OrgForeignKey, Person, Scoped, TenantModel
from souls.models import Soul

SEMANTIC = "semantic"
BUILT_IN_LAYERS = ("episodic", SEMANTIC, "procedural", "social")
DEFAULT_DOMAIN = "default"
# Memories that may be withheld from someone who can see their space.
UNUSUAL = ~models.Q(state="active") | ~models.Q(visibility="public")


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


class Document(Entity):
    """A text that was given to a soul. Only its passages are kept, as memories."""

    space = OrgForeignKey(Space, related_name="+", db_index=False)
    title = models.TextField()
    title_key = models.TextField(help_text="The title, without case: a new version has the same.")
    file_name = models.TextField(blank=True)
    version = models.PositiveIntegerField(default=0)
    pages = models.PositiveIntegerField(null=True)
    passage_count = models.PositiveIntegerField(default=0)
    updated_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "space", "title_key"], name="document_title")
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

    class Visibility(models.TextChoices):
        PUBLIC = "public"
        BONDED = "bonded"
        PRIVATE = "private"

    # Compact for the indexes, and never shown: it counts every org's writes.
    id = models.BigAutoField(primary_key=True)
    public_id = models.UUIDField(default=uuid4, editable=False)
    space = OrgForeignKey(Space, related_name="+", db_index=False)
    subject = OrgForeignKey(
        Person, null=True, related_name="+", db_index=False, help_text="Whom a shared one is about."
    )
    document = OrgForeignKey(Document, null=True, related_name="passages", db_index=False)
    content = models.TextField()
    layer = models.TextField()
    domain = models.TextField()
    state = models.TextField(choices=State, default=State.ACTIVE)
    visibility = models.TextField(choices=Visibility, default=Visibility.PUBLIC)
    importance = models.PositiveSmallIntegerField()
    confidence = models.FloatField()
    emotion = models.TextField(blank=True)
    speaker = models.TextField(blank=True)
    conversation = models.TextField(blank=True)
    entities = ArrayField(models.TextField(), default=list)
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
            models.Index(fields=["org", "space", "occurred_at"], name="memory_by_time"),
            models.Index(
                fields=["org", "space", "conversation", "occurred_at", "id"],
                condition=~models.Q(conversation=""),
                name="memory_turns",
            ),
            models.Index(fields=["org", "space"], condition=UNUSUAL, name="memory_unusual"),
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
            models.Index(
                fields=["org", "document"],
                condition=models.Q(document__isnull=False),
                name="memory_of_document",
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
    """The vector of one passage of a memory. Vectors of different models are never compared."""

    pk = models.CompositePrimaryKey("org", "memory", "model", "part")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    model = models.TextField(db_collation="C")
    part = models.PositiveSmallIntegerField()
    space_id = models.UUIDField()
    vector = HalfVectorField()
    # A sixteenth of the vector's size, and in the index, so a large space is scanned quickly.
    signs = models.BinaryField()
    # Rises in order of commit, so that a reader can ask for what is new to it.
    batch = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(
                fields=["org", "space_id", "model", "batch"],
                include=["memory", "signs"],
                name="embedding_lookup",
            )
        ]


class Unembedded(TenantModel):
    """A memory that waits for its vector."""

    pk = models.CompositePrimaryKey("org", "memory")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    soul_id = models.UUIDField()

    class Meta:
        indexes = [models.Index(fields=["org", "soul_id", "memory"], name="unembedded_of_soul")]


class Usage(TenantModel):
    """How often a memory has been recalled. Apart from it, as it changes so much more."""

    pk = models.CompositePrimaryKey("org", "memory")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    uses = models.BigIntegerField()
    last_used_at = models.DateTimeField()


class IndexState(Entity):
    """What one of an org's indexes is built with, and how far a rebuild has got."""

    class Index(models.TextChoices):
        WORDS = "words"
        VECTORS = "vectors"

    index = models.TextField(choices=Index)
    built_with = models.TextField(help_text="A language, or an embedder's name.")
    rebuilt_up_to = models.BigIntegerField(null=True, help_text="A memory's id; null when done.")
    last_batch = models.BigIntegerField(default=0, help_text="See `Embedding.batch`.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "index"], name="one_index_state")]
