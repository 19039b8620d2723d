"""The `soulkeep soul` verbs that change who a soul is, under review."""

from typing import Annotated
from uuid import UUID

import typer

from governance.services.evolution import propose_mutation
from governance.services.mutations import change_evolution, decide_mutation, roll_back
from orgs.oversight_schemas import Decision
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.lib.errors import Invalid, NotFound
from soulkeep.lib.terminal import JsonFlag, comma_list, print_rows, report
from souls.models import Soul
from souls.schemas import (
    Comparison,
    EvolutionChange,
    EvolutionOut,
    MutationOut,
    NewMutation,
    Rollback,
)
from souls.selectors.evolution import compare_versions, visible_mutations
from souls.selectors.souls import access_soul

app = typer.Typer()

COLUMNS = {
    "Id": "id",
    "Trait": "trait",
    "From": "old_value",
    "To": "new_value",
    "Reason": "reason",
    "Status": "status",
}


@app.command()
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
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Propose, approve, reject or list mutations; or set how the soul may change."""
    configures = bool(mode) or immutable is not None
    if sum([propose, bool(approve), bool(reject), list_, configures]) != 1:
        raise Invalid("Give one of --propose, --approve, --reject, --list, --mode or --immutable.")
    access = operator(org)
    mutations = visible_mutations(access).filter(soul=access_soul(access, soul))
    if list_:
        found = [MutationOut.of(mutation) for mutation in fetch(access, mutations)]
        print_rows(found, COLUMNS, as_json, empty="No mutations.")
        return
    if configures:
        change = EvolutionChange.of(mode=mode, immutable_traits=comma_list(immutable))
        rules = EvolutionOut.of_soul(change_evolution(access, soul, change))
        fixed = ", ".join(rules.immutable_traits) or "nothing"
        report(rules, f"Evolution is {rules.mode}; immutable: {fixed}.", as_json)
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
    report(MutationOut.of(mutation), f"Mutation {mutation.id} is {mutation.status}.", as_json)


@app.command()
def diff(
    soul: SoulArgument,
    old: Annotated[int | None, typer.Argument(help="By default, the one before.")] = None,
    new: Annotated[int | None, typer.Argument(help="By default, the latest.")] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what changed between two versions."""
    found = compare_versions(operator(org), soul, Comparison.of(old=old, new=new))
    columns = {"Trait": "trait", f"Before ({found.old})": "old", f"After ({found.new})": "new"}
    print_rows(found.changes, columns, as_json, empty="They are the same.")


@app.command()
def rollback(
    soul: SoulArgument,
    version: int,
    reason: str = "",
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Restore an earlier version, as a new one."""
    mutation = roll_back(operator(org), soul, Rollback.of(version=version, reason=reason))
    report(MutationOut.of(mutation), f"The rollback, {mutation.id}, is {mutation.status}.", as_json)
