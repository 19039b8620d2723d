"""Giving the org's own fields their values. A value is a memory, and its versions are a line."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import uuid4

from django.db.models import Q
from django.utils import timezone

from memory.dreaming.selectors.material import PLAIN, active_spaces
from memory.learning.models import FieldValue
from memory.learning.selectors.fields import brief_of, rows_in
from memory.models import DEFAULT_DOMAIN, SEMANTIC, Memory, Source, Space
from memory.services.spaces import company_space, lock_spaces
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from orgs.locks import lock_against_erasure
from orgs.models import Company
from soulkeep.lib.prepared import insert
from soulkeep.lib.schemas import clipped
from souls.briefs import OwnField

State = Memory.State
IMPORTANCE = 8
MODEL_CONFIDENCE = 0.7
VALUE_BYTES = 1000


class Reading(NamedTuple):
    """A value that a model found in an episode."""

    name: str
    value: str
    episode: Memory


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
        and (value := " ".join(clipped(reading.value, VALUE_BYTES).split()))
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
            if theirs and field.of_company and is_since:
                _Line(writing, theirs, field).set(value, episode.occurred_at, is_read=True)
                _Line(writing, own, field).give_way(episode.occurred_at)
            else:
                _Line(writing, own, field).set(value, episode.occurred_at, episode, is_read=True)
    return writing.memories


def keep_as_value(old: Memory, correction: Memory) -> None:
    """The correction of a field's value is its next value."""
    if row := FieldValue.objects.filter(memory=old).first():
        _mark(correction, row.name)


def _still_says(episode: Memory | None, reading: Reading) -> bool:
    """It may have been redacted since it was read."""
    return episode is not None and (
        episode.content == reading.episode.content
        or reading.value.casefold() in episode.content.casefold()
    )


def _mark(memory: Memory, name: str) -> None:
    place = {"org_id": memory.org_id, "space_id": memory.space_id}
    insert([FieldValue(memory=memory, name=name, stated_at=memory.occurred_at, **place)])


class _Line:
    """The values that one field has had in one space, whose lock the caller holds."""

    def __init__(self, writing: Writing, space: Space, field: OwnField) -> None:
        self._writing, self._space, self._field = writing, space, field
        keys = field.keys
        self._rows = [row for row in rows_in([space], Q()) if row.name.casefold() in keys]
        self._current = [row for row in self._rows if row.memory.state == State.ACTIVE]

    def set(
        self, value: str, moment: datetime, episode: Memory | None = None, *, is_read: bool = False
    ) -> None:
        """One from before the last word on the field is history at once."""
        is_late = any(last > moment for last in map(_last_word, self._rows) if last)
        for row in self._rows:
            if row.value != value:
                continue
            memory, is_current = row.memory, row in self._current
            if memory.occurred_at == moment and (is_current or is_late or is_read):
                return  # Sent or read again.
            # One that the agent sets must not go with an episode that happened to agree.
            if is_current and not is_late and (episode or not memory.sources):
                self._confirm(row, moment, episode)
                return
        memory = self._draft(value, moment, MODEL_CONFIDENCE if is_read else 1.0)
        if is_late:
            memory.state, memory.ended_at = State.SUPERSEDED, memory.recorded_at
        if episode:
            self._writing.derive(memory, supporting=[episode])
        else:
            self._writing.add([memory], Origin.DERIVATION if is_read else Origin.PERSON)
        _mark(memory, self._field.name)
        if not is_late:
            self._end(self._current, State.SUPERSEDED)

    def give_way(self, moment: datetime) -> None:
        """A person's own value, now that they have given their company's."""
        self._end([row for row in self._current if row.stated_at <= moment], State.SUPERSEDED)

    def _confirm(self, row: FieldValue, moment: datetime, episode: Memory | None) -> None:
        FieldValue.objects.filter(memory=row.memory).update(stated_at=moment)
        if episode and row.memory.sources:  # It then outlives the first episode that said so.
            link = Source(org_id=row.org_id, memory=row.memory, source=episode, is_needed=False)
            insert([link], ignore_conflicts=True)
        self._end([other for other in self._current if other is not row], State.SUPERSEDED)

    def _draft(self, value: str, moment: datetime, confidence: float) -> Memory:
        """It takes nothing of an episode but its time, since a company's is read by colleagues."""
        lines = (row.memory.line for row in reversed(self._rows) if row.memory.line)
        return Memory(
            org_id=self._space.org_id,
            space=self._space,
            content=f"{self._field.name}: {value}",
            layer=SEMANTIC,
            domain=DEFAULT_DOMAIN,
            importance=IMPORTANCE,
            confidence=confidence,
            occurred_at=moment,
            recorded_at=timezone.now(),
            line=next(lines, None) or uuid4(),
            metadata={"field": self._field.name},
        )

    def _end(self, rows: Sequence[FieldValue], state: State) -> None:
        if rows:
            self._writing.changing.end([row.memory for row in rows], state)


def _last_word(row: FieldValue) -> datetime | None:
    """A value that was withdrawn, and not cleared, says nothing of what came before it."""
    is_standing = row.memory.state in {State.ACTIVE, State.SUPERSEDED}
    return row.stated_at if is_standing else row.cleared_at
