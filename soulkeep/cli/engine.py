"""`soulkeep engine`."""

from typing import Annotated
from uuid import UUID

import typer

from memory.facts.waiting import read_earlier
from memory.learning.models import Engine
from memory.llm import further
from memory.llm.schemas import EngineInUse, NewEngine, NewModel, QueuedExchanges
from memory.llm.selectors import describe_engine
from memory.llm.services import remove_engine, set_engine
from soulkeep.cli.base import command, operator, wants_json
from soulkeep.cli.output import labelled, report
from soulkeep.lib.terminal import note, print_panel

app = typer.Typer()


@command(app)
def show() -> None:
    """Show the org's language model, its use today, and its latest failure."""
    _print(describe_engine(operator()))


@command(app, "set")
def set_(
    provider: Engine.Provider,
    model: Annotated[str | None, typer.Argument(help="The provider's name for it.")] = None,
    work_model: Annotated[str | None, typer.Option(help="For the gateway's route `work`.")] = None,
    url: Annotated[str | None, typer.Option(help="By default, the provider's own.")] = None,
    api_key: Annotated[str | None, typer.Option(envvar="SOULKEEP_ENGINE_KEY")] = None,
    daily_tokens: Annotated[int | None, typer.Option(help="A million by default.")] = None,
    learning_percent: Annotated[
        int | None, typer.Option(help="The share of them that is kept for learning; 30 by default.")
    ] = None,
    reads_files: Annotated[
        bool, typer.Option(help="Send it the pictures and sounds that this server cannot read.")
    ] = True,
) -> None:
    """Choose a language model. People's exchanges will be sent to it."""
    new = NewEngine.of(
        provider=provider,
        model=model,
        work_model=work_model,
        url=url,
        api_key=api_key,
        daily_tokens=daily_tokens,
        learning_percent=learning_percent,
        reads_files=reads_files,
    )
    _print(chosen := set_engine(operator(), new))
    if chosen.engine and (count := chosen.engine.exchanges_unread):
        note(
            f"Earlier exchanges: {count:,}. `soulkeep engine read-earlier` has the model read them."
        )


@command(app, "set-model")
def set_model(
    name: Annotated[str, typer.Argument(help="What gateway requests call it.")],
    provider: Annotated[str, typer.Argument(help="openai, anthropic or gemini.")],
    model: Annotated[str, typer.Argument(help="The provider's name for it.")],
    url: Annotated[str | None, typer.Option(help="By default, the provider's own.")] = None,
    api_key: Annotated[str | None, typer.Option(envvar="SOULKEEP_ENGINE_KEY")] = None,
    fallback: Annotated[bool, typer.Option(help="Ask it when the chosen model fails.")] = False,
) -> None:
    """Add a further model, or replace the one with this name."""
    new = NewModel.of(
        name=name, provider=provider, model=model, url=url, api_key=api_key, is_fallback=fallback
    )
    _print(further.set_model(operator(), new))


@command(app, "remove-model")
def remove_model(model_id: UUID) -> None:
    """Stop using a further model, and delete its key."""
    further.remove_model(operator(), model_id)
    show()


@command(app, "read-earlier")
def queue_earlier() -> None:
    """Have the model read the exchanges that were observed without it, within its budget."""
    count = read_earlier(operator())
    report(QueuedExchanges(exchanges=count), f"Exchanges queued for the model: {count:,}.")


@command(app)
def remove() -> None:
    """Stop using a language model, and delete its key."""
    remove_engine(operator())
    show()


def _print(found: EngineInUse) -> None:
    if found.engine and not wants_json():
        print_panel(
            "Language model", labelled(pair for pair in found.engine if pair[0] != "models")
        )
        for model in found.engine.models:
            print_panel("Further model", labelled(model))
    else:
        report(found, "This org uses no language model.")
