"""What a soul has learnt of itself in one space."""

from datetime import datetime

from django.db import models

from memory.learning.levels import Standing
from memory.models import Memory, Space
from orgs.encryption.fields import EncryptedText, KeyedDigest
from orgs.models import Entity, OrgForeignKey, TenantModel


class Learnt(Entity):
    key_parents = ("space",)

    space = OrgForeignKey(Space, related_name="+", db_index=False)
    anchor = OrgForeignKey(
        Memory,
        null=True,
        related_name="+",
        help_text="The memory that its words came from; null if they are the soul's or our own.",
    )

    class Meta:
        abstract = True


class Skill(Learnt):
    key = EncryptedText()
    key_digest = KeyedDigest("key")
    name = EncryptedText()
    level = models.PositiveSmallIntegerField(default=1)
    xp = models.PositiveIntegerField(default=0, help_text="As it was when last used.")
    xp_to_next = models.PositiveIntegerField(default=100)
    last_used_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "space", "key_digest"], name="one_skill")
        ]

    def standing_at(self, now: datetime) -> Standing:
        return Standing(self.level, self.xp, self.xp_to_next).after(now - self.last_used_at)


class SelfImage(Learnt):
    """Something that the soul finds itself doing."""

    domain = EncryptedText()
    domain_digest = KeyedDigest("domain")
    evidence = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "space", "domain_digest"], name="one_self_image")
        ]


class Insight(Learnt):
    """What the latest reflection concluded."""

    text = EncryptedText()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "space"], name="one_insight")]


class Event(Learnt):
    """A general event: a run of episodes on one theme."""

    space = OrgForeignKey(Space, related_name="+")
    theme = EncryptedText()


class EventEpisode(TenantModel):
    pk = models.CompositePrimaryKey("org", "memory")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    event = OrgForeignKey(Event, related_name="episodes")


class Evaluation(Entity):
    """Scores only, with none of the words that were scored."""

    space = OrgForeignKey(Space, related_name="+", db_index=False)
    rubric = models.TextField()
    score = models.FloatField()
    criteria = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["org", "space", "created_at"], name="evaluation_by_time")]
