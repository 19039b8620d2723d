"""The commands that verify and audit."""

from pathlib import Path
from typing import Annotated

import typer

from governance.schemas import CheckpointOut, PublicKey, SignedCheckpoint
from governance.selectors.verification import verify_org, verify_soul
from governance.services.checkpoints import make_checkpoint
from memory.governing_schemas import ReadOut, ReadQuery
from memory.selectors.oversight import search_reads
from orgs.schemas import JournalEntryOut
from orgs.selectors.records import journal_entries
from orgs.services.records import rotate_journal_key
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.lib.documents import load_json, read_text
from soulkeep.lib.terminal import JsonFlag, print_json, print_panel, print_rows, report, working
from souls.schemas import ChainEntryOut
from souls.selectors.chain import chain_entries
from souls.selectors.souls import access_soul
from souls.services.chain import rotate_soul_key

soul_app, org_app = typer.Typer(), typer.Typer()

CheckpointOption = Annotated[Path | None, typer.Option(help="Saved earlier; exposes a cut tail.")]
FilterOption = Annotated[str | None, typer.Option("--filter", help="A prefix, such as memory.")]
LimitOption = Annotated[int | None, typer.Option(min=1, max=10**9, help="Only the latest N.")]
RECORD_COLUMNS = {"Seq": "seq", "Timestamp": "timestamp", "Action": "action"}


@soul_app.command("verify")
def verify_one_soul(
    soul: SoulArgument,
    checkpoint: CheckpointOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Check a soul's chain, and its memories against it. Exits 1 if either was tampered with."""
    with working("Verifying…"):
        result = verify_soul(operator(org), soul, _checkpoint(checkpoint))
    if as_json:
        print_json(result)
    else:
        verdict = result.first_failure.reason if result.first_failure else "valid"
        facts = {"Chain": verdict, "Entries": result.length, "Memories": result.memories_checked}
        print_panel(result.soul, facts | {"Signers": result.signers})
    if not result.valid:
        raise typer.Exit(1)


@soul_app.command("audit")
def audit_soul(
    soul: SoulArgument,
    prefix: FilterOption = None,
    limit: LimitOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a soul's signed changes, oldest first."""
    access = operator(org)
    found = access_soul(access, soul)
    latest = fetch(access, chain_entries(access, soul, prefix).reverse()[:limit])
    entries = [ChainEntryOut.of(entry) for entry in reversed(latest)]
    if as_json:
        listed = [e.model_dump() | {"timestamp": e.timestamp.isoformat()} for e in entries]
        print_json({"soul": found.name, "did": found.did, "entries": listed})
    else:
        columns = RECORD_COLUMNS | {"Actor": "actor_did", "Payload hash": "payload_hash"}
        print_rows(entries, columns, as_json, empty="No entries.")


@soul_app.command("rotate-key")
def rotate_souls_key(soul: SoulArgument, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Give a soul a new signing key. Earlier entries stay valid."""
    _show_key(rotate_soul_key(operator(org), soul), as_json)


@org_app.command("verify")
def verify_the_org(
    checkpoint: CheckpointOption = None, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Check the journal, and scopes, members and souls against it. Exits 1 if they differ."""
    with working("Verifying…"):
        result = verify_org(operator(org), _checkpoint(checkpoint))
    report(
        result,
        "\n".join(result.faults) or "The journal is valid, and the tables match it.",
        as_json,
    )
    if not result.valid:
        raise typer.Exit(1)


@org_app.command("audit")
def audit_org(
    prefix: FilterOption = None,
    limit: LimitOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the journal, oldest first."""
    access = operator(org)
    latest = fetch(access, journal_entries(access, prefix).reverse()[:limit])
    columns = RECORD_COLUMNS | {"Actor": "actor", "Details": "payload"}
    print_rows(
        [JournalEntryOut.of(e) for e in reversed(latest)], columns, as_json, empty="No events."
    )


@org_app.command()
def reads(
    user: UserOption = None,
    memory_id: str | None = None,
    limit: LimitOption = 100,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show who was given which memories, newest first."""
    access = operator(org)
    found = search_reads(access, ReadQuery.of(user_id=user, memory_id=memory_id))[:limit]
    columns = {"When": "created_at", "By": "actor", "For": "person_id", "Memories": "memory_ids"}
    print_rows(
        [ReadOut.of(row) for row in fetch(access, found)], columns, as_json, empty="No reads."
    )


@org_app.command("checkpoint")
def print_checkpoint(org: OrgOption = None, as_json: JsonFlag = True) -> None:
    """Print a new checkpoint. Keep it off this server, for `verify --checkpoint`."""
    print_json(CheckpointOut.of(make_checkpoint(operator(org))))


@org_app.command("rotate-key")
def rotate_orgs_key(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Give the journal a new signing key. Earlier events stay valid."""
    _show_key(rotate_journal_key(operator(org)), as_json)


def _checkpoint(path: Path | None) -> SignedCheckpoint | None:
    return SignedCheckpoint.parse(load_json(read_text(path, limit="body_bytes"))) if path else None


def _show_key(public_key: str, as_json: bool) -> None:
    report(PublicKey(public_key=public_key), f"The new public key is {public_key}", as_json)
