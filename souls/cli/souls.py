"""The `soulkeep soul` verbs that show or change who a soul is."""

from typing import Annotated

import typer
from django.utils import timezone

from common.terminal import (
    JsonFlag,
    YesFlag,
    confirm,
    gauge,
    print_json,
    print_panel,
    print_table,
    say,
)
from orgs.cli.base import OrgOption, fetch, operator
from orgs.schemas import Naming
from souls.schemas import CoreEdit, SoulSummary, StateOut, VersionOut
from souls.selectors.souls import (
    access_soul,
    describe_soul,
    require_changeable,
    soul_versions,
    visible_souls,
)
from souls.services import souls

app = typer.Typer()

SoulArgument = Annotated[str, typer.Argument(help="A soul's name, id or DID.")]
UserOption = Annotated[str | None, typer.Option("--user", help="A person's user id or alias.")]


@app.command("list")
def list_(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """List the org's souls."""
    access = operator(org)
    found = fetch(access, visible_souls(access))
    if as_json:
        print_json([SoulSummary.of(soul) for soul in found])
        return
    print_table(
        ["Name", "Archetype", "Scope", "Lifecycle", "DID"],
        [(soul.name, soul.archetype, soul.scope, soul.lifecycle, soul.did) for soul in found],
        empty="No souls yet.",
    )


@app.command()
def inspect(
    soul: SoulArgument, user: UserOption = None, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Show a soul's identity, state, DNA and core memory."""
    found = describe_soul(operator(org), soul, user_id=Naming.of(user_id=user).user_id)
    if as_json:
        print_json(found)
        return
    identity = {
        "Id": found.id,
        "DID": found.did,
        "Archetype": found.archetype,
        "Role": found.role,
        "Scope": found.scope,
        "Born": found.created_at,
        "Age": f"{(timezone.now() - found.created_at).days} days",
        "Version": found.version,
        "Values": found.core_values,
        "Skills": [skill.name for skill in found.skills],
    }
    traits = {name.title(): gauge(value, f"{value:.2f}") for name, value in found.dna.personality}
    style = {name.replace("_", " ").capitalize(): value for name, value in found.dna.communication}
    core = {name.title(): text for name, text in found.core_memory or ()}
    print_panel(found.name, identity | _state_facts(found.state) | traits | style | core)


@app.command()
def status(soul: SoulArgument, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Show a soul's mood, energy and focus."""
    found = access_soul(operator(org), soul)
    state = StateOut.of(found)
    if as_json:
        print_json({"soul": found.name, **state.model_dump()})
    else:
        print_panel(found.name, _state_facts(state))


@app.command()
def edit_core(
    soul: SoulArgument,
    persona: Annotated[str | None, typer.Option(help="Who the soul is.")] = None,
    human: Annotated[
        str | None, typer.Option(help="What it knows of --user; without --user, of everyone.")
    ] = None,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Edit the core memory that is always loaded."""
    edit = CoreEdit.of(persona=persona, human=human, user_id=user)
    core = souls.edit_core(operator(org), soul, edit)
    if as_json:
        print_json(core)
    else:
        print_panel("Core memory", {"Persona": core.persona, "Human": core.human})
        for proposal in core.proposals:
            say(f"The change to {proposal.trait} awaits review, as {proposal.id}.")


@app.command()
def retire(
    soul: SoulArgument,
    preserve_memories: Annotated[
        bool, typer.Option("--preserve-memories", help="Memories are always kept.")
    ] = True,
    yes: YesFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Stop all writes to a soul. Its memories stay readable."""
    access = operator(org)
    found = access_soul(access, soul)
    require_changeable(found)
    if not yes:
        confirm(f"Retire {found.name}?")
    retired = souls.retire_soul(access, str(found.id))
    if as_json:
        print_json(SoulSummary.of(retired))
    else:
        say(f"{retired.name} is retired.")


@app.command()
def versions(soul: SoulArgument, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """List who a soul was after each change."""
    access = operator(org)
    found = fetch(access, soul_versions(access, soul))
    if as_json:
        print_json([VersionOut.of(version) for version in found])
        return
    rows = [(v.number, v.created_at, v.change, v.actor) for v in found]
    print_table(["Version", "When", "Change", "By"], rows, empty="No versions.")


def _state_facts(state: StateOut) -> dict[str, object]:
    energy_style = "green" if state.energy > 50 else "red"
    return {
        "Lifecycle": state.lifecycle,
        "Mood": state.mood,
        "Focus": state.focus,
        "Energy": gauge(state.energy / 100, f"{state.energy:.0f}%", style=energy_style),
        "Social battery": gauge(state.social_battery / 100, f"{state.social_battery:.0f}%"),
    }
