"""An org's policy and its legal holds."""

from uuid import UUID

from django.db.models import Q

from orgs.access import Access, in_org
from orgs.models import Hold, Person
from orgs.oversight_schemas import NewHold
from orgs.policy import Policy, policy_of
from orgs.scopes import Level
from orgs.selectors.oversight import visible_holds
from orgs.selectors.people import access_person
from orgs.selectors.scopes import access_scope
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from soulkeep.lib.errors import Conflict, NotFound

ON_HOLD = "A legal hold covers this, so nothing was erased. An admin can release it."


@in_org
def change_policy(access: Access, change: Policy) -> Policy:
    """Set the fields that `change` gives, and keep the others."""
    access.require_admin("change the org's policy")
    lock_org(access)
    for scope in filter(None, [*change.review_scopes, *(rule.scope for rule in change.retention)]):
        access_scope(access, scope, need=Level.MANAGE)
    before = policy_of(access.org).model_dump()
    given = change.model_dump(include=change.model_fields_set)
    if changed := {name: value for name, value in given.items() if value != before[name]}:
        access.org.policy = before | changed
        access.org.save(update_fields=["policy"])
        journal(access, "policy.changed", changed | {"notice": "notice" in changed})
    return policy_of(access.org)


@in_org
def place_hold(access: Access, new: NewHold) -> Hold:
    access.require_admin("place legal holds")
    lock_org(access)  # As erasure does, so that none is under way when this returns.
    person = access_person(access, new.user_id) if new.user_id else None
    if new.scope:
        access_scope(access, new.scope, need=Level.MANAGE)
    hold = Hold.objects.create(
        org=access.org, person=person, scope=new.scope or "", reason=new.reason
    )
    held = {"person": person and str(person.id), "scope": new.scope}
    journal(access, "hold.placed", {"hold": str(hold.id), **held})
    return hold


@in_org
def release_hold(access: Access, hold_id: UUID) -> None:
    deleted, _ = visible_holds(access).filter(id=hold_id).delete()
    if not deleted:
        raise NotFound("No such hold.")
    journal(access, "hold.released", {"hold": str(hold_id)})


@in_org
def require_no_hold(access: Access, person: Person | None) -> None:
    """On the whole org, or on this person."""
    if Hold.objects.filter(Q(person=None, scope="") | Q(person=person, scope="")).exists():
        raise Conflict(ON_HOLD)
