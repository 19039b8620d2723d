"""Deleting memories, with all that was made from them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from memory.media.storage import delete_files
from memory.models import Document, Memory, Source, Space, Trace
from memory.models.memories import NEVER_SERVED
from memory.selectors.derivations import (
    with_derived,
)
from memory.selectors.oversight import on_hold
from memory.services.sources import uncite
from memory.services.spaces import lock_spaces
from memory.services.words import unindex_words
from orgs.access import Access
from orgs.selectors.oversight import ON_HOLD
from orgs.services.erasure_list import is_replaying, list_erasure, listed_names
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Conflict
from souls.models import Soul
from souls.services.chain import sign_on_chain


class Deletion:
    """Memories and decision traces that are to go, with all that was made from them.

    Making one only reads. `lock` and then `carried_out` follow, unless it is a preview. The caller
    has checked the right to them, which differs for each reason to erase.
    """

    def __init__(
        self,
        access: Access,
        memories: Iterable[int],
        traces: Iterable[UUID],
        *,
        with_earlier_versions: bool,
    ) -> None:
        self._access, self._with_earlier_versions = access, with_earlier_versions
        # A queryset is asked again under the locks.
        self._chosen = memories if isinstance(memories, QuerySet) else list(memories)
        self._chosen_traces = list(traces)
        self._find()

    def lock(self, spaces: Iterable[Space] = ()) -> None:
        """Every space that it touches, with these, at once and so in order."""
        traced = Space.objects.filter(
            id__in=Trace.objects.filter(id__in=self.traces).values("space")
        )
        lock_spaces([*spaces, *traced, *(memory.space for memory in self.touched)])
        self._find()  # Again, now that nothing can be added in them.
        locked = set[int]()
        while new := [memory for memory in self.touched if memory.id not in locked]:
            if locked:
                lock_spaces(memory.space for memory in new)
            for chunk in chunks(memory.id for memory in new):
                rows = Memory.objects.filter(id__in=chunk).order_by("id").select_for_update()
                list(rows.values("id"))
                locked.update(chunk)
            # An answer in any other space could cite one until its row was locked.
            citing = (Source.objects.filter(source__in=c, is_needed=True) for c in chunks(new))
            if any(set(links.values_list("memory", flat=True)) - locked for links in citing):
                self._find()

    @property
    def touched(self) -> list[Memory]:
        """Those that lose words: here, all of theirs."""
        return self.memories

    @property
    def by_soul(self) -> dict[UUID, list[Memory]]:
        return _by_soul(self.touched)

    @property
    def is_held(self) -> bool:
        held, ids = on_hold(), chunks(memory.id for memory in self.touched)
        return Trace.objects.filter(held, id__in=self.traces).exists() or any(
            Memory.objects.filter(held, id__in=chunk).exists() for chunk in ids
        )

    @contextmanager
    def carried_out(self, *, is_rest_held: bool = False) -> Iterator[dict[str, Any]]:
        """The block erases the rest, and adds it to what it is given, for the erasure list."""
        # An erasure that is replayed got past the holds of its own day.
        if (is_rest_held or self.is_held) and not is_replaying():
            raise Conflict(ON_HOLD)
        Trace.objects.filter(id__in=self.traces).delete()
        self._delete_files()
        for chunk in chunks(
            reversed(self.memories)
        ):  # So that no copy goes unseen with its origin.
            unindex_words(chunk)
            uncite(chunk)
            # Why something was corrected tends to say what it was.
            Memory.objects.filter(replaces__in=chunk).update(correction_reason="")
            Memory.ungated.filter(id__in=[memory.id for memory in chunk]).delete()
        _recount({memory.document_id for memory in self.memories if memory.document_id})
        listed: dict[str, Any] = {"memories": [memory.public_id for memory in self.memories]}
        listed["rows"] = {Trace._meta.label: list(self.traces)} if self.traces else {}
        yield listed
        going = _by_soul(self.memories)
        for soul in Soul.objects.filter(id__in=self.by_soul).order_by("id"):
            self._sign(soul, going.get(soul.id, []))
        list_erasure(self._access, **listed, imported_as=self._imported_as())

    def _delete_files(self) -> None:
        """No sentence can be taken out of a file, so it goes when any that carries it loses words.

        Only a shared copy, or a correction that is dropped whole, leaves it to the original.
        """
        carrying, going = [m for m in self.touched if m.file_id], {m.id for m in self.memories}
        spoilt = {
            m.file_id for m in carrying if m.document_id or not (m.origin_id or m.id in going)
        }
        ids = [memory.id for memory in carrying]
        for gone in chunks(delete_files(self._access, ids, filter(None, spoilt))):
            Memory.ungated.filter(file_id__in=gone).update(**Memory.NO_FILE)
        for chunk in chunks(ids):
            Memory.ungated.filter(id__in=chunk).update(**Memory.NO_FILE)

    def _imported_as(self) -> dict[UUID, str]:
        imported = [memory for memory in self.touched if memory.foreign_id]
        if not imported:
            return {}
        dids = dict(Soul.objects.filter(id__in=self.by_soul).values_list("id", "did"))
        names = listed_names(self._access)
        return {m.public_id: names.memory(dids[m.space.soul_id], m.foreign_id) for m in imported}

    def _sign(self, soul: Soul, gone: Sequence[Memory]) -> None:
        if ids := [str(memory.public_id) for memory in gone]:
            sign_on_chain(self._access, soul, "memory.forget", {"ids": ids})

    def _find(self) -> None:
        """A trace goes with any memory that it cites, and takes the one offered from it."""
        chosen = self._chosen.all() if isinstance(self._chosen, QuerySet) else self._chosen
        found: dict[int, Memory] = {}
        self.traces: set[UUID] = set()
        self.chosen = set(chosen)
        frontier, traces = set(self.chosen), Trace.objects.filter(id__in=self._chosen_traces)
        while True:
            offers = dict(traces.values_list("id", "offered_as"))
            self.traces |= offers.keys()
            frontier |= set(filter(None, offers.values()))
            new = with_derived(frontier - found.keys(), found.keys(), self._with_earlier_versions)
            if not new:
                break
            found |= {memory.id: memory for memory in new}
            souls = {memory.space.soul_id for memory in new}
            traces = Trace.objects.filter(
                space__soul__in=souls, context__overlap=[m.public_id for m in new]
            )
            frontier = set()
        self.memories = [found[memory_id] for memory_id in sorted(found)]


def _by_soul(memories: Iterable[Memory]) -> dict[UUID, list[Memory]]:
    found = defaultdict(list)
    for memory in memories:
        found[memory.space.soul_id].append(memory)
    return dict(sorted(found.items()))


def _recount(document_ids: Collection[UUID]) -> None:
    for document_id in document_ids:
        passages, document = (
            Memory.objects.filter(document=document_id),
            Document.objects.filter(id=document_id),
        )
        if left := passages.exclude(NEVER_SERVED).count() or passages.count():
            document.update(passage_count=left)
        else:
            document.delete()
