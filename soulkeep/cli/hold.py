"""`soulkeep hold`."""

from typing import Annotated
from uuid import UUID

import typer

from governance.services.policy import place_hold, release_hold
from orgs.oversight_schemas import HoldOut, NewHold
from orgs.selectors.oversight import visible_holds
from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.output import report, report_rows

app = typer.Typer()


@command(app, "place")
def place(
    reason: str,
    user: Annotated[str | None, typer.Option(help="Hold this person's memory.")] = None,
    company: Annotated[str | None, typer.Option(help="Hold this company's.")] = None,
    scope: Annotated[str | None, typer.Option(help="Hold this scope's.")] = None,
) -> None:
    """Stop erasure of a person's memory, a company's, a scope's, or else the whole org's."""
    hold = place_hold(
        operator(), NewHold.of(reason=reason, user_id=user, company=company, scope=scope)
    )
    report(HoldOut.of_hold(hold), f"Placed the hold {hold.id}.")


@command(app, "list")
def list_holds() -> None:
    """List the holds in force."""
    access = operator()
    found = [HoldOut.of_hold(hold) for hold in fetch(access, visible_holds(access))]
    columns = {
        "Id": "id",
        "Person": "user_id",
        "Company": "company",
        "Scope": "scope",
        "Reason": "reason",
    }
    report_rows(found, columns, empty="No holds.")


@command(app)
def release(hold_id: UUID) -> None:
    """End a hold."""
    release_hold(operator(), hold_id)
    report({"id": hold_id}, "Released.")
