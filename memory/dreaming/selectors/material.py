"""What a routine may work on in one space."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from itertools import accumulate

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Left
from django.utils import timezone

from memory.dreaming import patterns
from memory.learning.models import FieldValue
from memory.models import EPISODIC, Memory, Space
from soulkeep.lib.chunks import chunks
from souls.models import Soul

SLICE_MEMORIES = 1000
SLICE_CHARACTERS = 1_000_000
READ_CHARACTERS = 16_000
ARCHIVE_AFTER = timedelta(hours=48)
# Each search for repeats reads this many of a space's newest memories.
COMPARED = 50_000

# What everyone who sees a space is served. Nothing else may leave a trace in what they are shown.
PLAIN = Q(
    state=Memory.State.ACTIVE, sensitivity=Memory.Sensitivity.NORMAL, needs=[], exchange=None
) & (Q(visibility=Memory.Visibility.PUBLIC) | Q(space__owner__isnull=False))
FIRST_HAND = Q(sources=[])


def material_in(space: Space) -> QuerySet[Memory]:
    """With an `opening` in place of `content`, which may be long."""
    memories = Memory.objects.filter(PLAIN, FIRST_HAND, space=space).defer("content", "metadata")
    memories = memories.exclude(subject__is_paused=True)
    return memories.annotate(opening=Left("content", READ_CHARACTERS))


def opening_of(memory: Memory) -> str:
    return str(memory.opening)  # type: ignore[attr-defined]


def a_slice(memories: QuerySet[Memory], most: int = SLICE_MEMORIES) -> list[Memory]:
    """About a second's reading."""
    found = list(memories[:most])
    starts = accumulate((len(opening_of(memory)) for memory in found), initial=0)
    return [
        memory for memory, start in zip(found, starts, strict=False) if start < SLICE_CHARACTERS
    ]


def due_for_archive() -> QuerySet[Memory]:
    old = Q(occurred_at__lt=timezone.now() - ARCHIVE_AFTER, state=Memory.State.ACTIVE)
    return Memory.objects.filter(old, layer=EPISODIC, is_archived=False, is_pinned=False)


def repeats_in(memories: QuerySet[Memory]) -> dict[int, int]:
    """For each that says what a better one does, that one's id. Episodes need the same time too."""
    fields = ("id", "space", "subject", "layer", "domain", "speaker", "occurred_at", "content")
    # A field's value is no mere repeat of a memory that has the same words.
    is_value = Exists(FieldValue.objects.filter(memory=OuterRef("id")))
    newest = memories.filter(PLAIN, ~is_value, document=None).order_by("-id")
    rows = list(
        newest.values_list(*fields, "is_pinned", "sources", "importance", named=True)[:COMPARED]
    )
    rows.sort(
        key=lambda row: (row.is_pinned, bool(row.sources), row.importance, row.id), reverse=True
    )
    found = patterns.repeats(
        (row.id, (*row[1:6], row.layer == EPISODIC and row.occurred_at), row.content)
        for row in rows
    )
    # Dropping one that has been shared would take its copies, though it is no less true.
    copies = (Memory.objects.filter(origin__in=chunk) for chunk in chunks(found))
    shared = {origin for each in copies for origin in each.values_list("origin", flat=True)}
    return {
        row.id: found[row.id]
        for row in rows
        if row.id in found and not (row.is_pinned or row.sources or row.id in shared)
    }


def are_still_plain(memories: Iterable[Memory]) -> bool:
    """And say what they did: a redaction gives a memory a new salt."""
    salts = {memory.id: bytes(memory.salt) for memory in memories}
    now = Memory.objects.filter(PLAIN, id__in=salts).values_list("id", "salt")
    return {memory_id: bytes(salt) for memory_id, salt in now} == salts


def count_plain(ids: Collection[int]) -> int:
    """For a tally, which every reader of the space is shown."""
    return Memory.objects.filter(PLAIN, id__in=ids).count()


def withdrawn_memories(spaces: Iterable[Space]) -> QuerySet[Memory]:
    """Those whose part of the graph will never be shown again."""
    unusual = Memory.objects.filter(space__in=spaces).exclude(state=Memory.State.ACTIVE)
    return unusual.exclude(state__in=[Memory.State.SUPERSEDED, Memory.State.PENDING_REVIEW])


def active_spaces(spaces: QuerySet[Space]) -> QuerySet[Space]:
    """Nothing new is made of what a paused or departing person said, nor in a retired soul."""
    is_willing = Q(owner=None, company__closed_at=None) | Q(
        owner__is_paused=False, owner__offboarded_at=None
    )
    return spaces.filter(is_willing).exclude(soul__lifecycle=Soul.Lifecycle.RETIRED)
