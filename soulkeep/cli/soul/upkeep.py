"""`soulkeep soul health`, `cleanup` and `repair`."""

from typing import Annotated

import typer

from governance.services import upkeep
from memory.dreaming.schemas.upkeep import Cleanup, Repair
from memory.dreaming.selectors.health import check_health
from orgs.schemas import Naming
from soulkeep.cli.base import OrgOption, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.cli.soul.memories import AllUsersFlag, reader
from soulkeep.lib.errors import Invalid
from soulkeep.lib.terminal import JsonFlag, confirm, note, print_json, print_panel, report, working
from workers.foreground import complete

app = typer.Typer()


@app.command()
def health(
    soul: SoulArgument,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Count what a soul holds, and look for repeats and leftovers."""
    found = check_health(reader(org, user, all_users), soul, Naming.of(user_id=user).user_id)
    if as_json:
        print_json(found)
        return
    facts = found.tiers | found.model_dump(exclude={"soul", "tiers", "healthy"})
    print_panel(
        found.soul, {name.replace("_", " ").capitalize(): value for name, value in facts.items()}
    )


@app.command()
def cleanup(
    soul: SoulArgument,
    apply: Annotated[bool, typer.Option("--apply", help="Without it, nothing changes.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="The default.")] = False,
    auto: Annotated[bool, typer.Option("--auto", "--yes", "-y", help="Do not ask first.")] = False,
    dedup: bool = True,
    stale_evals: bool = True,
    orphan_nodes: bool = True,
    low_importance: Annotated[int, typer.Option(help="Also erase up to this importance.")] = 0,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Erase repeats and leftovers, in the memory of --user or else in what is shared."""
    if apply and dry_run:
        raise Invalid("Give --apply or --dry-run, not both.")
    access = operator(org)
    asked = Cleanup.of(
        dedup=dedup,
        stale_evals=stale_evals,
        orphan_nodes=orphan_nodes,
        low_importance=low_importance,
        user_id=user,
    )
    result = upkeep.clean_up(access, soul, asked)
    for action in result.actions:
        note(f"{action.action}, {action.tier}: {action.count}")
    if apply and result.total_items:
        if not auto:
            confirm("Erase these for good?")
        result = upkeep.clean_up(access, soul, asked.model_copy(update={"apply": True}))
    sentences = {
        "clean": "There is nothing to clean up.",
        "dry_run": f"Would remove: {result.total_items}. Add --apply to do it.",
        "cleaned": f"Removed: {result.removed}.",
    }
    report(result, sentences[result.status], as_json)


@app.command()
def repair(
    soul: SoulArgument,
    reset_energy: Annotated[bool, typer.Option("--reset-energy", help="And the battery.")] = False,
    reset_bond: Annotated[bool, typer.Option("--reset-bond", help="To 50.")] = False,
    rebuild_graph: Annotated[bool, typer.Option("--rebuild-graph")] = False,
    clear_evals: Annotated[bool, typer.Option("--clear-evals")] = False,
    clear_skills: Annotated[bool, typer.Option("--clear-skills")] = False,
    clear_procedural: Annotated[bool, typer.Option("--clear-procedural")] = False,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Reset or clear part of what a soul holds for --user, or else of what is shared."""
    access = operator(org)
    asked = Repair.of(
        reset_energy=reset_energy,
        reset_bond=reset_bond,
        rebuild_graph=rebuild_graph,
        clear_evals=clear_evals,
        clear_skills=clear_skills,
        clear_procedural=clear_procedural,
        user_id=user,
    )
    result = upkeep.repair(access, soul, asked)
    if result.job_id:
        with working("Rebuilding the graph…"):
            complete(access, result.job_id)
    report(result, f"Done: {', '.join(result.repairs).replace('_', ' ')}.", as_json)
