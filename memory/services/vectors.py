"""The vector index, written by a job so that no write waits for the model."""

from collections.abc import Sequence
from itertools import accumulate
from uuid import UUID

from memory.embedder import current_embedder
from memory.models import Embedding, Memory, Unembedded
from orgs.access import Access
from orgs.services.jobs import enqueue
from orgs.tenancy import org_transaction
from souls.models import Soul

EMBED_JOB = "embed"

# About a second's work, after which other orgs' jobs get a turn.
SLICE_MEMORIES = 200
SLICE_CHARACTERS = 30_000


def await_vectors(access: Access, soul: Soul, memories: Sequence[Memory]) -> None:
    Unembedded.objects.bulk_create(
        Unembedded(org=access.org, memory=memory, soul_id=soul.id) for memory in memories
    )
    enqueue(access, EMBED_JOB, soul.id)


def embed_waiting(access: Access, soul_id: UUID) -> bool:
    """Embed a slice of a soul's waiting memories, and say whether more wait. Safe to repeat."""
    embedder = current_embedder()
    embedder.load(download=True)
    waiting = Unembedded.objects.filter(soul_id=soul_id).order_by("memory_id")
    with org_transaction(access.org.id):
        rows = list(waiting.values_list("memory_id", "memory__content")[:SLICE_MEMORIES])
    starts = accumulate((len(content) for _, content in rows), initial=0)
    texts = dict(row for row, start in zip(rows, starts, strict=False) if start < SLICE_CHARACTERS)

    vectors = dict(zip(texts, embedder.embed(list(texts.values())), strict=True))

    with org_transaction(access.org.id):
        # Read again, under a lock: a memory may have been erased while the model ran.
        survivors = Memory.objects.filter(id__in=vectors).select_for_update(no_key=True)
        Embedding.objects.bulk_create(
            [
                Embedding(
                    org=access.org,
                    memory_id=memory_id,
                    space_id=space_id,
                    model=embedder.name,
                    vector=vectors[memory_id],
                )
                for memory_id, space_id in survivors.order_by("id").values_list("id", "space_id")
            ],
            ignore_conflicts=True,
        )
        waiting.filter(memory_id__in=vectors).delete()
        return waiting.exists()
