"""`soulkeep review` and `soulkeep decision`."""

from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from governance.services.memories import decide_review
from memory.governing_schemas import NewTrace, ReviewOut, TraceCorrection, TraceOut
from memory.models import Memory, Review
from memory.selectors.oversight import traces_in, visible_reviews
from memory.selectors.spaces import open_view
from memory.services.traces import correct_trace, record_trace
from orgs.oversight_schemas import Decision
from orgs.schemas import Naming
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.lib.documents import load_file
from soulkeep.lib.terminal import JsonFlag, comma_list, print_rows, report

app, decision_app = typer.Typer(), typer.Typer()


@app.command("list")
def list_reviews(
    status: Review.Status = Review.Status.PENDING, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """List memories offered for review. `soul evolve --list` has the mutations."""
    access = operator(org)
    found = [ReviewOut.of_review(row) for row in fetch(access, visible_reviews(access, status))]
    columns = {"Id": "id", "Kind": "kind", "Scope": "memory.scope", "Memory": "memory.content"}
    print_rows(found, columns | {"Reason": "reason"}, as_json, empty="None.")


@app.command()
def approve(
    review_id: UUID, reason: str = "", org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Let a memory be recalled; or pin one that was proposed for core."""
    _decide(org, review_id, Memory.State.ACTIVE, reason, as_json)


@app.command()
def reject(
    review_id: UUID,
    reason: str = "",
    quarantine: Annotated[bool, typer.Option("--quarantine", help="Mark it as harmful.")] = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Keep a memory from ever being recalled; or leave unpinned one proposed for core."""
    verdict = Memory.State.QUARANTINED if quarantine else Memory.State.REJECTED
    _decide(org, review_id, verdict, reason, as_json)


def _decide(org: str | None, review_id: UUID, verdict: str, reason: str, as_json: bool) -> None:
    review = decide_review(operator(org), review_id, verdict, Decision.of(reason=reason).reason)
    outcome = f"The memory is {review.memory.state}"
    if review.kind == Review.Kind.CORE:
        outcome += ", and pinned" if review.memory.is_pinned else ", and not pinned"
    report(ReviewOut.of_review(review), f"{outcome}.", as_json)


@decision_app.command("list")
def list_decisions(
    soul: SoulArgument, user: UserOption = None, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """List what a soul's agents proposed, and what people made of it."""
    access = operator(org)
    view = open_view(access, soul, Naming.of(user_id=user).user_id)
    found = [TraceOut.of_trace(row) for row in fetch(access, traces_in(view))]
    columns = {"Id": "id", "Proposed": "proposed", "Correction": "correction"}
    print_rows(found, columns, as_json, empty="No decisions.")


@decision_app.command()
def record(
    soul: SoulArgument,
    file: Annotated[Path, typer.Argument(help="JSON or YAML, as the REST route takes.")],
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Record what an agent proposed to do."""
    trace = record_trace(operator(org), soul, NewTrace.parse(load_file(file)))
    report(TraceOut.of_trace(trace), f"Recorded {trace.id}.", as_json)


@decision_app.command()
def correct(
    soul: SoulArgument,
    decision_id: UUID,
    disposition: Annotated[str, typer.Argument(help="accepted, edited, rejected or deferred.")],
    reason: str | None = None,
    tags: Annotated[str | None, typer.Option(help="Comma-separated, such as tone,length.")] = None,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Record a person's answer to a proposal."""
    given = TraceCorrection.of(
        disposition=disposition,
        correction_reason=reason,
        structured_reason_tags=comma_list(tags),
        user_id=user,
    )
    trace = correct_trace(operator(org), soul, decision_id, given)
    offered = " It repeats others, so a memory is offered for review." * bool(trace.offered_as_id)
    report(TraceOut.of_trace(trace), f"Recorded.{offered}", as_json)
