"""A soul's rows as the parts of a `.soul` file, and those parts as rows. No queries."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from memory.models import BUILT_IN_LAYERS, DEFAULT_DOMAIN, SEMANTIC, Memory
from orgs.models import Reviewable
from soulkeep.lib.errors import Invalid
from soulkeep.portability.formats import soul as shapes
from soulkeep.portability.formats.differences import Json
from soulkeep.portability.formats.marks import COMPANY, EntryMark
from soulkeep.portability.formats.shapes import as_text
from souls import traits
from souls.dna import Dna
from souls.models import ROOT_ROLE, Mutation, Relationship, Soul
from souls.moods import MOST_RECENT_KEPT

Status = Reviewable.Status

# The `soul` tool knows one way to withhold an entry, and this tells it, and us, why.
WITHHELD = "soulkeep:"
FOCUSES = ("low", "medium", "high", "max")
IDENTITY = ("did", "name", "archetype", "role", "origin_story", "prime_directive", "core_values")
# Of a memory, the fields that its mark carries as they are, and those that name another memory.
MARKED = (
    "speaker",
    "conversation",
    "metadata",
    "sensitivity",
    "is_pinned",
    "significance",
    "salience",
    "correction_reason",
    "ended_at",
    "is_surely_overtaken",
)
LINKS = ("origin", "replaces", "overtaken_by", "exchange")


def id_in_file(foreign_id: str, public_id: Any) -> str:
    return foreign_id or public_id.hex


def entry_of(memory: Memory, usage: tuple[int, datetime | None]) -> Json:
    person, is_active = memory.space.owner or memory.subject, memory.state == Memory.State.ACTIVE
    is_discreet, company = memory.sensitivity != Memory.Sensitivity.NORMAL, memory.space.company
    feeling = {
        "valence": memory.valence,
        "arousal": memory.arousal or 0.0,
        "label": memory.emotion or "neutral",
    }
    return shapes.Entry.filled(
        {
            "id": id_in_file(memory.foreign_id, memory.public_id),
            "type": memory.layer if memory.layer in BUILT_IN_LAYERS else SEMANTIC,
            **{
                name: getattr(memory, name)
                for name in ("content", "layer", "domain", "importance", "confidence", "entities")
            },
            "user_id": person and person.user_id,
            "visibility": Memory.Visibility.PRIVATE if is_discreet else memory.visibility,
            "scope": [COMPANY + company.name] if company else memory.space.scopes,
            "salience": 0.5 if memory.salience is None else memory.salience,
            "significance": memory.significance or 0.0,
            "emotion": memory.emotion or None,
            "somatic": None if memory.valence is None else feeling,
            "created_at": memory.occurred_at,
            "ingested_at": None if memory.recorded_at == memory.occurred_at else memory.recorded_at,
            "access_count": usage[0],
            "last_accessed": usage[1],
            "superseded": not is_active,
            "superseded_by": None if is_active else WITHHELD + memory.state,
            "archived": memory.is_archived,
        }
    )


def memory_of(entry: shapes.Entry, now: datetime) -> Memory:
    """With no space yet, and no links to others."""
    mark, feeling = entry.soulkeep, entry.somatic
    occurred_at = (mark and mark.occurred_at) or entry.created_at or now
    memory = Memory(
        foreign_id=entry.id,
        **{
            name: getattr(entry, name)
            for name in ("content", "layer", "importance", "confidence", "entities")
        },
        domain=entry.domain or DEFAULT_DOMAIN,
        state=_state_of(entry),
        visibility=(mark and mark.visibility) or entry.visibility,
        emotion=entry.emotion or "",
        valence=feeling.valence if feeling else None,
        arousal=feeling.arousal if feeling else None,
        significance=entry.significance,
        salience=entry.salience,
        is_archived=entry.archived,
        occurred_at=occurred_at,
        recorded_at=(mark and mark.recorded_at) or entry.ingested_at or occurred_at,
    )
    for name in MARKED if mark else ():
        setattr(memory, name, getattr(mark, name))
    return memory


def mark_of(memory: Memory, zone: Any, **links: Any) -> Json:
    times = {name: getattr(memory, name) for name in ("occurred_at", "recorded_at")}
    is_discreet = memory.sensitivity != Memory.Sensitivity.NORMAL
    mark = EntryMark.model_construct(
        **{name: getattr(memory, name) for name in MARKED},
        # With no offset, a time in the hour that the clocks repeat could be either.
        **{name: moment for name, moment in times.items() if moment.astimezone(zone).fold},
        is_shared=memory.subject_id is not None,
        visibility=Memory.Visibility(memory.visibility) if is_discreet else None,
        **links,
    )
    return mark.model_dump(exclude_defaults=True, warnings=False)


def _state_of(entry: shapes.Entry) -> str:
    if entry.superseded_by is None and not entry.superseded:
        return Memory.State.ACTIVE
    why = entry.superseded_by or ""
    is_ours = why.startswith(WITHHELD) and why.removeprefix(WITHHELD) in Memory.State.values
    return why.removeprefix(WITHHELD) if is_ours else Memory.State.SUPERSEDED


def document_of(soul: Soul, *, human: str, interactions: int) -> Json:
    """Less its lists: skills, evaluations, mutations and people's bonds."""
    recent = soul.recent_interactions
    return shapes.SoulDocument.filled(
        {
            "identity": {
                **{name: getattr(soul, name) for name in IDENTITY},
                "born": soul.created_at,
                "bond": bond_of(soul),
            },
            "dna": soul.dna,
            "core_memory": {"persona": soul.persona, "human": human},
            "state": {
                **{
                    name: getattr(soul, name)
                    for name in ("mood", "energy", "focus", "social_battery")
                },
                "focus_override": soul.focus_override or None,
                "last_interaction": recent[-1] if recent else None,
                "recent_interactions": recent,
            },
            "evolution": {"mode": soul.evolution_mode, "immutable_traits": soul.immutable_traits},
            "lifecycle": soul.lifecycle,
            "interaction_count": interactions,
        }
    )


def soul_of(document: shapes.SoulDocument, core: shapes.Core, now: datetime) -> Soul:
    identity, state = document.identity, document.state
    is_born = document.lifecycle == Soul.Lifecycle.BORN
    soul = Soul(
        **{name: getattr(identity, name) for name in IDENTITY},
        created_at=identity.born or now,
        dna=_dna_of(document.dna),
        persona=core.persona,
        human=core.human,
        lifecycle=Soul.Lifecycle.ACTIVE.value if is_born else document.lifecycle,
        evolution_mode=document.evolution.mode,
        immutable_traits=document.evolution.immutable_traits,
        mood=state.mood,
        energy=state.energy,
        social_battery=state.social_battery,
        focus=state.focus if state.focus in FOCUSES else "medium",
        focus_override=state.focus_override if state.focus_override in FOCUSES else "",
        recent_interactions=state.recent_interactions[-MOST_RECENT_KEPT:],
        bond_strength=identity.bond.bond_strength,
        interaction_count=identity.bond.interaction_count,
    )
    if soul.role.lower() == ROOT_ROLE:
        soul.role = ""
    return soul


def _dna_of(given: shapes.Dna) -> Json:
    """A text that could not be a label here, such as an empty one, gives way to the default."""
    dna = Dna.of(personality={}, communication={}, biorhythms={}).model_dump()
    for group, known in dna.items():
        for name in known:
            with suppress(Invalid):
                value = getattr(getattr(given, group), name)
                known[name] = traits.checked_value({"dna": dna}, f"{group}.{name}", value)
    return dna


def bond_of(temper: Soul | Relationship) -> Json:
    return shapes.Bond.filled(
        {
            "bonded_to": temper.person.user_id if isinstance(temper, Relationship) else "",
            "bonded_at": temper.created_at,
            "bond_strength": temper.bond_strength,
            "interaction_count": temper.interaction_count,
        }
    )


def change_of(mutation: Mutation) -> Json:
    is_approved = mutation.status == Status.APPROVED
    return shapes.Mutation.filled(
        {
            "id": mutation.id.hex[:12],
            "trait": mutation.trait,
            "old_value": as_text(mutation.old_value),
            "new_value": as_text(mutation.new_value),
            "reason": mutation.reason,
            "proposed_at": mutation.created_at,
            "approved": None if mutation.status == Status.PENDING else is_approved,
            "approved_at": mutation.decided_at if is_approved else None,
        }
    )


def mutation_of(change: shapes.Mutation, soul: Soul, now: datetime) -> Mutation:
    """One that still waits, but could never be applied here, is stale."""
    mark, trait = change.soulkeep, change.trait.removeprefix("dna.")
    decided = {None: Status.PENDING, True: Status.APPROVED, False: Status.REJECTED}
    mutation = Mutation(
        org_id=soul.org_id,
        soul=soul,
        trait=trait,
        old_value=mark.old_value if mark else change.old_value,
        new_value=mark.new_value if mark else change.new_value,
        reason=change.reason,
        status=mark.status if mark else decided[change.approved],
        created_at=change.proposed_at or now,
        decided_at=mark.decided_at if mark else change.approved_at,
        decision_reason=mark.decision_reason if mark else "",
        is_outcome_mailed=True,
    )
    try:
        mutation.old_value, mutation.new_value = (
            traits.checked_value(soul.snapshot, trait, value)
            for value in (mutation.old_value, mutation.new_value)
        )
    except Invalid:
        mutation.old_value, mutation.new_value = change.old_value, change.new_value
        mutation.status = Status.STALE if mutation.status == Status.PENDING else mutation.status
        if trait == traits.VERSION:  # Its versions did not come with it.
            mutation.trait = "rollback"
    return mutation
