"""`soulkeep schedule` and `soulkeep engine`."""

from typing import Annotated

import typer

from memory.dreaming.schemas.routines import NewSchedule, ScheduleChoice
from memory.dreaming.selectors.schedules import list_schedules
from memory.learning.models import Engine
from memory.llm import services as engines
from memory.llm.schemas import EngineInUse, NewEngine
from memory.llm.selectors import describe_engine
from soulkeep.cli.base import OrgOption, operator
from soulkeep.lib.terminal import JsonFlag, print_panel, print_rows, report
from workers import schedules

schedule_app, engine_app = typer.Typer(), typer.Typer()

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


@schedule_app.command("list")
def list_(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Show when souls reflect, dream and archive."""
    print_rows(list_schedules(operator(org)), COLUMNS, as_json, empty="")


@schedule_app.command("set")
def set_schedule(
    routine: RoutineArgument,
    cron: Annotated[str | None, typer.Option(help="In the org's time zone.")] = None,
    after_exchanges: int | None = None,
    idle_minutes: int | None = None,
    soul: SoulOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Replace a schedule. A trigger that is left out is off."""
    new = NewSchedule.of(
        routine=routine,
        soul=soul,
        cron=cron,
        after_exchanges=after_exchanges,
        idle_minutes=idle_minutes,
    )
    print_rows([schedules.set_schedule(operator(org), new)], COLUMNS, as_json, empty="")


@schedule_app.command("reset")
def reset(
    routine: RoutineArgument,
    soul: SoulOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Go back to the org's schedule, or the org to the default."""
    schedules.reset_schedule(operator(org), ScheduleChoice.of(routine=routine, soul=soul))
    list_(org, as_json)


@engine_app.command()
def show(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Show the org's language model, its use today, and its latest failure."""
    _print(describe_engine(operator(org)), as_json)


@engine_app.command("set")
def set_engine(
    provider: Engine.Provider,
    model: Annotated[str | None, typer.Argument(help="The provider's name for it.")] = None,
    work_model: Annotated[str | None, typer.Option(help="For the gateway's route `work`.")] = None,
    url: Annotated[str | None, typer.Option(help="By default, the provider's own.")] = None,
    api_key: Annotated[str | None, typer.Option(envvar="SOULKEEP_ENGINE_KEY")] = None,
    daily_tokens: Annotated[int | None, typer.Option(help="A million by default.")] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Choose a language model. People's exchanges will be sent to it."""
    new = NewEngine.of(
        provider=provider,
        model=model,
        work_model=work_model,
        url=url,
        api_key=api_key,
        daily_tokens=daily_tokens,
    )
    _print(engines.set_engine(operator(org), new), as_json)


@engine_app.command()
def remove(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Stop using a language model, and delete its key."""
    engines.remove_engine(operator(org))
    show(org, as_json)


def _print(found: EngineInUse, as_json: bool) -> None:
    if found.engine and not as_json:
        print_panel(
            "Language model", {name.replace("_", " ").capitalize(): v for name, v in found.engine}
        )
    else:
        report(found, "This org uses no language model.", as_json)
