from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from orgs.access import Access, in_org
from orgs.models import Person
from orgs.policy import policy_of
from orgs.selectors.access import on_behalf_of
from soulkeep.lib.errors import NotFound
from souls.models import Mutation, Relationship, Soul, SoulVersion
from souls.schemas import Comparison, Diff, Difference
from souls.selectors.souls import access_soul, soul_versions, visible_souls
from souls.traits import (
    HUMAN,
    IDENTITY,
    IDENTITY_FIELDS,
    RESTORED,
    SEPARATE_APPROVER,
    SETTINGS,
    VERSION,
    differences,
    flattened,
)


def visible_mutations(access: Access, status: str | None = None) -> QuerySet[Mutation]:
    """Those that the caller made, and those that they may decide. Newest first."""
    access.require_content()
    own = Q(person=access.member) if access.member else Q(proposer=access.actor)
    mutations = Mutation.objects.filter(own | decidable_by(access), soul__in=visible_souls(access))
    mutations = mutations.select_related("soul", "person").order_by("-created_at", "-id")
    return mutations.filter(status=status) if status else mutations


def decidable_by(access: Access) -> Q:
    """Any second approver will do for what only an admin proposes, or none might be in scope."""
    in_scope = Q(soul__covered_by__overlap=access.review_grants)
    return in_scope | Q(trait__in=SETTINGS) if access.review_grants else in_scope


def may_decide(access: Access, mutation: Mutation) -> bool:
    """`decidable_by`, for one."""
    if mutation.trait in SETTINGS:
        return bool(access.review_grants)
    return access.may_review(mutation.soul.scopes)


def is_stale(soul: Soul, mutation: Mutation) -> bool:
    """What it would replace has changed. An imported identity has no other copy, so it waits on."""
    now = current_value(soul, mutation.trait, mutation.person)
    return mutation.trait != IDENTITY and mutation.old_value != now


def withheld_identity(soul: Soul) -> dict[str, Any]:
    """Who its file said that it is, while that waits for a second approver."""
    waiting = Mutation.objects.filter(soul=soul, trait=IDENTITY, status=Mutation.Status.PENDING)
    return waiting.values_list("new_value", flat=True).first() or {}


def mutations_for_agent(access: Access, reference: str, user_id: str | None) -> QuerySet[Mutation]:
    """An agent serves many people with one key, and a proposal can quote any of them."""
    served = on_behalf_of(access, user_id)
    mutations = visible_mutations(served).filter(soul=access_soul(access, reference))
    return mutations if access.member else mutations.filter(person=served.person)


@in_org
def access_mutation(access: Access, mutation_id: UUID) -> Mutation:
    mutation = visible_mutations(access).filter(id=mutation_id).first()
    if mutation is None:
        raise NotFound("No such mutation.")
    return mutation


def current_value(soul: Soul, trait: str, person: Person | None) -> Any:
    if trait == VERSION:
        return soul.version
    if trait == SEPARATE_APPROVER:
        return policy_of(soul.org).separate_approver
    if trait == IDENTITY:
        return {field: getattr(soul, field) for field in IDENTITY_FIELDS}
    if trait == HUMAN and person:
        own = Relationship.objects.filter(soul=soul, person=person).first()
        return own.human if own else ""
    return flattened(soul.snapshot)[trait]


def numbered_version(soul: Soul, number: int) -> SoulVersion:
    version = soul.versions.filter(number=number).first()
    if version is None:
        raise NotFound(f"There is no version {number}, or it has been erased.")
    return version


@in_org
def compare_versions(access: Access, reference: str, asked: Comparison) -> Diff:
    versions, soul = soul_versions(access, reference), access_soul(access, reference)
    new = numbered_version(soul, asked.new or soul.version)
    if asked.old:
        old = numbered_version(soul, asked.old)
    else:
        old = versions.filter(number__lt=new.number).first() or new
    changes = [
        Difference(trait=t, old=a, new=b) for t, a, b in differences(old.snapshot, new.snapshot)
    ]
    return Diff(old=old.number, new=new.number, changes=changes)


def changes_in(mutations: list[Mutation]) -> dict[UUID, list[tuple[str, Any, Any]]]:
    """For each visible mutation, its traits before and after. A rollback has several."""
    changes = {m.id: [(m.trait, m.old_value, m.new_value)] for m in mutations}
    for mutation in mutations:
        if mutation.trait == IDENTITY and isinstance(mutation.new_value, dict):
            changes[mutation.id] = list(differences(mutation.old_value, mutation.new_value))
    rollbacks = [mutation for mutation in mutations if mutation.trait == VERSION]
    versions = SoulVersion.objects.filter(
        soul__in={mutation.soul_id for mutation in rollbacks},
        number__in={number for m in rollbacks for number in (m.old_value, m.new_value)},
    )
    snapshots = {(version.soul_id, version.number): version.snapshot for version in versions}
    for mutation in rollbacks:
        old, new = (
            snapshots.get((mutation.soul_id, n)) for n in (mutation.old_value, mutation.new_value)
        )
        if old and new:
            changes[mutation.id] += differences(
                old, old | {field: new[field] for field in RESTORED}
            )
    return changes
