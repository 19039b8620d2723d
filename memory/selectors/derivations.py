"""What hangs from a memory, and so shares its fate."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet, prefetch_related_objects

from memory.facts.rules import conflicts
from memory.learning.models import Claim
from memory.models import Memory, Review, Source, Space
from memory.models.memories import NEVER_SERVED, RETOLD
from orgs.access import Access
from orgs.policy import policy_of
from soulkeep.lib.chunks import chunks

State = Memory.State


def left_unsupported(going: Collection[int], gone: Collection[int]) -> set[int]:
    """The memories that cannot outlive `going`. `gone` holds those, and all that went before."""
    doomed, shaken = set[int](), set[int]()
    for memory_id, is_needed in Source.objects.filter(source__in=going).values_list(
        "memory", "is_needed"
    ):
        (doomed if is_needed else shaken).add(memory_id)
    for chunk in chunks(shaken - doomed):
        links = Source.objects.filter(memory__in=chunk).values_list("memory", "source")
        doomed |= set(chunk) - {memory_id for memory_id, source in links if source not in gone}
    return doomed


def hanging_from(ids: Collection[int]) -> Q:
    """What was drawn from these, and their shared copies."""
    drawn = Source.objects.filter(source__in=ids).values_list("memory", flat=True)
    return Q(id__in=list(drawn)) | Q(origin__in=ids)


def spaces_of_copies(ids: Collection[int]) -> list[Space]:
    """Where a change to these can reach, at any depth, beyond their own spaces."""
    seen, spaces = set(ids), set[UUID]()
    while ids:
        found = list(Memory.objects.filter(hanging_from(ids)).values_list("id", "origin", "space"))
        spaces.update(space_id for _, origin, space_id in found if origin)
        ids = {memory_id for memory_id, *_ in found} - seen
        seen |= ids
    return list(Space.objects.filter(id__in=spaces))


def under_pins() -> set[int]:
    """What pinned memories rest on, at any depth."""
    return resting_under(Memory.objects.filter(is_pinned=True, state=State.ACTIVE))


def resting_under(memories: QuerySet[Memory]) -> set[int]:
    ids, found = set(memories.values_list("id", flat=True)), set[int]()
    while ids:
        sources = Source.objects.filter(memory__in=ids).values_list("source", flat=True)
        copies = Memory.objects.filter(id__in=ids, origin__isnull=False)
        ids = {*sources, *filter(None, copies.values_list("origin", flat=True))} - found
        found |= ids
    return found


def retellings_of(ids: Collection[int]) -> Q:
    later = Memory.objects.filter(replaces__in=ids).values_list("id", "correction_reason")
    return Q(id__in=[memory_id for memory_id, reason in later if reason == RETOLD])


def with_derived(
    ids: set[int], known: Collection[int], with_earlier_versions: bool
) -> list[Memory]:
    """With what was drawn from them, copies, retellings, unapproved and earlier versions."""
    found, frontier = {*ids, *known}, ids
    while frontier:
        derived: set[int] = set()
        for chunk in chunks(frontier):
            sources = [
                Q(origin__in=chunk),
                Q(replaces__in=chunk) & NEVER_SERVED,
                retellings_of(chunk),
            ]
            if with_earlier_versions:
                served = Memory.objects.filter(id__in=chunk).exclude(NEVER_SERVED)
                sources.append(Q(id__in=served.values("replaces"), state=State.SUPERSEDED))
            derived |= left_unsupported(chunk, found)
            for source in sources:
                derived.update(Memory.objects.filter(source).values_list("id", flat=True))
        frontier = derived - found
        found |= frontier
    outlines = Memory.objects.only(
        "public_id", "layer", "document", "foreign_id", "space", "exchange", "origin", "file_id"
    )
    memories = [m for chunk in chunks(found - set(known)) for m in outlines.filter(id__in=chunk)]
    prefetch_related_objects(memories, "space")
    return memories


def obstacle_to_restoring(access: Access, memory: Memory) -> str | None:
    """Why serving it again would be wrong."""
    active = Memory.objects.filter(state=State.ACTIVE)
    links = list(Source.objects.filter(memory=memory).values_list("is_needed", "source__state"))
    standing = [state == State.ACTIVE for _, state in links]
    has_lost_source = any(is_needed and state != State.ACTIVE for is_needed, state in links)
    if has_lost_source or (links and not any(standing)):
        return "What it was drawn from is no longer served; restore that instead."
    if memory.origin_id and not active.filter(id=memory.origin_id).exists():
        return "It is a shared copy of a memory that is no longer served."
    if memory.line and active.filter(line=memory.line).exclude(id=memory.replaces_id or 0).exists():
        return "Another version of it is served; correct that one instead."
    if memory.fingerprint and active.filter(fingerprint=memory.fingerprint).exists():
        return "The same fact has been remembered since, and is served."
    if _has_rival(memory):
        return "They have since said otherwise; correct the newer fact instead."
    is_unreviewed = memory.foreign_id and policy_of(access.org).reviews(memory.space.scopes)
    if is_unreviewed and not Review.objects.filter(memory=memory).exists():
        return "It came in a file, and was never reviewed here; remember it again instead."
    if memory.document_id and memory.ended_at is None:
        return "This edition of the document was turned down whole; upload it again."
    return None


def _has_rival(fact: Memory) -> bool:
    claim = Claim.objects.filter(memory=fact).exclude(attribute="").first()
    if claim is None:
        return False
    later = Claim.objects.filter(
        space_id=claim.space_id, speaker=claim.speaker, stated_at__gt=claim.stated_at, is_firm=True
    )
    return any(
        conflicts(claim.typed, rival.typed) for rival in later.filter(memory__state=State.ACTIVE)
    )
