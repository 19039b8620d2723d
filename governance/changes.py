"""The gate for souls: the only code that saves one after its birth, or a person's `human` text.

A change is an admin's edit, a proposal that is approved, or an erasure. It meets, in order: the
grant, the policy on secrets, immutability, the approver and the continuity gate. It then becomes
a version and a signed record. An erasure can be refused by none of those.

The caller holds the soul's lock.
"""

from collections.abc import Mapping
from typing import Any

from governance.approvers import needs_second_approver, require_decidable, require_separate_approver
from governance.continuity.services import check_continuity_gate
from orgs.access import Access
from orgs.models import Person
from orgs.policy import policy_of
from orgs.scopes import Level, placed_in
from orgs.screening import Screen
from orgs.services.orgs import save_policy
from orgs.services.people import require_unpaused
from orgs.services.reviews import Status, settle
from soulkeep.lib.errors import Conflict, Forbidden
from souls import traits
from souls.models import Mutation, Relationship, Soul, TrustChain
from souls.schemas import NewMutation
from souls.selectors.evolution import current_value, is_stale, may_decide, numbered_version
from souls.selectors.souls import require_changeable
from souls.services import proposals
from souls.services.chain import sign_on_chain, signed_humans
from souls.services.versions import record_version

TEXT_ERASED = "text erased"


def edit(
    access: Access, soul: Soul, wanted: traits.Snapshot, *, label: str, action: str
) -> list[Mutation]:
    """Set fields at once. Returns proposals for those that the caller may not set alone."""
    access.require_content()
    require_changeable(soul)
    wanted = {f: v for f, v in wanted.items() if v != current_value(soul, f, access.person)}
    held = {
        field: value for field, value in wanted.items() if _needs_review(access, soul, field, value)
    }
    direct, signed = {f: v for f, v in wanted.items() if f not in held}, {}
    if access.person and traits.HUMAN in direct:
        signed = _save_human(access, soul, access.person, direct.pop(traits.HUMAN))
    if direct:
        signed |= _save(access, soul, direct, label)
    if signed:
        sign_on_chain(access, soul, action, signed)
    if direct.get("lifecycle") == Soul.Lifecycle.RETIRED:
        TrustChain.objects.filter(soul=soul).update(soul_is_retired=True)
    return [_propose(access, soul, field, value) for field, value in held.items()]


def submit(access: Access, mutation: Mutation) -> Mutation:
    """Apply a drafted proposal if its proposer may make that change alone; else have it wait."""
    soul = mutation.soul
    if mutation.trait == traits.VERSION:
        access.require_admin("roll a soul back")
        _restoring(soul, mutation.new_value)
        is_direct = not policy_of(access.org).separate_approver
    else:  # Only DNA changes by itself, and only at the word of someone who may write to the soul.
        is_direct = (
            soul.evolution_mode == Soul.Evolution.AUTONOMOUS
            and mutation.trait in traits.dna_traits()
            and access.reach.covers(soul.scope, Level.WRITE)
        )
    if not is_direct:
        return proposals.file_for_review(access, mutation)
    _apply(access, mutation, "")
    return mutation


def approve(access: Access, mutation: Mutation, reason: str) -> None:
    require_decidable(access, mutation, may_decide=may_decide(access, mutation))
    require_separate_approver(access, mutation)
    if mutation.trait == traits.AXIOMS and not access.is_admin:
        raise Forbidden("Only an admin can approve an amendment of the axioms.")
    _apply(access, mutation, reason)


def erase_text(
    access: Access, soul: Soul, fields: traits.Snapshot, humans: Mapping[Relationship, str]
) -> None:
    """Put these in the place of texts that held something erased."""
    signed: dict[str, object] = {}
    if humans:
        signed = _store_humans(access, soul, humans)
    if fields:
        signed |= _store(access, soul, fields, TEXT_ERASED)
    if signed:
        sign_on_chain(access, soul, "soul.text_erased", signed)


def move_soul(access: Access, soul: Soul, scopes: list[str]) -> None:
    """Its scope has been renamed or merged. Who it is does not change, so nobody need approve."""
    access.require_admin("move scopes")
    Soul.ungated.filter(id=soul.id).update(covered_by=placed_in(scopes)["covered_by"])
    signed = _store(access, soul, {"scopes": scopes}, "scope moved")
    sign_on_chain(access, soul, "soul.moved", signed)


def redact_soul(access: Access, soul: Soul, screen: Screen) -> None:
    """For one that came with its versions, in an org's export."""
    holding = [version.id for version in soul.versions.all() if screen.changes_to(version)]
    soul.versions.filter(id__in=holding).delete()
    held = Relationship.objects.filter(soul=soul).exclude(human="")
    humans = {
        each: found["human"]
        for each in held
        if (found := screen.changes_to(each)) and "human" in found
    }
    erase_text(access, soul, screen.changes_to(soul), humans)


def _needs_review(access: Access, soul: Soul, field: str, value: Any) -> bool:
    if field not in traits.all_traits():
        access.require_admin("change a soul's settings")
        return _frees(soul, field, value) and needs_second_approver(access)
    is_personal = field == traits.HUMAN and access.person is not None
    return not access.is_admin or (policy_of(access.org).separate_approver and not is_personal)


def _frees(soul: Soul, field: str, value: Any) -> bool:
    """Whether more of the soul could then change with no review."""
    if field == traits.IMMUTABLE and soul.evolution_mode == Soul.Evolution.AUTONOMOUS:
        fixed = [
            trait for trait in traits.dna_traits() if traits.is_among(trait, soul.immutable_traits)
        ]
        return not all(traits.is_among(trait, value) for trait in fixed)
    return (field, value) == (traits.MODE, Soul.Evolution.AUTONOMOUS)


def _propose(access: Access, soul: Soul, field: str, value: Any) -> Mutation:
    if field in traits.SETTINGS:
        return proposals.propose_setting(access, soul, field, value, "A change of how it evolves.")
    new = NewMutation.of(trait=field, value=value, reason="An edit of core memory.")
    return proposals.propose(access, soul, new)


def _apply(access: Access, mutation: Mutation, reason: str) -> None:
    """The soul's rules, and the limits, may have changed since it was proposed."""
    soul, trait, value = mutation.soul, mutation.trait, mutation.new_value
    if is_stale(soul, mutation):
        raise Conflict("This proposal is stale: the trait has changed since it was made.")
    fields = _fields_for(soul, trait, value)
    settle(access, mutation, Status.APPROVED, reason)
    signed: dict[str, object] = {}
    if trait == traits.HUMAN and mutation.person:
        signed = _save_human(access, soul, mutation.person, fields[trait])
    elif fields:
        label = f"rolled back to version {value}" if trait == traits.VERSION else f"{trait} changed"
        signed = _save(access, soul, fields, label)
    proposals.record_step(access, mutation, "evolution.applied", **signed)
    if trait == traits.SEPARATE_APPROVER:
        save_policy(access, {trait: value})


def _fields_for(soul: Soul, trait: str, value: Any) -> traits.Snapshot:
    match trait:
        case traits.VERSION:
            return _restoring(soul, value)
        case traits.IDENTITY:
            return dict(value)
        case traits.MODE | traits.IMMUTABLE:
            return {trait: value}
        case traits.SEPARATE_APPROVER:
            return {}
    return traits.changes_for(soul.snapshot, trait, proposals.allowed_value(soul, trait, value))


def _restoring(soul: Soul, number: int) -> traits.Snapshot:
    earlier = numbered_version(soul, number).snapshot
    fields = {field: earlier[field] for field in traits.RESTORED}
    changed = [trait for trait, _, _ in traits.differences(soul.snapshot, soul.snapshot | fields)]
    if not changed:
        raise Conflict(f"The soul is already as it was in version {number}.")
    for trait in changed:
        proposals.require_mutable(soul, trait)
    return fields


def _save(access: Access, soul: Soul, fields: traits.Snapshot, label: str) -> dict[str, object]:
    screen = Screen.of(access.org)
    fields = {f: screen.value(value, f) for f, value in fields.items() if value != getattr(soul, f)}
    is_identity = not fields.keys().isdisjoint([*traits.RESTORED, traits.AXIOMS])
    passed = check_continuity_gate(access, soul, soul.snapshot | fields) if is_identity else {}
    return passed | _store(access, soul, fields, label)


def _store(access: Access, soul: Soul, fields: traits.Snapshot, label: str) -> dict[str, object]:
    fields = fields | {"version": soul.version + 1}
    for field, value in fields.items():
        setattr(soul, field, value)
    Soul.ungated.filter(id=soul.id).update(**fields)
    proposals.mark_stale(access, soul)
    return record_version(access, soul, label)


def _save_human(access: Access, soul: Soul, person: Person, text: str) -> dict[str, object]:
    """Kept out of the soul's versions, which every admin can read."""
    require_unpaused(access, [person])
    held, _ = Relationship.objects.get_or_create(org_id=soul.org_id, soul=soul, person=person)
    return _store_humans(access, soul, {held: Screen.of(access.org).value(text, traits.HUMAN)})


def merge_relationship(access: Access, soul: Soul, gone: Person, kept: Person) -> None:
    """Both `human` texts stay, with the stronger bond, and the mood of the one who stays."""
    access.require_admin("merge people")
    theirs = Relationship.objects.filter(soul=soul, person=gone).first()
    if theirs is None:
        return
    held, text = theirs, theirs.human
    if own := Relationship.objects.filter(soul=soul, person=kept).first():
        own.bond_strength = max(own.bond_strength, theirs.bond_strength)
        own.interaction_count += theirs.interaction_count
        own.rapport = own.rapport or theirs.rapport
        held, text = own, "\n".join(dict.fromkeys(filter(None, [own.human, theirs.human])))
        theirs.delete()
    held.person = kept
    held.save()
    sign_on_chain(access, soul, "soul.people_merged", _store_humans(access, soul, {held: text}))


def _store_humans(
    access: Access, soul: Soul, humans: Mapping[Relationship, str]
) -> dict[str, object]:
    for held, text in humans.items():
        held.human = text
        held.save(update_fields=["human"])
    proposals.mark_stale(access, soul)
    return signed_humans(humans)
