"""`forget`: erasing the memories that a request picks, and the same words elsewhere."""

from collections.abc import Iterable
from itertools import islice
from uuid import UUID

from django.conf import settings
from django.db.models import Q

from governance.erasure.erasure import Erasure
from governance.erasure.identity import holds_match
from governance.models import SavedQuestion
from memory.context.models import Call
from memory.context.selectors.calls import calls_for
from memory.governing_schemas import Forgetting, Forgotten
from memory.inner_life.models import PinnedAssertion
from memory.models import Attachment, Memory, Review, Space, Trace
from memory.selectors.forgetting import chosen_by, erasable_spaces, words_of
from memory.selectors.memories import inspect_memory
from memory.selectors.spaces import View, open_own_view, open_view
from memory.wording import Words
from orgs.access import Access, in_org
from orgs.locks import lock_for_erasure
from orgs.selectors.oversight import is_on_hold, require_no_hold
from orgs.selectors.records import receipt_of
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from soulkeep.lib.errors import TooLarge
from souls.models import Mutation, Relationship


@in_org
def forget(access: Access, reference: str, asked: Forgetting) -> Forgotten:
    view = open_view(access, reference, asked.user_id, company=asked.company)
    soul = view.one_soul
    words = words_of(view, asked)
    elsewhere = None if soul.is_root else words
    spaces = [space for space in erasable_spaces(view) if space.owner_id or not asked.user_id]
    erasure = Erasure(
        access,
        memories=within_limit(chosen_by(view, asked, words)),
        traces=_traces_with(elsewhere, spaces) if elsewhere else (),
        is_preview=not asked.apply,
    )
    if elsewhere:
        _erase_reasons(erasure, spaces, elsewhere)
        calls = Call.objects.filter(calls_for(view.access, asked.user_id), soul=soul)
        erasure.blank(calls, "conversation", elsewhere)
    if elsewhere and (asked.user_id or not asked.company):  # A company has no part in the soul.
        _erase_from_soul(
            erasure, view, elsewhere, is_for_all=view.access.is_admin and not asked.user_id
        )
    result = conclude(view.access, erasure, asked.apply, soul=str(soul.id))
    result.axioms_kept = sum(map(words, soul.axioms)) if words else 0
    return result


@in_org
def forget_own(access: Access, memory_id: UUID | None) -> Forgotten:
    """One of the caller's personal memories, or all; even in souls that they can no longer use."""
    view = open_own_view(access)
    view = view._replace(spaces=[space for space in view.spaces if space.owner_id])
    if memory_id:
        return conclude(
            access, Erasure(access, memories=[inspect_memory(view, memory_id).id]), True
        )
    lock_org(access)
    lock_for_erasure(access, person=access.person)
    require_no_hold(access, access.person)
    own = Memory.objects.filter(space__in=view.spaces).values_list("id", flat=True)
    within_limit(own.iterator())
    traces = Trace.objects.filter(space__in=view.spaces).values_list("id", flat=True)
    erasure = Erasure(access, memories=own, traces=traces, spaces=view.spaces)
    erasure.attachments_of(access.person_id)
    erasure.blank(Call.objects.filter(calls_for(access, None)), "conversation", bool)
    proposals = Mutation.objects.filter(person=access.person, trait="human")
    held = Relationship.objects.filter(person=access.person)
    for soul_id in sorted({m.soul_id for m in proposals} | {r.soul_id for r in held}):
        erasure.of_soul(soul_id).proposals_with(bool, proposals)
        erasure.of_soul(soul_id).core_text(bool, access.person_id)
    spaces = Space.objects.filter(owner=access.person, id__in=[s.id for s in view.spaces])
    erasure.empty_spaces(access.person_id, spaces)
    return conclude(access, erasure, apply=True)


def conclude(access: Access, erasure: Erasure, apply: bool, **named: str) -> Forgotten:
    """Carry it out, with a receipt, unless it is a preview."""
    layers, also, receipt = erasure.layers, erasure.also, None
    erasure.hold_if(bool(also) and is_on_hold(access.person))
    is_held = erasure.is_held
    if apply and (layers or also):
        erasure.carry_out()
        summary = {**named, "count": layers.total(), "also": also}
        receipt = receipt_of(access, journal(access, "memory.forgotten", summary))
    return Forgotten(
        applied=apply,
        count=layers.total(),
        layers=dict(layers),
        also=also,
        is_held=is_held,
        receipt=receipt,
    )


def _traces_with(words: Words, spaces: list[Space]) -> list[UUID]:
    traces = Trace.objects.filter(space__in=spaces).values_list("id", "proposed", "correction")
    return [trace_id for trace_id, *texts in traces.iterator() if holds_match(texts, words)]


def _erase_reasons(erasure: Erasure, spaces: list[Space], words: Words) -> None:
    corrected = Memory.objects.filter(space__in=spaces, line__isnull=False)
    erasure.blank(corrected, "correction_reason", words)
    for field in ("reason", "decision_reason"):
        erasure.blank(Review.objects.filter(memory__space__in=spaces), field, words)


def _erase_from_soul(erasure: Erasure, view: View, words: Words, *, is_for_all: bool) -> None:
    access, soul = view.access, view.one_soul
    of_soul = erasure.of_soul(soul.id)
    own = Q(person=access.person) if access.person else Q(proposer=access.actor, person=None)
    of_soul.proposals_with(words, Mutation.objects.filter(Q() if is_for_all else own))
    of_soul.core_text(words, access.person_id)
    if is_for_all:  # For anyone else, a preview's count would be a search of others' words.
        of_soul.identity(words)
        erasure.attachment_words(Attachment.objects.filter(Q(soul=soul) | Q(soul=None)), words)
        pinned = PinnedAssertion.objects.filter(gate__soul=soul)
        parts = ("name", "question", "phrases")
        ids = [row.id for row in pinned if holds_match([row.stated[p] for p in parts], words)]
        erasure.rows(pinned.filter(id__in=ids), "assertions")
        saved = SavedQuestion.objects.filter(soul=soul)
        erasure.rows(saved.filter(id__in=[q.id for q in saved if words(q.text)]), "questions")


def within_limit(ids: Iterable[int]) -> list[int]:
    most = settings.LIMITS.forget_size
    found = list(islice(ids, most + 1))
    if len(found) > most:
        raise TooLarge(
            f"That is over {most:,} memories (SOULKEEP_LIMIT_FORGET_SIZE); forget them in parts, "
            "by `before`."
        )
    return found
