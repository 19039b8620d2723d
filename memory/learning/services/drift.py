"""Changes that a soul's own experience suggests. Each waits for a reviewer, whatever the mode."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from orgs.access import OPERATOR, Access
from souls import traits
from souls.models import Mutation, Soul
from souls.schemas import NewMutation
from souls.services.proposals import propose

# After a proposal for a trait, however it was decided, the soul lets it be for this long.
RESPITE = timedelta(days=30)


def suggest(
    access: Access, soul: Soul, trait: str, value: Any, reason: str, evidence: Sequence[UUID] = ()
) -> Mutation | None:
    """The caller holds the soul's lock. Every reviewer reads `reason`, so it quotes nobody."""
    if not _may_suggest(soul, trait, value):
        return None
    new = NewMutation.of(trait=trait, value=value, reason=reason, evidence=evidence)
    return propose(access, soul, new)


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
