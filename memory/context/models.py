from django.db import models

from orgs.models import Entity, OrgForeignKey, Person
from souls.models import Soul


class Call(Entity):
    """One request through the gateway. It holds ids and counts, and no text."""

    soul = OrgForeignKey(Soul, related_name="+")
    person = OrgForeignKey(Person, null=True, related_name="+")
    actor = models.TextField()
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
        ]
