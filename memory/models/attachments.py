"""What came in a file and belongs to no one space, although it may name people."""

import json
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models

from orgs.encryption.fields import EncryptedBytes, EncryptedText
from orgs.encryption.keyring import Holder
from orgs.models import Entity, OrgForeignKey
from souls.models import Soul


class Attachment(Entity):
    """Of a soul; or with none, of the org."""

    key_parents = ("soul",)

    soul = OrgForeignKey(Soul, null=True, related_name="+")
    is_held = models.BooleanField(help_text="Only admins see it, until one has reviewed it.")
    people = ArrayField(models.UUIDField(), default=list, help_text="Erasing one deletes it.")

    @property
    def key_holder(self) -> Holder:
        return Holder.of(super().key_holder, *map(Holder, self.people))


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

    key_parents = ("attachment",)

    attachment = OrgForeignKey(Attachment, related_name="items", db_index=False)
    kind = models.TextField(choices=Kind)
    position = models.PositiveIntegerField()
    key = EncryptedText(blank=True)
    content = EncryptedBytes(help_text="A file's bytes; for any other kind, JSON.")
    words = EncryptedText(help_text="Its text and the ids that it cites, for erasure.")

    class Meta:
        indexes = [models.Index(fields=["org", "attachment", "kind", "position"], name="item_kind")]

    @property
    def body(self) -> Any:
        return json.loads(bytes(self.content))
