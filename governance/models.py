from django.db import models

from orgs.models import Entity, OrgForeignKey
from souls.models import Soul


class Checkpoint(Entity):
    """Where the journal and each chain ended, signed. It is worth most kept somewhere else."""

    statement = models.TextField(help_text="Canonical JSON, exactly as it was signed.")
    public_key = models.TextField()
    signature = models.TextField()


class SavedQuestion(Entity):
    """One that a rehearsal of any change to the soul asks by default."""

    soul = OrgForeignKey(Soul, related_name="+")
    position = models.PositiveSmallIntegerField()
    text = models.TextField()
