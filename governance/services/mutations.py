"""Proposing, deciding and undoing changes to who a soul is."""

from typing import Any
from uuid import UUID

from orgs.access import Access, in_org
from orgs.policy import policy_of
from orgs.scopes import Level
from orgs.services.records import journal
from orgs.services.reviews import Status, is_own, proposed_by, require_decidable, settle
from soulkeep.lib.errors import Conflict, Forbidden, Invalid, NotFound
from souls import traits
from souls.axioms import require_full_set
from souls.models import Mutation, Soul
from souls.schemas import EvolutionChange, NewMutation, Rollback
from souls.selectors.evolution import access_mutation, current_value, numbered_version
from souls.selectors.souls import access_soul
from souls.services.chain import sign_on_chain
from souls.services.versions import (
    check_continuity_gate,
    lock_changeable_soul,
    lock_soul,
    save_human,
    save_version,
)

MOST_PENDING_EACH = 100


@in_org
def propose(access: Access, soul: Soul, new: NewMutation, *, for_review: bool = False) -> Mutation:
    """The caller has checked that the soul and the evidence are theirs to see."""
    access.require_content()
    soul, policy = lock_changeable_soul(soul), policy_of(access.org)
    trait = new.trait.removeprefix("dna.")
    value = traits.checked_value(soul.snapshot, trait, policy.screened(new.value, "value"))
    _require_evolvable(soul, trait)
    if trait == traits.AXIOMS:
        require_full_set(value, "value")
    mutation = _draft(access, soul, trait, value, policy.screened(new.reason, "reason"))
    mutation.evidence = list(dict.fromkeys(new.evidence))
    # Only DNA changes by itself, and only at the word of someone who may write to the soul.
    is_automatic = (
        soul.evolution_mode == Soul.Evolution.AUTONOMOUS
        and not for_review
        and trait in traits.dna_traits()
        and access.reach.covers(soul.scope, Level.WRITE)
    )
    return _file(access, soul, mutation, apply=is_automatic)


@in_org
def roll_back(access: Access, reference: str, rollback: Rollback) -> Mutation:
    """Make the soul as it once was, as a new version; or propose to, if the org requires that."""
    soul = access_soul(access, reference)
    access.require_admin("roll a soul back")
    soul = lock_changeable_soul(soul)
    _restoring(soul, rollback.version)
    mutation = _draft(access, soul, traits.VERSION, rollback.version, rollback.reason)
    return _file(access, soul, mutation, apply=not policy_of(access.org).separate_approver)


@in_org
def decide_mutation(access: Access, mutation_id: UUID, *, approve: bool, reason: str) -> Mutation:
    soul = lock_soul(access_mutation(access, mutation_id).soul)
    mutation = access_mutation(access, mutation_id)  # Again, now that no rival can change it.
    require_decidable(access, mutation, soul.scopes, approve=approve)
    if approve and mutation.trait == traits.AXIOMS and not access.is_admin:
        raise Forbidden("Only an admin can approve an amendment of the axioms.")
    reason = policy_of(access.org).screened(reason, "reason")
    if approve:
        _apply(access, soul, mutation, reason)
    else:
        settle(access, mutation, Status.REJECTED, reason)
        _record(access, soul, mutation, "evolution.rejected")
    return mutation


@in_org
def decide_as_agent(
    access: Access, reference: str, mutation_id: UUID | None, *, approve: bool, reason: str
) -> Mutation:
    """An org may let a person approve their own proposal, but never an agent."""
    mutation = access_mutation(access, mutation_id) if mutation_id else None
    if mutation is None or mutation.soul != access_soul(access, reference):
        raise NotFound("No such mutation.")
    if approve and is_own(access, mutation):
        raise Forbidden("An agent cannot approve its own proposal; a person decides in Reviews.")
    return decide_mutation(access, mutation.id, approve=approve, reason=reason)


@in_org
def change_evolution(access: Access, reference: str, change: EvolutionChange) -> Soul:
    soul = access_soul(access, reference)
    access.require_admin("set how a soul evolves")
    soul = lock_changeable_soul(soul)
    before = soul.snapshot
    soul.evolution_mode = change.mode or soul.evolution_mode
    if change.immutable_traits is not None:
        soul.immutable_traits = sorted(set(change.immutable_traits))
    if soul.snapshot != before:
        sign_on_chain(
            access, soul, "evolution.configured", save_version(access, soul, "evolution set")
        )
        rules = {"mode": soul.evolution_mode, "immutable_traits": soul.immutable_traits}
        journal(access, "evolution.configured", {"soul": str(soul.id), **rules}, scope=soul.scopes)
    return soul


def _draft(access: Access, soul: Soul, trait: str, value: Any, reason: str) -> Mutation:
    old = current_value(soul, trait, access.member or access.person)
    if old == value:
        raise Invalid.field("value", "Is what the trait already is.")
    return Mutation(
        soul=soul, trait=trait, old_value=old, new_value=value, reason=reason, **proposed_by(access)
    )


def _file(access: Access, soul: Soul, mutation: Mutation, *, apply: bool) -> Mutation:
    if apply:
        _apply(access, soul, mutation, "")
        return mutation
    waiting = Mutation.objects.filter(soul=soul, status=Status.PENDING, proposer=access.actor)
    if waiting.count() >= MOST_PENDING_EACH:
        raise Conflict(f"You have {MOST_PENDING_EACH} proposals for this soul awaiting review.")
    mutation.save()
    _record(access, soul, mutation, "evolution.proposed")
    return mutation


def candidate_of(soul: Soul, mutation: Mutation) -> traits.Snapshot:
    """The fields that approving it would set. The rules and limits may have changed since."""
    trait, value = mutation.trait, mutation.new_value
    if mutation.old_value != current_value(soul, trait, mutation.person):
        raise Conflict("This proposal is stale: the trait has changed since it was made.")
    if trait == traits.VERSION:
        return _restoring(soul, value)
    _require_evolvable(soul, trait)
    value = traits.checked_value(soul.snapshot, trait, value)
    if trait == traits.AXIOMS:
        require_full_set(value, "value")
    return traits.changes_for(soul.snapshot, trait, value)


def _apply(access: Access, soul: Soul, mutation: Mutation, reason: str) -> None:
    trait, changes = mutation.trait, candidate_of(soul, mutation)
    if trait == traits.HUMAN and mutation.person:
        settle(access, mutation, Status.APPROVED, reason)
        signed = save_human(access, soul, mutation.person, changes[trait])
    else:
        signed = check_continuity_gate(access, soul, soul.snapshot | changes)
        settle(access, mutation, Status.APPROVED, reason)
        for field, changed in changes.items():
            setattr(soul, field, changed)
        is_rollback = trait == traits.VERSION
        label = (
            f"rolled back to version {mutation.new_value}" if is_rollback else f"{trait} changed"
        )
        signed |= save_version(access, soul, label)
    _record(access, soul, mutation, "evolution.applied", **signed)


def _restoring(soul: Soul, number: int) -> traits.Snapshot:
    earlier = numbered_version(soul, number).snapshot
    changes = {field: earlier[field] for field in traits.RESTORED}
    changed = [trait for trait, _, _ in traits.differences(soul.snapshot, soul.snapshot | changes)]
    if not changed:
        raise Conflict(f"The soul is already as it was in version {number}.")
    for trait in changed:
        _require_mutable(soul, trait)
    return changes


def _require_evolvable(soul: Soul, trait: str) -> None:
    if soul.evolution_mode == Soul.Evolution.DISABLED:
        raise Conflict(f"Evolution is disabled for {soul.name}.")
    _require_mutable(soul, trait)


def _require_mutable(soul: Soul, trait: str) -> None:
    if traits.is_among(trait, soul.immutable_traits):
        raise Invalid.field("trait", f"{trait} is immutable for {soul.name}.")


def _record(access: Access, soul: Soul, mutation: Mutation, action: str, **signed: object) -> None:
    named = {"mutation": str(mutation.id), "trait": mutation.trait}
    sign_on_chain(access, soul, action, {**named, **signed})
    journal(access, action, {**named, "soul": str(soul.id)}, scope=soul.scopes, trace=mutation.id)
