"""What has been heard and read, what facts claim, and the graph."""

from django.db import models

from memory.facts.statements import Typed
from memory.models import Memory, Space
from orgs.encryption.fields import EncryptedBytes, EncryptedText, KeyedDigest
from orgs.models import OrgForeignKey, TenantModel


class Claim(TenantModel):
    """Marks a fact as drawn from episodes, and holds what a rule read in it."""

    key_parents = ("memory",)

    pk = models.CompositePrimaryKey("org", "memory")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    space_id = models.UUIDField()
    speaker = models.TextField(help_text="The subject's node in the graph.")
    attribute = models.TextField(help_text="Blank, as are the next two, unless a rule read it.")
    value = EncryptedText()
    key = EncryptedText(help_text="The value's terms.")
    is_negated = models.BooleanField()
    is_firm = models.BooleanField(help_text="Sure enough to replace another.")
    stated_at = models.DateTimeField(help_text="When it was last said.")

    class Meta:
        indexes = [
            models.Index(fields=["org", "space_id", "speaker", "attribute"], name="claim_lookup")
        ]

    @property
    def typed(self) -> Typed:
        return Typed(self.attribute, self.value, self.is_negated, self.is_firm)


class Heard(TenantModel):
    """Says that some messages have been observed, so that sending them again adds nothing.

    It outlives the episode, or a transcript that is sent again would undo a `forget`.
    """

    pk = models.CompositePrimaryKey("org", "space", "digest")
    space = OrgForeignKey(Space, related_name="+", db_index=False)
    digest = models.UUIDField(help_text="Keyed, so that it confirms no guess.")


class Mention(TenantModel):
    """A node of the graph is all the mentions that have its key."""

    key_parents = ("memory",)

    pk = models.CompositePrimaryKey("org", "memory", "key_digest")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    space_id = models.UUIDField()
    key = EncryptedText()
    key_digest = KeyedDigest("key")
    name = EncryptedText()
    kind = EncryptedText()

    class Meta:
        indexes = [models.Index(fields=["org", "space_id", "key_digest"], name="mention_lookup")]

    @property
    def space(self) -> Space:
        return self.memory.space


class Edge(TenantModel):
    """One memory's word that two nodes are related, and from when to when."""

    key_parents = ("memory",)

    pk = models.CompositePrimaryKey(
        "org", "memory", "source_digest", "relation_digest", "target_digest"
    )
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    space_id = models.UUIDField()
    source = EncryptedText()
    relation = EncryptedText()
    target = EncryptedText()
    source_digest = KeyedDigest("source")
    relation_digest = KeyedDigest("relation")
    target_digest = KeyedDigest("target")
    valid_from = models.DateTimeField()
    valid_to = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["org", "space_id", "source_digest"], name="edge_from"),
            models.Index(fields=["org", "space_id", "target_digest"], name="edge_to"),
        ]

    @property
    def space(self) -> Space:
        return self.memory.space


class Reading(TenantModel):
    """How far an observed episode has been read for facts."""

    class Stage(models.TextChoices):
        NEW = "new"
        OLD = "old", "Format 1's rules read it, and their facts are still to be checked"
        CLASSIFIED = "classified", "Read with no model"
        QUEUED = "queued", "Read with no model, and waiting for one"
        DONE = "done"

    pk = models.CompositePrimaryKey("org", "memory")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    space_id = models.UUIDField()
    stage = models.TextField(choices=Stage, default=Stage.NEW)
    facts = models.PositiveSmallIntegerField(
        default=0, help_text="How many cited it. If fewer do now, someone has forgotten one."
    )

    class Meta:
        indexes = [
            models.Index(
                fields=["org", "stage", "space_id", "memory"],
                condition=~models.Q(stage="done"),
                name="reading_unfinished",
            )
        ]


class Meaning(TenantModel):
    """A fact's vector from the multilingual encoder. It is made again whenever it is missing."""

    key_parents = ("memory",)

    pk = models.CompositePrimaryKey("org", "memory")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    vector = EncryptedBytes()
