from django.db import models
from django.utils import timezone

from orgs.encryption.fields import EncryptedJSON
from orgs.models.base import Entity
from orgs.models.orgs import Org


class Job(Entity):
    """Work to do later, written in the transaction that needs it."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    kind = models.TextField()
    subject_id = models.UUIDField(help_text="What the job works on, such as a soul.")
    soul_id = models.UUIDField(null=True, help_text="For showing, where the subject will not last.")
    creator = models.TextField(blank=True)
    status = models.TextField(choices=Status, default=Status.QUEUED)
    # When a queued job may start, or when a running job's lease ends: either way, when a worker
    # may next take it.
    due_at = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True)
    # Asked for again since its run began, so that run may have missed something.
    run_again = models.BooleanField(default=False)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)
    is_cancelled = models.BooleanField(default=False, help_text="It then counts as failed.")
    result = EncryptedJSON(null=True)
    progress = models.JSONField(null=True, help_text="As `soulkeep.lib.progress.Progress`.")
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["org", "kind", "subject_id"],
                condition=models.Q(finished_at=None),
                name="one_open_job",
            )
        ]
        indexes = [models.Index(fields=["org", "created_at"], name="job_age")]


class DueJob(models.Model):
    """A global, content-free list of open jobs, so that the sweep need not visit every org."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    org = models.ForeignKey(Org, models.CASCADE, related_name="+", db_index=False)
    due_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["org", "due_at"], name="due_in_org")]
