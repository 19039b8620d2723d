"""Planning heartbeats. Idle souls are logged together, and only those with work get a job."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from memory.dreaming.selectors.schedules import souls_under
from memory.dreaming.services import runs
from memory.inner_life.models import Beat, GrowthReport, Pulse
from memory.inner_life.schemas.heartbeat import BeatStarted
from memory.inner_life.selectors.due import spaces_with_work
from memory.inner_life.selectors.standing import Logged, connection_checks, proposal_checks
from memory.inner_life.services import garden, shadow, upkeep
from memory.inner_life.services.growth import REVIEW_JOB
from memory.learning.models import Routine, Run, Schedule
from orgs.access import Access, in_org
from orgs.models import Job
from orgs.services.jobs import enqueue
from soulkeep.lib.errors import Conflict
from soulkeep.lib.prepared import fetch, insert
from souls.models import Soul
from souls.selectors.souls import access_soul, require_changeable

Check = Beat.Check
STAGES = [
    upkeep.SettlingMood,
    upkeep.Ageing,
    upkeep.Promoting,
    garden.Tending,
    garden.Harvesting,
    shadow.Searching,
    upkeep.Reconnecting,
]
SOULS_AT_ONCE = 2000
SUNDAY = 6
WEEK, SHADOW_EVERY, LOG_KEPT = timedelta(days=7), timedelta(days=30), timedelta(days=400)
IDLE = Logged(Beat.Outcome.OK, [])


@in_org
def plan_heartbeat(access: Access, schedule_id: UUID) -> bool:
    """Safe to run twice: a soul beats once for each time that its schedule fires."""
    schedule = Schedule.objects.filter(id=schedule_id).first()
    if schedule is None:
        return False
    waiting = Q(beat_at=None) | Q(beat_at__lt=schedule.counted_from)
    unbeaten = Pulse.objects.filter(waiting, soul__in=souls_under(schedule))
    pulses = _locked(unbeaten)
    _beat(access, pulses, Run.Trigger.SCHEDULE)
    Beat.objects.filter(created_at__lt=timezone.now() - LOG_KEPT).delete()
    return bool(pulses) and unbeaten.exists()


@in_org
def request_heartbeat(access: Access, reference: str) -> BeatStarted:
    """With every check, whether or not it is due."""
    soul = access_soul(access, reference)
    access.require_admin("start a heartbeat")
    require_changeable(soul)
    if Soul.Feature.HEARTBEAT not in soul.features:
        raise Conflict(f"{soul.name} has no heartbeat; turn it on first.")
    [beat] = _beat(access, _locked(Pulse.objects.filter(soul=soul)), Run.Trigger.REQUEST)
    jobs = Job.objects.filter(subject_id__in={beat.id, beat.run_id} - {None}, finished_at=None)
    return BeatStarted(id=beat.id, job_ids=list(jobs.values_list("id", flat=True)))


def advance(access: Access, run_id: UUID) -> bool:
    return runs.advance(access, run_id, STAGES)


def _locked(pulses: QuerySet[Pulse]) -> list[Pulse]:
    """Their souls first, as deleting one does, so that neither waits on the other."""
    soul_ids = list(pulses.order_by("id").values_list("soul", flat=True)[:SOULS_AT_ONCE])
    fetch("SELECT id FROM souls_soul WHERE id = ANY(%s) ORDER BY id FOR KEY SHARE", [soul_ids])
    locking = pulses.select_related("soul").select_for_update(of=["self"], no_key=True)
    return list(locking.filter(soul__in=soul_ids).order_by("id"))


def _beat(access: Access, pulses: Sequence[Pulse], trigger: Run.Trigger) -> list[Beat]:
    now, souls = timezone.now(), [pulse.soul for pulse in pulses]
    is_asked = trigger == Run.Trigger.REQUEST
    shadow_due = {p.soul_id for p in pulses if is_asked or _is_shadow_due(p, now)}
    growth_due = {p.soul_id for p in pulses if is_asked or _is_growth_due(access, p, now)}
    busy: dict[UUID, list[UUID]] = defaultdict(list)
    work = spaces_with_work([soul.id for soul in souls], shadow_due)
    for soul_id, space_id in work.values_list("soul", "id"):
        busy[soul_id].append(space_id)
    (proposals, to_review), connections = proposal_checks(access, souls), connection_checks(souls)

    beats, steady = [], []
    for pulse in pulses:
        soul = pulse.soul
        checks = {
            **dict.fromkeys([Check.SELF, Check.RELATIONSHIP, Check.DREAM], IDLE),
            Check.PROPOSAL: proposals.get(soul.id),
            Check.GROWTH: IDLE if soul.id in growth_due else None,
            Check.SHADOW: IDLE if soul.id in shadow_due else None,
            Check.CONNECTION: connections.get(soul.id),
        }
        logged = {kind: check._asdict() for kind, check in checks.items() if check}
        beats.append(
            Beat(org=access.org, soul=soul, created_at=now, trigger=trigger, checks=logged)
        )
        if soul.id in busy:
            beats[-1].run = run = Run(soul=soul, routine=Routine.HEARTBEAT, trigger=trigger)
            runs.start(access, run, busy[soul.id])
        if soul.id in growth_due and soul.version == pulse.growth_version:
            steady.append(_steady(soul))
        elif soul.id in growth_due:
            to_review.add(soul.id)
    insert(beats)
    insert(steady)
    stamps = {"beat_at": [s.id for s in souls], "shadow_at": shadow_due, "growth_at": growth_due}
    for field, soul_ids in stamps.items():
        Pulse.objects.filter(soul__in=soul_ids).update(**{field: now})
    for beat in beats:
        if beat.soul_id in to_review:
            enqueue(access, REVIEW_JOB, beat.id)
    return beats


def _is_shadow_due(pulse: Pulse, now: datetime) -> bool:
    return pulse.shadow_at is None or now - pulse.shadow_at > SHADOW_EVERY


def _is_growth_due(access: Access, pulse: Pulse, now: datetime) -> bool:
    today, last = (moment.astimezone(access.org.zone).date() for moment in (now, pulse.growth_at))
    return today - last > WEEK or (today.weekday() == SUNDAY and today > last)


def _steady(soul: Soul) -> GrowthReport:
    return GrowthReport(
        org_id=soul.org_id,
        soul=soul,
        old_version=soul.version,
        new_version=soul.version,
        personality=soul.dna["personality"],
    )
