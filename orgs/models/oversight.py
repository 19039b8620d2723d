"""Reviews, legal holds, and the times that someone's memory was opened."""

from django.db import models

from orgs.encryption.fields import EncryptedText
from orgs.models.base import Entity, OrgForeignKey
from orgs.models.companies import Company
from orgs.models.people import Person


class Reviewable(Entity):
    """Something that waits for a person's decision."""

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"
        STALE = "stale"

    status = models.TextField(choices=Status, default=Status.PENDING)
    proposer = models.TextField()
    # The member who asked, or the person whom a service key served: its words may be theirs.
    person = OrgForeignKey(Person, null=True, related_name="+")
    reason = EncryptedText(blank=True)
    decider = models.TextField(blank=True)
    decision_reason = EncryptedText(blank=True)
    decided_at = models.DateTimeField(null=True)
    is_outcome_mailed = models.BooleanField(default=False)

    class Meta:
        abstract = True


class Hold(Entity):
    """Stops erasure: of one person's memory, one company's or one scope's; or with none, of any."""

    key_parents = ("person", "company")

    person = OrgForeignKey(Person, when_deleted="protect", null=True, related_name="+")
    company = OrgForeignKey(Company, when_deleted="protect", null=True, related_name="+")
    scope = models.TextField(blank=True)
    reason = EncryptedText()


class Opening(Entity):
    """An admin's look at a person's or a company's memory, or with neither at everyone's."""

    key_parents = ("person", "company")

    person = OrgForeignKey(Person, null=True, related_name="+")
    company = OrgForeignKey(Company, null=True, related_name="+")
    opener = OrgForeignKey(Person, when_deleted="clear", null=True, related_name="+")
    is_export = models.BooleanField(default=False)
    reason = EncryptedText(blank=True)
    about = models.UUIDField(null=True, help_text="The call or the feedback that it was for.")
    is_opener_erased = models.BooleanField(default=False, db_default=False)

    @property
    def opener_name(self) -> str:
        if self.opener:
            return self.opener.label
        return "A former admin" if self.is_opener_erased else "An operator"
