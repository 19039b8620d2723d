"""Erasing memories with all that was made from them. Every way of erasing comes through here."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from uuid import UUID

from django.db.models import Count, Model, Q, QuerySet

from governance.erasure.identity import Matcher, SoulErasure
from governance.services.attachments import derived_from, is_on_hold, prune
from governance.services.policy import ON_HOLD
from memory.models import Attachment, Document, Item, Memory, Posting, Space, Trace
from memory.services.sources import left_unsupported, uncite
from memory.services.spaces import lock_spaces
from memory.services.words import unindex_words
from memory.signals import erased
from orgs.access import Access
from orgs.erasure_list import Sentences
from orgs.models import Hold
from orgs.services.erasure_list import is_replaying, list_erasure, sentence_digester
from orgs.services.idempotency import erase_answers
from orgs.services.orgs import lock_org
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Conflict
from souls.models import Mutation, Relationship, Soul
from souls.services.chain import sign_on_chain
from souls.services.versions import lock_soul

_NEVER_SERVED = [Memory.State.PENDING_REVIEW, Memory.State.REJECTED]


def on_hold() -> Q:
    """The memories, or the traces, that a legal hold covers."""
    held = Q(id__in=[])
    for hold in Hold.objects.all():
        if hold.person_id:
            held |= Q(space__owner=hold.person_id) | Q(subject=hold.person_id)
        elif hold.scope:
            held |= Q(space__covered_by__contains=[hold.scope])
        else:
            return Q(id__isnull=False)
    return held


class _NotingSoulErasure(SoulErasure):
    """Keeps the sentences that it takes out, for the erasure list: the soul's own under None."""

    def __init__(self, access: Access, soul: Soul) -> None:
        super().__init__(access, soul)
        self.sentences: dict[UUID | None, set[str]] = defaultdict(set)

    def words(self, matches: Matcher, proposals: QuerySet[Mutation], *, identity: bool) -> None:
        noting = self._noting(matches, None) if identity else matches
        super().words(noting, proposals, identity=identity)

    def core_text(self, matches: Matcher, person_id: UUID | None) -> None:
        super().core_text(self._noting(matches, person_id), person_id)

    def _noting(self, matches: Matcher, person_id: UUID | None) -> Matcher:
        def note(sentence: str) -> bool:
            if is_match := matches(sentence):
                self.sentences[person_id].add(sentence)
            return is_match

        return note


class Erasure:
    """One transaction's erasing. It ends with `sign`, which also puts it on the erasure list.

    What does not hang from a memory must go by `rows`, or a restore would bring it back.
    """

    def __init__(self, access: Access) -> None:
        lock_org(access)
        self._access = access
        self.layers: Counter[str] = Counter()
        self._also: Counter[str] = Counter()
        self._erased: dict[UUID, list[str]] = defaultdict(list)
        self._souls: dict[UUID, _NotingSoulErasure] = {}
        self._other_ids: list[UUID] = []
        # For each soul, the foreign ids and the terms of the imported memories that went.
        self._imported: dict[UUID, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
        self._spans_souls = self.is_held = False
        self._rows: dict[str, list[UUID]] = defaultdict(list)
        self._reasons: dict[str, list[UUID]] = defaultdict(list)
        self._vacated: UUID | None = None

    def of_soul(self, soul_id: UUID) -> SoulErasure:
        if soul_id not in self._souls:
            self._souls[soul_id] = _NotingSoulErasure(self._access, lock_soul(Soul(id=soul_id)))
        return self._souls[soul_id]

    def memories(self, ids: Iterable[int], *, with_earlier_versions: bool = True) -> None:
        chosen = set(ids)
        spaces = {
            s for chunk in chunks(_closure(chosen, with_earlier_versions)) for s in _spaces(chunk)
        }
        lock_spaces(spaces)
        doomed = _closure(chosen, with_earlier_versions)  # Again, now that none can be added.
        held = on_hold()
        # Latest first, so that no copy goes unseen with its origin.
        for chunk in chunks(sorted(doomed, reverse=True)):
            memories = Memory.objects.filter(id__in=chunk)
            self.is_held = self.is_held or memories.filter(held).exists()
            self._delete(memories)
        while self._imported:
            soul_id, gone = self._imported.popitem()
            is_derived = derived_from(soul_id, *gone, self._access.org.language)
            self.attachment_words(Attachment.objects.filter(soul=soul_id), is_derived)

    def rows(self, rows: QuerySet[Any], counted_as: str | None = None) -> None:
        """Delete rows that have random ids, of any table."""
        ids = list(rows.values_list("id", flat=True))
        self._rows[rows.model._meta.label] += ids
        self._other_ids += ids
        count = rows.delete()[0]
        if counted_as:
            self._also[counted_as] += count

    def vacate(self, person_id: UUID | None, spaces: QuerySet[Space]) -> None:
        """With emptied spaces go the skills, scores and reports that hang from no one memory."""
        self.rows(spaces)
        held = Relationship.objects.filter(person=person_id)
        held.update(mood=Relationship.Mood.NEUTRAL, valence=0, rapport={})
        self._vacated = person_id

    def attachment_words(
        self, attachments: QuerySet[Attachment], matches: Matcher, **only: object
    ) -> None:
        for attachment in attachments:
            items = attachment.items.values_list("id", flat=True)
            before = set(items)
            if count := prune(attachment, matches, **only):
                self._rows[Item._meta.label] += before - set(items.all())
                self._also["attachments"] += count
                self.is_held = self.is_held or is_on_hold(attachment)

    def attachments_of(self, person_id: UUID | None) -> None:
        """Nothing says which parts of them came from this person, so all of each goes."""
        theirs = Attachment.objects.filter(people__contains=[person_id])
        self.is_held = self.is_held or any(map(is_on_hold, theirs))
        self.rows(theirs, "attachments")
        self._spans_souls = True

    def traces(self, traces: QuerySet[Trace]) -> None:
        """With any memory that was offered from them, which quotes them."""
        offered = list(traces.exclude(offered_as=None).values_list("offered_as", flat=True))
        self.is_held = self.is_held or traces.filter(on_hold()).exists()
        self.rows(traces, "traces")
        self.memories(offered)

    def blank(self, rows: QuerySet[Any], field: str, matches: Matcher) -> None:
        """Empty a reason that was given for something which itself stays."""
        key = random_id_of(rows.model)
        reasons = rows.exclude(**{field: ""}).values_list(key, field)
        doomed = [row_id for row_id, reason in reasons.iterator() if matches(reason)]
        given = rows.model.objects.filter(**{f"{key}__in": doomed})
        self._also["reasons"] += given.update(**{field: ""})
        self._reasons[f"{rows.model._meta.label}.{field}"] += doomed
        self._other_ids += doomed

    @property
    def also(self) -> dict[str, int]:
        return dict(sum((soul.counts for soul in self._souls.values()), self._also + Counter()))

    def sign(self) -> None:
        # An erasure that is replayed got past the holds of its own day.
        if self.is_held and not is_replaying():
            raise Conflict(ON_HOLD)
        ids = [UUID(text) for texts in self._erased.values() for text in texts]
        ids += self._other_ids + [found for soul in self._souls.values() for found in soul.ids]
        if ids:
            erase_answers(self._access, ids)
        if ids or self.also or self._spans_souls:
            is_everywhere = self._spans_souls or not self._souls
            erased.send(Erasure, soul_ids=None if is_everywhere else list(self._souls), ids=ids)
        for soul_id, soul in sorted(self._souls.items()):
            if self._erased[soul_id] or soul.signed:
                payload = {"ids": self._erased[soul_id], **soul.signed}
                sign_on_chain(self._access, soul.soul, "memory.forget", payload)
        self._list()

    def _list(self) -> None:
        for soul_id, soul in self._souls.items():
            self._rows[Mutation._meta.label] += set(soul.ids) - {soul_id}
        list_erasure(
            self._access,
            memories=[memory_id for ids in self._erased.values() for memory_id in ids],
            rows={label: ids for label, ids in self._rows.items() if ids},
            reasons={field: ids for field, ids in self._reasons.items() if ids},
            sentences=list(self._sentences()),
            vacated_person=self._vacated,
        )

    def _sentences(self) -> Iterator[Sentences]:
        for soul_id, soul in self._souls.items():
            for person_id, sentences in soul.sentences.items():
                digests = sorted(map(sentence_digester(self._access), sentences))
                yield Sentences(soul=soul_id, person=person_id, digests=digests)

    def _delete(self, memories: QuerySet[Memory]) -> None:
        fields = ["public_id", "layer", "document", "foreign_id", "space__soul"]
        found = list(
            memories.select_related("space")
            .only(*fields)
            .order_by("id")
            .select_for_update(of=["self"])
        )
        self._note_imported([memory for memory in found if memory.foreign_id])
        unindex_words(found)
        uncite(found)
        # Why something was corrected tends to say what it was.
        Memory.objects.filter(replaces__in=found).update(correction_reason="")
        memories.delete()
        self.layers.update(memory.layer for memory in found)
        by_soul: dict[UUID, list[UUID]] = defaultdict(list)
        for memory in found:
            by_soul[memory.space.soul_id].append(memory.public_id)
        for soul_id, public_ids in sorted(by_soul.items()):
            self._erased[soul_id] += map(str, public_ids)
            self.of_soul(soul_id).proposals_citing(public_ids)
            if (
                citing := Trace.objects.filter(space__soul=soul_id, context__overlap=public_ids)
            ).exists():
                self.traces(citing)
        self._recount({memory.document_id for memory in found if memory.document_id})

    def _note_imported(self, memories: list[Memory]) -> None:
        souls = {memory.space_id: memory.space.soul_id for memory in memories}
        for memory in memories:
            self._imported[memory.space.soul_id][0].add(memory.foreign_id)
        postings = Posting.objects.filter(memory__in=memories).values_list("space_id", "term")
        for space_id, term in postings.distinct():
            self._imported[souls[space_id]][1].add(term)

    def _recount(self, document_ids: Collection[UUID]) -> None:
        for document in Document.objects.filter(id__in=document_ids).annotate(
            left=Count("passages")
        ):
            self._other_ids.append(document.id)
            if document.left:
                Document.objects.filter(id=document.id).update(passage_count=document.left)
            else:
                document.delete()


def random_id_of(model: type[Model]) -> str:
    """A memory's own id is a counter, which a restore turns back."""
    return "public_id" if model is Memory else "id"


def _spaces(memory_ids: list[int]) -> QuerySet[Space]:
    return Space.objects.filter(id__in=Memory.objects.filter(id__in=memory_ids).values("space"))


def _closure(ids: set[int], with_earlier_versions: bool) -> set[int]:
    """With what was drawn from them, their copies, unapproved corrections and earlier versions."""
    found, frontier = set(ids), ids
    while frontier:
        derived: set[int] = set()
        for chunk in chunks(frontier):
            sources = [Q(origin__in=chunk), Q(replaces__in=chunk, state__in=_NEVER_SERVED)]
            if with_earlier_versions:
                served = Memory.objects.filter(id__in=chunk).exclude(state__in=_NEVER_SERVED)
                sources.append(Q(id__in=served.values("replaces"), state=Memory.State.SUPERSEDED))
            derived |= left_unsupported(chunk, found)
            for source in sources:
                derived.update(Memory.objects.filter(source).values_list("id", flat=True))
        frontier = derived - found
        found |= frontier
    return found
