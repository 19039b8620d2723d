"""`soulkeep review`."""

from typing import Annotated
from uuid import UUID

import typer

from governance.services.reviews import decide_review
from memory.governing_schemas import ReviewOut
from memory.models import Memory, Review
from memory.selectors.oversight import visible_reviews
from orgs.oversight_schemas import Decision
from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.output import report, report_rows

app = typer.Typer()


@command(app, "list")
def list_reviews(status: Review.Status = Review.Status.PENDING) -> None:
    """List memories offered for review. `soul evolve --list` has the mutations."""
    access = operator()
    found = [ReviewOut.of_review(row) for row in fetch(access, visible_reviews(access, status))]
    columns = {"Id": "id", "Kind": "kind", "Scope": "memory.scope", "Memory": "memory.content"}
    report_rows(found, columns | {"Reason": "reason"}, empty="None.")


@command(app)
def approve(review_id: UUID, reason: str = "") -> None:
    """Let a memory be recalled; or pin one that was proposed for core."""
    _decide(review_id, Memory.State.ACTIVE, reason)


@command(app)
def reject(
    review_id: UUID,
    reason: str = "",
    quarantine: Annotated[bool, typer.Option("--quarantine", help="Mark it as harmful.")] = False,
) -> None:
    """Keep a memory from ever being recalled; or leave unpinned one proposed for core."""
    verdict = Memory.State.QUARANTINED if quarantine else Memory.State.REJECTED
    _decide(review_id, verdict, reason)


def _decide(review_id: UUID, verdict: Memory.State, reason: str) -> None:
    review = decide_review(operator(), review_id, verdict, Decision.of(reason=reason).reason)
    outcome = f"The memory is {review.memory.state}"
    if review.kind == Review.Kind.CORE:
        outcome += ", and pinned" if review.memory.is_pinned else ", and not pinned"
    report(ReviewOut.of_review(review), f"{outcome}.")
