"""What a heartbeat has to do in a space. Each is a filter, so many spaces take one query."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from memory.dreaming.selectors.material import PLAIN, active_spaces
from memory.inner_life.models import Contradiction, Outreach, Pulse, Theme
from memory.learning.models import Backlog, Part, Routine
from memory.models import PROCEDURAL, SEMANTIC, Memory, Review, Space, Usage
from souls.models import Relationship, Soul

ACTIVE_FOR = timedelta(days=30)
SILENCE = timedelta(hours=24)
OFTEN = 4
CORE_CONFIDENCE = 0.8
DREAMS_TO_RIPEN = 3

# An external person or a company has no review queue, so nothing is proposed in their space.
_HAS_DECIDER = Q(space__owner=None, space__company=None) | Q(space__owner__account__isnull=False)
_DAWN = datetime(1000, 1, 1, tzinfo=UTC)


def _over_a_month_old() -> QuerySet[Memory]:
    return Memory.objects.filter(
        state=Memory.State.ACTIVE,
        is_pinned=False,
        document=None,
        recorded_at__lt=timezone.now() - ACTIVE_FOR,
    )


def ageing() -> QuerySet[Memory]:
    """One that is recalled often, or was lately, stays active."""
    in_use = Q(uses__gte=OFTEN) | Q(last_used_at__gt=timezone.now() - ACTIVE_FOR)
    is_used = Exists(Usage.objects.filter(in_use, memory=OuterRef("id")))
    return _over_a_month_old().filter(~is_used, is_archived=False)


def fit_for_core() -> QuerySet[Memory]:
    """Each is proposed once, however that is decided."""
    is_used = Exists(Usage.objects.filter(uses__gte=OFTEN, memory=OuterRef("id")))
    was_proposed = Exists(Review.objects.filter(kind=Review.Kind.CORE, memory=OuterRef("id")))
    sure = Q(confidence__gte=CORE_CONFIDENCE, layer__in=[SEMANTIC, PROCEDURAL])
    return _over_a_month_old().filter(PLAIN, _HAS_DECIDER, sure, is_used, ~was_proposed)


def outdated_promotions() -> QuerySet[Review]:
    is_moot = ~Q(memory__state=Memory.State.ACTIVE) | Q(memory__is_pinned=True)
    return Review.objects.filter(is_moot, kind=Review.Kind.CORE, status=Review.Status.PENDING)


def finished_dreams() -> QuerySet[Part]:
    """Less those that went over old ground, in which a topic would seem to recur."""
    return Part.objects.filter(
        run__routine=Routine.DREAM, run__is_dry=False, run__since=None, is_done=True
    )


def fading() -> QuerySet[Theme]:
    quiet = Q(last_seen_at__lt=timezone.now() - Theme.DORMANT_AFTER)
    return Theme.objects.filter(quiet, is_dormant=False)


def ripe() -> QuerySet[Theme]:
    anchors = Memory.objects.filter(PLAIN, id=OuterRef("anchor")).exclude(subject__is_paused=True)
    is_plain = Exists(anchors)
    grown = Q(stage=Theme.Stage.GROWING, dreams__gte=DREAMS_TO_RIPEN)
    return Theme.objects.filter(grown, _HAS_DECIDER, is_plain)


def is_silent() -> Q:
    """Of spaces."""
    lately = Backlog.objects.filter(last_exchange_at__gt=timezone.now() - SILENCE)
    return ~Q(Exists(lately.filter(space=OuterRef("id"))))


def has_old_mood() -> Q:
    """Of spaces: the mood that an exchange left the soul in with their owner has had its day."""
    held = Relationship.objects.filter(soul=OuterRef("soul"), person=OuterRef("owner"))
    return Q(Exists(held.exclude(valence=0))) & is_silent()


def awaits_follow_up() -> Q:
    """Of spaces: their owner takes follow-ups, has gone quiet, and has none planned."""
    idle = Outreach.objects.filter(
        soul=OuterRef("soul"), person=OuterRef("owner"), is_enabled=True, next_at=None
    )
    return Q(Exists(idle), soul__features__contains=[Soul.Feature.FOLLOW_UPS]) & is_silent()


def spaces_with_work(soul_ids: Collection[UUID], shadow_due: Collection[UUID]) -> QuerySet[Space]:
    here = OuterRef("id")
    tended = Backlog.objects.filter(space=here, routine=Routine.HEARTBEAT).values("reached")
    searched = Pulse.objects.filter(soul=OuterRef("soul")).values("shadow_at")
    spaces = active_spaces(Space.objects.filter(soul__in=soul_ids)).alias(
        tended=Coalesce(Subquery(tended), 0), searched=Coalesce(Subquery(searched), Value(_DAWN))
    )
    has_work = has_old_mood() | awaits_follow_up()
    for rows in (ageing(), fit_for_core(), fading(), ripe()):
        has_work |= Q(Exists(rows.filter(space=here)))
    has_work |= Q(Exists(outdated_promotions().filter(memory__space=here)))
    has_work |= Q(Exists(finished_dreams().filter(space=here, reached__gt=OuterRef("tended"))))
    news = Memory.objects.filter(PLAIN, space=here, recorded_at__gte=OuterRef("searched"))
    unsettled = Contradiction.objects.filter(space=here, status=Contradiction.Status.OPEN)
    may_clash = Q(soul__in=shadow_due) & (Q(Exists(news)) | Q(Exists(unsettled)))
    return spaces.filter(has_work | may_clash)
