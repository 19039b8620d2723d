"""Indexing an org's memories again when its language, or the server's embedder, changes.

Each rebuild walks the memories in slices and keeps its place in a row, so it survives a restart.
"""

from collections.abc import Callable, Sequence
from uuid import UUID

from memory.embedders import current_embedder
from memory.languages import is_english
from memory.models import Embedding, IndexState, Memory
from memory.services.spaces import lock_spaces
from memory.services.vectors import REEMBED_JOB, await_vectors
from memory.services.words import reindex_words
from orgs.access import Access, in_org
from orgs.services.jobs import enqueue, open_job

REINDEX_JOB = "reindex"
SLICE = 500


@in_org
def follow_embedder(access: Access) -> None:
    """Start embedding again if the org's vectors were made by another model."""
    stale = IndexState.objects.filter(index=IndexState.Index.VECTORS)
    name = current_embedder().name
    if stale.exclude(built_with=name).update(built_with=name, rebuilt_up_to=0):
        enqueue(access, REEMBED_JOB, access.org.id)


@in_org
def follow_language(access: Access) -> None:
    IndexState.objects.update_or_create(
        org=access.org,
        index=IndexState.Index.WORDS,
        defaults={"built_with": access.org.language, "rebuilt_up_to": 0},
    )
    enqueue(access, REINDEX_JOB, access.org.id)


@in_org
def follow_release(access: Access) -> None:
    """Start on the memories that an earlier release stored, which have no terms."""
    is_under_way = open_job(REINDEX_JOB, access.org.id).exists()
    if not is_under_way and Memory.objects.filter(terms=None).exists():
        follow_language(access)


@in_org
def reindex_slice(access: Access, org_id: UUID) -> bool:
    def reindex(memories: Sequence[Memory]) -> None:
        access.org.refresh_from_db()  # The language may have changed again since the job began.
        lock_spaces(memory.space for memory in memories)
        # Some may have been erased while we waited.
        memories = list(Memory.objects.filter(id__in=[memory.id for memory in memories]))
        # Before there were packed terms, the English model embedded every language.
        earlier = [memory for memory in memories if memory.terms is None]
        reindex_words(access, memories, is_rewritten=False)
        await_vectors(access, [memory for memory in earlier if not is_english(memory.content)])

    return _advance(IndexState.Index.WORDS, reindex)


@in_org
def reembed_slice(access: Access, org_id: UUID) -> bool:
    """Queue a slice for the embed job. Each old vector goes when its successor is stored."""

    def queue(memories: Sequence[Memory]) -> None:
        embedded = Embedding.objects.filter(memory__in=memories, model=current_embedder().name)
        done = set(embedded.values_list("memory", flat=True))
        Embedding.objects.filter(memory__in=done).exclude(model=current_embedder().name).delete()
        await_vectors(access, [memory for memory in memories if memory.id not in done])

    return _advance(IndexState.Index.VECTORS, queue)


def _advance(index: IndexState.Index, rebuild: Callable[[Sequence[Memory]], None]) -> bool:
    state = IndexState.objects.select_for_update().get(index=index)
    if state.rebuilt_up_to is None:
        return False
    remaining = Memory.objects.filter(id__gt=state.rebuilt_up_to).select_related("space")
    memories = list(remaining.order_by("id")[:SLICE])
    rebuild(memories)
    state.rebuilt_up_to = memories[-1].id if len(memories) == SLICE else None
    state.save()
    return state.rebuilt_up_to is not None
