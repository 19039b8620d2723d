from orgs.models.base import Entity, OrgForeignKey, Scoped, TenantModel
from orgs.models.credentials import ApiKey, IdempotencyRecord, Invite
from orgs.models.jobs import DueJob, Job
from orgs.models.orgs import Account, AccountOrg, Org
from orgs.models.people import Alias, Person, Role
from orgs.models.records import Head, Journal, JournalEntry, Record, SigningKey
from orgs.models.scopes import Grant, Scope

__all__ = [
    "Account",
    "AccountOrg",
    "Alias",
    "ApiKey",
    "DueJob",
    "Entity",
    "Grant",
    "Head",
    "IdempotencyRecord",
    "Invite",
    "Job",
    "Journal",
    "JournalEntry",
    "Org",
    "OrgForeignKey",
    "Person",
    "Record",
    "Role",
    "Scope",
    "Scoped",
    "SigningKey",
    "TenantModel",
]
