"""What came in a file and belongs to no one space, although it may name people."""

import json
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models

from orgs.models import Entity, OrgForeignKey
from souls.models import Soul


class Attachment(Entity):
    """Of a soul; or with none, of the org."""

    soul = OrgForeignKey(Soul, null=True, related_name="+")
    is_held = models.BooleanField(help_text="Only admins see it, until one has reviewed it.")
    people = ArrayField(models.UUIDField(), default=list, help_text="Erasing one deletes it.")


class Item(Entity):
    """The smallest part of an attachment that can be erased by itself."""

    class Kind(models.TextChoices):
        ENTITY = "entity"
        EDGE = "edge"
        SELF_IMAGE = "self_image"
        NOTE = "note"
        KEYWORDS = "keywords"
        SKILL = "skill"
        EVALUATION = "evaluation"
        EVENT = "event"
        ARCHIVE = "archive"
        FIELD = "field"
        FILE = "file"
        JOURNAL = "journal"

    # These may quote anyone, so no review shows them; they leave only in a whole export.
    UNREAD = (Kind.ARCHIVE, Kind.EVENT, Kind.FIELD, Kind.FILE)

    attachment = OrgForeignKey(Attachment, related_name="items", db_index=False)
    kind = models.TextField(choices=Kind)
    position = models.PositiveIntegerField()
    key = models.TextField(blank=True)
    content = models.BinaryField(help_text="A file's bytes; for any other kind, JSON.")
    words = models.TextField(help_text="Its text and the ids that it cites, for erasure.")

    class Meta:
        indexes = [models.Index(fields=["org", "attachment", "kind", "position"], name="item_kind")]

    @property
    def body(self) -> Any:
        return json.loads(bytes(self.content))
