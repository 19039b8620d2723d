from datetime import datetime

from cronsim import CronSim
from django.db.models import Exists, OuterRef, Q, QuerySet

from memory.dreaming.schemas.routines import ScheduleOut
from memory.learning.models import Routine, Schedule
from orgs.access import Access, in_org
from souls.models import Soul

DEFAULTS: dict[str, dict[str, object]] = {
    Routine.REFLECT: {"cron": "0 2 * * *", "after_exchanges": 20, "idle_minutes": 60},
    Routine.DREAM: {"cron": "0 3 * * *", "after_exchanges": 200},
    Routine.ARCHIVE: {"cron": "0 4 * * 0"},
    Routine.SNAPSHOT: {"cron": ""},
    Routine.HEARTBEAT: {"cron": "0 7 * * *"},
    Routine.CONSOLIDATE: {"cron": "0 */4 * * *", "after_exchanges": 100},
    Routine.FOLLOW_UP: {"cron": "*/10 * * * *"},
}
# These run only for souls that have opted in.
NEEDED_FEATURES: dict[str, str] = {
    Routine.HEARTBEAT: Soul.Feature.HEARTBEAT,
    Routine.CONSOLIDATE: Soul.Feature.HEARTBEAT,
    Routine.FOLLOW_UP: Soul.Feature.FOLLOW_UPS,
}


def souls_under(schedule: Schedule) -> QuerySet[Soul]:
    """Its own soul; or, if it is the org's, those with no schedule of their own for the routine."""
    own = Schedule.objects.filter(routine=schedule.routine, soul=OuterRef("id"))
    souls = Soul.objects.filter(Q(id=schedule.soul_id) if schedule.soul_id else ~Q(Exists(own)))
    if feature := NEEDED_FEATURES.get(schedule.routine):
        return souls.filter(features__contains=[feature]).exclude(lifecycle=Soul.Lifecycle.RETIRED)
    return souls


def with_defaults(access: Access, stored: list[Schedule]) -> list[Schedule]:
    """The org's own, unsaved where it has never set one, and then the souls' own."""
    of_org = {schedule.routine: schedule for schedule in stored if schedule.soul_id is None}
    return [
        *(
            of_org.get(name) or Schedule(org=access.org, routine=name, **DEFAULTS[name])
            for name in DEFAULTS
        ),
        *(schedule for schedule in stored if schedule.soul_id),
    ]


def next_time(access: Access, schedule: Schedule) -> datetime | None:
    start = schedule.counted_from.astimezone(access.org.zone)
    return next(CronSim(schedule.cron, start), None) if schedule.cron else None


def described(access: Access, schedule: Schedule) -> ScheduleOut:
    return ScheduleOut.of(
        schedule,
        soul_name=schedule.soul and schedule.soul.name,
        cron=schedule.cron or None,
        explanation=CronSim(schedule.cron, schedule.counted_from).explain()
        if schedule.cron
        else None,
        next_at=next_time(access, schedule),
    )


@in_org
def list_schedules(access: Access) -> list[ScheduleOut]:
    access.require_admin("see schedules")
    stored = list(Schedule.objects.select_related("soul").order_by("soul__name", "soul", "routine"))
    return [described(access, s) for s in with_defaults(access, stored) if _is_of_interest(s)]


def _is_of_interest(schedule: Schedule) -> bool:
    """Not the default for a routine that no soul has opted in to."""
    feature = NEEDED_FEATURES.get(schedule.routine)
    if feature is None or schedule.soul_id or schedule.cron != DEFAULTS[schedule.routine]["cron"]:
        return True
    return Soul.objects.filter(features__contains=[feature]).exists()
