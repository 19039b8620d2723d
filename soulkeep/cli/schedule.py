"""`soulkeep schedule`."""

from typing import Annotated

import typer

from memory.dreaming.schemas.routines import NewSchedule, ScheduleChoice
from memory.dreaming.selectors.schedules import list_schedules
from soulkeep.cli.base import command, operator
from soulkeep.cli.output import report_rows
from workers import schedules

app = typer.Typer()

RoutineArgument = Annotated[str, typer.Argument(help="reflect, dream, archive or snapshot.")]
SoulOption = Annotated[str | None, typer.Option(help="By default, the whole org.")]
COLUMNS = {
    "Routine": "routine",
    "Soul": "soul_name",
    "Cron": "cron",
    "Next": "next_at",
    "After exchanges": "after_exchanges",
    "Idle minutes": "idle_minutes",
}


@command(app, "list")
def list_() -> None:
    """Show when souls reflect, dream and archive."""
    report_rows(list_schedules(operator()), COLUMNS, empty="")


@command(app, "set")
def set_schedule(
    routine: RoutineArgument,
    cron: Annotated[str | None, typer.Option(help="In the org's time zone.")] = None,
    after_exchanges: int | None = None,
    idle_minutes: int | None = None,
    soul: SoulOption = None,
) -> None:
    """Replace a schedule. A trigger that is left out is off."""
    new = NewSchedule.of(
        routine=routine,
        soul=soul,
        cron=cron,
        after_exchanges=after_exchanges,
        idle_minutes=idle_minutes,
    )
    report_rows([schedules.set_schedule(operator(), new)], COLUMNS, empty="")


@command(app, "reset")
def reset(routine: RoutineArgument, soul: SoulOption = None) -> None:
    """Go back to the org's schedule, or the org to the default."""
    schedules.reset_schedule(operator(), ScheduleChoice.of(routine=routine, soul=soul))
    list_()
