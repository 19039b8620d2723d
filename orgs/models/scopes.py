from django.db import models

from orgs.models.base import Entity, OrgForeignKey
from orgs.models.credentials import ApiKey, Invite
from orgs.models.directory import DirectoryGroup
from orgs.models.people import Person
from orgs.scopes import SUBTREE, Level


class Scope(Entity):
    """A node of the org's tree, named by its whole path: `org:sales:leads`."""

    name = models.TextField()
    display_name = models.TextField(blank=True, default="", db_default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "name"], name="scope_name")]

    @property
    def label(self) -> str:
        return f"{self.display_name} ({self.name})" if self.display_name else self.name


class Grant(Entity):
    """A right over a scope, held by a person or a key, or promised by an invite or a group."""

    person = OrgForeignKey(Person, null=True, related_name="grants")
    key = OrgForeignKey(ApiKey, null=True, related_name="grants")
    invite = OrgForeignKey(Invite, null=True, related_name="grants")
    group = OrgForeignKey(DirectoryGroup, null=True, related_name="grants")
    node = OrgForeignKey(Scope, related_name="+")
    subtree = models.BooleanField()
    level = models.TextField(choices=[(level.value, level.value) for level in Level])
    # On a service key: applies, in place of its other grants, while it serves an outsider.
    for_outsiders = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(person__isnull=False, key=None, invite=None, group=None)
                | models.Q(person=None, key__isnull=False, invite=None, group=None)
                | models.Q(person=None, key=None, invite__isnull=False, group=None)
                | models.Q(person=None, key=None, invite=None, group__isnull=False),
                name="grant_has_one_holder",
            ),
            models.UniqueConstraint(
                fields=[
                    "org",
                    "person",
                    "key",
                    "invite",
                    "group",
                    "node",
                    "subtree",
                    "for_outsiders",
                ],
                nulls_distinct=False,
                name="grant_once",
            ),
        ]

    @property
    def scope(self) -> str:
        return self.node.name + SUBTREE if self.subtree else self.node.name
