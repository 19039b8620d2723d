"""The vector index, written by a job so that no write waits for the model."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, islice
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from memory.embedders import Vector, current_embedder
from memory.models import Embedding, IndexState, Memory, Unembedded
from memory.passages import passages_of
from memory.recall.index import signs_of
from orgs.access import Access, in_org
from orgs.services.jobs import keep_job_open
from orgs.tenancy import org_transaction
from soulkeep.lib.prepared import fetch, insert

EMBED_JOB = "embed"

# About a second's work, after which other orgs' jobs get a turn.
SLICE_MEMORIES = 200
SLICE_CHARACTERS = 30_000

# A memory may have been erased while the model ran. This lock holds up nothing but a deletion, and
# waits for nothing: one that is being deleted is left for the next slice, in case it stays.
_SURVIVORS = "SELECT id, space_id FROM memory_memory WHERE id = ANY(%s) FOR KEY SHARE SKIP LOCKED"


def await_vectors(access: Access, memories: Sequence[Memory]) -> None:
    mark_unembedded(memories)
    for soul_id in sorted({memory.space.soul_id for memory in memories}):
        request_embedding(access, soul_id)


def request_embedding(access: Access, soul_id: UUID) -> None:
    """For what this transaction marks as unembedded. Call it before taking the chain's lock."""
    keep_job_open(access, EMBED_JOB, soul_id)


def unembedded_in(soul_id: UUID) -> QuerySet[Unembedded]:
    return Unembedded.objects.filter(soul_id=soul_id)


def mark_unembedded(memories: Sequence[Memory]) -> None:
    waiting = [
        Unembedded(org_id=m.org_id, memory_id=m.id, soul_id=m.space.soul_id) for m in memories
    ]
    insert(waiting, ignore_conflicts=True)


def embed_waiting(access: Access, soul_id: UUID) -> bool:
    """Embed a slice of a soul's waiting memories, and say whether more wait. Safe to repeat."""
    # Newest first, so that a fresh write never waits behind a backlog.
    waiting = unembedded_in(soul_id).order_by("-memory_id")
    vectors, texts = _embedded(access, waiting.values_list("memory_id", "memory__content"))
    with org_transaction(access.org.id):
        store_vectors(access, current_embedder().name, vectors, texts=texts)
        return waiting.exists()


def embed_on_trial(access: Access, memories: QuerySet[Memory]) -> int:
    """Give a slice of them this embedder's vectors, beside any others. Returns how many."""
    model = current_embedder().name
    lacking = memories.exclude(Exists(Embedding.objects.filter(memory=OuterRef("id"), model=model)))
    vectors, texts = _embedded(access, lacking.order_by("id").values_list("id", "content"))
    if vectors:
        store_vectors(access, model, vectors, texts=texts, keep_others=True)
    return len(vectors)


def _embedded(
    access: Access, texts: QuerySet[Any, tuple[int, str]]
) -> tuple[dict[int, list[Vector]], dict[int, str]]:
    embedder = current_embedder()
    embedder.load(download=True)
    with org_transaction(access.org.id):
        rows = list(texts[:SLICE_MEMORIES])
    starts = accumulate((len(content) for _, content in rows), initial=0)
    passages = {
        memory_id: passages_of(content)
        for (memory_id, content), start in zip(rows, starts, strict=False)
        if start < SLICE_CHARACTERS
    }
    made = iter(embedder.embed_passages([text for texts in passages.values() for text in texts]))
    vectors = {memory_id: list(islice(made, len(texts))) for memory_id, texts in passages.items()}
    return vectors, dict(rows)


@in_org
def store_vectors(
    access: Access,
    model: str,
    vectors: Mapping[int, Sequence[Vector]],
    *,
    texts: Mapping[int, str] | None = None,
    keep_others: bool = False,
) -> None:
    """Give memories the vectors of their passages, in place of any that they had.

    One that no longer has its text in `texts` was redacted meanwhile, and so waits for another go.
    """
    state, _ = IndexState.objects.select_for_update().get_or_create(
        org=access.org, index=IndexState.Index.VECTORS, defaults={"built_with": model}
    )
    state.last_batch += 1
    state.save(update_fields=["last_batch"])
    spaces = dict(fetch(_SURVIVORS, [list(vectors)]))
    if texts:
        now = Memory.objects.filter(id__in=spaces).values_list("id", "content")
        spaces = {i: spaces[i] for i, content in now if content == texts[i]}
    Embedding.objects.filter(Q(model=model) if keep_others else Q(), memory__in=spaces).delete()
    Embedding.objects.bulk_create(
        Embedding(
            org=access.org,
            memory_id=memory_id,
            space_id=space_id,
            model=model,
            part=part,
            vector=vector,
            signs=signs_of(vector),
            batch=state.last_batch,
        )
        for memory_id, space_id in spaces.items()
        for part, vector in enumerate(vectors[memory_id])
    )
    if not keep_others:
        Unembedded.objects.filter(memory__in=spaces).delete()
