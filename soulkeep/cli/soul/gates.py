"""`soulkeep soul gate`, whose exit code a deployment can act on."""

from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from governance.continuity.schemas import GateReport, NewGate, Pins
from governance.continuity.selectors import access_gate, assertions_of, gate_report_for, run_gate
from governance.continuity.services import pin_gate, remove_gate, try_embedder
from memory.embedders import EmbedderUnavailable
from orgs.access import Access
from soulkeep.cli.base import OrgOption, operator
from soulkeep.cli.soul.identity import SoulArgument
from soulkeep.lib.documents import load_file
from soulkeep.lib.errors import Invalid, Refusal
from soulkeep.lib.progress import counted
from soulkeep.lib.terminal import (
    JsonFlag,
    note,
    print_json,
    print_table,
    report,
    say,
    showing_progress,
)
from souls.selectors.evolution import access_mutation

app = typer.Typer()

EXIT_CODES = {"pass": 0, "regression": 1, "invalid": 2}
UNWRITABLE = 3
PinOption = Annotated[str | None, typer.Option(help="Fail unless the gate has this digest.")]


@app.command()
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
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a soul's continuity gate.

    Exits 0 on a pass, 1 on a regression, 2 if it is invalid, and 3 if --report cannot be written.
    """
    try:
        pins = Pins.of(policy_sha256=policy_sha256, baseline_sha256=baseline_sha256)
        result = _run(operator(org), soul, mutation, pins)
    except (Refusal, EmbedderUnavailable) as refusal:
        note(refusal, style="red")
        raise typer.Exit(EXIT_CODES["invalid"]) from None
    _show(result, as_json)
    try:
        if path:
            path.write_text(result.model_dump_json(indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        note(f"The report could not be written to {path}: {error.strerror}.", style="red")
        raise typer.Exit(UNWRITABLE) from None
    if code := EXIT_CODES[result.status]:
        raise typer.Exit(code)


@app.command("pin-gate")
def pin(
    soul: SoulArgument,
    source: Annotated[
        Path | None,
        typer.Argument(help="YAML or JSON with `assertions`; by default, those it has."),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the gate instead.")] = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Set a soul's assertions, with the soul as it is now for their baseline."""
    access = operator(org)
    if remove:
        remove_gate(access, soul)
        report({"removed": True}, "The gate is removed.", as_json)
        return
    given = (
        load_file(source) if source else {"assertions": assertions_of(access_gate(access, soul))}
    )
    pinned = pin_gate(access, soul, NewGate.parse(given))
    flags = f"--policy-sha256 {pinned.policy_sha256} --baseline-sha256 {pinned.baseline_sha256}"
    report(
        pinned, f"Pinned at version {pinned.version}. To hold a deployment to it:\n{flags}", as_json
    )


def _run(access: Access, soul: str, mutation_id: UUID | None, pins: Pins) -> GateReport:
    found = access_gate(access, soul)
    with showing_progress():  # So that it can be run with another embedder than the server's.
        for _ in counted(iter(lambda: try_embedder(access, found), 0), "Embedding, in slices"):
            continue
    if mutation_id is None:
        return run_gate(access, soul, pins)
    if access_mutation(access, mutation_id).soul_id != found.soul_id:
        raise Invalid("That proposal is for another soul.")
    return gate_report_for(access, mutation_id, pins)


def _show(result: GateReport, as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    rows = [(r.name, r.severity, "holds" if r.holds else "FAILS") for r in result.results]
    print_table(["Assertion", "Severity", "Result"], rows, empty=result.problem or "")
    say(f"{result.status.capitalize()}.")
