"""Proposing, deciding and undoing changes to who a soul is."""

from uuid import UUID

from governance import changes
from governance.approvers import is_own, require_decidable
from memory.selectors.memories import require_readable
from memory.selectors.spaces import open_view
from orgs.access import Access, in_org
from orgs.locks import lock_against_erasure
from orgs.services.orgs import lock_org
from soulkeep.lib.errors import Conflict, Forbidden, NotFound
from souls import traits
from souls.models import Mutation
from souls.schemas import NewMutation, Rollback
from souls.selectors.evolution import access_mutation, may_decide
from souls.selectors.souls import access_soul
from souls.services.proposals import draft_mutation, draft_of, reject
from souls.services.versions import lock_changeable_soul, lock_soul


@in_org
def propose_mutation(access: Access, reference: str, new: NewMutation) -> Mutation:
    view = open_view(access, reference, new.user_id)
    lock_against_erasure(view.access, view.one_soul.id)
    require_readable(view, new.evidence, "evidence")
    return changes.submit(view.access, draft_mutation(view.access, lock_soul(view.one_soul), new))


@in_org
def roll_back(access: Access, reference: str, rollback: Rollback) -> Mutation:
    """Make the soul as it once was, as a new version; or propose to, if the org requires that."""
    soul = access_soul(access, reference)
    access.require_admin("roll a soul back")
    soul = lock_changeable_soul(soul)
    if rollback.version == soul.version:
        raise Conflict(f"The soul is already as it was in version {soul.version}.")
    drafted = draft_of(access, soul, traits.VERSION, rollback.version, rollback.reason)
    return changes.submit(access, drafted)


@in_org
def decide_mutation(access: Access, mutation_id: UUID, *, approve: bool, reason: str) -> Mutation:
    mutation = access_mutation(access, mutation_id)
    if mutation.trait == traits.SEPARATE_APPROVER:
        lock_org(access)
    lock_against_erasure(access, mutation.soul_id, mutation.person)
    lock_soul(mutation.soul)
    mutation = access_mutation(access, mutation_id)  # Again, now that no rival can change it.
    if approve:
        changes.approve(access, mutation, reason)
    else:
        require_decidable(access, mutation, may_decide=may_decide(access, mutation))
        reject(access, mutation, reason)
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
