from django.db import models

from orgs.models.base import Entity, OrgForeignKey


class Company(Entity):
    """A customer of the org. External people belong to it, and it has memory of its own."""

    has_own_key = True

    name = models.TextField()
    closed_at = models.DateTimeField(null=True, help_text="Set while it is being erased.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "name"], name="company_name")]


class CompanyGrant(Entity):
    """Opens a company's memory to a member."""

    company = OrgForeignKey(Company, related_name="grants", db_index=False)
    person = OrgForeignKey("orgs.Person", related_name="company_grants")
    level = models.TextField(choices=[("read", "Read"), ("write", "Write")])

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "company", "person"], name="one_company_grant")
        ]
