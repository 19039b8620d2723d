"""What passes between a soul and one person. Only that person sees it."""

from django.db import models

from memory.inner_life.models.spaces import Theme
from memory.models import Memory, Space
from orgs.encryption.fields import EncryptedText
from orgs.models import Entity, OrgForeignKey, Person
from souls.models import Soul


class Outreach(Entity):
    """A person's consent to follow-ups from a soul, and how those have gone."""

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    person = OrgForeignKey(Person, related_name="+")
    is_enabled = models.BooleanField(default=False)
    time_zone = models.TextField(blank=True, help_text="By default, the org's.")
    from_hour = models.PositiveSmallIntegerField(default=9)
    until_hour = models.PositiveSmallIntegerField(default=17)
    engagement = models.FloatField(default=0.5)
    unanswered = models.PositiveIntegerField(default=0, help_text="In a row.")
    weights = models.JSONField(default=dict, help_text="By kind, from the person's ratings.")
    next_at = models.DateTimeField(null=True, help_text="Null while there is nothing to raise.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "soul", "person"], name="one_outreach")
        ]
        indexes = [models.Index(fields=["org", "next_at"], name="outreach_due")]


class FollowUpKind(models.TextChoices):
    THOUGHT = "share_thought", "A topic that went quiet"
    QUESTION = "ask_question", "A question"
    IDEA = "dream_share", "An idea"
    RECHECK = "memory_reflect", "Checking an old fact"
    OVERDUE = "overdue_item", "Something overdue"


class FollowUp(Entity):
    Kind = FollowUpKind

    class Rating(models.TextChoices):
        HELPFUL = "helpful"
        UNHELPFUL = "unhelpful"

    key_parents = ("anchor",)

    space = OrgForeignKey(Space, related_name="+", db_index=False)
    anchor = OrgForeignKey(Memory, related_name="+", help_text="The memory that it is about.")
    other = OrgForeignKey(Memory, null=True, related_name="+", help_text="If it quotes two.")
    theme = OrgForeignKey(Theme, when_deleted="clear", null=True, related_name="+")
    kind = models.TextField(choices=FollowUpKind)
    text = EncryptedText()
    answered_at = models.DateTimeField(null=True)
    rating = models.TextField(choices=Rating, blank=True)

    class Meta:
        indexes = [models.Index(fields=["org", "space", "created_at"], name="follow_up_by_time")]


class ReplyCheck(Entity):
    """A reply that a check found fault with. It holds counts, and none of the reply."""

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    person = OrgForeignKey(Person, null=True, related_name="+")
    actor = models.TextField()
    contradicted = models.PositiveSmallIntegerField()
    unsupported = models.PositiveSmallIntegerField()
    hollowness = models.FloatField()

    class Meta:
        indexes = [
            models.Index(fields=["org", "soul", "person", "created_at"], name="reply_check_by_time")
        ]
