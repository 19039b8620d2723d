"""The `soulkeep soul` verbs that show or change who a soul is."""

from typing import Annotated

import typer
from django.utils import timezone

from orgs.schemas import Naming
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.lib.terminal import (
    JsonFlag,
    YesFlag,
    confirm,
    gauge,
    print_json,
    print_panel,
    print_table,
    say,
)
from souls.models import Soul
from souls.schemas import BondChange, CoreEdit, Feeling, SoulSummary, StateOut, VersionOut
from souls.selectors.souls import (
    access_soul,
    describe_bond,
    describe_soul,
    require_changeable,
    soul_versions,
    visible_souls,
)
from souls.services import birth as souls
from souls.services import state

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
def status(
    soul: SoulArgument, user: UserOption = None, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Show a soul's mood, energy and focus: its own, or as they are with --user."""
    found = describe_soul(operator(org), soul, user_id=Naming.of(user_id=user).user_id)
    _print_state(found.name, found.state, as_json)


@app.command()
def feel(
    soul: SoulArgument,
    mood: Soul.Mood | None = None,
    energy: Annotated[float | None, typer.Option(help="Added to it; may be negative.")] = None,
    focus: Annotated[str | None, typer.Option(help="low, medium, high, max or auto.")] = None,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Set a soul's mood, energy or focus: with --user, or else what newcomers start from."""
    access, feeling = operator(org), Feeling.of(mood=mood, energy=energy, focus=focus, user_id=user)
    _print_state(access_soul(access, soul).name, state.feel(access, soul, feeling), as_json)


@app.command()
def bond(
    soul: SoulArgument,
    strengthen: Annotated[float | None, typer.Option(help="Negative weakens it.")] = None,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show or change a soul's bond with --user, or its default bond."""
    if strengthen is None:
        found = describe_bond(operator(org), soul, user_id=Naming.of(user_id=user).user_id)
    else:
        change = BondChange.of(strengthen=strengthen, user_id=user)
        found = state.change_bond(operator(org), soul, change)
    if as_json:
        print_json(found)
        return
    facts = {
        "With": found.user_id or user,
        "Strength": gauge(found.bond_strength / 100, f"{found.bond_strength:.1f}"),
        "Interactions": found.interaction_count,
        "Since": found.bonded_at,
    }
    print_panel("Bond", facts)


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


def _print_state(name: str, state: StateOut, as_json: bool) -> None:
    if as_json:
        print_json({"soul": name, **state.model_dump()})
    else:
        print_panel(name, _state_facts(state))


def _state_facts(state: StateOut) -> dict[str, object]:
    energy_style = "green" if state.energy > 50 else "red"
    return {
        "Lifecycle": state.lifecycle,
        "Mood": state.mood,
        "Focus": state.focus,
        "Energy": gauge(state.energy / 100, f"{state.energy:.0f}%", style=energy_style),
        "Social battery": gauge(state.social_battery / 100, f"{state.social_battery:.0f}%"),
    }
