"""Giving the org's own fields their values. An agent sets them, or a model reads them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from memory.dreaming.selectors.material import PLAIN, active_spaces
from memory.learning.schemas.fields import LONGEST_VALUE, FieldQuery, Fields, NewValues, one_line
from memory.learning.selectors.fields import brief_of, described_fields
from memory.learning.services.field_lines import Line
from memory.models import Memory, Space
from memory.read_log import note_ids_read
from memory.schemas import NewMemory
from memory.selectors.spaces import open_view
from memory.services.spaces import company_space, lock_spaces, place
from memory.write import Writing
from orgs.access import Access, in_org
from orgs.locks import lock_against_erasure
from orgs.models import Company
from orgs.selectors.access import person_named
from orgs.services.companies import require_open
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.schemas import clipped, in_zone
from souls.briefs import Brief, OwnField
from souls.models import Soul
from souls.selectors.souls import writable_soul

# A value from the future would make history of every true one until then.
CLOCK_SKEW = timedelta(minutes=5)


class Reading(NamedTuple):
    """A value that a model found in an episode."""

    name: str
    value: str
    episode: Memory


@in_org
def read_fields(access: Access, reference: str, asked: FieldQuery) -> Fields:
    """Every field of the brief, with its value for the person or company served."""
    view = open_view(access, reference, asked.user_id, company=asked.company)
    fields = described_fields(view, with_history=asked.history)
    past = {each.memory_id for field in fields for each in field.history or []}
    note_ids_read(view.access, list(past | {f.memory_id for f in fields if f.memory_id}))
    return Fields(fields=fields)


@in_org
def set_values(access: Access, reference: str, new: NewValues) -> Fields:
    """All of them or none. A company's field is the person's own while they have no company."""
    soul = writable_soul(access, reference)
    if not (new.user_id or new.company or access.person):
        raise Invalid.field("user_id", "Give `user_id`, `company` or both.")
    own, theirs = _spaces_for(access, soul, new)
    given, moment = _by_field(brief_of(soul), new), _moment_of(access, new)
    with Writing(access, soul) as writing:
        for field, value in given:
            space = (theirs or own) if field.of_company else own
            if space is None:
                raise Invalid.field("values", f"`{field.name}` is a person's; give `user_id`.")
            if value is None:
                Line(writing, space, field).clear(moment)
            else:
                Line(writing, space, field).set(value, moment)
            if own and space is not own:
                Line(writing, own, field).give_way(moment)
    return read_fields(access, reference, FieldQuery.of(user_id=new.user_id, company=new.company))


def _spaces_for(access: Access, soul: Soul, new: NewValues) -> tuple[Space | None, Space | None]:
    """The person's and the company's, both locked."""
    known = person_named(new.user_id) if new.user_id and not new.company else None
    was_in = known.company_id if known else None
    if was_in:  # `place` locks only a company that is named, and this comes before any space.
        lock_against_erasure(access, soul.id, known, companies=[was_in])
    where = NewMemory.of(content="-", user_id=new.user_id, company=new.company)
    [(space, _)] = place(access, soul, [where])
    if space.owner is None:
        return None, space
    if (company := space.owner.company) is None:
        return space, None
    if not new.company and company.id != was_in:
        raise Conflict("This person has just changed company; try again.")
    require_open(company)
    return space, company_space(access, soul, company)


def _by_field(brief: Brief, new: NewValues) -> list[tuple[OwnField, str | None]]:
    given: dict[str, tuple[OwnField, str | None]] = {}
    for name, value in new.values.items():
        if (field := brief.field_named(name)) is None:
            known = ", ".join(field.name for field in brief.fields) or "none"
            raise Invalid.field("values", f"No such field: `{name}`. The soul's brief has {known}.")
        if field.name in given:
            raise Invalid.field("values", f"`{field.name}` is given twice.")
        given[field.name] = field, value
    return list(given.values())


def _moment_of(access: Access, new: NewValues) -> datetime:
    """Taken under the locks, so that of two rival values the second is the later."""
    now = timezone.now()
    moment = in_zone(new.occurred_at, access.org.zone) if new.occurred_at else now
    if moment > now + CLOCK_SKEW:
        raise Invalid.field("occurred_at", "Is in the future.")
    return min(moment, now)


@in_org
def fill_fields(access: Access, space: Space, readings: Sequence[Reading]) -> list[Memory]:
    """Keep what a job, as the operator, read in one person's space. Returns the new memories.

    The caller must hold no lock: this takes the one against erasure, the person's space, the
    company's, and then the chain. So give it a transaction of its own, before the one that marks
    the episodes as read; running it twice adds nothing. It checks everything again under the
    locks, and drops a reading whose field or episode has gone, or whose person is paused.
    """
    spaces = active_spaces(Space.objects.filter(id=space.id, owner__isnull=False))
    spaces = spaces.select_related("soul", "owner")
    if not readings or (found := spaces.first()) is None or found.owner is None:
        return []
    company_id = found.owner.company_id
    lock_against_erasure(access, found.soul_id, found.owner, companies=filter(None, [company_id]))
    lock_spaces([found])
    if (own := spaces.first()) is None or (person := own.owner) is None:
        return []
    brief = brief_of(own.soul)
    plain = Memory.objects.filter(PLAIN, space=own, id__in=[r.episode.id for r in readings])
    episodes = {episode.id: episode for episode in plain}
    standing = [
        (field, value, episodes[reading.episode.id])
        for reading in readings
        if _still_says(episodes.get(reading.episode.id), reading)
        and (field := brief.field_named(reading.name))
        and (value := one_line(clipped(reading.value, LONGEST_VALUE)))
    ]
    theirs = None
    if person.company_id == company_id and any(field.of_company for field, *_ in standing):
        company = (
            Company.objects.filter(id=company_id, closed_at=None).first() if company_id else None
        )
        theirs = company and company_space(access, own.soul, company)
    with Writing(access, own.soul) as writing:
        for field, value, episode in sorted(standing, key=lambda each: each[2].occurred_at):
            # What they said before they joined may be about the company that they left.
            is_since = not person.company_since or episode.recorded_at >= person.company_since
            moment = min(episode.occurred_at, episode.recorded_at)
            if theirs and field.of_company and is_since:
                Line(writing, theirs, field).set(value, moment, is_read=True)
                Line(writing, own, field).give_way(moment)
            else:
                Line(writing, own, field).set(value, moment, episode, is_read=True)
    return writing.memories


def _still_says(episode: Memory | None, reading: Reading) -> bool:
    """It may have been redacted since it was read."""
    return episode is not None and (
        episode.content == reading.episode.content
        or reading.value.casefold() in episode.content.casefold()
    )
