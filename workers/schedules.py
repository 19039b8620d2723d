"""When routines run unasked: by the clock, after enough exchanges, or when a space falls quiet."""

from collections import defaultdict
from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, Q, QuerySet
from django.utils import timezone

from memory.dreaming.schemas.routines import NewSchedule, ScheduleChoice, ScheduleOut
from memory.dreaming.selectors.schedules import described, next_time, souls_under, with_defaults
from memory.dreaming.services.runs import start, with_work
from memory.learning.models import Backlog, Engine, Routine, Run, Schedule
from memory.models import Space
from orgs.access import Access, in_org
from orgs.services.jobs import enqueue
from orgs.services.records import journal
from soulkeep.lib.errors import Invalid
from soulkeep.lib.prepared import insert
from souls.models import ROOT_ROLE, Soul
from souls.selectors.souls import access_soul, require_changeable

SNAPSHOT_JOB = "snapshot"
# Each of these is given the schedule, and takes all of its souls at once.
JOBS_BY_CLOCK: dict[str, str] = {
    Routine.HEARTBEAT: "plan_heartbeat",
    Routine.FOLLOW_UP: "follow_up",
}
SPACES_IN_A_ROUND = 10_000


@in_org
def set_schedule(access: Access, new: NewSchedule) -> ScheduleOut:
    soul = _soul_to_schedule(access, new.soul)
    is_by_clock = new.routine in {Routine.SNAPSHOT, *JOBS_BY_CLOCK}
    if is_by_clock and (new.after_exchanges or new.idle_minutes):
        raise Invalid.field("cron", f"A {new.routine.replace('_', '-')} runs by the clock only.")
    triggers = new.model_dump(include={"after_exchanges", "idle_minutes"}) | {
        "cron": new.cron or ""
    }
    schedule, _ = Schedule.objects.update_or_create(
        org=access.org,
        soul=soul,
        routine=new.routine,
        defaults=triggers | {"counted_from": timezone.now()},
    )
    journal(
        access, "schedule.set", {"soul": soul and str(soul.id), "routine": new.routine, **triggers}
    )
    return described(access, schedule)


@in_org
def reset_schedule(access: Access, choice: ScheduleChoice) -> None:
    """A soul goes back to the org's schedule, and the org to the default."""
    soul = _soul_to_schedule(access, choice.soul)
    if Schedule.objects.filter(soul=soul, routine=choice.routine).delete()[0]:
        journal(
            access, "schedule.reset", {"soul": soul and str(soul.id), "routine": choice.routine}
        )


def _soul_to_schedule(access: Access, reference: str | None) -> Soul | None:
    soul = access_soul(access, reference) if reference else None
    access.require_admin("change schedules")
    if soul:
        require_changeable(soul)
    return soul


@in_org
def start_due_runs(access: Access) -> None:
    """The schedules stay locked until commit, so two schedulers never start the same run."""
    stored = list(Schedule.objects.select_for_update().order_by("id"))
    if missing := [s for s in with_defaults(access, stored) if s._state.adding]:
        insert(missing, ignore_conflicts=True)
        stored = list(Schedule.objects.select_for_update().order_by("id"))
    for schedule in stored:
        _follow(access, schedule)


def _follow(access: Access, schedule: Schedule) -> None:
    now, due, souls = timezone.now(), next_time(access, schedule), souls_under(schedule)
    spaces = Space.objects.filter(soul__in=souls)
    if schedule.routine == Routine.CONSOLIDATE:  # All that needs no model is done as it is read.
        spaces = spaces.filter(Exists(Engine.objects.all()))
    if due and due <= now:  # However many times were missed, it runs once.
        schedule.counted_from = now
        schedule.save(update_fields=["counted_from"])
        _fire(access, schedule, souls, spaces)
        return
    triggers = {}
    if schedule.after_exchanges:
        triggers[Run.Trigger.VOLUME] = Q(exchanges__gte=schedule.after_exchanges)
    if schedule.idle_minutes:
        quiet_since = now - timedelta(minutes=schedule.idle_minutes)
        triggers[Run.Trigger.IDLENESS] = Q(exchanges__gt=0, last_exchange_at__lte=quiet_since)
    for trigger, is_ripe in triggers.items():
        backlogs = Backlog.objects.filter(is_ripe, routine=schedule.routine, space__in=spaces)
        # One that a write holds is left for the next round, so that neither waits for the other.
        ripe = list(
            backlogs.select_for_update(skip_locked=True, of=["self"]).values_list(
                "space", flat=True
            )[:SPACES_IN_A_ROUND]
        )
        if ripe:
            Backlog.objects.filter(routine=schedule.routine, space__in=ripe).update(exchanges=0)
            _start(access, schedule, trigger, spaces.filter(id__in=ripe))


def _fire(
    access: Access, schedule: Schedule, souls: QuerySet[Soul], spaces: QuerySet[Space]
) -> None:
    if schedule.routine == Routine.SNAPSHOT:
        for soul_id in souls.exclude(role=ROOT_ROLE).values_list("id", flat=True):
            enqueue(access, SNAPSHOT_JOB, soul_id)
    elif schedule.routine not in JOBS_BY_CLOCK:
        _start(access, schedule, Run.Trigger.SCHEDULE, spaces)
    elif souls.exists():
        enqueue(access, JOBS_BY_CLOCK[schedule.routine], schedule.id)


def _start(
    access: Access, schedule: Schedule, trigger: Run.Trigger, spaces: QuerySet[Space]
) -> None:
    by_soul: dict[UUID, list[UUID]] = defaultdict(list)
    planned = Run(routine=schedule.routine, trigger=trigger)
    for soul_id, space_id in with_work(spaces, planned).values_list("soul", "id"):
        by_soul[soul_id].append(space_id)
    for soul_id, space_ids in by_soul.items():
        start(access, Run(soul_id=soul_id, routine=schedule.routine, trigger=trigger), space_ids)
