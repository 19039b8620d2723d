"""What others have said of a person: finding just those sentences, and redacting them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from governance.erasure.erasure import Erasure
from governance.erasure.forgetting import within_limit
from governance.erasure.identity import sentences_matching
from governance.peers.selectors import erasure_receipt
from governance.schemas import (
    MentionOut,
    MentionQuery,
    MentionRedaction,
    Mentions,
    MentionSearch,
    RedactedMentions,
)
from memory.mentions import Names, sentences_with
from memory.models import Memory, Source, Space, Trace
from memory.read_log import note_all_read
from memory.redacting import QUOTATION, overlap
from memory.selectors.forgetting import holding
from memory.selectors.oversight import on_hold
from orgs.access import Access, in_org
from orgs.models import Opening, Person
from orgs.selectors.oversight import is_on_hold
from orgs.selectors.people import access_person
from orgs.services.erasure_list import sentence_digester
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.prepared import insert
from souls.models import Mutation, Relationship
from souls.selectors.souls import visible_souls

OPENED = "Only the sentences that mention someone else."

Row = Memory | Trace | Relationship | Mutation
_KINDS = {Memory: "memory", Trace: "decision", Relationship: "core", Mutation: "proposal"}


class Mention(NamedTuple):
    row: Row
    sentence: str

    @property
    def space(self) -> Space | None:
        return self.row.space if isinstance(self.row, Memory | Trace) else None

    @property
    def owner(self) -> Person | None:
        return self.row.space.owner if isinstance(self.row, Memory | Trace) else self.row.person

    @property
    def key(self) -> str:
        """The same for an exchange and for a fact that repeats it, which an admin sees as one."""
        place = self.row.space_id if isinstance(self.row, Memory) else self.row.pk
        return f"{place}\n{self.sentence}"

    @property
    def soul_id(self) -> UUID:
        row = self.row
        return row.space.soul_id if isinstance(row, Memory | Trace) else row.soul_id


@in_org
def open_mentions(access: Access, asked: MentionSearch) -> Mentions:
    """On the record, and shown to each person whose own words are among them."""
    person, names = _sought(access, asked)
    if not asked.reason.strip():
        raise Invalid.field("reason", "Say why; those whose words you see will be shown it.")
    found = find_mentions(access, person, names)
    shown = _described(access, found)
    # They must not learn from this who asked for what, nor keep the name after an erasure.
    opening = {"opener": access.member, "reason": f"{OPENED} {names.taken_from(asked.reason)}"}
    owners = {mention.owner for mention in found} - {None, access.member}
    insert([Opening(org=access.org, person=owner, **opening) for owner in owners])
    read: dict[Person | None, set[UUID]] = {}
    for mention in found:
        if isinstance(mention.row, Memory):
            read.setdefault(mention.owner, set()).add(mention.row.public_id)
    for owner, ids in read.items():
        note_all_read(replace(access, person=owner), ids)
    told = {"person": person and str(person.id), "sentences": len(shown), "people": len(owners)}
    journal(access, "user.mentions_opened", told)
    return Mentions(names=sorted(names.phrases), mentions=shown)


@in_org
def redact_mentions(access: Access, asked: MentionRedaction) -> RedactedMentions:
    """All of those chosen or, under a legal hold, none."""
    person, names = _sought(access, asked)
    lock_org(access)
    found = find_mentions(access, person, names)
    if asked.ids is not None:
        by_id = _by_id(access, found)
        if not by_id.keys() >= set(asked.ids):
            raise Conflict("Some of those sentences have changed or gone; search again.")
        found = [mention for mention_id in asked.ids for mention in by_id[mention_id]]
    erasure = erasure_of(access, found)
    erasure.hold_if(bool(found) and is_on_hold(person))
    counts = {
        "sentences": len({mention.key for mention in found}),
        "rewritten": len(erasure.rewritten),
        "erased": erasure.layers.total(),
        "also": erasure.also,
    }
    receipt = None
    if found:
        erasure.carry_out()
        told = {"person": person and str(person.id), **counts}
        receipt = erasure_receipt(access, journal(access, "user.mentions_redacted", told))
    return RedactedMentions.model_validate({**counts, "receipt": receipt})


def names_of(access: Access, person: Person | None, others: Sequence[str] = ()) -> Names:
    own = [*person.aliases.values_list("name", flat=True), person.name] if person else []
    return Names([*own, *others], access.org.language)


def find_mentions(access: Access, person: Person | None, names: Names) -> list[Mention]:
    """In every space and state, but for what is the person's own. The caller is an admin."""
    souls = visible_souls(access)
    spaces, cores = (
        Space.objects.filter(soul__in=souls),
        Relationship.objects.filter(soul__in=souls),
    )
    proposals, others = Mutation.objects.filter(soul__in=souls), Q()
    if person:
        spaces, cores = spaces.exclude(owner=person), cores.exclude(person=person)
        proposals, others = proposals.exclude(person=person), ~Q(subject=person)
    traces = Trace.objects.filter(others, space__in=spaces).select_related(
        "space__owner", "space__company"
    )
    found = list(dict.fromkeys(_in_memories(names, spaces, others)))
    for trace in traces.order_by("created_at").iterator():
        texts = [trace.proposed, trace.correction]
        found += [Mention(trace, sentence) for sentence in sentences_matching(texts, names)]
    for core in cores.exclude(human="").select_related("person").order_by("id").iterator():
        found += [Mention(core, sentence) for sentence in sentences_matching(core.human, names)]
    for each in proposals.select_related("person").order_by("created_at").iterator():
        texts = [each.old_value, each.new_value, each.reason, each.decision_reason]
        found += [Mention(each, sentence) for sentence in sentences_matching(texts, names)]
    return found


def erasure_of(access: Access, found: Sequence[Mention], *, is_preview: bool = False) -> Erasure:
    sentences = defaultdict[Row, set[str]](set)
    for row, sentence in found:
        sentences[row].add(sentence)
    erasure = Erasure(
        access,
        sentences={row.id: some for row, some in sentences.items() if isinstance(row, Memory)},
        traces=[row.id for row in sentences if isinstance(row, Trace)],
        is_preview=is_preview,
    )
    for row, some in sentences.items():
        if isinstance(row, Relationship):
            erasure.of_soul(row.soul_id).core_text(some.__contains__, row.person_id)
        elif isinstance(row, Mutation):
            erasure.of_soul(row.soul_id).proposals.add(row.id)
        if isinstance(row, Relationship | Mutation):
            erasure.hold_if(is_on_hold(row.person))
    return erasure


def _sought(access: Access, asked: MentionQuery) -> tuple[Person | None, Names]:
    access.require_admin("look for mentions of a person")
    person = access_person(access, asked.user_id) if asked.user_id else None
    names = names_of(access, person, asked.names)
    if not names.phrases.keys() >= set(asked.names):
        raise Invalid.field("names", "One is too short, or too common a word, to look for.")
    if not names.phrases:
        raise Invalid.field("names", "Give a name to look for.")
    return person, names


def _in_memories(names: Names, spaces: QuerySet[Space], others: Q) -> Iterator[Mention]:
    space_ids = list(spaces.values_list("id", flat=True))
    memories = Memory.objects.filter(others, space__in=spaces)
    ids = {i for phrase in names.phrases.values() for i in holding(phrase, space_ids, memories)}
    # The index leaves these out.
    labelled, sought = memories.exclude(metadata={}, correction_reason=""), names.phrases
    for pk, metadata, reason in labelled.values_list(
        "id", "metadata", "correction_reason"
    ).iterator():
        labels = f"{json.dumps(metadata, ensure_ascii=False)}\n{reason}".casefold()
        if any(name.casefold() in labels for name in sought):
            ids.add(pk)
    related = memories.select_related("space__owner", "space__company").order_by("id")
    for chunk in chunks(within_limit(sorted(ids))):
        for memory in related.filter(id__in=chunk):
            sentences = names.sentences_in(memory)
            yield from (Mention(memory, sentence) for sentence in sentences)
            # A fact may name someone whom the words that it rests on call "he".
            if sentences and isinstance(quoted := memory.metadata.get(QUOTATION), str):
                sources = Source.objects.filter(memory=memory).values("source")
                for source in related.filter(id__in=sources):
                    said = sentences_with(source.content, names)
                    yield from (Mention(source, s) for s in said if overlap(s, quoted))


def _by_id(access: Access, found: Sequence[Mention]) -> dict[str, list[Mention]]:
    """An id is keyed, so that one which is logged or kept confirms no guess."""
    digest, by_id = sentence_digester(access), defaultdict(list)
    for mention in found:
        by_id[digest(mention.key)].append(mention)
    return by_id


def _described(access: Access, found: Sequence[Mention]) -> list[MentionOut]:
    """With no word of whose memory a personal one is."""
    held = _held_among({mention.row for mention in found})
    described = []
    for mention_id, alike in _by_id(access, found).items():
        mention = alike[0]
        company = mention.space.company if mention.space else None
        out = MentionOut.of(
            mention,
            id=mention_id,
            held_in=_KINDS[type(mention.row)],
            space="personal" if mention.owner else "company" if company else "shared",
            scope=mention.space.scopes if mention.space else [],
            company=company and company.name,
            is_held=any(each.row in held for each in alike),
        )
        described.append(out)
    return described


def _held_among(rows: set[Row]) -> set[object]:
    held: set[object] = {
        row for row in rows if isinstance(row, Relationship | Mutation) and is_on_hold(row.person)
    }
    for model in (Memory, Trace):
        for chunk in chunks([row.pk for row in rows if isinstance(row, model)]):
            held.update(model.objects.filter(on_hold(), pk__in=chunk).only("id"))
    return held
