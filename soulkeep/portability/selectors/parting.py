"""Cutting a whole `.soul` file into pieces, each marked with whose it is."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import IO, Any
from zipfile import ZipFile

from memory.models import BUILT_IN_LAYERS
from soulkeep.lib.files import blocks, rewound
from soulkeep.portability import history, learnt
from soulkeep.portability.files import jsonstream
from soulkeep.portability.files.parts import (
    NOBODY,
    Kind,
    Owned,
    OwnedList,
    Owners,
    Pairs,
    Piece,
    pieces_of,
)
from soulkeep.portability.formats import media
from soulkeep.portability.formats import soul as shapes
from soulkeep.portability.formats.differences import MARK, Json
from soulkeep.portability.selectors.ownership import Ownership

_LAYERS = {f"memory/{layer}.json" for layer in BUILT_IN_LAYERS}
# For the `soul` tool, these are drawn from everyone's memory at once. We read `learnt.json`.
_HEAPS = {
    shapes.GRAPH: "graph",
    shapes.SELF_MODEL: "self_model",
    shapes.EVENTS: "events",
    shapes.ARCHIVES: "archives",
}
_SOULS_OWN = (shapes.DNA_SHEET, "trust_chain/", "keys/")


class Parting:
    def __init__(self, file: IO[bytes], whose: Ownership) -> None:
        self._zip, self._whose = ZipFile(file), whose
        self._brought = json.loads(self._zip.read(shapes.BROUGHT))
        self._blank = shapes.Brought().model_dump()

    def __iter__(self) -> Iterator[Piece]:
        for name in self._zip.namelist():
            with self._zip.open(name) as member:
                if (tree := self._tree(name, member)) is not None:
                    yield Piece.shared(Kind.NAME, name.encode())
                    yield from pieces_of(tree)
                    continue
                choices = self._owners_of_member(name)
                yield Piece(Kind.NAME, [(owners, name.encode()) for owners in choices])
                for block in blocks(member):
                    yield Piece(Kind.BYTES, [(owners, block) for owners in choices])

    def _owners_of_member(self, name: str) -> list[Owners]:
        """One that nothing here knows is everyone's, so that it cannot outlive an erasure."""
        if name in self._whose.attached_files:
            return [self._whose.attachment]
        if name.startswith(media.FOLDER):
            return self._whose.files[int(name.removeprefix(media.FOLDER).partition(".")[0])]
        return [NOBODY if name.startswith(_SOULS_OWN) else self._whose.everyone]

    def _tree(self, name: str, member: IO[bytes]) -> Any:
        """None for a member that is kept whole."""
        if name in _LAYERS:
            return (self._entry(piece.value) for piece in _items(member, name))
        if name == shapes.CUSTOM_LAYERS:
            return Pairs(self._custom_layers(member))
        if name == shapes.LEARNT:
            tables = _lists(member, name)
            return Pairs((key, map(partial(self._learnt, key), rows)) for key, rows in tables)
        return self._document_in(name, member)

    def _document_in(self, name: str, member: IO[bytes]) -> Any:
        if name in _HEAPS:
            return self._heap(json.load(member), _HEAPS[name])
        if name == shapes.BROUGHT:
            return Owned((self._whose.attachment, self._brought), (NOBODY, self._blank))
        if name == shapes.HISTORY:
            return self._history(json.load(member))
        if name == shapes.SOUL:
            return self._with_fields(name, self._document(json.load(member)))
        if name == shapes.STATE:
            return self._with_fields(shapes.SOUL, {"state": json.load(member)})["state"]
        if name == shapes.CORE:
            around = self._with_fields(shapes.SOUL, {"core_memory": json.load(member)})
            return self._with_fields(name, around["core_memory"])
        return self._with_fields(name, json.load(member)) if name == shapes.MANIFEST else None

    def _entry(self, entry: Json) -> Owned:
        return Owned((self._owners_of(entry), entry))

    def _owners_of(self, entry: Json) -> Owners:
        return self._whose.memories[entry[MARK]["number"]]

    def _custom_layers(self, member: IO[bytes]) -> Iterator[tuple[str, OwnedList]]:
        """A layer's name may be one person's word, so it goes with the last of its entries."""
        name = shapes.CUSTOM_LAYERS
        users = {layer: set(map(self._owners_of, found)) for layer, found in _lists(member, name)}
        for layer, entries in _lists(rewound(member), name):
            yield layer, OwnedList(users[layer], map(self._entry, entries))

    def _learnt(self, table: str, row: Json) -> Owned:
        model = learnt.TABLES[table][0]
        owners = self._whose.of_row(model, row)
        speakers = {
            field.name: row[field.name][1:]
            for field in model._meta.concrete_fields
            if learnt.is_speaker(field, row.get(field.name))
        }
        named = owners.union(*map(self._whose.person, speakers.values()))
        if named == owners:
            return Owned((owners, row))
        return Owned((named, row), (owners, row | dict.fromkeys(speakers, "@")))

    def _heap(self, grown: object, part: str) -> Owned:
        return Owned(
            (self._whose.everyone, grown),
            (self._whose.attachment, self._brought[part]),
            (NOBODY, self._blank[part]),
        )

    def _history(self, kept: Json) -> Json:
        def owned(table: str, row: Json) -> Owned:
            pinned = row["baseline"] if table == "assertions" else []
            quoted = self._whose.of_memories(kept["pinned_memories"].get(str(i)) for i in pinned)
            return Owned((quoted | self._whose.of_row(history.TABLES[table][0], row), row))

        tables = {name: [owned(name, row) for row in rows] for name, rows in kept["tables"].items()}
        return kept | {"tables": tables}

    def _document(self, document: Json) -> Json:
        whose, mark = self._whose, document[MARK]
        for name in ("history", "pending"):
            document["evolution"][name] = list(map(self._change, document["evolution"][name]))
        mark["spaces"] = [self._space(*pair) for pair in enumerate(mark["spaces"], start=1)]
        mark["attachment"]["people"] = Owned(
            (whose.attachment, mark["attachment"]["people"]), (NOBODY, [])
        )
        return document | {
            "skills": self._heap(document["skills"], "skills"),
            "evaluation_history": self._heap(document["evaluation_history"], "evaluations"),
            "bonds_per_user": {
                user_id: Owned((whose.person(user_id), bond))
                for user_id, bond in document["bonds_per_user"].items()
            },
        }

    def _change(self, change: Json) -> Owned:
        owners = self._whose.person(change[MARK]["user_id"])
        return Owned((owners | self._whose.of_memories(change[MARK]["evidence"]), change))

    def _space(self, number: int, space: Json) -> Owned:
        """A blank keeps its place, since spaces are numbered by their order."""
        owners, blank = self._whose.spaces[number], (NOBODY, Json())
        if not (space["user_id"] and space.get("company_name")):
            return Owned((owners, space), blank)
        affiliated = owners | self._whose.company_of(space["user_id"])
        return Owned((affiliated, space), (owners, space | {"company_name": None}), blank)

    def _with_fields(self, member: str, tree: Json) -> Json:
        """Marks those that the attachment has put back."""
        for name, difference in self._whose.attached_fields:
            *parents, key = difference["path"]
            holder: Any = tree
            for parent in parents:
                holder = holder.get(parent) if isinstance(holder, dict) else None
            if name != member or not isinstance(holder, dict) or key not in holder:
                continue
            if holder[key] == difference["theirs"]:
                ours = [(NOBODY, difference["ours"])] if "ours" in difference else []
                holder[key] = Owned((self._whose.attachment, holder[key]), *ours)
        return tree


def _lists(member: IO[bytes], name: str) -> Iterator[tuple[str, Iterator[Json]]]:
    for key, found in groupby(_items(member, name), attrgetter("key")):
        yield key, (piece.value for piece in found)


def _items(member: IO[bytes], name: str) -> Iterator[jsonstream.Piece]:
    return jsonstream.pieces(member, name, is_limited=False)
