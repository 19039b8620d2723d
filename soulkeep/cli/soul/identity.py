"""Who a soul is, and how it is with one person."""

from typing import Annotated

import typer
from django.utils import timezone

from governance.services import editing
from memory.inner_life.card import rows_of
from memory.inner_life.selectors.card import describe_card
from memory.inner_life.services.seed import read_seed
from memory.services.logged_reads import note_core_read, read_soul
from orgs.schemas import Naming
from soulkeep.cli.base import command, fetch, operator, wants_json
from soulkeep.cli.options import SoulArgument, UserOption, YesFlag
from soulkeep.cli.output import labelled, report, report_panel, report_table, warn
from soulkeep.cli.soul import app
from soulkeep.lib.terminal import confirm, gauge, print_json, print_panel, say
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
from souls.services import state


@command(app, "list")
def list_() -> None:
    """List the org's souls."""
    access = operator()
    found = fetch(access, visible_souls(access))
    report_table(
        [SoulSummary.of(soul) for soul in found],
        ["Name", "Archetype", "Scope", "Lifecycle", "DID"],
        [(soul.name, soul.archetype, soul.scope, soul.lifecycle, soul.did) for soul in found],
        empty="No souls yet.",
    )


@command(app)
def inspect(soul: SoulArgument, user: UserOption = None) -> None:
    """Show a soul's identity, state, DNA and core memory."""
    found = read_soul(operator(), soul, Naming.of(user_id=user).user_id)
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
    style = labelled(found.dna.communication)
    core = {name.title(): text for name, text in found.core_memory or ()}
    report_panel(found, found.name, identity | _state_facts(found.state) | traits | style | core)


@command(app)
def status(soul: SoulArgument, user: UserOption = None) -> None:
    """Show a soul's mood, energy and focus: its own, or as they are with --user."""
    found = describe_soul(operator(), soul, user_id=Naming.of(user_id=user).user_id)
    _print_state(found.name, found.state)


@command(app)
def feel(
    soul: SoulArgument,
    mood: Soul.Mood | None = None,
    energy: Annotated[float | None, typer.Option(help="Added to it; may be negative.")] = None,
    focus: Annotated[str | None, typer.Option(help="low, medium, high, max or auto.")] = None,
    user: UserOption = None,
) -> None:
    """Set a soul's mood, energy or focus: with --user, or else what newcomers start from."""
    access, feeling = operator(), Feeling.of(mood=mood, energy=energy, focus=focus, user_id=user)
    _print_state(access_soul(access, soul).name, state.feel(access, soul, feeling))


@command(app)
def bond(
    soul: SoulArgument,
    strengthen: Annotated[float | None, typer.Option(help="Negative weakens it.")] = None,
    user: UserOption = None,
) -> None:
    """Show or change a soul's bond with --user, or its default bond."""
    if strengthen is None:
        found = describe_bond(operator(), soul, user_id=Naming.of(user_id=user).user_id)
    else:
        change = BondChange.of(strengthen=strengthen, user_id=user)
        found = state.change_bond(operator(), soul, change)
    facts = {
        "With": found.user_id or user,
        "Strength": gauge(found.bond_strength / 100, f"{found.bond_strength:.1f}"),
        "Interactions": found.interaction_count,
        "Since": found.bonded_at,
    }
    report_panel(found, "Bond", facts)


@command(app)
def edit_core(
    soul: SoulArgument,
    persona: Annotated[str | None, typer.Option(help="Who the soul is.")] = None,
    human: Annotated[
        str | None, typer.Option(help="What it knows of --user; without --user, of everyone.")
    ] = None,
    user: UserOption = None,
) -> None:
    """Edit the core memory that is always loaded."""
    edit = CoreEdit.of(persona=persona, human=human, user_id=user)
    core = editing.edit_core(operator(), soul, edit)
    note_core_read(operator(), edit.user_id)
    if wants_json():
        print_json(core)
    else:
        print_panel("Core memory", {"Persona": core.persona, "Human": core.human})
        for proposal in core.proposals:
            say(f"The change to {proposal.trait} awaits review, as {proposal.id}.")


@command(app)
def retire(
    soul: SoulArgument,
    preserve_memories: Annotated[
        bool, typer.Option("--preserve-memories", help="Memories are always kept.")
    ] = True,
    yes: YesFlag = False,
) -> None:
    """Stop all writes to a soul. Its memories stay readable."""
    access = operator()
    found = access_soul(access, soul)
    require_changeable(found)
    if not yes:
        confirm(f"Retire {found.name}?")
    retired = editing.retire_soul(access, str(found.id))
    report(SoulSummary.of(retired), f"{retired.name} is retired.")


@command(app)
def versions(soul: SoulArgument) -> None:
    """List who a soul was after each change."""
    access = operator()
    found = fetch(access, soul_versions(access, soul))
    rows = [(v.number, v.created_at, v.change, v.actor) for v in found]
    report_table(
        [VersionOut.of(version) for version in found],
        ["Version", "When", "Change", "By"],
        rows,
        empty="No versions.",
    )


@command(app)
def seed(soul: SoulArgument, user: UserOption = None) -> None:
    """Print SEED.md: the soul in about 4 KB, from what one reader may see."""
    found = read_seed(operator(), soul, user)
    warn(*found.warnings)
    report(found, found.seed.rstrip())


@command(app)
def card(
    soul: SoulArgument,
    markdown: Annotated[bool, typer.Option("--markdown", help="For pasting elsewhere.")] = False,
) -> None:
    """Show a card to share. It has nothing of any one person on it."""
    found = describe_card(operator(), soul, None)
    if wants_json() or markdown:
        report(found, found.card.rstrip())
    else:
        print_panel(found.facts.name, rows_of(found.facts))


def _print_state(name: str, state: StateOut) -> None:
    report_panel({"soul": name, **state.model_dump()}, name, _state_facts(state))


def _state_facts(state: StateOut) -> dict[str, object]:
    energy_style = "green" if state.energy > 50 else "red"
    return {
        "Lifecycle": state.lifecycle,
        "Mood": state.mood,
        "Focus": state.focus,
        "Energy": gauge(state.energy / 100, f"{state.energy:.0f}%", style=energy_style),
        "Social battery": gauge(state.social_battery / 100, f"{state.social_battery:.0f}%"),
    }
