from collections.abc import Iterable, Sequence
from uuid import UUID

from orgs.access import Access, in_org
from orgs.models import Grant, Scope
from orgs.schemas import NewScope, ScopeGrant
from orgs.scopes import SUBTREE, Level, lineage, node_of
from orgs.selectors.scopes import access_scope
from orgs.services.records import journal


@in_org
def create_scope(access: Access, new: NewScope) -> tuple[Scope, bool]:
    """Add a scope and any missing ones above it. Also says whether it is new."""
    added = add_nodes(access, [new.name])
    journal_nodes(access, added)
    return Scope.objects.get(name=node_of(new.name)), bool(added)


@in_org
def add_nodes(access: Access, scopes: Iterable[str]) -> list[Scope]:
    """Add the missing nodes of these scopes. The caller ends with `journal_nodes`."""
    access.require_admin("create scopes")
    names = sorted({node for scope in scopes for node in lineage(scope)})
    found = [Scope.objects.get_or_create(org=access.org, name=name) for name in names]
    return [node for node, is_new in found if is_new]


def journal_nodes(access: Access, nodes: Iterable[Scope], *, cause: UUID | None = None) -> None:
    for node in nodes:
        payload = {"scope": node.name, "parent": lineage(node.name)[-2] + SUBTREE}
        journal(access, "scope.created", payload, cause=cause)


@in_org
def give_grants(access: Access, /, wanted: Sequence[ScopeGrant], **holder: object) -> None:
    """Store grants for a holder. Nobody gives more than they hold."""
    Grant.objects.bulk_create(
        Grant(
            org=access.org,
            node=access_scope(access, scope, need=level),
            subtree=scope.endswith(SUBTREE),
            level=level,
            **holder,
        )
        for scope, level in highest_levels(wanted).items()
    )


def highest_levels(grants: Iterable[ScopeGrant]) -> dict[str, Level]:
    """Of two grants on one scope, the higher stands."""
    return {grant.scope: grant.level for grant in sorted(grants, key=lambda g: g.level.rank)}


def describe_grants(grants: Iterable[ScopeGrant | Grant]) -> list[dict[str, str]]:
    return [{"scope": grant.scope, "level": str(grant.level)} for grant in grants]
