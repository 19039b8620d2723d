from django.contrib.postgres.fields import ArrayField
from django.db import models

from orgs.encryption.fields import EncryptedBytes, EncryptedJSON
from orgs.models import Entity, OrgForeignKey
from soulkeep.lib.crypto import new_salt
from souls.models import Soul


class Gate(Entity):
    """What must stay true of a soul."""

    key_parents = ("soul",)

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    version = models.PositiveIntegerField(help_text="The soul's, when the baseline was taken.")
    salt = EncryptedBytes(default=new_salt)
    # One for each assertion, so that erasing one leaves the others pinned.
    pins = ArrayField(models.TextField())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "soul"], name="one_gate")]


class PinnedAssertion(Entity):
    key_parents = ("gate",)

    gate = OrgForeignKey(Gate, related_name="assertions")
    position = models.PositiveSmallIntegerField()
    stated = EncryptedJSON(help_text="As `schemas.gates.Assertion`.")
    baseline = ArrayField(models.TextField(), help_text="Memories' ids, or salted digests.")
