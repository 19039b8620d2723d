"""`forget`. A preview does all the same work, and then rolls it back."""

from collections.abc import Iterable
from itertools import islice
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from governance.erasure.erasure import Erasure
from governance.erasure.identity import holds_match
from governance.services.policy import require_no_hold
from memory.governing_schemas import Forgetting, Forgotten
from memory.models import Attachment, Memory, Review, Space, Trace
from memory.selectors.forgetting import chosen_by, erasable_spaces, words_of
from memory.selectors.memories import inspect_memory
from memory.selectors.spaces import View, open_own_view, open_view
from memory.services.spaces import lock_spaces
from memory.signals import words_erased
from memory.wording import Words
from orgs.access import Access, in_org
from orgs.selectors.records import receipt_of
from orgs.services.records import journal
from soulkeep.lib.errors import Conflict, TooLarge
from souls.models import Mutation, Relationship, Soul
from souls.selectors.souls import access_soul


@in_org
def forget(access: Access, reference: str, asked: Forgetting) -> Forgotten:
    view, soul = open_view(access, reference, asked.user_id), access_soul(access, reference)
    words = words_of(view, asked)
    with transaction.atomic():
        erasure = Erasure(access)
        erasure.memories(within_limit(chosen_by(view, asked, words)))
        if words and not soul.is_root:
            _erase_elsewhere(erasure, view, soul, words, is_for_one=bool(asked.user_id))
        result = conclude(view.access, erasure, asked.apply, soul=str(soul.id))
        transaction.set_rollback(not asked.apply)
    result.axioms_kept = sum(map(words, soul.axioms)) if words else 0
    return result


@in_org
def forget_own(access: Access, memory_id: UUID | None) -> Forgotten:
    """One of the caller's personal memories, or all; even in souls that they can no longer use."""
    view = open_own_view(access)
    view = view._replace(spaces=[space for space in view.spaces if space.owner_id])
    erasure = Erasure(access)
    if memory_id:
        erasure.memories([inspect_memory(view, memory_id).id])
    else:
        require_no_hold(access, access.person)
        lock_spaces(view.spaces)
        own = Memory.objects.filter(space__in=view.spaces)
        erasure.memories(within_limit(own.values_list("id", flat=True).iterator()))
        erasure.traces(Trace.objects.filter(space__in=view.spaces))
        erasure.attachments_of(access.person_id)
        proposals = Mutation.objects.filter(person=access.person, trait="human")
        held = Relationship.objects.filter(person=access.person)
        for soul_id in sorted({m.soul_id for m in proposals} | {r.soul_id for r in held}):
            soul = erasure.of_soul(soul_id)
            soul.words(bool, proposals.filter(soul=soul_id), identity=False)
            soul.core_text(bool, access.person_id)
        spaces = Space.objects.filter(owner=access.person, id__in=[s.id for s in view.spaces])
        erasure.vacate(access.person_id, spaces)
    return conclude(access, erasure, apply=True)


def conclude(access: Access, erasure: Erasure, apply: bool, **named: str) -> Forgotten:
    count, also, receipt = erasure.layers.total(), erasure.also, None
    try:
        if also:
            require_no_hold(access, access.person)
    except Conflict:
        erasure.is_held = True
    if apply and (count or also):
        erasure.sign()
        summary = {**named, "count": count, "also": also}
        receipt = receipt_of(access, journal(access, "memory.forgotten", summary))
    return Forgotten(
        applied=apply,
        count=count,
        layers=dict(erasure.layers),
        also=also,
        is_held=erasure.is_held,
        receipt=receipt,
    )


def _erase_elsewhere(
    erasure: Erasure, view: View, soul: Soul, words: Words, *, is_for_one: bool
) -> None:
    """The same words in what else the caller may erase: traces, reasons, proposals, versions."""
    access, spaces = view.access, erasable_spaces(view)
    is_for_all = access.is_admin and not is_for_one
    if is_for_one:
        spaces = [space for space in spaces if space.owner_id]
    traces = Trace.objects.filter(space__in=spaces).values_list("id", "proposed", "correction")
    doomed = [trace_id for trace_id, *texts in traces.iterator() if holds_match(texts, words)]
    erasure.traces(Trace.objects.filter(id__in=doomed))

    corrected = Memory.objects.filter(space__in=spaces, line__isnull=False)
    reviews = Review.objects.filter(memory__space__in=spaces)
    for rows, field in [
        (corrected, "correction_reason"),
        (reviews, "reason"),
        (reviews, "decision_reason"),
    ]:
        erasure.blank(rows, field, words)

    if is_for_all:  # For anyone else, a preview's count would be a search of others' words.
        erasure.attachment_words(Attachment.objects.filter(Q(soul=soul) | Q(soul=None)), words)
        words_erased.send(Soul, erasure=erasure, soul=soul, matches=words)

    own = Q(person=access.person) if access.person else Q(proposer=access.actor, person=None)
    proposals = Mutation.objects.filter(Q() if is_for_all else own, soul=soul)
    erasure.of_soul(soul.id).words(words, proposals, identity=is_for_all)
    erasure.of_soul(soul.id).core_text(words, access.person_id)


def within_limit(ids: Iterable[int]) -> list[int]:
    most = settings.LIMITS.forget_size
    found = list(islice(ids, most + 1))
    if len(found) > most:
        raise TooLarge(
            f"That is over {most:,} memories (SOULKEEP_LIMIT_FORGET_SIZE); forget them in parts, "
            "by `before`."
        )
    return found
