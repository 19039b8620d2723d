"""What the heartbeat keeps of a whole soul: counts and verdicts, and nobody's words."""

from django.db import models

from memory.learning.models import Run
from orgs.models import Entity, OrgForeignKey
from souls.models import Soul


class Pulse(Entity):
    """When a soul's checks last ran. Whoever plans a beat holds its lock."""

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    beat_at = models.DateTimeField(null=True)
    shadow_at = models.DateTimeField(null=True)
    growth_at = models.DateTimeField()
    growth_version = models.PositiveIntegerField(help_text="What the next comparison starts from.")
    seed_failures = models.PositiveSmallIntegerField(default=0, help_text="The model's, in a row.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "soul"], name="one_pulse")]


class Beat(Entity):
    """One heartbeat. What it did in a space is in its run's part, for that space's readers."""

    class Check(models.TextChoices):
        SELF = "self", "Upkeep"
        PROPOSAL = "proposal", "Open proposals"
        RELATIONSHIP = "relationship", "People"
        DREAM = "dream", "Ideas and interests"
        GROWTH = "growth", "Growth or drift"
        SHADOW = "shadow", "Contradictions"
        CONNECTION = "connection", "Connections"

    class Outcome(models.TextChoices):
        """In order of weight: a check shows the last that any of its work had."""

        OK = "ok", "Nothing to do"
        UPDATED = "updated"
        WRITTEN = "written", "Something new"
        CONTACT = "contact", "Will get in touch"
        ATTENTION = "attention", "Needs attention"

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    run = OrgForeignKey(Run, when_deleted="clear", null=True, related_name="+")
    trigger = models.TextField(choices=Run.Trigger)
    checks = models.JSONField(help_text="For each that was due, its outcome and notes.")

    class Meta:
        indexes = [
            models.Index(fields=["org", "soul", "created_at"], name="beat_of_soul"),
            models.Index(fields=["org", "created_at"], name="beat_by_time"),
        ]


class GrowthReport(Entity):
    """A comparison of two versions. It names traits, and holds none of their text."""

    class Verdict(models.TextChoices):
        STEADY = "steady"
        GROWTH = "growth"
        DRIFT = "drift"

    class Severity(models.TextChoices):
        NORMAL = "normal"
        SIGNIFICANT = "significant"
        CRITICAL = "critical"

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    old_version = models.PositiveIntegerField()
    new_version = models.PositiveIntegerField()
    verdict = models.TextField(choices=Verdict, default=Verdict.STEADY)
    severity = models.TextField(choices=Severity, default=Severity.NORMAL)
    personality = models.JSONField(help_text="As it then was, for the chart.")
    changes = models.JSONField(default=list, help_text="As `schemas.heartbeat.JudgedChange`.")

    class Meta:
        indexes = [models.Index(fields=["org", "soul", "created_at"], name="growth_of_soul")]
