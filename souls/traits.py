"""Reading and changing one trait of a soul's snapshot. No database."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from orgs.schemas import Values
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import Input, Label, Prose
from souls.axioms import Axioms, lines_of
from souls.dna import Dna

Snapshot = dict[str, Any]

# Not parts of a snapshot: one person's core text, and a whole earlier version.
HUMAN, VERSION = "human", "version"
AXIOMS = "axioms"
# Proposed only where an admin needs a second approver: who an imported soul is, what may change
# with no review, and (of the root soul) ending that rule.
IDENTITY, MODE, IMMUTABLE = "identity", "evolution_mode", "immutable_traits"
SEPARATE_APPROVER = "separate_approver"
SETTINGS = (IDENTITY, MODE, IMMUTABLE, SEPARATE_APPROVER)
FREE_TEXT = ("persona", HUMAN, "origin_story", "prime_directive")
# What a rollback restores. Who may use a soul, and how it may change, are not part of who it is;
# and only an amendment changes its axioms.
RESTORED = ("name", "archetype", "role", "core_values", "dna", "skills", *FREE_TEXT)
IDENTITY_FIELDS = (*(field for field in RESTORED if field != "name"), AXIOMS, MODE)


class _Identity(Input):
    archetype: Label | None = None
    core_values: Values = []
    persona: Prose = ""
    human: Prose = ""
    origin_story: Prose = ""
    prime_directive: Prose = ""
    axioms: Axioms = []


def dna_traits() -> list[str]:
    groups: dict[str, Any] = {name: field.annotation for name, field in Dna.model_fields.items()}
    return [f"{group}.{name}" for group, shape in groups.items() for name in shape.model_fields]


def all_traits() -> list[str]:
    return [*dna_traits(), *_Identity.model_fields]


def flattened(snapshot: Snapshot) -> dict[str, Any]:
    """With DNA as dotted paths."""
    dna = {f"{g}.{name}": v for g, traits in snapshot["dna"].items() for name, v in traits.items()}
    plain = {name: value for name, value in snapshot.items() if name != "dna"}
    return plain | {name: snapshot.get(name, []) for name in (AXIOMS, "features")} | dna


def differences(before: Snapshot, after: Snapshot) -> Iterator[tuple[str, Any, Any]]:
    old = flattened(before)
    for trait, value in flattened(after).items():
        if old.get(trait) != value:
            yield trait, old.get(trait), value


def is_among(trait: str, names: list[str]) -> bool:
    return trait in names or trait.partition(".")[0] in names


def checked_value(snapshot: Snapshot, trait: str, value: Any) -> Any:
    """`value` in the trait's own type and range. A form or a command can give only text."""
    if trait not in all_traits():
        raise Invalid.field("trait", f"Must be one of {', '.join(all_traits())}.")
    current = flattened(snapshot)[trait]
    if isinstance(value, str) and trait == AXIOMS:
        value = lines_of(value)
    elif isinstance(value, str) and isinstance(current, list):
        value = [item for part in value.split(",") if (item := part.strip())]
    elif isinstance(value, str) and not isinstance(current, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value.lower())
    if value is None:
        raise Invalid.field("value", "Must not be null.")
    group, _, name = trait.partition(".")
    try:
        if name:
            return Dna.parse(changes_for(snapshot, trait, value)["dna"]).model_dump()[group][name]
        return _Identity.parse({trait: value}).model_dump()[trait]
    except Invalid as refusal:
        raise Invalid.field("value", refusal.errors[0].message) from None


def changes_for(snapshot: Snapshot, trait: str, value: Any) -> Snapshot:
    """The fields to set."""
    group, _, name = trait.partition(".")
    dna = snapshot["dna"]
    return {"dna": dna | {group: dna[group] | {name: value}}} if name else {trait: value}


def with_changes(snapshot: Snapshot, changes: Iterable[tuple[str, Any, Any]]) -> Snapshot:
    """`changes` are traits before and after, as a review shows them."""
    for trait, _, value in changes:
        if trait != VERSION:
            snapshot = snapshot | changes_for(snapshot, trait, value)
    return snapshot
