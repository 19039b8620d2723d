"""Whom a turn is taken for, and so what it may read."""

from dataclasses import replace
from typing import NamedTuple

from memory.agency.models import Task
from orgs.access import Access, Reach, in_org
from orgs.models import Role
from orgs.scopes import Grants, Level
from orgs.selectors.access import access_of_key, access_of_member, on_behalf_of
from soulkeep.lib.errors import Forbidden


class Party(NamedTuple):
    access: Access
    user_id: str | None = None
    # In a room nothing personal is used, and only these scopes are read.
    room: list[str] | None = None

    def reader(self) -> tuple[Access, str | None]:
        """The Access and the `user_id` that a context is assembled with."""
        if self.room is None:
            return self.access, self.user_id
        shared, key = Reach((Grants(dict.fromkeys(self.room, Level.READ)),)), self.access.key
        # A channel's key reaches the whole org, but no room's own scope.
        if not (key and key.purpose == key.Purpose.CHANNEL):
            shared &= self.access.reach
        return replace(self.access, role=Role.MEMBER, person=None, shared=shared), None

    def is_outsider(self) -> bool:
        if self.user_id is None:
            return False
        person = on_behalf_of(self.access, self.user_id).person
        return not (person and person.is_member)


@in_org
def party_of(operator: Access, task: Task) -> Party:
    """As things stand now, so that a lost grant or key holds from the task's next step."""
    key, person = task.key, task.person
    if person and not (person.is_member or person.is_external):
        raise Forbidden("Whoever asked for it has left.")
    if key and key.status != "active":
        raise Forbidden(f"The key that asked for it is {key.status}.")
    if key and not key.member:
        return Party(access_of_key(key), person.user_id if person else None, task.room)
    if not (person and person.is_member):
        raise Forbidden("Whoever asked for it has left.")
    return Party(access_of_key(key) if key else access_of_member(person), room=task.room)
