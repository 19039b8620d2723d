from django.contrib.postgres.fields import ArrayField
from django.db import models

from orgs.models.base import Entity, OrgForeignKey
from orgs.models.companies import Company
from orgs.models.orgs import Account


class Role(models.TextChoices):
    MEMBER = "member"
    REVIEWER = "reviewer"
    AUDITOR = "auditor"
    ADMIN = "admin"
    OWNER = "owner"


ADMIN_ROLES = frozenset({Role.ADMIN, Role.OWNER})


class Person(Entity):
    """Someone a soul talks to: a member, with an account and a role, or an external person."""

    has_own_key = True

    user_id = models.TextField()
    name = models.TextField(blank=True)
    account = models.ForeignKey(Account, models.PROTECT, null=True, related_name="+")
    role = models.TextField(choices=Role, blank=True)
    # Also set on an external person, while they are being erased.
    offboarded_at = models.DateTimeField(null=True)
    is_paused = models.BooleanField(default=False, help_text="Nothing new is remembered of them.")
    company = OrgForeignKey(Company, when_deleted="clear", null=True, related_name="people")
    company_since = models.DateTimeField(null=True, help_text="When `company` was last set.")
    # Of those who were merged into them. Signed records and old backups go on using these.
    former_ids = ArrayField(models.UUIDField(), default=list, db_default=[])

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "user_id"], name="person_user_id"),
            models.UniqueConstraint(fields=["org", "account"], name="person_account"),
            models.CheckConstraint(
                condition=models.Q(account=None, role="")
                | models.Q(account__isnull=False, role__in=Role.values),
                name="person_has_role_with_account",
            ),
            models.CheckConstraint(
                condition=models.Q(account=None) | models.Q(company=None),
                name="member_is_in_no_company",
            ),
        ]

    @property
    def label(self) -> str:
        return self.name or self.user_id

    @property
    def actors(self) -> list[str]:
        """Each name that records have for them."""
        return [f"person:{each}" for each in (self.id, *self.former_ids)]

    @property
    def is_external(self) -> bool:
        return self.account_id is None and self.offboarded_at is None

    @property
    def is_member(self) -> bool:
        return self.account_id is not None and self.offboarded_at is None

    @property
    def is_admin(self) -> bool:
        return self.is_member and self.role in ADMIN_ROLES

    @property
    def kind(self) -> str:
        return "member" if self.is_member else "external" if self.is_external else "offboarded"


class Alias(Entity):
    """A name that finds a person. Their `user_id` is one too, so no two names can clash."""

    key_parents = ("person",)

    person = OrgForeignKey(Person, related_name="aliases")
    name = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "name"], name="alias_name")]
