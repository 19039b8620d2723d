"""The org's own fields, and which memories are their values."""

from django.db import models

from memory.models import Memory
from orgs.encryption.fields import EncryptedJSON, EncryptedText
from orgs.models import OrgForeignKey, TenantModel
from souls.models import Soul


class SoulBrief(TenantModel):
    """A `souls.briefs.Brief`. A soul that has none has no row."""

    key_parents = ("soul",)

    pk = models.CompositePrimaryKey("org", "soul")
    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    worth_remembering = EncryptedText(blank=True)
    never_keep = EncryptedText(blank=True)
    fields = EncryptedJSON(default=list)


class FieldValue(TenantModel):
    """Says that a memory is a value of a field, which no metadata can: a client writes that.

    The value itself is only in the memory, so whatever befalls those words befalls it.
    """

    pk = models.CompositePrimaryKey("org", "memory")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    space_id = models.UUIDField()
    name = models.TextField(help_text="The field's, when this was set.")
    stated_at = models.DateTimeField(help_text="When it was last said.")
    cleared_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["org", "space_id"], name="field_value_in_space")]

    @property
    def value(self) -> str:
        """A correction may have left the name out."""
        name, colon, rest = self.memory.content.partition(":")
        is_named = colon and name.strip().casefold() == self.name.casefold()
        return rest.strip() if is_named else self.memory.content
