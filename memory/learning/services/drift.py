"""Changes that a soul's own experience suggests. Each waits for a reviewer, whatever the mode."""

from collections.abc import Sequence
from datetime import timedelta
from statistics import fmean
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from orgs.access import OPERATOR, Access, in_org
from orgs.services.jobs import enqueue
from souls import traits
from souls.models import Mutation, Soul
from souls.schemas import NewMutation
from souls.services.proposals import propose
from souls.services.versions import lock_soul

WARMTH_JOB = "propose_warmth"
WARMTH, WARM = "communication.warmth", "high"
STREAK, GOOD = 5, 0.55
# After a proposal for a trait, however it was decided, the soul lets it be for this long.
RESPITE = timedelta(days=30)


def note_streak(access: Access, soul: Soul, history: Sequence[tuple[str, float]]) -> None:
    """`history` is one space's scores, newest first."""
    scores = [score for rubric, score in history if rubric == history[0][0]]
    is_streak = len(scores) >= STREAK and min(*scores[:STREAK], fmean(scores)) >= GOOD
    if is_streak and _may_suggest(soul, WARMTH, WARM):
        enqueue(access, WARMTH_JOB, soul.id)


@in_org
def propose_warmth(access: Access, soul_id: UUID) -> bool:
    reason = f"{STREAK} replies in a row, and their average, scored {GOOD} or more."
    for soul in Soul.objects.filter(id=soul_id):  # It may have been deleted since.
        suggest(access, lock_soul(soul), WARMTH, WARM, reason)
    return False


def suggest(access: Access, soul: Soul, trait: str, value: Any, reason: str) -> Mutation | None:
    """The caller holds the soul's lock. Every reviewer reads `reason`, so it quotes nobody."""
    if not _may_suggest(soul, trait, value):
        return None
    return propose(access, soul, NewMutation.of(trait=trait, value=value, reason=reason))


def _may_suggest(soul: Soul, trait: str, value: Any) -> bool:
    if (
        soul.evolution_mode == Soul.Evolution.DISABLED
        or soul.lifecycle == Soul.Lifecycle.RETIRED
        or traits.is_among(trait, soul.immutable_traits)
        or traits.flattened(soul.snapshot)[trait] == value
    ):
        return False
    lately = Q(status=Mutation.Status.PENDING) | Q(created_at__gt=timezone.now() - RESPITE)
    return not Mutation.objects.filter(lately, soul=soul, trait=trait, proposer=OPERATOR).exists()
