"""What is derived from memories so that they can be found."""

from django.db import models
from pgvector.django import HalfVectorField

from memory.models.memories import Memory
from orgs.models import Entity, OrgForeignKey, TenantModel


class Embedding(TenantModel):
    """The vector of one passage of a memory. Vectors of different models are never compared."""

    pk = models.CompositePrimaryKey("org", "memory", "model", "part")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    model = models.TextField(db_collation="C")
    part = models.PositiveSmallIntegerField()
    space_id = models.UUIDField()
    vector = HalfVectorField()
    is_masked = models.BooleanField(db_default=False, help_text="See `memory.masking`.")
    # Rises in order of commit, so that a reader can ask for what is new to it.
    batch = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["org", "space_id", "batch"], name="embedding_by_batch")]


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
        FACTS = "facts"

    index = models.TextField(choices=Index)
    built_with = models.TextField(help_text="A language, or an embedder's name.")
    rebuilt_up_to = models.BigIntegerField(null=True, help_text="A memory's id; null when done.")
    last_batch = models.BigIntegerField(default=0, help_text="See `Embedding.batch`.")
    dimensions = models.PositiveSmallIntegerField(null=True, help_text="Of the latest vectors.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "index"], name="one_index_state")]
