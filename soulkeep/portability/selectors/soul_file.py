"""Writing a soul, as one reader may see it, into a `.soul` file. The caller opens the snapshot."""

import gzip
import json
import re
import shutil
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from datetime import tzinfo
from io import BytesIO
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from governance.copies.models import Original
from memory.learning.selectors.fields import brief_of
from memory.media.storage import content_of
from memory.models import BUILT_IN_LAYERS, Attachment, Item, MediaFile
from memory.selectors.attachments import items_in
from memory.selectors.spaces import View
from orgs.models import Person
from orgs.selectors.records import seed_of
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.progress import counted
from soulkeep.portability import items, learnt, translating
from soulkeep.portability.files.jsonstream import write_list, write_lists
from soulkeep.portability.formats import chains, markdown, media
from soulkeep.portability.formats import soul as shapes
from soulkeep.portability.formats.archive import ArchiveWriter
from soulkeep.portability.formats.differences import MARK, Json, restored
from soulkeep.portability.formats.marks import VERSION, MutationMark, SoulMark, TemperMark
from soulkeep.portability.rows import AnyRow
from soulkeep.portability.selectors import growth
from soulkeep.portability.selectors.entries import Entries
from soulkeep.portability.selectors.history import history_of
from soulkeep.portability.selectors.sketches import sketch_of
from souls.models import Mutation, Relationship, Soul, TrustChain
from souls.selectors.evolution import visible_mutations

_REVIEWABLE = [kind for kind in items.PLACES if kind not in Item.UNREAD]


class SoulWriting:
    def __init__(self, view: View, soul: Soul, zone: tzinfo, *, is_whole: bool) -> None:
        self._view, self._soul, self._zone, self._is_whole = view, soul, zone, is_whole
        self._began_at = timezone.now()  # An import erases again what was erased after this.
        self.entries = Entries(view, zone, is_whole=is_whole)
        kept = items_in(view, *(Item.Kind if is_whole else _REVIEWABLE))
        self._files = kept.filter(kind=Item.Kind.FILE)
        self._fields: dict[str, list[Json]] = defaultdict(list)
        for item in kept.filter(kind=Item.Kind.FIELD):
            self._fields[item.key].append(item.body)
        brought = items.brought_in(kept.filter(kind__in=items.PLACES).iterator())
        self._brought = restored(brought, self._fields[shapes.BROUGHT])
        self._grown = deepcopy(self._brought)
        growth.add_skills_and_scores(self._grown, view, soul)

    def document(self) -> Json:
        soul, person = self._soul, self._view.access.person
        held = Relationship.objects.filter(Q() if self._is_whole else Q(person=person), soul=soul)
        bonds = list(
            _with_originals(held, "relationship")
            .select_related("person")
            .order_by("person__user_id")
        )
        own = "" if self._is_whole else next((bond.human for bond in bonds), "")
        interactions = soul.interaction_count + sum(bond.interaction_count for bond in bonds)
        document = translating.document_of(soul, human=own or soul.human, interactions=interactions)
        for original in Original.objects.filter(soul=soul):
            restored(document, json.loads(original.differences))
        restored(document, self._fields[shapes.SOUL])
        changes = list(map(self._change, self._mutations()))
        document["evolution"] |= {
            "history": [change for change in changes if change["approved"] is not None],
            "pending": [change for change in changes if change["approved"] is None],
        }
        document |= {
            "skills": self._grown["skills"],
            "evaluation_history": self._grown["evaluations"],
            "bonds_per_user": {bond.person.user_id: _bond(bond) for bond in bonds},
            MARK: self._mark(human=soul.human if own else None),
        }
        return shapes.SoulDocument.written(document, self._zone)

    def write(self, archive: ArchiveWriter, *, with_private_key: bool, in_folders: bool) -> None:
        document, grown, view, zone = self.document(), self._grown, self._view, self._zone
        growth.add_graph(grown["graph"], view, self.entries)
        growth.add_self_model(grown["self_model"], view, self._soul)
        growth.add_events(grown["events"], view, self.entries)
        grown = shapes.Brought.written(grown, zone)
        parts = {
            shapes.SOUL: document,
            shapes.STATE: document["state"],
            shapes.CORE: restored(dict(document["core_memory"]), self._fields[shapes.CORE]),
            shapes.GRAPH: grown["graph"],
            shapes.SELF_MODEL: grown["self_model"],
            shapes.EVENTS: grown["events"],
            shapes.ARCHIVES: grown["archives"],
            shapes.BROUGHT: shapes.Brought.written(self._brought, zone),
        }
        for name, part in parts.items():
            archive.put_json(name, part)
        archive.put(shapes.DNA_SHEET, markdown.write_sheet(sketch_of(self._soul)).encode())
        if in_folders and self.entries.needs_folders():
            self._write_nested(archive)
        else:
            self._write_flat(archive)
        for file_id, mark in counted(self.entries.files.items(), "Writing pictures and sounds"):
            content = content_of(MediaFile.objects.get(id=file_id))
            archive.put(media.member_of(mark.number, mark.type), content)
        with archive.member(shapes.LEARNT) as sink:
            write_lists(
                sink,
                (
                    (table, counted(self.entries.rows(table), "Writing what it learnt"))
                    for table in learnt.TABLES
                ),
            )
        # Even a chain's length tells how much other people have stored.
        if self._is_whole:
            self._write_chain(archive, with_private_key)
        if self._is_whole and not in_folders:
            archive.put_json(shapes.HISTORY, history_of(self._soul, self.entries))
        for file in self._files.iterator(1):
            archive.put(file.key, bytes(file.content))
        if not in_folders:
            archive.put_json(shapes.MANIFEST, self._manifest(document, archive.is_encrypted))

    def _mutations(self) -> QuerySet[Mutation]:
        access = self._view.access
        mutations = visible_mutations(access).filter(soul=self._soul)
        if not self._is_whole:
            is_theirs = (
                Q(person=access.person) if access.person else Q(person=None, proposer=access.actor)
            )
            mutations = mutations.filter(is_theirs)
        return _with_originals(mutations, "mutation").order_by("created_at", "id")

    def _change(self, mutation: Any) -> Json:
        numbers = self.entries.public_numbers
        mark = MutationMark.model_construct(
            **{
                n: getattr(mutation, n)
                for n in ("status", "old_value", "new_value", "decision_reason", "decided_at")
            },
            user_id=mutation.person and mutation.person.user_id,
            evidence=[numbers[found] for found in mutation.evidence if found in numbers],
        )
        change = restored(translating.change_of(mutation), json.loads(mutation.differences or "[]"))
        return change | {MARK: mark.model_dump(warnings=False)}

    def _mark(self, *, human: str | None) -> SoulMark:
        soul = self._soul
        attachment = Attachment.objects.filter(soul=soul).first() if self._is_whole else None
        people = Person.objects.filter(id__in=attachment.people if attachment else [])
        spaces = self.entries.spaces.values()
        affiliated = Person.objects.filter(id__in=[space.owner_id for space in spaces])
        companies = dict(affiliated.exclude(company=None).values_list("id", "company__name"))
        return SoulMark.model_validate(
            {
                "version": VERSION if any(space.company_id for space in spaces) else 1,
                **{
                    name: getattr(soul, name)
                    for name in ("scope", "template", "skills", "axioms", "seed_domains", "valence")
                },
                "time_zone": str(self._zone),
                "human": human,
                "brief": None if (brief := brief_of(soul)).is_empty else brief,
                "spaces": [
                    {
                        "user_id": space.owner and space.owner.user_id,
                        "scopes": space.scopes,
                        "company_name": space.company.name
                        if space.company
                        else space.owner_id and companies.get(space.owner_id),
                    }
                    for space in spaces
                ],
                "attachment": {
                    "is_held": attachment.is_held if attachment else False,
                    "people": sorted(people.values_list("user_id", flat=True)),
                },
            }
        )

    def _manifest(self, document: Json, is_encrypted: bool) -> Json:
        identity = document["identity"]
        manifest = {
            "created": self._soul.created_at,
            "exported": self._began_at,
            "soul_id": identity["did"],
            "soul_name": identity["name"],
            "encrypted": is_encrypted,
            "stats": {
                "version": document["version"],
                "lifecycle": document["lifecycle"],
                "role": identity["role"],
            },
        }
        kept = restored(shapes.Manifest.filled(manifest), self._fields[shapes.MANIFEST])
        return shapes.Manifest.written(kept, self._zone)

    def _counted(self, entries: Iterator[Json]) -> Iterator[Json]:
        return counted(entries, "Writing memories", len(self.entries))

    def _write_flat(self, archive: ArchiveWriter) -> None:
        built_in = Q(layer__in=BUILT_IN_LAYERS)
        ordered = chain(*(self.entries.ordered_by("layer", only=q) for q in (built_in, ~built_in)))
        layers, unwritten = (
            groupby(self._counted(ordered), itemgetter("layer")),
            set(BUILT_IN_LAYERS),
        )
        for layer, entries in layers:
            if layer in BUILT_IN_LAYERS:
                unwritten.remove(layer)
                with archive.member(f"memory/{layer}.json") as sink:
                    write_list(sink, entries)
            else:
                with archive.member(shapes.CUSTOM_LAYERS) as sink:
                    write_lists(sink, chain([(layer, entries)], layers))
        for layer in sorted(unwritten):
            archive.put_json(f"memory/{layer}.json", [])

    def _write_nested(self, archive: ArchiveWriter) -> None:
        archive.put_json(shapes.LAYOUT, {"layout": "nested", "version": 1})
        ordered = self._counted(self.entries.ordered_by("layer", "domain", only=Q()))
        taken = set()
        for (layer, domain), entries in groupby(ordered, itemgetter("layer", "domain")):
            folder = f"memory/{_folder(layer)}/{_folder(domain)}"
            if folder.casefold() in taken:  # Many file systems would make the two one.
                folder = f"memory/{_folder(layer)}/{sha256_hex(layer + domain)}"
            taken.add(folder.casefold())
            with archive.member(f"{folder}/entries.json") as sink:
                write_list(sink, entries)

    def _write_chain(self, archive: ArchiveWriter, with_private_key: bool) -> None:
        head = TrustChain.objects.select_related("key").get(soul=self._soul)
        first_key, number = head.key.public_key, 1
        for segment in self._soul.segments.order_by("number").iterator(1):
            first_key, number = segment.public_key if number == 1 else first_key, number + 1
            if segment.compressed:
                with (
                    archive.member(chains.chain_name(segment.number)) as sink,
                    gzip.open(BytesIO(segment.compressed)) as plain,
                ):
                    shutil.copyfileobj(plain, sink)
        if first_key:
            archive.put(chains.PUBLIC_KEY, b64decode(first_key))
        if with_private_key:
            archive.put(chains.private_key_name(number), seed_of(head.key))
        records = counted(
            head.entries.order_by("seq").defer("payload_json").iterator(2000),
            "Writing the trust chain",
            head.length,
        )
        links = (record.signed_fields() | {"signature": record.signature} for record in records)
        fields = {"did": self._soul.did} | (
            {"public_key": head.key.public_key} if number > 1 else {}
        )
        with archive.member(chains.chain_name(number)) as sink:
            write_lists(sink, [("entries", links)], fields)


def _with_originals(rows: QuerySet[AnyRow], name: str) -> QuerySet[AnyRow]:
    originals = Original.objects.filter(**{name: OuterRef("id")})
    found: QuerySet[AnyRow] = rows.annotate(differences=Subquery(originals.values("differences")))
    return found


def _bond(held: Any) -> Json:
    bond = restored(translating.bond_of(held), json.loads(held.differences or "[]"))
    return bond | {MARK: {name: getattr(held, name) for name in TemperMark.model_fields}}


def _folder(name: str) -> str:
    """Each entry also has its own layer and domain, so a long name may be shortened here."""
    safe = re.sub(
        r"^\.|[^\w .-]|[. ]$", lambda found: "".join(f"%{b:02X}" for b in found[0].encode()), name
    )
    return safe if 0 < len(safe.encode()) <= 255 else sha256_hex(name)
