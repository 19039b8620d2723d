"""Keeping writers and erasures apart. Locks are always taken in this order:

the org, these, a person who changes company, spaces, memories, the soul, a person's standing with
it, jobs, the soul's chain, the journal, the quota's tally.

These are advisory, since a stream of writers could keep an erasure from ever getting a row's lock.
"""

from collections.abc import Iterable
from uuid import UUID

from orgs.access import Access
from orgs.models import Company, Person
from soulkeep.lib.prepared import database, defer

# An org's people and companies share this many, so that a large import cannot use up PostgreSQL's.
PERSON_LOCKS = 64


def lock_against_erasure(
    access: Access, soul_id: UUID | None, *people: Person | None, companies: Iterable[UUID] = ()
) -> None:
    """Before writing in a soul, about these people and whoever is served. Writers share it."""
    ids = [person.id for person in (access.person, *people) if person]
    _lock("pg_advisory_xact_lock_shared", access, soul_id, [*ids, *companies])


def lock_for_erasure(
    access: Access,
    *,
    person: Person | None = None,
    company: Company | None = None,
    soul_id: UUID | None = None,
) -> None:
    """Wait for those who are writing about one of these, and hold off the rest."""
    _lock("pg_advisory_xact_lock", access, soul_id, [row.id for row in (person, company) if row])
    database().send_waiting()


def lock_people(access: Access, people: Iterable[Person]) -> None:
    """Likewise, for several at once."""
    _lock("pg_advisory_xact_lock", access, None, [person.id for person in people])
    database().send_waiting()


def _lock(function: str, access: Access, soul_id: UUID | None, ids: list[UUID]) -> None:
    keys = {each.int % PERSON_LOCKS for each in ids}
    keys |= {PERSON_LOCKS + (soul_id.int >> 98)} if soul_id else set()
    each = f"SELECT {function}(%s::int, key) FROM unnest(%s::int[]) AS key"
    defer(each, [access.org.id.int >> 97, sorted(keys)])
