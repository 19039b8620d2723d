from typing import NamedTuple
from uuid import UUID

from django.conf import settings

from governance.selectors.orgs import load_fleet
from governance.services.souls import create_soul
from orgs.access import Access
from orgs.models import Account, Org, Role
from orgs.schemas import NewMember, NewOrg
from orgs.scopes import WHOLE_ORG
from orgs.services.keys import journal_key, store_key
from orgs.services.members import enrol, journal_joining, vouched_account
from orgs.services.orgs import draft_org, establish_org
from orgs.services.records import journal
from orgs.services.scopes import add_nodes, journal_nodes
from orgs.tenancy import org_transaction
from soulkeep.lib.documents import load_file
from souls.did import new_did
from souls.models import Soul
from souls.schemas import Blueprint
from souls.services.birth import birth_soul


class Founded(NamedTuple):
    org: Org
    api_key: str | None
    fleet: list[Soul]


def found_org(
    new: NewOrg, *, is_demo: bool = False, with_key: bool = True, password_hash: str = ""
) -> Founded:
    """Create an org, whole or not at all. Only the operator can."""
    org = draft_org(new, root_did=new_did("Root"), is_demo=is_demo)
    with org_transaction(org.id):
        founded = _found(Access.operator(org), new, with_key=with_key)
        if password_hash:
            Account.objects.filter(email=new.founder_email).update(password=password_hash)
    return founded


def _found(access: Access, new: NewOrg, *, with_key: bool) -> Founded:
    # Nobody else can see the org until this commits, so the order of locks does not matter here.
    org, fleet = access.org, load_fleet(new.fleet)
    establish_org(access)
    birth_soul(access, _root_blueprint(org), as_root=True)
    created, root_scope = journal_founding(access)
    api_key = _seat_founder(access, new, created, with_key) if new.founder_email else None
    scopes = [*new.scopes, *(soul.scope for soul in fleet.souls if soul.scope)]
    journal_nodes(access, add_nodes(access, scopes), cause=root_scope)
    return Founded(org, api_key, [create_soul(access, soul, cause=created) for soul in fleet.souls])


def journal_founding(access: Access) -> tuple[UUID, UUID]:
    """The first entries. Returns the two that later ones name as their cause."""
    org = access.org
    identity = {"org_name": org.name, "purpose": org.purpose, "root_did": org.root_did}
    created = journal(access, "org.created", identity)
    root_scope = journal(access, "scope.created", {"scope": WHOLE_ORG}, cause=created)
    if org.values:
        journal(access, "org.values_set", {"values": org.values}, cause=created)
    return created, root_scope


def _root_blueprint(org: Org) -> Blueprint:
    root = Blueprint.parse(load_file(settings.TEMPLATES_DIR / "root.yaml"))
    persona = f"{root.persona} Its purpose: {org.purpose}" if org.purpose else root.persona
    return root.model_copy(update={"persona": persona, "values": [*root.values, *org.values]})


def _seat_founder(access: Access, new: NewOrg, cause: UUID, with_key: bool) -> str | None:
    account = vouched_account(access, NewMember.of(email=new.founder_email, name=new.founder_name))
    founder = enrol(access, account, role=Role.OWNER)
    joined = journal_joining(access, founder, is_founder=True, cause=cause)
    grant = {"person": str(founder.id), "grant_reason": "founder"}
    journal(access, "user.admin_granted", grant, cause=joined)
    if not with_key:
        return None
    key, token = store_key(access, name="Founder's key", member=founder)
    journal_key(access, key, cause=joined)
    return token
