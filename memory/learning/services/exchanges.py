"""Placing an exchange, which observing and evaluating both begin with."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from memory.learning.models.knowledge import Heard
from memory.learning.schemas.learning import Circumstances, Sides
from memory.learning.transcripts import Stretch, Turn
from memory.models import Memory, Space
from memory.schemas import NewMemory
from memory.services.spaces import Placement, place
from orgs.access import Access
from orgs.models import Person
from orgs.selectors.access import serving
from orgs.services.erasure_list import sentence_digester
from soulkeep.lib.errors import Refusal
from soulkeep.lib.prepared import insert
from souls.models import Soul
from souls.selectors.souls import writable_soul


class Setting(NamedTuple):
    """Where an exchange belongs, with its space locked, and its text as it may be stored."""

    access: Access
    soul: Soul
    space: Space
    subject: Person | None
    said: str = ""
    reply: str = ""

    def memory(self, **fields: object) -> Memory:
        now = timezone.now()
        placed = {"org": self.access.org, "space": self.space, "subject": self.subject}
        return Memory(**placed | {"occurred_at": now, "recorded_at": now, "confidence": 1} | fields)


def setting_of(access: Access, reference: str, sides: Sides) -> Setting:
    [setting] = settings_of(access, reference, sides, [sides.user_id]).values()
    return setting._replace(said=sides.user_input, reply=sides.agent_output)


def settings_of(
    access: Access, reference: str, asked: Sides | Circumstances, user_ids: Iterable[str | None]
) -> dict[str | None, Setting]:
    """For each person who speaks, as yet with no text. All are placed at once, and so in order."""
    soul, member = writable_soul(access, reference), access.member
    own = member.user_id if member and asked.scope else None
    speakers = {user_id: user_id or own for user_id in user_ids}
    # Beside a `user_id`, a company is that person's. Others in their chat may be from elsewhere.
    places = [
        NewMemory.of(
            content="-",
            user_id=speaker,
            scope=asked.scope,
            company=asked.company if asked.user_id in {None, user_id} else None,
        )
        for user_id, speaker in speakers.items()
    ]
    try:
        placed = place(access, soul, places)
    except Refusal as refusal:
        if len(places) == 1:
            raise
        raise refusal.field("messages", refusal.errors[0].message) from None
    return {
        user_id: Setting(_for_speaker(access, speaker, placement), soul, *placement)
        for (user_id, speaker), placement in zip(speakers.items(), placed, strict=True)
    }


def _for_speaker(access: Access, speaker: str | None, placement: Placement) -> Access:
    if speaker:
        return serving(access, placement.space.owner or placement.subject)
    # A member who writes for a company is not the one who spoke.
    return replace(access, person=None) if placement.space.company_id else access


def unheard(
    access: Access, conversation: str | None, stretches: Sequence[tuple[Space, Stretch]]
) -> list[Stretch]:
    """Each without the turns that were sent before; and from now on, all of them have been.

    In a named conversation a stretch is known by its own turns, so a caller may drop earlier ones.
    With no name it is known by all that came before it too, as two chats may have the same line.
    """
    keyed, before, openings = sentence_digester(access), "", Counter[Turn]()
    digests: list[list[UUID]] = []
    for _, stretch in stretches:
        if conversation:
            openings[stretch.turns[0]] += 1
            before = json.dumps([conversation, openings[stretch.turns[0]]])
        digests.append([])
        for turn in stretch.turns:
            before = keyed(json.dumps([before, *turn.identity], default=str))
            digests[-1].append(UUID(before))
    spaces = [space.id for space, _ in stretches]
    known = Heard.objects.filter(space__in=spaces, digest__in=list(chain.from_iterable(digests)))
    heard, rest, new = set(known.values_list("space", "digest")), [], []
    for (space, stretch), each in zip(stretches, digests, strict=True):
        counts = (n for n, digest in enumerate(each, start=1) if (space.id, digest) in heard)
        count = max(counts, default=0)
        rest.append(stretch._replace(turns=stretch.turns[count:]))
        new += [Heard(org=access.org, space=space, digest=digest) for digest in each[count:]]
    insert(new, ignore_conflicts=True)
    return rest
