from datetime import datetime

from cronsim import CronSim

from cognition.models import Routine, Schedule
from cognition.schemas.routines import ScheduleOut
from orgs.access import Access, in_org

DEFAULTS: dict[str, dict[str, object]] = {
    Routine.REFLECT: {"cron": "0 2 * * *", "after_exchanges": 20, "idle_minutes": 60},
    Routine.DREAM: {"cron": "0 3 * * *", "after_exchanges": 200},
    Routine.ARCHIVE: {"cron": "0 4 * * 0"},
    Routine.SNAPSHOT: {"cron": ""},
}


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
    return [described(access, schedule) for schedule in with_defaults(access, stored)]
