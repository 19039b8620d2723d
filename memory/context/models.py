from django.contrib.postgres.fields import ArrayField
from django.db import models

from memory.models import Memory
from orgs.encryption.fields import EncryptedBytes
from orgs.models import Entity, OrgForeignKey, Person, TenantModel
from souls.models import Soul


class Call(Entity):
    """One context, sent on by the gateway or handed back. It holds ids and counts, and no text.

    Its id is its receipt's.
    """

    class Door(models.TextChoices):
        GATEWAY = "gateway"
        CONTEXT = "context"

    key_parents = ("soul", "person")

    soul = OrgForeignKey(Soul, related_name="+")
    person = OrgForeignKey(Person, null=True, related_name="+")
    stranger = models.TextField(
        blank=True, default="", help_text="A keyed digest of a `user_id` that named nobody yet."
    )
    conversation = models.TextField(blank=True, default="")
    door = models.TextField(choices=Door, default=Door.GATEWAY)
    actor = models.TextField()
    key_id = models.UUIDField(null=True)
    episode_id = models.UUIDField(null=True, help_text="The exchange, if it was observed.")
    used = models.PositiveIntegerField(null=True, help_text="How many memories were included.")
    found = models.PositiveIntegerField(null=True, help_text="How many were recalled, less pins.")
    request_digest = models.TextField(help_text="Keyed, so that it confirms no guess.")
    model = models.TextField()
    route = models.TextField()
    route_reason = models.TextField()
    status = models.PositiveSmallIntegerField()
    error = models.TextField(blank=True, help_text="Its kind.")
    milliseconds = models.PositiveIntegerField()
    tokens = models.BigIntegerField()
    observation = models.TextField(help_text="`observed`, or why the exchange was not.")
    receipt = models.JSONField(help_text="As `memory.context.schemas.context.Receipt`.")

    class Meta:
        indexes = [
            models.Index(fields=["org", "created_at", "id"], name="call_by_time"),
            models.Index(fields=["org", "request_digest"], name="call_by_request"),
            models.Index(fields=["org", "soul", "created_at"], name="call_by_soul"),
            models.Index(
                fields=["org", "stranger"],
                condition=~models.Q(stranger=""),
                name="call_by_stranger",
            ),
        ]


class StoredResponse(Entity):
    """A turn of the Responses API, which only the holder of its id can open."""

    key_parents = ("call",)

    call = OrgForeignKey(Call, related_name="+")
    thread = models.UUIDField()
    previous_id = models.UUIDField(null=True, help_text="The call that it goes on from.")
    memory_ids = ArrayField(models.UUIDField(), help_text="It is erased with any of these.")
    sealed = EncryptedBytes()

    class Meta:
        indexes = [models.Index(fields=["org", "thread"], name="response_by_thread")]


class Feedback(Entity):
    """One person's rating of an answer or of a memory. Their comment is in its lesson."""

    class Thumb(models.TextChoices):
        UP = "up"
        DOWN = "down"

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    person = OrgForeignKey(Person, null=True, related_name="+")
    actor = models.TextField()
    receipt_id = models.UUIDField(null=True, help_text="No key, as it outlasts the call.")
    memory = OrgForeignKey(Memory, null=True, related_name="+")
    rating = models.TextField(choices=Thumb)
    used_memory = models.BooleanField()
    lesson = OrgForeignKey(Memory, when_deleted="clear", null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["org", "receipt_id", "memory", "person", "actor"],
                nulls_distinct=False,
                name="one_feedback",
            )
        ]
        indexes = [
            models.Index(fields=["org", "created_at", "id"], name="feedback_by_time"),
            models.Index(fields=["org", "soul", "created_at"], name="feedback_by_soul"),
        ]


class Vote(TenantModel):
    """What one piece of feedback says of one memory."""

    pk = models.CompositePrimaryKey("org", "memory", "feedback")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    feedback = OrgForeignKey(Feedback, related_name="+")
    weight = models.FloatField()
    # From the feedback, so that weighing a memory's votes reads one table.
    actor = models.TextField()
    voter = models.TextField(help_text="The person, by random id; for nobody, the actor.")


class Merit(TenantModel):
    """A memory's votes as one number, kept so that recall need not count them."""

    pk = models.CompositePrimaryKey("org", "memory")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    value = models.FloatField()
