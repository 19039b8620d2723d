"""The org's journal, checkpoints and read log."""

from typing import Annotated

import typer

from governance.schemas import CheckpointOut
from governance.selectors.anchored import verify_org
from governance.services.checkpoints import make_checkpoint
from memory.governing_schemas import ReadOut, ReadQuery
from memory.selectors.oversight import search_reads
from orgs.schemas import JournalEntryOut
from orgs.selectors.records import journal_entries
from orgs.services.records import rotate_journal_key
from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.options import CheckpointOption, FilterOption, LatestOption, UserOption
from soulkeep.cli.org import app
from soulkeep.cli.output import report, report_rows
from soulkeep.cli.records import RECORD_COLUMNS, read_checkpoint, show_public_key
from soulkeep.lib.terminal import print_json, working


@command(app, "verify")
def verify_the_org(checkpoint: CheckpointOption = None) -> None:
    """Check the journal, and scopes, members and souls against it. Exits 1 if they differ."""
    with working("Verifying…"):
        result = verify_org(operator(), read_checkpoint(checkpoint))
    anchor = f" {result.anchor.sentence}" if result.anchor else ""
    valid = f"The journal is valid, and the tables match it.{anchor}"
    report(result, "\n".join(result.faults) or valid)
    if not result.valid:
        raise typer.Exit(1)


@command(app, "audit")
def audit_org(prefix: FilterOption = None, limit: LatestOption = None) -> None:
    """Show the journal, oldest first."""
    access = operator()
    latest = fetch(access, journal_entries(access, prefix).reverse()[:limit])
    columns = RECORD_COLUMNS | {"Actor": "actor", "Details": "payload"}
    report_rows([JournalEntryOut.of(e) for e in reversed(latest)], columns, empty="No events.")


@command(app)
def reads(user: UserOption = None, memory_id: str | None = None, limit: LatestOption = 100) -> None:
    """Show who was given which memories, newest first."""
    access = operator()
    found = search_reads(access, ReadQuery.of(user_id=user, memory_id=memory_id))[:limit]
    columns = {"When": "created_at", "By": "actor", "For": "person_id", "Memories": "memory_ids"}
    report_rows([ReadOut.of(row) for row in fetch(access, found)], columns, empty="No reads.")


@command(app, "checkpoint")
def print_checkpoint(
    anchor: Annotated[
        bool, typer.Option("--anchor", help="Anchor its digest, where SOULKEEP_ANCHOR says.")
    ] = False,
) -> None:
    """Print a new checkpoint. Keep it off this server, for `verify --checkpoint`."""
    print_json(CheckpointOut.of(make_checkpoint(operator(), anchor=anchor)))


@command(app, "rotate-key")
def rotate_orgs_key() -> None:
    """Give the journal a new signing key. Earlier events stay valid."""
    show_public_key(rotate_journal_key(operator()))
