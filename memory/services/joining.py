"""Putting a person in a company ahead of the write that would."""

from contextlib import suppress

from memory.schemas import NewMemory
from memory.services.spaces import place
from orgs.access import Access
from orgs.schemas import CompanyNaming
from orgs.selectors.access import person_named
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict, OverQuota
from souls.selectors.souls import writable_soul


def join_ahead(access: Access, reference: str, asked: CompanyNaming) -> None:
    """For a call that reads and then writes, so that even their first is answered as one of it.

    What would only stop the write, such as a pause, does not stop the call.
    """
    if not (asked.user_id and asked.company):
        return
    with suppress(Conflict, OverQuota), org_transaction(access.org.id):
        person = person_named(asked.user_id)
        if person is None or person.is_external:
            where = NewMemory.of(content="-", user_id=asked.user_id, company=asked.company)
            place(access, writable_soul(access, reference), [where])
