"""Taking sentences out of memories, and out of all that has them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from memory.fingerprints import fingerprint_of
from memory.inner_life.models import Digest
from memory.learning.models import Meaning
from memory.lifecycle.deleting import Deletion
from memory.models import Document, Embedding, Memory, Review, Trace
from memory.redacting import REDACTED, Cut
from memory.selectors.derivations import with_derived
from memory.selectors.redactions import reach_of, rows_with_lost_words
from memory.services.vectors import await_vectors
from memory.services.words import reindex_words
from orgs.access import Access, in_org
from orgs.erasure_list import Redacted
from orgs.services.erasure_list import sentence_digester
from orgs.services.idempotency import erase_answers
from orgs.services.orgs import lock_org
from soulkeep.lib.chunks import chunks
from soulkeep.lib.crypto import new_salt
from souls.models import Soul
from souls.services.chain import sign_on_chain


class Redaction(Deletion):
    """Sentences that are to go from memories, by each memory's id, and from all that has them.

    Copies and other versions lose the same sentences. What was drawn from them in other words is
    deleted, as is a memory that would have nothing left.
    """

    def __init__(
        self,
        access: Access,
        sentences: Mapping[int, Collection[str]],
        traces: Iterable[UUID] = (),
        *,
        memories: Iterable[int] = (),
        sparing: Collection[int] = (),
    ) -> None:
        """`memories` go whole. Those in `sparing` stay, though they were drawn from a sentence."""
        self._whole, self._sparing = set(memories), sparing
        self._sentences, self._given_traces = sentences, list(traces)
        self._signed: dict[UUID, dict[str, dict[str, list[str]]]] = {}
        super().__init__(access, (), (), with_earlier_versions=False)

    @property
    def rewritten(self) -> list[Memory]:
        return [cut.memory for cut in self._cuts.values()]

    @property
    def touched(self) -> list[Memory]:
        return sorted([*self.memories, *self.rewritten], key=lambda memory: memory.id)

    def sentences_of(self, memory: Memory) -> set[str]:
        return self._cuts[memory.id].sentences

    @contextmanager
    def carried_out(self, *, is_rest_held: bool = False) -> Iterator[dict[str, Any]]:
        with super().carried_out(is_rest_held=is_rest_held) as listed:
            if self._cuts:
                listed["redacted"] = self._for_the_list()
                self._clear_what_hangs()
                self._rewrite()
            yield listed

    def _find(self) -> None:
        cuts, going = reach_of(self._sentences, self._access.org.language, self._sparing)
        with_versions = with_derived(self._whole, (), with_earlier_versions=True)
        going |= self._whole | {memory.id for memory in with_versions if not memory.exchange_id}
        cited = [cut.memory.public_id for cut in cuts.values()]
        citing = Trace.objects.filter(context__overlap=cited).values_list("id", flat=True)
        self._chosen = list(going)
        self._chosen_traces = [*self._given_traces, *(citing if cited else ())]
        super()._find()
        gone = {memory.id for memory in self.memories}
        self._cuts = {i: cuts[i] for i in sorted(cuts.keys() - gone)}

    def _for_the_list(self) -> list[Redacted]:
        digest = sentence_digester(self._access)
        return [
            Redacted(
                memory=cut.memory.public_id, lengths={digest(s): len(s) for s in cut.sentences}
            )
            for cut in self._cuts.values()
        ]

    def _clear_what_hangs(self) -> None:
        for rows in rows_with_lost_words(self._cuts):
            rows.delete()
        for chunk in chunks(self._cuts):
            for review in Review.objects.filter(memory__in=chunk):
                touches = self._cuts[review.memory_id].touches
                told = [f for f in ("reason", "decision_reason") if touches(getattr(review, f))]
                Review.objects.filter(id=review.id).update(**dict.fromkeys(told, ""))

    def _rewrite(self) -> None:
        for cut in self._cuts.values():
            self._rewrite_one(cut)
        for chunk in chunks(self.rewritten):
            reindex_words(self._access, chunk, is_rewritten=True)
            for vectors in (Embedding, Meaning):
                vectors.objects.filter(memory__in=chunk).delete()
        await_vectors(self._access, self.rewritten)

    def _rewrite_one(self, cut: Cut) -> None:
        memory, cited = cut.memory, cut.memory.metadata
        digest, marks = memory.digest, memory.marks_digest
        # With the old salt, the chain's old digest would confirm a guess at what was taken out.
        changes = cut.changes() | {"salt": new_salt()}
        for field, value in changes.items():
            setattr(memory, field, value)
        Memory.ungated.filter(id=memory.id).update(**changes, fingerprint=fingerprint_of(memory))
        if memory.document_id and memory.metadata.get("url") != cited.get("url"):
            Document.objects.filter(id=memory.document_id).update(url="", next_edition=None)
        if memory.document_id and memory.metadata.get("title") != cited.get("title"):
            unnamed = {"title": REDACTED, "title_key": str(memory.document_id), "file_name": ""}
            unnamed |= {"external_id": "", "url": ""}  # They tend to be made from the title.
            Document.objects.filter(id=memory.document_id).update(**unnamed, next_edition=None)
        signed = self._signed.setdefault(memory.space.soul_id, {"rewritten": {}, "changed": {}})
        signed["rewritten"][str(memory.public_id)] = [digest, memory.digest]
        signed["changed"][str(memory.public_id)] = [marks, memory.marks_digest]

    def _sign(self, soul: Soul, gone: Sequence[Memory]) -> None:
        super()._sign(soul, gone)
        if soul.id in self._signed:
            sign_on_chain(self._access, soul, "memory.redact", self._signed[soul.id])


@in_org
def redact(access: Access, sentences: Mapping[int, Collection[str]]) -> Redaction:
    """Take sentences, given word for word, out of memories and out of what was derived from them.

    The caller has the right to, and holds no lock: this takes the org's, the spaces' and the
    chains'. Under a legal hold it raises `Conflict`. A memory that it rewrites gets a new `salt`,
    by which a job that read it earlier can tell. An `Erasure` with `sentences` also reaches
    proposals and waiting exports, which are above this layer.
    """
    lock_org(access)
    redaction = Redaction(access, sentences)
    redaction.lock()
    with redaction.carried_out():
        if ids := [memory.public_id for memory in redaction.touched]:
            Digest.objects.filter(space__soul__in=redaction.by_soul, sources__overlap=ids).delete()
            erase_answers(access, [*ids, *redaction.traces])
    return redaction
