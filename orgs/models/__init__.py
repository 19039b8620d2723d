from orgs.models.base import Entity, OrgForeignKey, Scoped, TenantModel
from orgs.models.companies import Company, CompanyGrant
from orgs.models.connections import Connection, ConnectionToken, RegisteredClient
from orgs.models.credentials import ApiKey, IdempotencyRecord, Invite
from orgs.models.directory import DirectoryGroup, DirectoryMembership, DirectoryUser
from orgs.models.erasures import ListedErasure
from orgs.models.jobs import DueJob, Job
from orgs.models.orgs import Account, AccountOrg, Org, Tally
from orgs.models.oversight import Hold, Opening, Reviewable
from orgs.models.people import Alias, Person, Role
from orgs.models.records import Head, Journal, JournalEntry, Record, SigningKey
from orgs.models.scopes import Grant, Scope
from orgs.models.webhooks import Delivery, Webhook

__all__ = [
    "Account",
    "AccountOrg",
    "Alias",
    "ApiKey",
    "Company",
    "CompanyGrant",
    "Connection",
    "ConnectionToken",
    "Delivery",
    "DirectoryGroup",
    "DirectoryMembership",
    "DirectoryUser",
    "DueJob",
    "Entity",
    "Grant",
    "Head",
    "Hold",
    "IdempotencyRecord",
    "Invite",
    "Job",
    "Journal",
    "JournalEntry",
    "ListedErasure",
    "Opening",
    "Org",
    "OrgForeignKey",
    "Person",
    "Record",
    "RegisteredClient",
    "Reviewable",
    "Role",
    "Scope",
    "Scoped",
    "SigningKey",
    "Tally",
    "TenantModel",
    "Webhook",
]
