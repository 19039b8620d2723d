"""Follow-ups: a person's consent, raising one, and learning from how it was taken."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from random import Random
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from memory.channels.services.outbox import pass_on_follow_up
from memory.dreaming.selectors.material import active_spaces, are_still_plain
from memory.dreaming.selectors.schedules import souls_under
from memory.inner_life import pacing
from memory.inner_life.models import FollowUp, Outreach
from memory.inner_life.schemas.people import Feedback, OutreachChange, OutreachOut
from memory.inner_life.selectors.follow_ups import (
    NOBODY,
    access_follow_up,
    described,
    described_outreach,
    hours_of,
)
from memory.inner_life.selectors.occasions import Occasion, occasions_in
from memory.inner_life.tasks import Rewording
from memory.learning.models import Schedule
from memory.llm.judging import screened
from memory.llm.services import think_if_able
from memory.llm.tasks import parsed
from memory.models import Space
from memory.read_log import note_ids_read
from memory.services.spaces import lock_spaces
from orgs.access import Access, in_org
from orgs.selectors.access import access_of_member, serving
from orgs.services.jobs import enqueue
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.prepared import insert
from souls.models import Soul
from souls.selectors.souls import visible_souls
from souls.selectors.state import state_of, temper_of
from souls.services.state import open_to_write

RAISE_JOB = "raise_follow_up"
COST_OF_ONE = 0.03
_REWARDS = {FollowUp.Rating.HELPFUL: 1, FollowUp.Rating.UNHELPFUL: -1, "": 0}


@in_org
def change_outreach(access: Access, reference: str, change: OutreachChange) -> OutreachOut:
    """Only the person, or a key that serves them, can opt in."""
    access, soul = open_to_write(access, reference, change.user_id)
    if access.person is None:
        raise Invalid.field("user_id", NOBODY)
    if change.enabled and Soul.Feature.FOLLOW_UPS not in soul.features:
        raise Conflict(f"{soul.name} raises no follow-ups; an admin can turn them on.")
    insert([Outreach(org=access.org, soul=soul, person=access.person)], ignore_conflicts=True)
    outreach = Outreach.objects.select_for_update().get(soul=soul, person=access.person)
    was_enabled = outreach.is_enabled
    for field, value in change.model_dump(exclude={"user_id"}, exclude_none=True).items():
        setattr(outreach, "is_enabled" if field == "enabled" else field, value)
    if outreach.from_hour >= outreach.until_hour:
        raise Invalid.field("until_hour", "Must be later than `from_hour`.")
    if outreach.is_enabled != was_enabled:
        outreach.next_at = _next_time(access, soul, outreach) if outreach.is_enabled else None
    outreach.save()
    if outreach.is_enabled != was_enabled:
        action = "follow_up.allowed" if outreach.is_enabled else "follow_up.stopped"
        journal(access, action, {"soul": str(soul.id), "person": str(outreach.person_id)})
    return described_outreach(access, outreach)


def note_message(access: Access, soul: Soul, space: Space) -> None:
    """Any message answers the latest follow-up, and ends the back-off."""
    theirs = Outreach.objects.filter(soul=soul, person=space.owner_id, is_enabled=True)
    for outreach in theirs.select_for_update():
        now, wait = timezone.now(), None
        latest = FollowUp.objects.filter(space=space).order_by("-created_at").first()
        if latest and latest.answered_at is None and now - latest.created_at < pacing.IGNORED_AFTER:
            latest.answered_at, wait = now, now - latest.created_at
            latest.save(update_fields=["answered_at"])
        outreach.engagement = pacing.engagement_after(outreach.engagement, wait)
        outreach.unanswered = 0
        outreach.next_at = _next_time(access, soul, outreach)
        outreach.save()


@in_org
def rate(access: Access, follow_up_id: UUID, feedback: Feedback) -> FollowUp:
    """A rating tunes its kind. It says nothing of whether a memory is true."""
    space = access_follow_up(access, follow_up_id, feedback.user_id).space
    outreach = Outreach.objects.select_for_update().get(soul=space.soul_id, person=space.owner_id)
    follow_up = access_follow_up(access, follow_up_id, feedback.user_id)  # Again, under the lock.
    reward = _REWARDS[feedback.rating] - _REWARDS[follow_up.rating]
    weight = pacing.weight_after(outreach.weights.get(follow_up.kind, 1), reward)
    outreach.weights[follow_up.kind] = weight
    if feedback.rating == FollowUp.Rating.HELPFUL:  # Nobody should get more by complaining.
        outreach.unanswered = 0
    outreach.save()
    follow_up.rating = feedback.rating
    follow_up.answered_at = follow_up.answered_at or timezone.now()
    follow_up.save(update_fields=["rating", "answered_at"])
    return follow_up


def note_shown(access: Access, follow_ups: Sequence[FollowUp]) -> None:
    """They are all one person's, and quote that person's memory, so showing them is a read."""
    if follow_ups:
        quoted = [found for each in follow_ups for found in described(each).memory_ids]
        note_ids_read(replace(access, person=follow_ups[0].space.owner), quoted)


@in_org
def plan_follow_ups(access: Access, schedule_id: UUID) -> bool:
    for schedule in Schedule.objects.filter(id=schedule_id):
        due = _due().filter(soul__in=souls_under(schedule)).order_by("id")
        for outreach_id in due.values_list("id", flat=True):
            enqueue(access, RAISE_JOB, outreach_id)
    return False


def raise_follow_up(access: Access, outreach_id: UUID) -> bool:
    """Safe to run twice: it commits only if the plan that it read is still the plan."""
    with org_transaction(access.org.id):
        outreach = _due().filter(id=outreach_id).select_related("soul", "person").first()
        if outreach is None:
            return False
        same, space = (
            _due().filter(id=outreach.id, next_at=outreach.next_at),
            _space(access, outreach),
        )
        if space is None or not (occasions := occasions_in(access, space)):
            same.update(next_at=_next_look(access, outreach))
            return False
        if (opening := _opening(access, outreach, space)) > timezone.now():
            same.update(next_at=opening)
            return False
        kind = pacing.drawn(_dice(outreach), occasions, outreach.weights)
        if kind is None:
            same.update(
                next_at=_next_time(access, outreach.soul, outreach, at_least=pacing.LONGEST)
            )
            return False
    occasion = _reworded(access, occasions[kind])
    with org_transaction(access.org.id):
        lock_spaces([space])
        current = same.select_for_update(of=["self"]).first()
        if current and _space(access, outreach) and are_still_plain(occasion.memories):
            _deliver(access, outreach.soul, current, space, occasion)
    return False


def _due() -> QuerySet[Outreach]:
    offered = Q(soul__features__contains=[Soul.Feature.FOLLOW_UPS])
    return Outreach.objects.filter(offered, is_enabled=True, next_at__lte=timezone.now())


def _space(access: Access, outreach: Outreach) -> Space | None:
    """None if the person is paused, has left, or may no longer use the soul."""
    person = outreach.person
    person.org = access.org
    if person.is_member and not visible_souls(access_of_member(person)).filter(id=outreach.soul_id):
        return None
    return active_spaces(Space.objects.filter(soul=outreach.soul_id, owner=person)).first()


def _next_look(access: Access, outreach: Outreach) -> datetime | None:
    """With nothing to raise. A heartbeat plans the next itself, once it finds something."""
    if Soul.Feature.HEARTBEAT in outreach.soul.features:
        return None
    hours = hours_of(access, outreach)
    return hours.after(hours.day_start(timezone.now()) + timedelta(days=1))


def _opening(access: Access, outreach: Outreach, space: Space) -> datetime:
    """The first moment, from now, that is in working hours and within the day's allowance."""
    hours, now = hours_of(access, outreach), timezone.now()
    today = FollowUp.objects.filter(space=space, created_at__gte=hours.day_start(now))
    is_spent = today.count() >= pacing.MOST_IN_A_DAY
    return hours.after(hours.day_start(now) + timedelta(days=1) if is_spent else now)


def _reworded(access: Access, occasion: Occasion) -> Occasion:
    texts = [memory.content for memory in occasion.memories]

    def judge(answer: str) -> str:
        text = parsed(answer, Rewording).grounded_in([occasion.text, *texts], access.org.language)
        return str(screened(access, text))

    aim = "a short follow-up message from an AI agent to a colleague"
    better = think_if_able(access, Rewording.prompt(aim, occasion.text, texts), judge)
    return occasion._replace(text=better or occasion.text)


def _deliver(
    access: Access, soul: Soul, outreach: Outreach, space: Space, occasion: Occasion
) -> None:
    follow_up = FollowUp.objects.create(org=access.org, space=space, **occasion._asdict())
    outreach.unanswered += 1  # Until they answer, which plans the next afresh.
    outreach.engagement = max(outreach.engagement - COST_OF_ONE, 0)
    outreach.next_at = _next_time(access, soul, outreach, at_least=pacing.IGNORED_AFTER)
    outreach.save()
    pass_on_follow_up(access, follow_up, outreach.person_id)
    named = {
        "soul": str(soul.id),
        "person": str(outreach.person_id),
        "follow_up": str(follow_up.id),
    }
    journal(access, "follow_up.raised", named, scope=soul.scopes)


def _next_time(
    access: Access, soul: Soul, outreach: Outreach, *, at_least: timedelta = timedelta()
) -> datetime:
    theirs = serving(Access.operator(access.org), outreach.person)
    energy = state_of(theirs, soul, temper_of(theirs, soul)).energy / 100
    wait = pacing.delay(
        _dice(outreach),
        energy=energy,
        engagement=outreach.engagement,
        unanswered=outreach.unanswered,
    )
    return hours_of(access, outreach).after(timezone.now(), max(wait, at_least))


def _dice(outreach: Outreach) -> Random:
    """The same for one plan, so that a job which runs again decides alike."""
    return Random(f"{outreach.id} {outreach.next_at}")
