from django.db import models

from orgs.models import Entity


class Checkpoint(Entity):
    """Where the journal and each chain ended, signed. It is worth most kept somewhere else."""

    statement = models.TextField(help_text="Canonical JSON, exactly as it was signed.")
    public_key = models.TextField()
    signature = models.TextField()
