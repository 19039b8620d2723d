"""One transaction's erasing: memories, and all that holds their words. Every way comes here."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db.models import Model, QuerySet

from governance.copies.models import Original
from governance.erasure.identity import Matcher, SoulErasure
from governance.erasure.participants import sweep
from governance.erasure.sweeps import Gone
from memory.learning.models import Claim
from memory.lifecycle import Deletion, Redaction
from memory.models import Attachment, Item, Memory, Source, Space
from memory.selectors.oversight import on_hold
from memory.terms import terms_of
from orgs.access import Access
from orgs.erasure_list import Sentences
from orgs.models import Hold, Person
from orgs.services.erasure_list import list_erasure, listed_names, sentence_digester
from orgs.services.orgs import lock_org
from soulkeep.lib.chunks import chunks
from soulkeep.lib.schemas import as_uuid
from souls.models import Mutation, Relationship, Soul, Temper
from souls.services.versions import lock_soul

# How a soul stands with someone whom it has never met.
_UNMET: dict[str, Any] = {field.name: field.get_default() for field in Temper._meta.fields} | {
    "rapport": {}
}


class Erasure:
    """It is made with the memories and traces to erase, and then told of anything else.

    All of that only reads, so a preview takes no lock and needs no undoing. What does not hang
    from a memory must go by `rows`, or it would miss the holds and the erasure list.
    """

    def __init__(
        self,
        access: Access,
        *,
        memories: Iterable[int] = (),
        sentences: Mapping[int, Collection[str]] | None = None,
        sparing: Collection[int] = (),
        traces: Iterable[UUID] = (),
        spaces: Iterable[Space] = (),
        with_earlier_versions: bool = True,
        is_preview: bool = False,
    ) -> None:
        """`spaces` are locked too, for a caller that will change more in them.

        With `sentences`, it is also a redaction, which those in `sparing` outlive.
        """
        self._access, self._is_preview = access, is_preview
        self._souls: dict[UUID, SoulErasure] = {}
        self._rows: dict[type[Model], set[UUID]] = defaultdict(set)
        self._counted_as: dict[type[Model], str] = {}
        self._reasons: dict[tuple[type[Model], str], set[UUID]] = defaultdict(set)
        self._vacated: UUID | None = None
        self._is_rest_held = self._spans_souls = False
        if not is_preview:
            lock_org(access)
        self._deletion = (
            Redaction(access, sentences, traces, memories=memories, sparing=sparing)
            if sentences
            else Deletion(access, memories, traces, with_earlier_versions=with_earlier_versions)
        )
        if not is_preview:
            self._deletion.lock(spaces)
        for soul_id, going in self._deletion.by_soul.items():
            self.of_soul(soul_id).proposals_citing([memory.public_id for memory in going])
            self._follow_into_attachments(soul_id, going)
        for chunk in chunks(self.rewritten):  # A file may have said it in more fields than ours.
            self.rows(Original.objects.filter(memory__in=chunk))

    @property
    def rewritten(self) -> list[Memory]:
        return self._deletion.rewritten if isinstance(self._deletion, Redaction) else []

    @property
    def going(self) -> set[int]:
        return {memory.id for memory in self._deletion.memories}

    def takes(self, row_id: str) -> bool:
        """Whether the trace or the proposal with this id goes."""
        proposals = (soul.proposals for soul in self._souls.values())
        return as_uuid(row_id) in self._deletion.traces.union(*proposals)

    def sentences_of(self, memory: Memory) -> list[str]:
        """Those that it loses, if it is rewritten."""
        deletion = self._deletion
        lost = deletion.sentences_of(memory) if isinstance(deletion, Redaction) else ()
        return sorted(sentence for sentence in lost if sentence in memory.content)

    def lost_by(self, soul: Soul) -> list[str]:
        """The sentences that go from its identity."""
        return (
            sorted(self._souls[soul.id].sentences.get(None, ())) if soul.id in self._souls else []
        )

    @property
    def layers(self) -> Counter[str]:
        """An answer counts only if it alone was asked for: the rest would count others' chats."""
        going = self._deletion.memories
        ids, chosen = {memory.id for memory in going}, self._deletion.chosen
        return Counter(
            m.layer
            for m in going
            if not m.exchange_id or (m.id in chosen and m.exchange_id not in ids)
        )

    @property
    def also(self) -> dict[str, int]:
        """Counts of what goes beside the memories."""
        counts = Counter(traces=len(self._deletion.traces))
        counts["reasons"] = sum(map(len, self._reasons.values()))
        if self._vacated:
            bonds = Relationship.objects.filter(person=self._vacated)
            counts["bonds"] = bonds.exclude(**_UNMET).count()
        for model, name in self._counted_as.items():
            counts[name] += len(self._rows[model])
        return dict(sum((soul.counts for soul in self._souls.values()), +counts))

    @property
    def is_held(self) -> bool:
        return self._is_rest_held or self._deletion.is_held

    def of_soul(self, soul_id: UUID) -> SoulErasure:
        if soul_id not in self._souls:
            soul = Soul.objects.get(id=soul_id) if self._is_preview else lock_soul(Soul(id=soul_id))
            self._souls[soul_id] = SoulErasure(self._access, soul)
        return self._souls[soul_id]

    def rows(self, rows: QuerySet[Any], counted_as: str | None = None) -> int:
        """Of any table that has random ids. Returns how many."""
        ids = list(rows.values_list("id", flat=True))
        self._rows[rows.model].update(ids)
        if counted_as:
            self._counted_as[rows.model] = counted_as
        if hasattr(rows.model, "space"):
            self.hold_if(rows.filter(on_hold(by_subject=False)).exists())
        return len(ids)

    def hold_if(self, is_held: bool) -> None:
        self._is_rest_held = self._is_rest_held or is_held

    def empty_spaces(self, person_id: UUID | None, spaces: QuerySet[Space]) -> None:
        """With a person's spaces go the skills, scores and bonds that hang from no one memory."""
        self.rows(spaces)
        self._vacated = person_id

    def from_attachment(self, attachment: Attachment, rows: QuerySet[Any]) -> int:
        """`rows` are some of its items, or itself."""
        if count := self.rows(rows, "attachments"):
            self.hold_if(Hold.objects.filter(person__in=attachment.people).exists())
            self._spans_souls = True
        return count

    def attachment_words(
        self, attachments: QuerySet[Attachment], matches: Matcher, **only: object
    ) -> None:
        for attachment in attachments:
            items = attachment.items.filter(**only).values_list("id", "words")
            for chunk in chunks([item_id for item_id, words in items.iterator() if matches(words)]):
                self.from_attachment(attachment, Item.objects.filter(id__in=chunk))

    def attachments_of(self, person_id: UUID | None) -> None:
        """Nothing says which parts of them came from this person, so all of each goes."""
        self._spans_souls = True
        for attachment in Attachment.objects.filter(people__contains=[person_id]):
            self.from_attachment(attachment, Attachment.objects.filter(id=attachment.id))

    def blank(self, rows: QuerySet[Any], field: str, matches: Matcher) -> None:
        """Empty a reason, or a label, that was given for something which itself stays."""
        going = self.going
        memory = "memory" if hasattr(rows.model, "memory") else "id"
        reasons = rows.exclude(**{field: ""}).values_list(random_id_of(rows.model), memory, field)
        self._reasons[rows.model, field].update(
            row_id
            for row_id, of, reason in reasons.iterator()
            if of not in going and matches(reason)
        )

    def carry_out(self) -> None:
        with self.carried_out():
            pass

    @contextmanager
    def carried_out(self) -> Iterator[None]:
        """The block writes what takes its place, before anything is listed as erased for good."""
        with self._deletion.carried_out(is_rest_held=self._is_rest_held) as listed:
            self._delete_rows()
            if self._vacated:
                Relationship.objects.filter(person=self._vacated).update(**_UNMET)
            for _, soul in sorted(self._souls.items()):
                soul.carry_out()
            self._sweep()
            yield
            self._list(listed)
        for former_id in _former_ids(self._vacated):
            list_erasure(self._access, vacated_person=former_id)

    def _follow_into_attachments(self, soul_id: UUID, going: list[Memory]) -> None:
        """An imported graph loses what cites these, or has a word that only they had."""
        imported = {memory.foreign_id for memory in going} - {""}
        attachments = Attachment.objects.filter(soul=soul_id)
        if not (imported and attachments.exists()):
            return
        lost = _terms_lost_with(going, soul_id, self._access.org.language)

        def is_derived(words: str) -> bool:
            is_citing = any(line in imported for line in words.splitlines())
            return is_citing or not lost.isdisjoint(terms_of(words, self._access.org.language))

        self.attachment_words(attachments, is_derived)

    def _delete_rows(self) -> None:
        for model, ids in self._rows.items():
            for chunk in chunks(ids):
                model._default_manager.filter(id__in=chunk).delete()
        for (model, field), ids in self._reasons.items():
            given = model._default_manager.filter(**{f"{random_id_of(model)}__in": ids})
            given.update(**{field: ""})

    def _sweep(self) -> None:
        memories = self._deletion.touched
        ids = {memory.public_id for memory in memories} | self._deletion.traces
        ids |= {memory.document_id for memory in memories if memory.document_id}
        ids = ids.union(
            *self._rows.values(), *self._reasons.values(), *(s.ids for s in self._souls.values())
        )
        if ids or self.also or self._spans_souls:
            soul_ids = None if self._spans_souls or not self._souls else list(self._souls)
            sweep(self._access, Gone(soul_ids, list(ids)))

    def _list(self, listed: dict[str, Any]) -> None:
        rows = self._rows | {
            Mutation: self._rows[Mutation].union(*(s.proposals for s in self._souls.values()))
        }
        listed["rows"] |= {model._meta.label: list(ids) for model, ids in rows.items() if ids}
        listed["reasons"] = {
            f"{model._meta.label}.{field}": list(ids)
            for (model, field), ids in self._reasons.items()
            if ids
        }
        listed["sentences"] = [
            Sentences(
                soul=soul_id,
                did=listed_names(self._access).soul(soul.soul.did),
                person=known_as,
                digests=sorted(map(sentence_digester(self._access), taken)),
            )
            for soul_id, soul in self._souls.items()
            for person_id, taken in soul.sentences.items()
            for known_as in (person_id, *_former_ids(person_id))
        ]
        listed["vacated_person"] = self._vacated


def _former_ids(person_id: UUID | None) -> list[UUID]:
    """A backup from before a merge has them as two people."""
    if person_id is None:
        return []
    return Person.objects.filter(id=person_id).values_list("former_ids", flat=True).first() or []


def redaction_again(access: Access, sentences: Mapping[int, Collection[str]]) -> Erasure:
    """From the erasure list, on which a fact that went with the sentences is by itself."""
    facts = Source.objects.filter(source__in=sentences, memory__in=Claim.objects.values("memory"))
    return Erasure(access, sentences=sentences, sparing=set(facts.values_list("memory", flat=True)))


def random_id_of(model: type[Model]) -> str:
    """A memory's own id is a counter, which a restore turns back."""
    return "public_id" if model is Memory else "id"


def _terms_lost_with(going: list[Memory], soul_id: UUID, language: str) -> set[str]:
    """Those that imported ones among them have, and no other memory of the soul."""
    texts = (text for m in going if m.foreign_id for text in (m.content, m.speaker, *m.entities))
    lost = {term for text in texts for term in terms_of(text, language)}
    gone, others = {memory.id for memory in going}, Memory.objects.filter(space__soul=soul_id)
    for memory_id, *said, entities in others.values_list(
        "id", "content", "speaker", "entities"
    ).iterator():
        if not lost:
            break
        if memory_id not in gone:
            lost.difference_update(terms_of("\n".join([*said, *entities]), language))
    return lost
