"""What OAuth keeps: the clients that have registered, and what members have let them do."""

from uuid import uuid4

from django.db import models
from django.utils import timezone

from orgs.models.base import Entity, OrgForeignKey
from orgs.models.credentials import ApiKey


class RegisteredClient(models.Model):
    """Global, since a client registers before anyone has chosen an org. It opens nothing."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    metadata = models.JSONField(help_text="As RFC 7591 names it.")
    secret_hash = models.TextField(blank=True)
    last_used_at = models.DateTimeField(default=timezone.now, db_index=True)


class Connection(Entity):
    """A member's consent to one client.

    It acts through a key whose secret nobody has, and so has a key's limits, its place in the
    read log, and its end when the member leaves.
    """

    key = OrgForeignKey(ApiKey, related_name="+")
    client_id = models.TextField()
    resource = models.TextField(help_text="The one address at which its tokens work.")
    may_write = models.BooleanField()
    redirect_uri = models.TextField()
    is_redirect_named = models.BooleanField(help_text="If so, it must be named again for tokens.")
    code_challenge = models.TextField()


class ConnectionToken(Entity):
    class Kind(models.TextChoices):
        CODE = "code"
        ACCESS = "access"
        REFRESH = "refresh"

    connection = OrgForeignKey(Connection, related_name="tokens")
    kind = models.TextField(choices=Kind)
    token_hash = models.TextField()
    may_write = models.BooleanField()
    expires_at = models.DateTimeField()
    # A spent one is kept until it expires, so that a second use is known for what it is.
    spent_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "token_hash"], name="connection_token")
        ]
