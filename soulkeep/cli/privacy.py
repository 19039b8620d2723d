"""The `soulkeep user` verbs for a person's rights over their memory."""

import sys
from typing import Annotated

import typer

from governance.erasure.download import export_person, open_memories
from governance.erasure.people import erase_person, erase_slice
from governance.schemas import OpenRequest, OpenSearch
from orgs.oversight_schemas import Pause
from orgs.selectors.jobs import access_job
from orgs.selectors.people import access_person
from orgs.services.jobs import Postponed
from orgs.services.people import set_pause
from soulkeep.cli.base import OrgOption, operator
from soulkeep.cli.users import User
from soulkeep.lib.errors import Conflict
from soulkeep.lib.terminal import JsonFlag, YesFlag, confirm, print_rows, report, working

app = typer.Typer()

Reason = Annotated[str, typer.Option(help="It is kept, and shown to them.")]


@app.command()
def erase(
    user: User, yes: YesFlag = False, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Erase a person from every soul, for good."""
    access = operator(org)
    if not yes:
        confirm(f"Erase {access_person(access, user).user_id} and all their memory, for good?")
    job = erase_person(access, user)
    try:
        with working("Erasing…"):  # Here, so that it needs no worker; one may help.
            while erase_slice(access, job.subject_id):
                continue
    except Postponed as hold:
        raise Conflict(str(hold)) from None
    result = access_job(access, job.id).result or {}
    mentions = result["mentions"]
    lines = [
        f"Erased. Memories: {result['memories']:,}. Receipt: {result['receipt']['id']}",
        f"Still named in others' personal memories: {mentions['in_personal_memories']}; "
        f"in shared ones: {mentions['in_shared_memories']}.",
        *(f"  soulkeep soul forget {m['soul']} --id {m['id']}" for m in mentions["shared"]),
    ]
    report(result, "\n".join(lines), as_json)


@app.command()
def export(user: User, reason: Reason, org: OrgOption = None, as_json: JsonFlag = True) -> None:
    """Print all that is held about a person, as JSON."""
    for part in export_person(operator(org), OpenRequest.of(user_id=user, reason=reason)):
        sys.stdout.buffer.write(part)


@app.command("open")
def open_(
    user: User, reason: Reason, query: str = "", org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Show up to 200 of a person's memories, across souls."""
    found = open_memories(operator(org), OpenSearch.of(user_id=user, reason=reason, query=query))
    columns = {"Id": "id", "Memory": "content", "State": "state", "When": "occurred_at"}
    print_rows(found.memories, columns, as_json, empty="No memories.")


@app.command()
def pause(
    user: User,
    resume: Annotated[bool, typer.Option("--resume", help="Start remembering again.")] = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Stop remembering anything new about a person."""
    asked = Pause.of(user_id=user, paused=not resume)
    set_pause(operator(org), asked)
    report(asked, "Resumed." if resume else "Paused.", as_json)
