"""Placing an exchange, which observing and evaluating both begin with."""

from typing import NamedTuple

from django.utils import timezone

from memory.learning.schemas.learning import Sides
from memory.models import Memory, Space
from memory.schemas import NewMemory
from memory.services.spaces import place
from orgs.access import Access
from orgs.models import Person
from orgs.selectors.access import serving
from souls.models import Soul
from souls.selectors.souls import writable_soul


class Setting(NamedTuple):
    """Where an exchange belongs, with its space locked, and its text as it may be stored."""

    access: Access
    soul: Soul
    space: Space
    subject: Person | None
    said: str
    reply: str

    def memory(self, **fields: object) -> Memory:
        now = timezone.now()
        placed = {"org": self.access.org, "space": self.space, "subject": self.subject}
        return Memory(**placed | {"occurred_at": now, "recorded_at": now, "confidence": 1} | fields)


def setting_of(access: Access, reference: str, sides: Sides) -> Setting:
    soul = writable_soul(access, reference)
    speaker = sides.user_id or (access.member.user_id if access.member and sides.scope else None)
    where = NewMemory.of(content="-", user_id=speaker, scope=sides.scope)
    [(space, subject)] = place(access, soul, [where])
    if speaker:
        access = serving(access, space.owner or subject)
    return Setting(access, soul, space, subject, sides.user_input, sides.agent_output)
