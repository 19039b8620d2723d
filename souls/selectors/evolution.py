from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from orgs.access import Access, in_org
from orgs.models import Person
from orgs.policy import policy_of
from orgs.selectors.access import on_behalf_of
from soulkeep.lib.errors import NotFound
from souls.models import ROOT_ROLE, Mutation, Relationship, Soul, SoulVersion
from souls.schemas import Comparison, Diff, Difference
from souls.selectors.souls import access_soul, soul_versions, visible_souls
from souls.traits import (
    HUMAN,
    IDENTITY,
    IDENTITY_FIELDS,
    RESTORED,
    SEPARATE_APPROVER,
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
    """Anyone who decides anything has a say in ending the rule that gives them a say."""
    in_scope = Q(soul__covered_by__overlap=access.review_grants)
    return (
        in_scope | Q(trait=SEPARATE_APPROVER, soul__role=ROOT_ROLE)
        if access.review_grants
        else in_scope
    )


def may_decide(access: Access, mutation: Mutation) -> bool:
    """`decidable_by`, for one."""
    is_policy = mutation.trait == SEPARATE_APPROVER and mutation.soul.is_root
    return bool(access.review_grants) if is_policy else access.may_review(mutation.soul.scopes)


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
