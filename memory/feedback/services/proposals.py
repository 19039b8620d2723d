"""Proposing the change of style that several people's comments ask for. A reviewer decides."""

from collections import defaultdict
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from memory.context.models import Feedback
from memory.feedback.comments import Wish, comment_in, wishes_in
from memory.feedback.services.merit import keep_memories
from memory.learning.services.drift import suggest
from memory.models import Memory
from orgs.access import Access, in_org
from souls.models import Soul
from souls.services.versions import lock_soul

PROPOSE_JOB = "propose_from_feedback"
LEAST_PEOPLE, MOST_CITED, MOST_READ = 3, 10, 2000
LATELY = timedelta(days=30)


@in_org
def propose_from_feedback(access: Access, soul_id: UUID) -> bool:
    wishes = _wishes(soul_id)
    # Until commit, so that an erasure of one finds the proposal that cites it.
    kept = keep_memories([lesson.id for found in wishes.values() for lesson, _ in found])
    for soul in Soul.objects.filter(id=soul_id):  # It may have been deleted since.
        # The most asked for comes first, and its opposite then finds a proposal waiting.
        for wish, found in sorted(wishes.items(), key=lambda each: -len(each[1])):
            standing = [(lesson, actor) for lesson, actor in found if lesson.id in kept]
            if len(standing) >= LEAST_PEOPLE:
                _propose(access, lock_soul(soul), wish, standing)
    return False


def _wishes(soul_id: UUID) -> dict[Wish, list[tuple[Memory, str]]]:
    """For each, every person's latest lesson that asks for it, and the credential that sent it."""
    complaints = Feedback.objects.filter(
        soul=soul_id,
        rating=Feedback.Thumb.DOWN,
        created_at__gt=timezone.now() - LATELY,
        person__is_paused=False,
        lesson__state=Memory.State.ACTIVE,
        lesson__sensitivity=Memory.Sensitivity.NORMAL,
    )
    found: dict[Wish, dict[UUID | None, tuple[Memory, str]]] = defaultdict(dict)
    for each in complaints.select_related("lesson").order_by("-created_at")[:MOST_READ]:
        if lesson := each.lesson:
            for wish in wishes_in(comment_in(lesson.content)):
                found[wish].setdefault(each.person_id, (lesson, each.actor))
    return {wish: list(by_person.values()) for wish, by_person in found.items()}


def _propose(access: Access, soul: Soul, wish: Wish, found: list[tuple[Memory, str]]) -> None:
    # A service key can invent people, so the reviewer is told how many credentials spoke.
    senders = len({actor for _, actor in found})
    reason = (
        f"From feedback. In {LATELY.days} days, {len(found):,} people found answers "
        f"{wish.complaint}. Members and keys that sent it: {senders:,}."
    )
    evidence = [lesson.public_id for lesson, _ in found[:MOST_CITED]]
    suggest(access, soul, wish.trait, wish.value, reason, evidence)
