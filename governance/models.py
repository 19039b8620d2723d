from django.db import models

from memory.models import Document
from orgs.encryption.fields import EncryptedText
from orgs.models import Entity, OrgForeignKey
from souls.models import Soul


class Checkpoint(Entity):
    """Where the journal and each chain ended, signed. It is worth most kept somewhere else."""

    statement = models.TextField(help_text="Canonical JSON, exactly as it was signed.")
    public_key = models.TextField()
    signature = models.TextField()
    anchor = models.JSONField(null=True, help_text="As `governance.schemas.Anchor`.")


class SavedQuestion(Entity):
    """One that a rehearsal of any change to the soul asks by default."""

    key_parents = ("soul",)

    soul = OrgForeignKey(Soul, related_name="+")
    position = models.PositiveSmallIntegerField()
    text = EncryptedText()


class KnowledgeSource(Entity):
    """Where some of a soul's documents come from. They are those whose ids have its `prefix`."""

    class Kind(models.TextChoices):
        FOLDER = "folder"
        S3 = "s3"
        WEBSITE = "website"

    ID_MARK = "source:"

    soul = OrgForeignKey(Soul, related_name="+")
    name = models.TextField()
    kind = models.TextField(choices=Kind)
    scope = models.TextField()
    address = models.TextField(blank=True)
    endpoint = models.TextField(blank=True)
    region = models.TextField(blank=True)
    sealed_credentials = models.BinaryField(null=True)
    base_url = models.TextField(blank=True)
    pictures = models.BooleanField(default=False)
    every_hours = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True)
    is_requested = models.BooleanField(default=False, help_text="Its job is to list it afresh.")
    may_empty = models.BooleanField(default=False, help_text="For the sync that is requested.")
    robots = models.TextField(blank=True, help_text="The site's robots.txt, as last listed.")
    sync_id = models.UUIDField(null=True, help_text="The only sync that may write, if any.")
    counts = models.JSONField(default=dict, help_text="Of that sync, or else of the last.")
    synced_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True, help_text="Why the last sync stopped as a whole.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "soul", "name"], name="source_name")]

    @property
    def prefix(self) -> str:
        return f"{self.ID_MARK}{self.name}/"


class SourceFile(Entity):
    """What a sync knows of one file or page. It goes with its document, as its path may tell."""

    class State(models.TextChoices):
        DUE = "due"
        DONE = "done"
        FAILED = "failed"
        GONE = "gone"

    source = OrgForeignKey(KnowledgeSource, related_name="files", db_index=False)
    document = OrgForeignKey(Document, null=True, related_name="+")
    path = models.TextField()
    state = models.TextField(choices=State)
    stamp = models.TextField(blank=True, help_text="What its listing says, which changes with it.")
    digest = models.TextField(blank=True, help_text="Of the bytes last taken.")
    validators = models.JSONField(default=dict, help_text="Headers that ask if it has changed.")
    error = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "source", "path"], name="source_path")
        ]
        indexes = [models.Index(fields=["org", "source", "state"], name="source_file_state")]
