"""Reviews of memories, agents' decisions, and who read what."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memory.models.memories import Memory, Space
from orgs.encryption.fields import EncryptedJSON
from orgs.models import Entity, OrgForeignKey, Person, Reviewable


class Review(Reviewable):
    """Decides a memory that is `pending_review`; or for `core`, whether an active one is pinned."""

    class Kind(models.TextChoices):
        WRITE = "write"
        CORRECTION = "correction"
        SHARE = "share"
        PATTERN = "pattern"
        IDEA = "idea"
        CORE = "core"

    key_parents = ("memory", "person")

    memory = OrgForeignKey(Memory, related_name="+")
    kind = models.TextField(choices=Kind)

    class Meta:
        indexes = [models.Index(fields=["org", "status", "created_at"], name="review_queue")]

    @property
    def is_of_edition(self) -> bool:
        """Of a passage, and so decided with all of the others in its edition of the document."""
        return self.kind == self.Kind.WRITE and self.memory.document_id is not None


class Trace(Entity):
    """What an agent proposed to do, and what a person made of it."""

    key_parents = ("space", "subject")

    space = OrgForeignKey(Space, related_name="+")
    subject = OrgForeignKey(Person, null=True, related_name="+")
    proposed = EncryptedJSON()
    context = ArrayField(models.UUIDField(), default=list, help_text="Memories' public ids.")
    event_id = models.UUIDField(help_text="The journal entry of the proposal.")
    correction = EncryptedJSON(null=True)
    corrector = OrgForeignKey(Person, null=True, related_name="+")
    tags = EncryptedJSON(default=list)
    offered_as = OrgForeignKey(Memory, when_deleted="clear", null=True, related_name="+")


class Read(Entity):
    """One answer's memories, by id, with who was given them."""

    actor = models.TextField()
    key_id = models.UUIDField(null=True)
    person = OrgForeignKey(Person, null=True, related_name="+")
    memory_ids = ArrayField(models.UUIDField())

    class Meta:
        indexes = [models.Index(fields=["org", "created_at", "id"], name="read_by_time")]


class Miss(Entity):
    """A question that found nothing: its topic, from a fixed list, and none of its words."""

    soul = OrgForeignKey("souls.Soul", related_name="+")
    topic = models.TextField()
    person = OrgForeignKey(Person, null=True, related_name="+")
    key_id = models.UUIDField(null=True, help_text="Who asked, if it was for no person.")
