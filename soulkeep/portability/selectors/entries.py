"""The memories in a view, and what was learnt from them, as a `.soul` file holds them."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from functools import cache
from typing import Any
from uuid import UUID

from django.db.models import Field, OuterRef, Q, Subquery

from governance.copies.models import Original
from memory.models import BUILT_IN_LAYERS, DEFAULT_DOMAIN, Document, Memory, Space, Usage
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from orgs.models import Person
from soulkeep.lib.schemas import as_uuid
from soulkeep.portability import learnt, translating
from soulkeep.portability.formats import soul as shapes
from soulkeep.portability.formats.differences import MARK, Json, restored
from soulkeep.portability.formats.marks import FileMark
from soulkeep.portability.rows import dump_row


class Entries:
    def __init__(self, view: View, zone: tzinfo, *, is_whole: bool) -> None:
        self._zone, self._is_whole = zone, is_whole
        in_order = sorted(view.spaces, key=_in_order)
        self.spaces = {space.id: space for space in in_order}
        seen = Q(space__in=view.spaces) if is_whole else view.stored
        self._memories = Memory.objects.filter(seen)
        self.numbers: dict[Any, dict[Any, int]] = {Memory: {}, Space: _numbered(self.spaces)}
        self.public_numbers: dict[UUID, int] = {}
        self.ids: dict[int, str] = {}
        # Of the entries that have been written so far.
        self.files: dict[UUID, FileMark] = {}
        self.speakers: set[str] = set()
        self._successors: dict[int, str] = {}
        self._lines: dict[UUID, int] = {}
        fields = ("id", "public_id", "foreign_id", "replaces", "line", "state")
        rows = self._memories.order_by("id").values_list(*fields).iterator(5000)
        for number, (pk, public_id, foreign_id, replaces, line, state) in enumerate(rows, start=1):
            self.numbers[Memory][pk] = self.public_numbers[public_id] = number
            self.ids[pk] = translating.id_in_file(foreign_id, public_id)
            if replaces and state not in {Memory.State.PENDING_REVIEW, Memory.State.REJECTED}:
                self._successors[replaces] = self.ids[pk]
            if line:
                self._lines.setdefault(line, number)
        for model in learnt.NUMBERED:
            found = model.objects.filter(space__in=view.spaces).order_by("created_at", "id")
            self.numbers[model] = _numbered(found.values_list("id", flat=True))
        self._pks, self.user_id_of = list(self.ids), cache(_user_id_of)

    def __len__(self) -> int:
        return len(self.ids)

    def needs_folders(self) -> bool:
        usual = Q(layer__in=BUILT_IN_LAYERS, domain=DEFAULT_DOMAIN)
        return self._memories.exclude(usual).exists()

    def ordered_by(self, *fields: str, only: Q) -> Iterator[Json]:
        usage = Usage.objects.filter(memory=OuterRef("id"))
        memories = (
            self._memories.filter(only)
            .prefetch_related("subject")
            .annotate(
                uses=Subquery(usage.values("uses")),
                last_used_at=Subquery(usage.values("last_used_at")),
                differences=Subquery(
                    Original.objects.filter(memory=OuterRef("id")).values("differences")
                ),
            )
        )
        return map(self._entry, memories.order_by(*fields, "id").iterator(1000))

    def rows(self, table: str) -> Iterator[Json]:
        """A row that names something which is not in the file is left out."""
        model, path = learnt.TABLES[table]
        rows = model._default_manager.filter(**{f"{path}__in": list(self.spaces)})
        is_entity = model._meta.pk.name == "id"
        without = ("id",) * (model not in learnt.NUMBERED)
        for row in rows.order_by(*["created_at"] * is_entity, "pk").iterator(2000):
            with suppress(KeyError):
                yield dump_row(row, self._translated, without=without)

    def _translated(self, field: "Field[Any, Any]", value: Any) -> Any:
        if target := learnt.target_of(field):
            return self.numbers[target][value]
        if field.name in learnt.CURSORS:
            return bisect_right(self._pks, value)
        if not learnt.is_speaker(field, value):
            return value
        self.speakers.add(user_id := self.user_id_of(value))
        return "@" + user_id

    def _entry(self, memory: Any) -> Json:
        memory.space, numbers = self.spaces[memory.space_id], self.numbers[Memory]
        # How often a shared memory was recalled tells of other people.
        is_own = self._is_whole or memory.space.owner_id
        usage = (memory.uses or 0, memory.last_used_at) if is_own else (0, None)
        entry = restored(
            translating.entry_of(memory, usage), json.loads(memory.differences or "[]")
        )
        if entry["superseded_by"] == translating.WITHHELD + Memory.State.SUPERSEDED:
            entry["superseded_by"] = self._successors.get(memory.id, entry["superseded_by"])
        if not is_own:
            entry["access_timestamps"] = []
        mark = translating.mark_of(
            memory,
            self._zone,
            number=numbers[memory.id],
            **{name: numbers.get(getattr(memory, f"{name}_id")) for name in translating.LINKS},
            line=self._lines.get(memory.line),
            sources=[self.public_numbers[s] for s in memory.sources if s in self.public_numbers],
            document=self.numbers[Document].get(memory.document_id),
            file=self._file_of(memory),
        )
        return shapes.Entry.written(entry, self._zone) | {MARK: mark}

    def _file_of(self, memory: Memory) -> FileMark | None:
        if not memory.file_id:
            return None
        fields = {"type": memory.file_type, "read_by": memory.file_reader}
        mark = FileMark.model_validate({"number": len(self.files) + 1, **fields})
        return self.files.setdefault(memory.file_id, mark)


def _in_order(space: Space) -> tuple[list[str], str, str]:
    owner, company = space.owner, space.company
    return space.scopes, owner.user_id if owner else "", company.name if company else ""


def _numbered(keys: Any) -> dict[Any, int]:
    return {key: number for number, key in enumerate(keys, start=1)}


def _user_id_of(node: str) -> str:
    people = Person.objects.filter(Q(id=as_uuid(node.removeprefix("@"))))
    return people.values_list("user_id", flat=True).first() or ""


@in_org
def count_exported(access: Access, reference: str, *, whole: bool) -> int:
    view = open_view(replace(access, everyone=whole and access.is_admin), reference, None)
    return sum(space.memory_count for space in view.spaces)
