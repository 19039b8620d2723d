"""When souls reflect, dream and archive, and what came of each time."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from memory.models import Memory, Space
from orgs.encryption.fields import EncryptedJSON
from orgs.models import Entity, OrgForeignKey, TenantModel
from souls.models import Soul


class Routine(models.TextChoices):
    REFLECT = "reflect"
    DREAM = "dream"
    ARCHIVE = "archive"
    SNAPSHOT = "snapshot", "Archive the whole soul"
    CHART = "chart", "Rebuild the graph"
    HEARTBEAT = "heartbeat"
    CONSOLIDATE = "consolidate", "Condense the seed"
    FOLLOW_UP = "follow_up", "Raise follow-ups"


class Schedule(Entity):
    """For one soul; or with none, for each soul that has no schedule of its own."""

    soul = OrgForeignKey(Soul, null=True, related_name="+")
    routine = models.TextField(choices=Routine)
    cron = models.TextField(blank=True)
    after_exchanges = models.PositiveIntegerField(null=True)
    idle_minutes = models.PositiveIntegerField(null=True)
    counted_from = models.DateTimeField(
        default=timezone.now, help_text="When its cron line last fired, or was set."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["org", "soul", "routine"], nulls_distinct=False, name="one_schedule"
            )
        ]


class Backlog(TenantModel):
    """How far a routine has got in a space. It changes only under the space's lock."""

    pk = models.CompositePrimaryKey("org", "space", "routine")
    space = OrgForeignKey(Space, related_name="+", db_index=False)
    routine = models.TextField(choices=Routine)
    reached = models.BigIntegerField(default=0, help_text="A memory's id.")
    exchanges = models.PositiveIntegerField(default=0, help_text="Observed since it last ran.")
    last_exchange_at = models.DateTimeField(null=True)


class Run(Entity):
    class Trigger(models.TextChoices):
        REQUEST = "request"
        SCHEDULE = "schedule"
        VOLUME = "volume"
        IDLENESS = "idleness"

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    routine = models.TextField(choices=Routine)
    trigger = models.TextField(choices=Trigger, default=Trigger.REQUEST)
    creator = models.TextField(blank=True)
    is_dry = models.BooleanField(default=False)
    since = models.DateTimeField(null=True)
    archives = models.BooleanField(default=True)
    synthesizes = models.BooleanField(default=True)
    proposals = ArrayField(models.UUIDField(), default=list)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["org", "soul", "created_at"], name="run_by_time")]


class Part(Entity):
    """A run's work in one space. A reader is shown the parts whose spaces they may see."""

    key_parents = ("space",)

    run = OrgForeignKey(Run, related_name="parts", db_index=False)
    space = OrgForeignKey(Space, related_name="+")
    stage = models.PositiveSmallIntegerField(default=0)
    reached = models.BigIntegerField(default=0, help_text="A memory's id.")
    steps = models.PositiveIntegerField(
        default=0, help_text="Tells a worker that it was overtaken."
    )
    is_done = models.BooleanField(default=False)
    tallies = models.JSONField(default=dict)
    model_outcome = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["org", "run", "is_done"], name="part_of_run")]


class Finding(Entity):
    key_parents = ("part",)

    part = OrgForeignKey(Part, related_name="findings")
    anchor = OrgForeignKey(Memory, null=True, related_name="+", help_text="As `Learnt.anchor`.")
    kind = models.TextField()
    details = EncryptedJSON()
