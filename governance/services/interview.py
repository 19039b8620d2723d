"""Founding a soul from a charter that its founder has reviewed."""

from governance.services.editing import change_features, edit_core
from governance.services.mutations import decide_mutation
from governance.services.souls import create_soul
from memory.inner_life.schemas.founding import Charter, Founded
from memory.inner_life.schemas.heartbeat import FeatureChange
from memory.inner_life.services.shadow import note_tension
from orgs.access import Access, in_org
from orgs.policy import policy_of
from souls import traits
from souls.axioms import require_full_set
from souls.schemas import CoreEdit, NewMutation, NewSoul
from souls.services.proposals import propose
from souls.services.versions import lock_soul


@in_org
def found_soul(access: Access, charter: Charter) -> Founded:
    """Even its first axioms come by amendment, and so wait if the org needs a second approver."""
    access.require_admin("found souls")
    require_full_set(charter.axioms, "axioms")
    new = NewSoul.of(name=charter.name, persona=charter.persona, scope=charter.scope)
    soul = create_soul(access, new)
    reference = str(soul.id)
    first = NewMutation.of(trait=traits.AXIOMS, value=charter.axioms, reason="From its founding.")
    amendment = propose(access, lock_soul(soul), first)
    if not policy_of(access.org).separate_approver:
        decide_mutation(access, amendment.id, approve=True, reason="Reviewed by its founder.")
    if charter.founder.strip() and access.person:
        edit_core(access, reference, CoreEdit.of(human=charter.founder))
    if charter.tension.strip():
        note_tension(access, soul, charter.tension)
    change_features(access, reference, FeatureChange.of(heartbeat=charter.heartbeat))
    soul.refresh_from_db()
    return Founded.of(soul, amendment_id=amendment.id)
