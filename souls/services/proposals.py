"""Proposals to change who a soul is. Here they only wait; `governance.changes` applies one.

The caller holds the soul's lock.
"""

from typing import Any

from orgs.access import Access, in_org
from orgs.services.people import require_unpaused
from orgs.services.records import journal
from orgs.services.reviews import Status, proposed_by, settle
from soulkeep.lib.errors import Conflict, Invalid
from souls import traits
from souls.axioms import require_full_set
from souls.models import Mutation, Soul
from souls.schemas import NewMutation
from souls.selectors.evolution import current_value, is_stale
from souls.selectors.souls import require_changeable
from souls.services.chain import sign_on_chain

MOST_PENDING_EACH = 100


@in_org
def propose(access: Access, soul: Soul, new: NewMutation) -> Mutation:
    return file_for_review(access, draft_mutation(access, soul, new))


def propose_setting(access: Access, soul: Soul, setting: str, value: Any, reason: str) -> Mutation:
    """One of `traits.SETTINGS`. Asking again gives the proposal that already waits."""
    waiting = Mutation.objects.filter(soul=soul, trait=setting, status=Status.PENDING)
    same = next((each for each in waiting if each.new_value == value), None)
    return same or file_for_review(access, draft_of(access, soul, setting, value, reason))


def draft_mutation(access: Access, soul: Soul, new: NewMutation) -> Mutation:
    """The caller has checked that the soul and the evidence are theirs to see."""
    access.require_content()
    require_changeable(soul)
    trait = new.trait.removeprefix("dna.")
    mutation = draft_of(access, soul, trait, allowed_value(soul, trait, new.value), new.reason)
    mutation.evidence = list(dict.fromkeys(new.evidence))
    return mutation


def draft_of(access: Access, soul: Soul, trait: str, value: Any, reason: str) -> Mutation:
    person = access.member or access.person
    require_unpaused(access, [person] if trait == traits.HUMAN else [])
    old = current_value(soul, trait, person)
    if old == value:
        raise Invalid.field("value", "Is what the trait already is.")
    return Mutation(
        soul=soul, trait=trait, old_value=old, new_value=value, reason=reason, **proposed_by(access)
    )


def allowed_value(soul: Soul, trait: str, value: Any) -> Any:
    """`value` in the trait's own type, if the soul's rules let the trait take it."""
    value = traits.checked_value(soul.snapshot, trait, value)
    if soul.evolution_mode == Soul.Evolution.DISABLED:
        raise Conflict(f"Evolution is disabled for {soul.name}.")
    require_mutable(soul, trait)
    if trait == traits.AXIOMS:
        require_full_set(value, "value")
    return value


def require_mutable(soul: Soul, trait: str) -> None:
    if traits.is_among(trait, soul.immutable_traits):
        raise Invalid.field("trait", f"{trait} is immutable for {soul.name}.")


def file_for_review(access: Access, mutation: Mutation) -> Mutation:
    waiting = Mutation.objects.filter(
        soul=mutation.soul, status=Status.PENDING, proposer=access.actor
    )
    if waiting.count() >= MOST_PENDING_EACH:
        raise Conflict(f"You have {MOST_PENDING_EACH} proposals for this soul awaiting review.")
    mutation.save()
    record_step(access, mutation, "evolution.proposed")
    return mutation


def reject(access: Access, mutation: Mutation, reason: str) -> None:
    settle(access, mutation, Status.REJECTED, reason)
    record_step(access, mutation, "evolution.rejected")


def mark_stale(access: Access, soul: Soul) -> None:
    """After a change: a proposal is stale once what it would replace is no longer there."""
    is_retired = soul.lifecycle == Soul.Lifecycle.RETIRED
    for mutation in Mutation.objects.filter(soul=soul, status=Status.PENDING).order_by("person"):
        if is_retired or is_stale(soul, mutation):
            settle(access, mutation, Status.STALE)


def record_step(access: Access, mutation: Mutation, action: str, **signed: object) -> None:
    soul, named = mutation.soul, {"mutation": str(mutation.id), "trait": mutation.trait}
    sign_on_chain(access, soul, action, {**named, **signed})
    journal(access, action, {**named, "soul": str(soul.id)}, scope=soul.scopes, trace=mutation.id)
