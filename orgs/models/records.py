"""Signed, hash-linked records: the org journal here, and each soul's trust chain in `souls`."""

import json
from datetime import UTC
from typing import Any
from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models

from orgs.models.base import Entity, OrgForeignKey, TenantModel
from orgs.signing import ALGORITHM, GENESIS_HASH


class SigningKey(Entity):
    """An Ed25519 key, registered to the journal or chain that it may sign."""

    signs = models.UUIDField(help_text="The id of a journal or a trust chain.")
    public_key = models.TextField()
    sealed_seed = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["org", "signs"], name="signing_key_signs")]


class Head(Entity):
    """The end of a run of records. Writers take turns on this row's lock."""

    key = OrgForeignKey(SigningKey, when_deleted="protect", related_name="+")
    length = models.BigIntegerField(default=0)
    tip = models.TextField(default=GENESIS_HASH)

    class Meta:
        abstract = True


class Record(TenantModel):
    """Holds ids and salted digests only, since it can never be erased."""

    withheld_privileges = ("UPDATE", "DELETE")

    seq = models.BigIntegerField()
    timestamp = models.DateTimeField()
    action = models.TextField()
    payload_json = models.TextField(help_text="Canonical JSON, exactly as it was hashed.")
    payload_hash = models.TextField()
    prev_hash = models.TextField()
    public_key = models.TextField()
    signature = models.TextField()

    class Meta:
        abstract = True

    @property
    def payload(self) -> Any:
        """Empty for an entry that came in a file, which holds no payloads."""
        return json.loads(self.payload_json or "{}")

    def signed_fields(self) -> dict[str, object]:
        return {
            "seq": self.seq,
            "timestamp": self.timestamp.astimezone(UTC).isoformat().replace("+00:00", "Z"),
            "action": self.action,
            "payload_hash": self.payload_hash,
            "prev_hash": self.prev_hash,
            "algorithm": ALGORITHM,
            "public_key": self.public_key,
        }


class Journal(Head):
    class Meta:
        constraints = [models.UniqueConstraint(fields=["org"], name="one_journal")]


class JournalEntry(Record):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    journal = OrgForeignKey(Journal, when_deleted="protect", related_name="+", db_index=False)
    actor = models.TextField()
    scope = ArrayField(models.TextField())
    causation_id = models.UUIDField(null=True)
    correlation_id = models.UUIDField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "seq"], name="journal_entry_seq")]
        indexes = [models.Index(fields=["org", "timestamp"], name="journal_by_time")]

    def signed_fields(self) -> dict[str, object]:
        return super().signed_fields() | {
            "id": str(self.id),
            "actor": self.actor,
            "scope": self.scope,
            "causation_id": self.causation_id and str(self.causation_id),
            "correlation_id": self.correlation_id and str(self.correlation_id),
        }
