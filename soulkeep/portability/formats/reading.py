"""Reading and checking a whole `.soul` file, before anything of it is stored."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from django.utils import timezone

from memory.models import BUILT_IN_LAYERS, Memory
from orgs.models import Org
from orgs.screening import Screen
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.errors import Invalid
from soulkeep.lib.progress import counted
from soulkeep.portability.files.containers import Members, check_part_size
from soulkeep.portability.files.jsonstream import encoded, pieces
from soulkeep.portability.files.spool import Spool
from soulkeep.portability.formats import chains, media, soul
from soulkeep.portability.formats.counting import count_within_limit
from soulkeep.portability.formats.marks import SoulMark, SpaceMark
from soulkeep.portability.formats.screening import screened_tree
from soulkeep.portability.formats.shapes import FileShape, parse_json

AnyPart = TypeVar("AnyPart", bound=FileShape)

_NESTED = re.compile(r"memory/([^/]+)/(.+)/entries\.json")
_FLAT = {f"memory/{layer}.json": layer for layer in BUILT_IN_LAYERS}
_WHOLE = {soul.SOUL, soul.MANIFEST, soul.CORE, soul.GRAPH, soul.SELF_MODEL, soul.EVENTS}
_WHOLE |= {soul.ARCHIVES, soul.LAYOUT, soul.LEARNT, soul.BROUGHT, soul.HISTORY, chains.PUBLIC_KEY}
_KEY = re.compile(r"keys/(private|segment_\d+)\.key")


class SoulFile:
    def __init__(
        self, members: Members, org: Org, *, zone: str | None, is_returning: bool = False
    ) -> None:
        """`is_returning` says that this org wrote the file, and that nobody has changed it."""
        self.members, self.is_returning = members, is_returning
        self.warnings: list[str] = []
        # What has no other place is kept as a file.
        self.files: dict[str, bytes] = {}

        tree = parse_json(members.read(soul.SOUL), soul.SOUL) if soul.SOUL in members else None
        self.is_ours = soul.SoulDocument.read(tree, soul.SOUL).soulkeep is not None
        self.screen = Screen.lenient(org) if self.is_ours else Screen.of(org)
        if is_returning:
            self.screen = Screen("allow")
        tree = screened_tree(self.screen, tree, soul.SOUL)
        self.mark = soul.SoulDocument.read(tree, soul.SOUL).soulkeep or SoulMark()
        zone = zone or self.mark.time_zone
        self.zone = ZoneInfo(zone) if zone else org.zone
        self.document = soul.SoulDocument.read(tree, soul.SOUL, self.zone)
        if soul.CORE in members:
            self.core = self._part(soul.Core, soul.CORE)
        else:
            self.core = self.document.core_memory
        self.manifest = self._part(soul.Manifest, soul.MANIFEST)
        self.brought = self._brought()
        self.segments = chains.checked_segments(members, timezone.now())

        self.entries = Spool()
        self.media = media.BroughtFiles(members, is_returning=is_returning)
        self.layers: Counter[str] = Counter()
        self.addresses: Counter[soul.Address] = Counter()
        self.has_private_entries = False
        self._lists = self._entry_lists()

    @property
    def exported_at(self) -> datetime | None:
        """By the zone that we wrote it in, whichever its other times are read in."""
        if not (self.manifest.exported and self.mark.time_zone):
            return None
        written = self.manifest.exported.astimezone(self.zone)
        return written.replace(tzinfo=ZoneInfo(self.mark.time_zone), fold=0)

    def history(self) -> Any:
        return self._json(soul.HISTORY) if self.is_returning else None

    @property
    def keeps_brought_apart(self) -> bool:
        """If not, its skills and the rest are one heap, drawn from everyone's memory."""
        return self.is_ours and soul.BROUGHT in self.members

    @property
    def is_narrowed(self) -> bool:
        """Some of what the soul knew was not for all of its users."""
        places: list[soul.Address | SpaceMark] = [*self.addresses, *self.mark.spaces]
        usual = [[], [self.mark.scope]]
        has_narrow_place = any(at.user_id or list(at.scopes) not in usual for at in places)
        has_narrow_place |= any(space.company_name for space in self.mark.spaces)
        return has_narrow_place or self.has_private_entries or bool(self.document.bonds_per_user)

    @property
    def only_owner(self) -> str | None:
        """If one person owns entries, the core memory's `human` text is taken to be about them."""
        owners = {at.user_id for at in self.addresses if at.user_id and at.user_id.strip()}
        return owners.pop() if len(owners) == 1 and not self.is_ours else None

    def read_entries(self) -> None:
        """Apart, because it takes long, and a refusal of the file as a whole should not."""
        total, now = count_within_limit(self._unchecked_entries()), timezone.now()
        for where, unchecked in counted(self._unchecked_entries(), "Reading memories", total):
            entry = soul.Entry.read(unchecked, where, self.zone)
            if (screened := screened_tree(self.screen, unchecked, where)) != unchecked:
                told, entry = entry.content, soul.Entry.read(screened, where, self.zone)
                if entry.soulkeep and entry.content != told:  # Its picture would still show it.
                    entry.soulkeep.file = None
            mark, fields = entry.soulkeep, entry.model_dump()
            if mark and mark.file:
                self.media.read(mark.file)
            self.layers[entry.layer] += 1
            self.addresses[entry.address] += 1
            self.has_private_entries |= entry.visibility == Memory.Visibility.PRIVATE
            recorded = entry.ingested_at or entry.created_at or now
            self.entries.add(mark.number if mark else recorded.timestamp(), fields)
        if count := self.media.missing:
            self.warnings.append(f"Memories whose picture or sound is not in it: {count:,}.")
        self._keep_unknown_members()

    def _json(self, name: str, default: object = None) -> Any:
        if name not in self.members:
            return default
        return screened_tree(self.screen, parse_json(self.members.read(name), name), name)

    def _part(self, shape: type[AnyPart], name: str) -> AnyPart:
        return shape.read(self._json(name, {}), name, self.zone)

    def _brought(self) -> soul.Brought:
        if self.keeps_brought_apart:
            return self._part(soul.Brought, soul.BROUGHT)
        document = self.document
        found = {
            "graph": self._part(soul.Graph, soul.GRAPH),
            "self_model": self._part(soul.SelfModel, soul.SELF_MODEL),
            "skills": self._valid(document.skills, soul.Skill, "skills"),
            "evaluations": self._valid(document.evaluation_history, soul.Evaluation, "evaluations"),
            "events": self._json(soul.EVENTS, []),
            "archives": self._json(soul.ARCHIVES, []),
        }
        return soul.Brought.read(found, "memory/", self.zone)

    def _valid(self, found: list[Any], shape: type[FileShape], name: str) -> list[Any]:
        if faulty := [item for item in found if not isinstance(item, shape)]:
            self.files[f"{soul.SOURCES}invalid-{name}.json"] = encoded(faulty)
            self.warnings.append(
                f"Set aside as not valid, and kept for export: {len(faulty)} {name}."
            )
        return [item for item in found if isinstance(item, shape)]

    def _entry_lists(self) -> dict[str, tuple[str | None, str | None]]:
        """The members that hold entries, with the layer and domain that each one's name gives."""
        nested = {
            name: (unquote(found[1]), unquote(found[2]))
            for name in sorted(self.members)
            if (found := _NESTED.fullmatch(name))
        }
        if soul.LAYOUT in self.members or any(at[0] in BUILT_IN_LAYERS for at in nested.values()):
            return dict(nested)
        layers: dict[str, str | None] = {**_FLAT, soul.CUSTOM_LAYERS: None}
        return {name: (layer, None) for name, layer in layers.items() if name in self.members}

    def _unchecked_entries(self) -> Iterator[tuple[str, Any]]:
        for name, (layer, domain) in self._lists.items():
            with self.members.reading(name) as stream:
                for piece in pieces(stream, name):
                    if piece.number is None or (piece.key is None) == (layer is None):
                        shape = "a list of entries" if layer else "a list for each layer"
                        raise Invalid.field("file", f"{name} must hold {shape}.")
                    fields, where = piece.value, f"{name}, {piece.place}"
                    if isinstance(fields, dict):
                        named = layer or piece.key or "unnamed"
                        # We name a folder by its digest when the layer's own name is too long.
                        if not (domain and named == sha256_hex(str(fields.get("layer")))):
                            fields["layer"] = named
                        fields.setdefault("domain", domain or "default")
                    yield where, fields

    def _keep_unknown_members(self) -> None:
        segments = {segment.name for segment in self.segments}
        others = self.members.keys() - _WHOLE - segments - self._lists.keys()
        # A picture whose entry was taken out goes with it.
        others -= {name for name in others if name.startswith(media.FOLDER)}
        unknown = sorted(name for name in others if not _KEY.fullmatch(name))
        size = sum(self.members[name].size for name in unknown)
        check_part_size("The total of its unknown members", size)
        for name in unknown:
            # One that an export would write itself, such as a flat file left in a nested folder.
            is_taken = name in {*_FLAT, soul.CUSTOM_LAYERS} or bool(_NESTED.fullmatch(name))
            is_taken |= name.startswith("trust_chain/segment_")
            self.files[soul.SOURCES * is_taken + name] = self.members.read(name)
