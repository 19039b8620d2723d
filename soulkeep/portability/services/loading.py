"""Storing a file's entries, their links to each other, and what was learnt from them."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple
from uuid import UUID, uuid4, uuid5

from django.db.models import Field
from django.utils import timezone

from governance.copies.models import Original
from memory.learning.models import Event, EventEpisode
from memory.learning.selectors.graph import node_of
from memory.lifecycle import pass_on_needs
from memory.models import TRANSCRIPT, Document, Memory, Space, Usage
from memory.write import Origin, Writing, link_imported
from orgs.encryption.queries import load_key_parents
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Invalid
from soulkeep.lib.prepared import insert
from soulkeep.lib.progress import counted
from soulkeep.portability import learnt, translating
from soulkeep.portability.files.jsonstream import pieces
from soulkeep.portability.formats import soul as shapes
from soulkeep.portability.formats.differences import between
from soulkeep.portability.formats.marks import FileMark
from soulkeep.portability.formats.reading import SoulFile
from soulkeep.portability.rows import load_row
from soulkeep.portability.services.addresses import Addresses, People, are_scopes

AT_ONCE = 1000
BYTES_AT_ONCE = 32 * 1024**2


class _Stored(NamedTuple):
    pk: int
    space_id: UUID
    recorded_at: datetime


class Loading:
    def __init__(
        self, writing: Writing, file: SoulFile, people: People, addresses: Addresses, origin: Origin
    ) -> None:
        self._origin = origin
        self._writing, self._access = writing, writing.access
        self._file, self._people, self._now = file, people, timezone.now()
        self._places = {
            address: (addresses.place(*address), are_scopes(address[1]))
            for address in file.addresses
        }
        spaces = list(map(addresses.marked, file.mark.spaces))
        # For each model, from a number in the file to a row here.
        self._rows: dict[Any, dict[int, Any]] = defaultdict(dict)
        self._rows[Space] = {number: space.id for number, space in enumerate(spaces, start=1)}
        self._by_foreign_id: dict[str, _Stored] = {}
        self._links: dict[int, dict[str, int]] = {}
        self._successions: list[tuple[_Stored, str]] = []
        self._cited: set[int] = set()  # By answers, and by a conversation's messages.
        self._carriers: dict[int, Memory] = {}
        self._namespace = uuid4()

    def public_id(self, number: int) -> UUID:
        """Known before the memory is stored, so that any other may cite it."""
        return uuid5(self._namespace, str(number))

    def row_id(self, model: Any, number: int) -> Any:
        if number not in self._rows[model]:
            raise Gone
        return self._rows[model][number]

    def load(self) -> None:
        entries = counted(self._file.entries, "Storing memories", len(self._file.entries))
        for chunk in self._batches(map(shapes.Entry.model_validate, entries)):
            self._store(chunk)
        if self._file.is_ours and shapes.LEARNT in self._file.members:
            self._store_learnt()
        else:
            self._gather_events()
        self._link()

    def _batches(self, entries: Iterator[shapes.Entry]) -> Iterator[list[shapes.Entry]]:
        """Their files are held in memory together, and so must not be too many."""
        batch, size = list[shapes.Entry](), 0
        for entry in entries:
            batch.append(entry)
            if entry.soulkeep and entry.soulkeep.file:
                size += self._file.media.size_of(entry.soulkeep.file)
            if len(batch) == AT_ONCE or size > BYTES_AT_ONCE:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _store(self, entries: list[shapes.Entry]) -> None:
        memories, org_id = list(map(self._memory, entries)), self._access.org.id
        self._writing.add(memories, self._origin)
        usages, originals = [], []
        for entry, memory in zip(entries, memories, strict=True):
            self._note(entry, memory)
            usage = (entry.access_count, entry.last_accessed) if entry.last_accessed else (0, None)
            if usage[1]:
                usages.append(
                    Usage(org_id=org_id, memory=memory, uses=usage[0], last_used_at=usage[1])
                )
            ours, theirs = translating.entry_of(memory, usage), entry.model_dump()
            # An export names each person as this org does, and needs an id and a domain.
            theirs |= {name: ours[name] for name in ("user_id", "id", "domain")}
            if entry.scope == [self._file.mark.scope] and not memory.space.owner_id:
                theirs["scope"] = ours["scope"]  # It has moved with the soul.
            if differences := list(between(ours, theirs)):
                originals.append(
                    Original(org_id=org_id, memory=memory, differences=json.dumps(differences))
                )
        insert(usages)
        insert(originals)
        self._writing.set_aside()

    def _memory(self, entry: shapes.Entry) -> Memory:
        memory, mark = translating.memory_of(entry, self._now), entry.soulkeep
        (memory.space, memory.subject), has_valid_scopes = self._places[entry.address]
        memory.org_id = self._access.org.id
        if memory.space.scopes and not has_valid_scopes:
            memory.visibility = Memory.Visibility.PRIVATE
        if mark:
            memory.public_id = self.public_id(mark.number)
            memory.sources = list(map(self.public_id, mark.sources))
            memory.line = None if mark.line is None else self.public_id(mark.line)
            if mark.file:
                self._give_file(memory, mark.file)
        return memory

    def _give_file(self, memory: Memory, mark: FileMark) -> None:
        """It comes with the oldest that names it, as it did at first."""
        if first := self._carriers.get(mark.number):
            memory.share_file_of(first)
        elif file := self._file.media.draft(mark):
            memory.carry(file)
            self._carriers[mark.number] = memory

    def _note(self, entry: shapes.Entry, memory: Memory) -> None:
        stored, mark = _Stored(memory.id, memory.space_id, memory.recorded_at), entry.soulkeep
        self._by_foreign_id.setdefault(entry.id, stored)
        if mark:
            self._rows[Memory][mark.number] = memory.id
            if mark.exchange or memory.layer == TRANSCRIPT:
                self._cited.update(mark.sources)
            if links := mark.model_dump(
                include={*translating.LINKS, "document"}, exclude_none=True
            ):
                self._links[memory.id] = links
        elif entry.superseded_by:
            self._successions.append((stored, entry.superseded_by))

    def _link(self) -> None:
        """Last, since a link may lead to a later memory."""
        changes: dict[int, dict[str, Any]] = defaultdict(dict)
        for pk, links in self._links.items():
            for name, number in links.items():
                changes[pk][f"{name}_id"] = self._rows[
                    Document if name == "document" else Memory
                ].get(number)
            if "document" in links:  # A passage is no duplicate of anything.
                changes[pk]["fingerprint"] = None
        self._line_up(changes)
        link_imported(changes)
        # Needs name this org's spaces, so no file can say them.
        pass_on_needs([self._rows[Memory][n] for n in self._cited if n in self._rows[Memory]])

    def _line_up(self, changes: dict[int, dict[str, Any]]) -> None:
        """A memory replaces only one other, so several that one retired go on a single line."""
        lines: dict[int, list[int]] = {}  # The earlier versions of each newest one, oldest first.
        for old, foreign_id in self._successions:
            new = self._by_foreign_id.get(foreign_id)
            # The tool lets one person's fact retire another's, and no link may cross a space.
            if new and new.space_id == old.space_id and new.pk > old.pk:
                changes[old.pk]["ended_at"] = new.recorded_at
                earlier = lines.pop(old.pk, [])
                earlier.append(old.pk)
                if lines.setdefault(new.pk, earlier) is not earlier:
                    lines[new.pk] += earlier
        for newest, earlier in lines.items():
            line = changes[min(earlier)]["line"] = uuid4()
            for replaced, pk in pairwise([*sorted(earlier), newest]):
                changes[pk] |= {"replaces_id": replaced, "line": line}

    def _gather_events(self) -> None:
        """One that spans spaces stays in the attachment, as its theme may be anyone's words."""
        org = self._access.org
        for brought in self._file.brought.events:
            episodes = list(filter(None, map(self._by_foreign_id.get, brought.episode_ids)))
            if len({episode.space_id for episode in episodes}) == 1:
                first = episodes[0]
                event = Event.objects.create(
                    org=org, space_id=first.space_id, anchor_id=first.pk, theme=brought.theme
                )
                members = [
                    EventEpisode(org=org, memory_id=each.pk, event=event) for each in episodes
                ]
                insert(members, ignore_conflicts=True)

    def _store_learnt(self) -> None:
        self._pks = sorted(self._rows[Memory].items())
        with self._file.members.reading(shapes.LEARNT) as stream:
            found = counted(pieces(stream, shapes.LEARNT), "Storing what it learnt")
            for table, rows in groupby(found, attrgetter("key")):
                if table not in learnt.TABLES:
                    raise Invalid.field(
                        "file", f"{shapes.LEARNT} is damaged, or from a newer release."
                    )
                for chunk in chunks(self._rows_of(table, rows), AT_ONCE):
                    load_key_parents(chunk)
                    # Two people who were mapped to one may each have had the same skill.
                    insert(chunk, ignore_conflicts=table not in {"documents", "events"})

    def _rows_of(self, table: str, found: Iterator[Any]) -> Iterator[Any]:
        """An entry may have been taken out of the file by hand, and then its rows go too."""
        for piece in found:
            with suppress(Gone):
                model = learnt.TABLES[table][0]
                yield load_row(model, piece.value, self._access.org.id, self._translated)

    def _translated(self, field: "Field[Any, Any]", value: Any) -> Any:
        if field.attname == "id":
            return self._rows[field.model].setdefault(value, uuid4())
        if target := learnt.target_of(field):
            return self.row_id(target, value)
        if field.name in learnt.CURSORS:
            place = bisect_right(self._pks, value, key=itemgetter(0))
            return self._pks[place - 1][1] if place else 0
        if learnt.is_speaker(field, value):
            return node_of(self._people.named(value[1:]).id if value[1:] else None)
        return self._file.screen.value(value, f"{shapes.LEARNT}, {field.name}")


class Gone(Exception):
    """A row names something that the file does not have."""
