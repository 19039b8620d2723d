from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from orgs.models.base import Entity, OrgForeignKey
from orgs.models.people import Person, Role


class ApiKey(Entity):
    """A member's key, or with no member a service key, which belongs to the org."""

    class Purpose(models.TextChoices):
        API = "api"
        CHANNEL = "channel"
        CONNECTION = "connection"
        SCIM = "scim"

    name = models.TextField()
    # Each door takes keys of one purpose only.
    purpose = models.TextField(choices=Purpose, default=Purpose.API, db_default=Purpose.API)
    member = OrgForeignKey(Person, null=True, related_name="keys")
    token_hash = models.TextField()
    hint = models.TextField(help_text="The key's last characters, to tell keys apart.")
    acts_for_members = models.BooleanField(default=False)
    # On a SCIM key that an owner issued.
    manages_owners = models.BooleanField(default=False, db_default=False)
    # Null means every soul.
    soul_ids = ArrayField(models.UUIDField(), null=True)
    # On a member key: it reaches only what both its own grants and the member's allow.
    limited_to_grants = models.BooleanField(default=False)
    daily_tokens = models.BigIntegerField(null=True, help_text="Null: no cap.")
    # Keys that descend from a capped one share its count, or each new key would renew the cap.
    allowance = models.UUIDField(null=True)
    expires_at = models.DateTimeField(null=True)
    rotated_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "token_hash"], name="key_token")]

    @property
    def kind(self) -> str:
        if self.purpose != self.Purpose.API:
            return self.purpose
        return "member" if self.member_id else "service"

    @property
    def is_limited(self) -> bool:
        return self.limited_to_grants or self.soul_ids is not None

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"


class Invite(Entity):
    class Mail(models.TextChoices):
        NONE = "none"
        QUEUED = "queued"
        DELAYED = "delayed"
        REFUSED = "refused"
        SENT = "sent"

    inviter = OrgForeignKey(Person, null=True, related_name="invites")
    email = models.EmailField()
    name = models.TextField(blank=True)
    role = models.TextField(choices=Role)
    token_hash = models.TextField()
    # The mail has a token of its own, which the inviter never sees, so that it proves the address.
    mailed_token_hash = models.TextField(blank=True)
    mailed_at = models.DateTimeField(null=True)
    mail_status = models.TextField(choices=Mail, default=Mail.NONE, db_default=Mail.NONE)
    mail_error = models.TextField(blank=True, default="", db_default="")
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "token_hash"], name="invite_token"),
            models.UniqueConstraint(fields=["org", "email"], name="invite_email"),
        ]
        indexes = [models.Index(fields=["org", "mailed_token_hash"], name="invite_mailed_token")]

    @property
    def is_expired(self) -> bool:
        return self.expires_at <= timezone.now()


class IdempotencyRecord(Entity):
    """The answer to a write, sealed under the caller's own key, which the server does not keep."""

    key = OrgForeignKey(ApiKey, related_name="+", db_index=False)
    label_digest = models.TextField()
    request_digest = models.TextField()
    sealed_answer = models.BinaryField(null=True)
    about = ArrayField(models.UUIDField(), default=list, help_text="The ids in the answer.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "key", "label_digest"], name="idempotency_label")
        ]
        indexes = [models.Index(fields=["org", "created_at"], name="idempotency_age")]
