"""`soulkeep soul heartbeat`."""

from typing import Annotated

import typer

from memory.inner_life.selectors.timeline import beats_in, described
from memory.inner_life.services.heartbeat import request_heartbeat
from memory.selectors.spaces import open_view
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.lib.terminal import JsonFlag, print_json, print_table, working
from workers.foreground import complete

app = typer.Typer()


@app.command()
def heartbeat(
    soul: SoulArgument,
    now: Annotated[bool, typer.Option("--now", help="Run every check first, due or not.")] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=200)] = 7,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a soul's timeline of checks."""
    access = operator(org)
    view = open_view(access, soul, user)
    if now:
        with working("Checking…"):
            for job_id in request_heartbeat(access, soul).job_ids:
                complete(access, job_id)
    beats = [described(view, beat) for beat in fetch(access, beats_in(view)[: 1 if now else limit])]
    if as_json:
        print_json(beats)
        return
    rows = [
        (beat.created_at, check.check.label, check.outcome.label, " ".join(check.notes))
        for beat in beats
        for check in beat.checks
    ]
    print_table(["When", "Check", "Outcome", "Notes"], rows, empty="No heartbeat yet.")
