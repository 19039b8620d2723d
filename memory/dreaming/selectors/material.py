"""What a routine may work on in one space."""

from collections.abc import Collection, Iterable
from datetime import timedelta

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.utils import timezone

from memory.dreaming.selectors.wording import wording_of
from memory.learning.models import FieldValue
from memory.models import EPISODIC, Memory, Space
from orgs.encryption.queries import FirstCharacters
from soulkeep.lib.chunks import chunks
from souls.models import Soul

SLICE_MEMORIES = 1000
SLICE_CHARACTERS = 1_000_000
READ_CHARACTERS = 16_000
# Each is fetched whole before it is cut.
AT_ONCE = 250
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
    return memories.annotate(opening=FirstCharacters("content", READ_CHARACTERS))


def opening_of(memory: Memory) -> str:
    return str(memory.opening)  # type: ignore[attr-defined]


def a_slice(memories: QuerySet[Memory], most: int = SLICE_MEMORIES) -> list[Memory]:
    """About a second's reading."""
    found, characters = [], 0
    for memory in memories[:most].iterator(AT_ONCE):
        if characters >= SLICE_CHARACTERS:
            break
        found.append(memory)
        characters += len(opening_of(memory))
    return found


def is_full(found: Collection[Memory]) -> bool:
    """Whether more may follow this slice."""
    characters = sum(len(opening_of(memory)) for memory in found)
    return len(found) >= SLICE_MEMORIES or characters >= SLICE_CHARACTERS


def due_for_archive() -> QuerySet[Memory]:
    old = Q(occurred_at__lt=timezone.now() - ARCHIVE_AFTER, state=Memory.State.ACTIVE)
    return Memory.objects.filter(old, layer=EPISODIC, is_archived=False, is_pinned=False)


def repeats_in(memories: QuerySet[Memory]) -> dict[int, int]:
    """For each that says what a better one does, that one's id. Episodes need the same time too."""
    # A field's value is no mere repeat of a memory that has the same words.
    is_value = Exists(FieldValue.objects.filter(memory=OuterRef("id")))
    newest = memories.filter(PLAIN, ~is_value, document=None).order_by("-id")
    compared = Memory.objects.filter(id__in=newest.values("id")[:COMPARED]).order_by(
        *("-is_pinned", Case(When(FIRST_HAND, then=1), default=0), "-importance"),
        *("-recorded_at", "-id"),  # Ids differ on a peer, which must keep the same one.
    )
    same = ["space", "subject", "layer", "domain", "speaker"]
    rows = compared.annotate(at=Case(When(layer=EPISODIC, then="occurred_at"))).values_list(
        "id", "content", "is_pinned", "sources", "at", *same
    )
    best: dict[object, int] = {}
    found = {}
    for pk, content, is_pinned, sources, *alike in rows.iterator(AT_ONCE):
        kept = best.setdefault((wording_of(content), *alike), pk)
        if kept != pk and not (is_pinned or sources):
            found[pk] = kept
    # Dropping one that has been shared would take its copies, though it is no less true.
    copies = (Memory.objects.filter(origin__in=chunk) for chunk in chunks(found))
    shared = {origin for each in copies for origin in each.values_list("origin", flat=True)}
    return {pk: kept for pk, kept in found.items() if pk not in shared}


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
