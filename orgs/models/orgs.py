"""The global tables: what must be known before an org is chosen."""

from collections.abc import Iterator
from uuid import uuid4
from zoneinfo import ZoneInfo

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone


class Org(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    name = models.TextField()
    slug = models.TextField(unique=True)
    purpose = models.TextField(blank=True)
    values = ArrayField(models.TextField(), default=list)
    root_did = models.TextField()
    time_zone = models.TextField(default="UTC")
    language = models.TextField(default="english")
    policy = models.JSONField(default=dict, help_text="As `orgs.policy.Policy`.")
    quota = models.JSONField(default=dict, db_default={}, help_text="As `orgs.quota.Quota`.")
    is_demo = models.BooleanField(default=False)
    keyed_at = models.DateTimeField(null=True, help_text="When it was given its key.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)


class Tally(models.Model):
    """The most that an org with a quota can be holding: additions raise it, and deletions need not
    lower it. Null means unknown. Apart from the org's row, since its lock comes last, not first.
    """

    org = models.OneToOneField(Org, models.CASCADE, primary_key=True, related_name="+")
    memories = models.BigIntegerField(null=True)
    souls = models.BigIntegerField(null=True)
    people = models.BigIntegerField(null=True)
    media_bytes = models.BigIntegerField(null=True)


class Account(AbstractBaseUser):
    """A login. What it may do in an org is on its `Person` there."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    email = models.EmailField(unique=True)
    name = models.TextField(blank=True)
    # A copied invite link proves no address, so the account that it creates joins no other org.
    confined_to = models.ForeignKey(Org, models.CASCADE, null=True, related_name="+")
    login_round = models.PositiveIntegerField(default=0, help_text="Raising it ends every login.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects = BaseUserManager["Account"]()

    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(email=Lower("email")), name="account_email_is_lower_case"
            )
        ]

    def get_full_name(self) -> str:
        return self.name

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}:{self.login_round}"

    def get_session_auth_fallback_hash(self) -> Iterator[str]:
        """Under the previous master key, so that a rotation signs nobody out."""
        for digest in super().get_session_auth_fallback_hash():
            yield f"{digest}:{self.login_round}"


class AccountOrg(models.Model):
    """Which orgs an account belongs to; `Person` cannot be read until one is chosen."""

    pk = models.CompositePrimaryKey("account", "org")
    account = models.ForeignKey(Account, models.CASCADE, db_index=False)
    org = models.ForeignKey(Org, models.CASCADE, related_name="+")
