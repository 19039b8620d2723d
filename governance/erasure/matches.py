"""All that a request to forget finds, as things that can each be shown, and chosen or left."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from governance.erasure.erasure import Erasure, random_id_of
from governance.erasure.identity import SoulErasure, sentences_matching
from governance.models import SavedQuestion
from memory.agency.models import Task
from memory.context.models import Call
from memory.context.selectors.calls import calls_for
from memory.governing_schemas import Forgetting, MatchKind
from memory.inner_life.models import PinnedAssertion
from memory.models import Attachment, Memory, Review, Space, Trace
from memory.selectors.forgetting import erasable_spaces, withheld_replies, withheld_with
from memory.selectors.spaces import View
from memory.wording import Words
from orgs.services.erasure_list import sentence_digester
from soulkeep.lib.chunks import chunks
from souls.models import Mutation

WITHHELD = "Any reply that has these words, among those that are withheld from you."


@dataclass(frozen=True)
class Match:
    id: str
    kind: MatchKind
    # A memory's is read only if it is listed.
    text: str = ""
    memories: Sequence[int] = ()
    trace: UUID | None = None
    # Tells an erasure of anything else.
    take: Callable[[Erasure], object] | None = None
    # Then it goes only if it is chosen by itself.
    is_of_identity: bool = False


def memory_matches(ids: Collection[int]) -> list[Match]:
    """Newest first. An exchange and its answer are one, as they are shown."""
    rows = {
        memory_id: (public_id, exchange)
        for chunk in chunks(ids)
        for memory_id, public_id, exchange in Memory.objects.filter(id__in=chunk).values_list(
            "id", "public_id", "exchange"
        )
    }
    return [
        Match(str(public_id), "memory", memories=[memory_id])
        for memory_id, (public_id, exchange) in sorted(rows.items(), reverse=True)
        if exchange not in rows
    ]


class Elsewhere:
    """The same words, wherever else the caller may erase them."""

    def __init__(self, view: View, asked: Forgetting, words: Words) -> None:
        self._view, self._asked, self._words = view, asked, words
        self._access, self._soul = view.access, view.one_soul
        self._digest = sentence_digester(view.access)

    def matches(self) -> Iterator[Match]:
        asked = self._asked
        if not asked.is_narrowed:  # Only a memory can pass a filter.
            yield from self._outside_memories()
        # It is listed whether or not any has the words, or it would confirm a guess at them.
        if withheld_replies(self._view, asked).exists():
            hidden = list(withheld_with(self._view, asked, self._words))
            yield Match(self._id("withheld"), "withheld", WITHHELD, memories=hidden)

    def _outside_memories(self) -> Iterator[Match]:
        asked = self._asked
        spaces = [s for s in erasable_spaces(self._view) if s.owner_id or not asked.user_id]
        # For anyone else, a preview would be a search of others' words.
        is_for_all = self._access.is_admin and not (asked.user_id or asked.company)
        if asked.user_id or not asked.company:  # A company has no part in the soul.
            yield from self._in_soul(is_for_all=is_for_all)
        if is_for_all:
            yield from self._in_checks()
            yield from self._in_attachments()
        yield from self._in_traces(spaces)
        yield from self._in_reasons(spaces)

    def _id(self, *parts: object) -> str:
        """Keyed, so that one which is logged or kept confirms no guess."""
        return self._digest("\n".join(map(str, parts)))[:32]

    def _in_soul(self, *, is_for_all: bool) -> Iterator[Match]:
        access, found = self._access, SoulErasure(self._access, self._soul)
        own = Q(person=access.person) if access.person else Q(proposer=access.actor, person=None)
        proposals = Mutation.objects.filter(Q() if is_for_all else own, soul=self._soul)

        def take(sentence: str, erasure: Erasure) -> None:
            erasure.of_soul(self._soul.id).identity(sentence.__eq__)
            erasure.of_soul(self._soul.id).proposals_with(sentence.__eq__, proposals)

        found.identity(self._words)
        identity = found.sentences.pop(None, set())
        for sentence in sorted(identity) if is_for_all else ():
            key, taking = self._id("identity", sentence), partial(take, sentence)
            yield Match(key, "identity", sentence, take=taking, is_of_identity=True)
        found.core_text(self._words, access.person_id)
        for sentence in sorted(found.sentences[access.person_id]):
            taking = partial(self._take_core, sentence)
            yield Match(self._id("core", sentence), "core", sentence, take=taking)
        for each in proposals.order_by("created_at"):
            values = sentences_matching([each.old_value, each.new_value], self._words)
            reasons = sentences_matching([each.reason, each.decision_reason], self._words)
            # A proposal repeats all of the text that it would change.
            if said := [*(s for s in values if s not in identity), *reasons]:
                taking = partial(self._take_proposal, each.id)
                yield Match(str(each.id), "proposal", " ".join(said), take=taking)

    def _take_core(self, sentence: str, erasure: Erasure) -> None:
        erasure.of_soul(self._soul.id).core_text(sentence.__eq__, self._access.person_id)

    def _take_proposal(self, proposal_id: UUID, erasure: Erasure) -> None:
        erasure.of_soul(self._soul.id).proposals.add(proposal_id)

    def _in_checks(self) -> Iterator[Match]:
        pinned = PinnedAssertion.objects.filter(gate__soul=self._soul)
        for row in pinned:
            stated = [row.stated[part] for part in ("name", "question", "phrases")]
            if said := sentences_matching(stated, self._words):
                take = partial(Erasure.rows, rows=pinned.filter(id=row.id), counted_as="assertions")
                guards = bool(row.stated["phrases"])
                yield Match(
                    str(row.id), "assertion", " ".join(said), take=take, is_of_identity=guards
                )
        saved = SavedQuestion.objects.filter(soul=self._soul)
        for question in saved:
            if self._words(question.text):
                rows = saved.filter(id=question.id)
                take = partial(Erasure.rows, rows=rows, counted_as="questions")
                yield Match(str(question.id), "question", question.text, take=take)

    def _in_attachments(self) -> Iterator[Match]:
        attachments = Attachment.objects.filter(Q(soul=self._soul) | Q(soul=None))
        for attachment in attachments:
            items = attachment.items.values_list("words", flat=True)
            if count := sum(map(self._words, items.iterator())):
                one = attachments.filter(id=attachment.id)
                take = partial(Erasure.attachment_words, attachments=one, matches=self._words)
                text = f"Items of an imported file that have these words: {count:,}."
                yield Match(str(attachment.id), "attachment", text, take=take)

    def _in_traces(self, spaces: list[Space]) -> Iterator[Match]:
        traces = Trace.objects.filter(space__in=spaces).values_list("id", "proposed", "correction")
        for trace_id, *texts in traces.iterator():
            if said := sentences_matching(texts, self._words):
                yield Match(str(trace_id), "decision", " ".join(said), trace=trace_id)

    def _in_reasons(self, spaces: list[Space]) -> Iterator[Match]:
        """They are only counted, since not all who may erase them may read them."""
        corrected = Memory.objects.filter(space__in=spaces, line__isnull=False)
        reviews = Review.objects.filter(memory__space__in=spaces)
        calls = Call.objects.filter(calls_for(self._access, self._asked.user_id), soul=self._soul)
        tasks = Task.objects.filter(person__in=[self._access.person_id], soul=self._soul)
        places: list[tuple[QuerySet[Any], str, str]] = [
            (corrected, "correction_reason", "Reasons for corrections"),
            (reviews, "reason", "Reasons for asking for a review"),
            (reviews, "decision_reason", "Reviewers' reasons"),
            (calls, "conversation", "Calls' names for their conversations"),
            (tasks, "goal", "Tasks"),
            (tasks, "result", "Tasks' results"),
        ]
        for rows, field, name in places:
            given = rows.exclude(**{field: ""}).values_list(random_id_of(rows.model), field)
            if ids := sorted(row_id for row_id, text in given.iterator() if self._words(text)):
                take = partial(Erasure.blank, rows=rows, field=field, matches=self._words)
                text = f"{name} that have these words: {len(ids):,}."
                yield Match(self._id(field, *ids), "reasons", text, take=take)
