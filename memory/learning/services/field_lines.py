"""A field's values in one space. Each is a memory, and together they are one line of versions."""

from collections.abc import Sequence
from datetime import datetime
from uuid import uuid4

from django.db.models import Q
from django.utils import timezone

from memory.learning.models import FieldValue
from memory.learning.selectors.fields import rows_in
from memory.models import DEFAULT_DOMAIN, SEMANTIC, Memory, Source, Space
from memory.write import Origin, Writing
from soulkeep.lib.prepared import insert
from souls.briefs import OwnField

State = Memory.State
IMPORTANCE = 8
MODEL_CONFIDENCE = 0.7


def keep_as_value(old: Memory, correction: Memory) -> None:
    """The correction of a field's value is its next value."""
    if row := FieldValue.objects.filter(memory=old).first():
        _mark(correction, row.name)


def _mark(memory: Memory, name: str) -> None:
    place = {"org_id": memory.org_id, "space_id": memory.space_id}
    insert([FieldValue(memory=memory, name=name, stated_at=memory.occurred_at, **place)])


class Line:
    """The caller holds the space's lock. It is read once, and so serves for one change."""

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

    def clear(self, moment: datetime) -> None:
        """Unless it has been given a value since."""
        cleared = [row for row in self._current if row.stated_at <= moment]
        FieldValue.objects.filter(memory__in=[row.memory for row in cleared]).update(
            cleared_at=moment
        )
        self._end(cleared, State.RETIRED)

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
            metadata={"field": self._field.name},  # A label: only its `FieldValue` vouches for it.
        )

    def _end(self, rows: Sequence[FieldValue], state: State) -> None:
        if rows:
            self._writing.changing.end([row.memory for row in rows], state)


def _last_word(row: FieldValue) -> datetime | None:
    """A value that was withdrawn, and not cleared, says nothing of what came before it."""
    is_standing = row.memory.state in {State.ACTIVE, State.SUPERSEDED}
    return row.stated_at if is_standing else row.cleared_at
