"""The vector index, written by a job so that no write waits for the model."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any
from uuid import UUID

import numpy as np
from django.db.models import Exists, Func, IntegerField, OuterRef, Q, QuerySet

from memory.embedders import EmbedderUnavailable, Vector, current_embedder
from memory.masking import Mask, unmasked
from memory.models import Embedding, IndexState, Memory, Space, Unembedded
from memory.passages import sides_in_passages, windows_of_document
from orgs.access import Access, in_org
from orgs.models import Job
from orgs.services.jobs import enqueue, keep_job_open
from orgs.tenancy import org_transaction
from soulkeep.lib.prepared import defer, fetch

EMBED_JOB, REEMBED_JOB = "embed", "reembed"

# About a second's work, after which other orgs' jobs get a turn.
SLICE_MEMORIES = 200
SLICE_CHARACTERS = 12_000
# A soul with more than this many waiting has a backlog.
FEW = 20
# While writes keep coming, a slice for each would cost several times what its vector does.
GATHERING_SECONDS = 0.15

# A memory may have been erased while the model ran. This lock holds up nothing but a deletion, and
# waits for nothing: one that is being deleted is left for the next slice, in case it stays.
_SURVIVORS = "SELECT id, space_id FROM memory_memory WHERE id = ANY(%s) FOR KEY SHARE SKIP LOCKED"
_MARK = """
INSERT INTO memory_unembedded (org_id, memory_id, soul_id)
SELECT org_id, id, soul FROM unnest(%s::uuid[], %s::uuid[]) AS marked (wanted, soul),
    LATERAL (SELECT org_id, id FROM memory_memory WHERE public_id = wanted OFFSET 0) AS memory
ON CONFLICT DO NOTHING
"""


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
    """By their public ids, since new ones may not have been sent, and given their own."""
    souls = [memory.space.soul_id for memory in memories]
    defer(_MARK, [[memory.public_id for memory in memories], souls])


def vectors_by_text(memories: QuerySet[Memory], texts: Collection[str]) -> dict[str, list[Vector]]:
    """The vectors that some of these have for any of `texts`, to outlive them."""
    owners = {text: i for i, text in memories.values_list("id", "content") if text in texts}
    stored = Embedding.objects.filter(memory__in=owners.values(), model=current_embedder().name)
    vectors = defaultdict(list)
    spaces = Space.objects.filter(id__in=stored.values("space_id")).in_bulk()
    for embedding in stored.order_by("part"):
        vectors[embedding.memory_id].append(unmasked(embedding, spaces[embedding.space_id]))
    return {text: vectors[i] for text, i in owners.items() if i in vectors}


def reuse_vectors(
    access: Access, memories: Sequence[Memory], known: Mapping[str, Sequence[Vector]]
) -> None:
    """New memories whose words were embedded before need not wait for the model."""
    if vectors := {m.id: known[m.content] for m in memories if m.content in known}:
        store_vectors(access, current_embedder().name, vectors)


def embed_ahead(texts: Collection[str]) -> dict[str, list[Vector]]:
    """For a document's passages that are not yet stored. What cannot be had is left to the job."""
    vectors: dict[str, list[Vector]] = {}
    with suppress(EmbedderUnavailable):
        embedder = current_embedder()
        for text in texts:
            embedder.load(download=False)
            for window in (windows := _worded(text, is_of_document=True)):
                embedder.load_for(window, download=False)
            vectors[text] = list(embedder.embed_passages(windows)) if windows else []
    return vectors


def embed_waiting(access: Access, soul_id: UUID) -> bool:
    """Embed a slice of a soul's waiting memories, and say whether more wait. Safe to repeat."""
    _embed_fresh_elsewhere(access, soul_id)
    # Newest first, so that a fresh write never waits behind a backlog.
    waiting = unembedded_in(soul_id).order_by("-memory_id")
    vectors, texts = _embedded(access, waiting.values_list("memory_id", "memory__content"))
    with org_transaction(access.org.id):
        store_vectors(access, current_embedder().name, vectors, texts=texts)
        more = waiting.exists()
    if more and len(vectors) == len(texts) < SLICE_MEMORIES:
        time.sleep(GATHERING_SECONDS)
    return more


def _embed_fresh_elsewhere(access: Access, soul_id: UUID) -> None:
    """A backlog gives way to its org's souls that have none, whose jobs may be far behind."""
    with org_transaction(access.org.id):
        if not unembedded_in(soul_id)[FEW:].exists():
            return
        queued = Job.objects.filter(kind=EMBED_JOB, finished_at=None, status=Job.Status.QUEUED)
        waiting = Unembedded.objects.filter(soul_id=OuterRef("subject_id"))
        fresh = queued.filter(Exists(waiting), ~Exists(waiting[FEW:]), error="")
        souls = list(fresh.values_list("subject_id", flat=True))
    if souls:
        rows = Unembedded.objects.filter(soul_id__in=souls).order_by("-memory_id")
        with suppress(EmbedderUnavailable):  # Their own jobs will say so.
            vectors, texts = _embedded(access, rows.values_list("memory_id", "memory__content"))
            store_vectors(access, current_embedder().name, vectors, texts=texts)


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
        cited = Memory.objects.filter(id__in=[row[0] for row in rows]).exclude(document=None)
        of_documents = set(cited.values_list("id", flat=True))
    passages = _slice_of(rows, of_documents)
    made = iter(embedder.embed_passages([text for texts in passages.values() for text in texts]))
    vectors = {memory_id: list(islice(made, len(texts))) for memory_id, texts in passages.items()}
    return vectors, dict(rows)


def _worded(content: str, is_of_document: bool) -> list[str]:
    """The vector of an emoji, or of a row of dashes, is near to every short query."""
    passages = windows_of_document(content) if is_of_document else sides_in_passages(content)
    return [passage for passage in passages if any(map(str.isalnum, passage))]


def _slice_of(rows: Sequence[tuple[int, str]], of_documents: set[int]) -> dict[int, list[str]]:
    """If the model for other languages cannot be had, what is in English goes ahead."""
    passages: dict[int, list[str]] = {}
    room, lacking = SLICE_CHARACTERS, None
    for memory_id, content in rows:
        if room <= 0:
            break
        try:
            for passage in (parts := _worded(content, memory_id in of_documents)):
                current_embedder().load_for(passage, download=lacking is None)
        except EmbedderUnavailable as error:
            lacking = error
        else:
            passages[memory_id], room = parts, room - len(content)
    if lacking and not passages:
        raise lacking
    return passages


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
    size = next((len(vector) for each in vectors.values() for vector in each), state.dimensions)
    if size != state.dimensions and not keep_others:
        _replace_other_sizes(access, state, model, size)
    state.save()
    spaces = dict(fetch(_SURVIVORS, [list(vectors)]))
    if texts:
        now = Memory.objects.filter(id__in=spaces).values_list("id", "content")
        spaces = {i: spaces[i] for i, content in now if content == texts[i]}
    Embedding.objects.filter(Q(model=model) if keep_others else Q(), memory__in=spaces).delete()
    owners = Space.objects.in_bulk(set(spaces.values()))
    mask_of = cache(Mask.of)
    Embedding.objects.bulk_create(
        Embedding(
            org=access.org,
            memory_id=memory_id,
            space_id=space_id,
            model=model,
            part=part,
            vector=mask_of(owners[space_id], len(vector)).on(np.asarray(vector, np.float32)),
            is_masked=True,
            batch=state.last_batch,
        )
        for memory_id, space_id in spaces.items()
        for part, vector in enumerate(vectors[memory_id])
    )
    if not keep_others:
        Unembedded.objects.filter(memory__in=spaces).delete()


def remask(embeddings: Sequence[Embedding], into: Space | None = None) -> None:
    """Mask any that are not; or with `into`, move them under that space's mask."""
    spaces, mask_of = Space.objects.in_bulk({each.space_id for each in embeddings}), cache(Mask.of)
    for each in embeddings:
        vector, space = unmasked(each, spaces[each.space_id]), into or spaces[each.space_id]
        Embedding.objects.filter(pk=each.pk).update(
            vector=mask_of(space, len(vector)).on(vector), is_masked=True, space_id=space.id
        )


def _replace_other_sizes(access: Access, state: IndexState, model: str, size: int | None) -> None:
    """An endpoint may come to serve another model under the same name."""
    sized = Embedding.objects.alias(
        size=Func("vector", function="vector_dims", output_field=IntegerField())
    )
    state.dimensions = size
    if sized.filter(model=model).exclude(size=size).delete()[0]:
        state.rebuilt_up_to = 0
        enqueue(access, REEMBED_JOB, access.org.id)
