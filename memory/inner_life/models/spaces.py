"""What the heartbeat makes of one space."""

from datetime import timedelta

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memory.models import Memory, Review, Space
from orgs.encryption.fields import EncryptedJSON, EncryptedText
from orgs.models import Entity, OrgForeignKey


class Theme(Entity):
    """A topic that dreams have found. It is an interest, and an idea in the garden."""

    class Stage(models.TextChoices):
        GROWING = "growing"
        HARVESTED = "harvested", "Proposed"
        COMPOSTED = "composted", "Set aside"

    key_parents = ("anchor",)

    DORMANT_AFTER = timedelta(days=30)

    space = OrgForeignKey(Space, related_name="+")
    anchor = OrgForeignKey(Memory, related_name="+", help_text="It has every word of `label`.")
    label = EncryptedText()
    dreams = models.PositiveIntegerField(default=0, help_text="Since it was last planted.")
    strength = models.FloatField(default=0, help_text="As it was when last seen.")
    last_seen_at = models.DateTimeField()
    is_dormant = models.BooleanField(default=False)
    stage = models.TextField(choices=Stage, default=Stage.GROWING)
    review = OrgForeignKey(Review, when_deleted="clear", null=True, related_name="+")


class ContradictionKind(models.TextChoices):
    MEMORIES = "memories", "Two memories disagree"
    AXIOM = "axiom", "A reply went against an axiom"
    TENSION = "tension", "A tension named at the founding"


class Contradiction(Entity):
    Kind = ContradictionKind

    class Status(models.TextChoices):
        OPEN = "open"
        SETTLED = "settled"
        RESOLVED = "resolved", "Resolved by itself"

    space = OrgForeignKey(Space, related_name="+")
    kind = models.TextField(choices=ContradictionKind)
    first = OrgForeignKey(Memory, related_name="+", db_index=False)
    second = OrgForeignKey(Memory, null=True, related_name="+", help_text="The later of two.")
    axiom_digest = models.TextField(blank=True)
    status = models.TextField(choices=Status, default=Status.OPEN)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["org", "first", "second"], nulls_distinct=False, name="one_contradiction"
            )
        ]


class Digest(Entity):
    """A model's condensing of a space, for seeds. Any word may have come from any source."""

    key_parents = ("space",)

    space = OrgForeignKey(Space, related_name="+", db_index=False)
    sources = ArrayField(models.UUIDField(), help_text="Memories' public ids.")
    state = EncryptedJSON()
    lines = EncryptedJSON(help_text="Each has a `topic` and a `text`.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "space"], name="one_digest")]
