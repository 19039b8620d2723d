"""Keeping writers and erasures apart. Locks are always taken in this order:

the org, these, spaces, memories, the soul, a person's standing with it, jobs, the soul's chain,
the journal, the quota's tally.

These are advisory, since a stream of writers could keep an erasure from ever getting a row's lock.
"""

from uuid import UUID

from orgs.access import Access
from orgs.models import Person
from soulkeep.lib.prepared import fetch

# People share this many locks in each org, so that a large import cannot use up PostgreSQL's.
PERSON_LOCKS = 64


def lock_against_erasure(access: Access, soul_id: UUID, *people: Person | None) -> None:
    """Before writing in a soul, about these people and whoever is served. Writers share it."""
    _lock("pg_advisory_xact_lock_shared", access, soul_id, [access.person, *people])


def lock_for_erasure(
    access: Access, *, person: Person | None = None, soul_id: UUID | None = None
) -> None:
    """Wait for those who are writing about a person or in a soul, and hold off the rest."""
    _lock("pg_advisory_xact_lock", access, soul_id, [person])


def _lock(function: str, access: Access, soul_id: UUID | None, people: list[Person | None]) -> None:
    keys = {person.id.int % PERSON_LOCKS for person in people if person}
    keys |= {PERSON_LOCKS + (soul_id.int >> 98)} if soul_id else set()
    each = f"SELECT {function}(%s::int, key) FROM unnest(%s::int[]) AS key"
    fetch(each, [access.org.id.int >> 97, sorted(keys)])
