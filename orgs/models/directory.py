"""What an identity provider keeps here by SCIM."""

from django.db import models
from django.utils import timezone

from orgs.models.base import Entity, OrgForeignKey
from orgs.models.people import Person, Role


class Listing(Entity):
    name = models.TextField(help_text="`userName` or `displayName`.")
    name_key = models.TextField(help_text="The name without case, as SCIM compares it.")
    external_id = models.TextField(blank=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class DirectoryUser(Listing):
    """Every member gets one, so that the provider can find, and offboard, those it did not add."""

    person = OrgForeignKey(Person, related_name="+")
    address = models.TextField(blank=True, help_text="The one that they sign in with.")
    attributes = models.JSONField(default=dict, help_text="The rest, under SCIM's names.")
    is_enabled = models.BooleanField(default=True, help_text="What it last said of `active`.")
    is_provisioned = models.BooleanField(default=False, help_text="The provider has written it.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "name_key"], name="directory_user_name"),
            models.UniqueConstraint(fields=["org", "person"], name="directory_user_person"),
        ]
        indexes = [models.Index(fields=["org", "external_id"], name="directory_user_external")]

    @property
    def is_active(self) -> bool:
        """An admin may have offboarded them since the provider last spoke."""
        return self.is_enabled and self.person.offboarded_at is None


class DirectoryGroup(Listing):
    """The provider says who is in it. An admin says what that gives: a role, and `grants`."""

    role = models.TextField(choices=Role, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "name_key"], name="directory_group_name")
        ]


class DirectoryMembership(Entity):
    group = OrgForeignKey(DirectoryGroup, related_name="memberships", db_index=False)
    user = OrgForeignKey(DirectoryUser, related_name="memberships")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "group", "user"], name="directory_membership")
        ]
