"""`soulkeep decision`."""

from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from memory.governing_schemas import NewTrace, TraceCorrection, TraceOut
from memory.selectors.oversight import traces_in
from memory.selectors.spaces import open_view
from memory.services.traces import correct_trace, record_trace
from orgs.schemas import Naming
from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.options import SoulArgument, UserOption
from soulkeep.cli.output import report, report_rows
from soulkeep.lib.documents import load_file
from soulkeep.lib.terminal import comma_list

app = typer.Typer()


@command(app, "list")
def list_decisions(soul: SoulArgument, user: UserOption = None) -> None:
    """List what a soul's agents proposed, and what people made of it."""
    access = operator()
    view = open_view(access, soul, Naming.of(user_id=user).user_id)
    found = [TraceOut.of_trace(row) for row in fetch(access, traces_in(view))]
    columns = {"Id": "id", "Proposed": "proposed", "Correction": "correction"}
    report_rows(found, columns, empty="No decisions.")


@command(app)
def record(
    soul: SoulArgument,
    file: Annotated[Path, typer.Argument(help="JSON or YAML, as the REST route takes.")],
) -> None:
    """Record what an agent proposed to do."""
    trace = record_trace(operator(), soul, NewTrace.read(load_file(file)))
    report(TraceOut.of_trace(trace), f"Recorded {trace.id}.")


@command(app)
def correct(
    soul: SoulArgument,
    decision_id: UUID,
    disposition: Annotated[str, typer.Argument(help="accepted, edited, rejected or deferred.")],
    reason: str | None = None,
    tags: Annotated[str | None, typer.Option(help="Comma-separated, such as tone,length.")] = None,
    user: UserOption = None,
) -> None:
    """Record a person's answer to a proposal."""
    given = TraceCorrection.of(
        disposition=disposition,
        correction_reason=reason,
        structured_reason_tags=comma_list(tags),
        user_id=user,
    )
    trace = correct_trace(operator(), soul, decision_id, given)
    offered = " It repeats others, so a memory is offered for review." * bool(trace.offered_as_id)
    report(TraceOut.of_trace(trace), f"Recorded.{offered}")
