"""Tenancy: orgs, people, scopes, keys, Access, the journal and the job outbox."""
