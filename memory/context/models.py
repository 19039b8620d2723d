from django.db import models

from orgs.models import Entity, OrgForeignKey, Person
from souls.models import Soul


class Call(Entity):
    """One context, sent on by the gateway or handed back. It holds ids and counts, and no text.

    Its id is its receipt's.
    """

    class Door(models.TextChoices):
        GATEWAY = "gateway"
        CONTEXT = "context"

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
