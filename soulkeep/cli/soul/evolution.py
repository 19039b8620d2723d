"""Changes to a soul, its continuity gate, and its signed chain."""

from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from governance.continuity.schemas import GateReport, NewGate, Pins
from governance.continuity.selectors import access_gate, assertions_of, gate_report_for, run_gate
from governance.continuity.services import pin_gate, remove_gate, try_embedder
from governance.selectors.anchored import verify_soul
from governance.services.editing import change_evolution
from governance.services.mutations import decide_mutation, propose_mutation, roll_back
from memory.embedders import EmbedderUnavailable
from orgs.access import Access
from orgs.oversight_schemas import Decision
from soulkeep.cli.base import command, fetch, operator, wants_json
from soulkeep.cli.options import (
    CheckpointOption,
    FilterOption,
    LatestOption,
    SoulArgument,
    UserOption,
)
from soulkeep.cli.output import report, report_panel, report_rows
from soulkeep.cli.records import RECORD_COLUMNS, read_checkpoint, show_public_key
from soulkeep.cli.soul import app
from soulkeep.lib.documents import load_file
from soulkeep.lib.errors import Invalid, NotFound, Refusal
from soulkeep.lib.progress import counted
from soulkeep.lib.terminal import (
    comma_list,
    note,
    print_json,
    print_table,
    say,
    showing_progress,
    working,
)
from souls.models import Soul
from souls.schemas import (
    ChainEntryOut,
    Comparison,
    EvolutionChange,
    MutationOut,
    NewMutation,
    Rollback,
)
from souls.selectors.chain import chain_entries
from souls.selectors.evolution import access_mutation, compare_versions, visible_mutations
from souls.selectors.souls import access_soul
from souls.services.chain import rotate_soul_key

COLUMNS = {
    "Id": "id",
    "Trait": "trait",
    "From": "old_value",
    "To": "new_value",
    "Reason": "reason",
    "Status": "status",
}
EXIT_CODES = {"pass": 0, "regression": 1, "invalid": 2}
UNWRITABLE = 3
PinOption = Annotated[str | None, typer.Option(help="Fail unless the gate has this digest.")]


@command(app)
def evolve(
    soul: SoulArgument,
    propose: Annotated[
        bool, typer.Option("--propose", help="With --trait, --value and --reason.")
    ] = False,
    trait: Annotated[str | None, typer.Option(help="Such as communication.warmth.")] = None,
    value: str | None = None,
    reason: str | None = None,
    evidence: Annotated[str | None, typer.Option(help="Memories' ids, comma-separated.")] = None,
    approve: Annotated[UUID | None, typer.Option(help="A mutation's id.")] = None,
    reject: Annotated[UUID | None, typer.Option(help="A mutation's id.")] = None,
    list_: Annotated[bool, typer.Option("--list", help="Pending and past mutations.")] = False,
    mode: Soul.Evolution | None = None,
    immutable: Annotated[
        str | None, typer.Option(help="Traits or groups, comma-separated.")
    ] = None,
    user: UserOption = None,
) -> None:
    """Propose, approve, reject or list mutations; or set how the soul may change."""
    configures = bool(mode) or immutable is not None
    if sum([propose, bool(approve), bool(reject), list_, configures]) != 1:
        raise Invalid("Give one of --propose, --approve, --reject, --list, --mode or --immutable.")
    access = operator()
    mutations = visible_mutations(access).filter(soul=access_soul(access, soul))
    if list_:
        found = [MutationOut.of(mutation) for mutation in fetch(access, mutations)]
        report_rows(found, COLUMNS, empty="No mutations.")
        return
    if configures:
        change = EvolutionChange.of(mode=mode, immutable_traits=comma_list(immutable))
        rules = change_evolution(access, soul, change)
        fixed = ", ".join(rules.immutable_traits) or "nothing"
        waiting = " Letting more change unreviewed waits for a second approver." * bool(
            rules.proposals
        )
        report(rules, f"Evolution is {rules.mode}; immutable: {fixed}.{waiting}")
        return
    if chosen := approve or reject:
        if not fetch(access, mutations.filter(id=chosen)):
            raise NotFound("This soul has no such mutation.")
        why = Decision.of(reason=reason).reason
        mutation = decide_mutation(access, chosen, approve=bool(approve), reason=why)
    else:
        new = NewMutation.of(
            trait=trait, value=value, reason=reason, evidence=comma_list(evidence), user_id=user
        )
        mutation = propose_mutation(access, soul, new)
    report(MutationOut.of(mutation), f"Mutation {mutation.id} is {mutation.status}.")


@command(app)
def diff(
    soul: SoulArgument,
    old: Annotated[int | None, typer.Argument(help="By default, the one before.")] = None,
    new: Annotated[int | None, typer.Argument(help="By default, the latest.")] = None,
) -> None:
    """Show what changed between two versions."""
    found = compare_versions(operator(), soul, Comparison.of(old=old, new=new))
    columns = {"Trait": "trait", f"Before ({found.old})": "old", f"After ({found.new})": "new"}
    report_rows(found.changes, columns, empty="They are the same.")


@command(app)
def rollback(soul: SoulArgument, version: int, reason: str = "") -> None:
    """Restore an earlier version, as a new one."""
    mutation = roll_back(operator(), soul, Rollback.of(version=version, reason=reason))
    report(MutationOut.of(mutation), f"The rollback, {mutation.id}, is {mutation.status}.")


@command(app)
def gate(
    soul: SoulArgument,
    mutation: Annotated[
        UUID | None, typer.Option(help="As if this proposal were approved.")
    ] = None,
    policy_sha256: PinOption = None,
    baseline_sha256: PinOption = None,
    path: Annotated[
        Path | None, typer.Option("--report", help="Also write it here, as JSON.")
    ] = None,
) -> None:
    """Run a soul's continuity gate.

    Exits 0 on a pass, 1 on a regression, 2 if it is invalid, and 3 if --report cannot be written.
    """
    try:
        pins = Pins.of(policy_sha256=policy_sha256, baseline_sha256=baseline_sha256)
        result = _run_gate(operator(), soul, mutation, pins)
    except (Refusal, EmbedderUnavailable) as refusal:
        note(refusal, style="red")
        raise typer.Exit(EXIT_CODES["invalid"]) from None
    _show_gate(result)
    try:
        if path:
            path.write_text(result.model_dump_json(indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        note(f"The report could not be written to {path}: {error.strerror}.", style="red")
        raise typer.Exit(UNWRITABLE) from None
    if code := EXIT_CODES[result.status]:
        raise typer.Exit(code)


@command(app, "pin-gate")
def pin(
    soul: SoulArgument,
    source: Annotated[
        Path | None,
        typer.Argument(help="YAML or JSON with `assertions`; by default, those it has."),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the gate instead.")] = False,
) -> None:
    """Set a soul's assertions, with the soul as it is now for their baseline."""
    access = operator()
    if remove:
        remove_gate(access, soul)
        report({"removed": True}, "The gate is removed.")
        return
    given = (
        load_file(source) if source else {"assertions": assertions_of(access_gate(access, soul))}
    )
    pinned = pin_gate(access, soul, NewGate.read(given))
    flags = f"--policy-sha256 {pinned.policy_sha256} --baseline-sha256 {pinned.baseline_sha256}"
    report(pinned, f"Pinned at version {pinned.version}. To hold a deployment to it:\n{flags}")


@command(app, "verify")
def verify_one_soul(soul: SoulArgument, checkpoint: CheckpointOption = None) -> None:
    """Check a soul's chain, and its memories against it. Exits 1 if either was tampered with."""
    with working("Verifying…"):
        result = verify_soul(operator(), soul, read_checkpoint(checkpoint))
    verdict = result.first_failure.reason if result.first_failure else "valid"
    facts = {"Chain": verdict, "Entries": result.length, "Memories": result.memories_checked}
    anchor = {"Anchor": result.anchor.sentence} if result.anchor else {}
    report_panel(result, result.soul, facts | {"Signers": result.signers} | anchor)
    if not result.valid:
        raise typer.Exit(1)


@command(app, "audit")
def audit_soul(soul: SoulArgument, prefix: FilterOption = None, limit: LatestOption = None) -> None:
    """Show a soul's signed changes, oldest first."""
    access = operator()
    found = access_soul(access, soul)
    latest = fetch(access, chain_entries(access, soul, prefix).reverse()[:limit])
    entries = [ChainEntryOut.of(entry) for entry in reversed(latest)]
    if wants_json():
        listed = [e.model_dump() | {"timestamp": e.timestamp.isoformat()} for e in entries]
        print_json({"soul": found.name, "did": found.did, "entries": listed})
    else:
        columns = RECORD_COLUMNS | {"Actor": "actor_did", "Payload hash": "payload_hash"}
        report_rows(entries, columns, empty="No entries.")


@command(app, "rotate-key")
def rotate_souls_key(soul: SoulArgument) -> None:
    """Give a soul a new signing key. Earlier entries stay valid."""
    show_public_key(rotate_soul_key(operator(), soul))


def _run_gate(access: Access, soul: str, mutation_id: UUID | None, pins: Pins) -> GateReport:
    found = access_gate(access, soul)
    with showing_progress():  # So that it can be run with another embedder than the server's.
        for _ in counted(iter(lambda: try_embedder(access, found), 0), "Embedding, in slices"):
            continue
    if mutation_id is None:
        return run_gate(access, soul, pins)
    if access_mutation(access, mutation_id).soul_id != found.soul_id:
        raise Invalid("That proposal is for another soul.")
    return gate_report_for(access, mutation_id, pins)


def _show_gate(result: GateReport) -> None:
    if wants_json():
        print_json(result)
        return
    rows = [(r.name, r.severity, "holds" if r.holds else "FAILS") for r in result.results]
    print_table(["Assertion", "Severity", "Result"], rows, empty=result.problem or "")
    say(f"{result.status.capitalize()}.")
