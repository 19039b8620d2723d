from collections.abc import Iterable, Sequence
from itertools import chain, count
from uuid import UUID

from orgs.access import Access, in_org
from orgs.models import Grant, Scope
from orgs.schemas import NewScope, ScopeChange, ScopeGrant
from orgs.scopes import SUBTREE, Level, lineage, moved, node_of, segment_for
from orgs.selectors.scopes import access_node, access_scope, nodes_within
from orgs.services.records import journal


@in_org
def create_scope(access: Access, new: NewScope) -> tuple[Scope, bool]:
    """Add a scope and any missing ones above it. Also says whether it is new."""
    added = add_nodes(access, [new.name])
    journal_nodes(access, added)
    named = Scope.objects.filter(name=node_of(new.name))
    if added and new.display_name:
        named.update(display_name=new.display_name)
    return named.get(), bool(added)


@in_org
def name_for(access: Access, parent: str, display_name: str) -> str:
    """That of the scope which is shown so; or a free one, as two words may be alike in a-z."""
    access.require_admin("create scopes")
    shown = {node.name: node.display_name for node in nodes_within(parent)}
    first = f"{parent}:{segment_for(display_name)}"
    for name in chain([first], (f"{first}-{number}" for number in count(2))):
        other = shown.get(name, "")
        if (other + display_name).isascii() or other.casefold() in {"", display_name.casefold()}:
            break
    return name


@in_org
def change_scope(access: Access, scope_id: UUID, change: ScopeChange) -> Scope:
    node = access_node(access, scope_id)
    access.require_admin("rename scopes")
    if node.display_name != (change.display_name or ""):
        node.display_name = change.display_name or ""
        node.save(update_fields=["display_name"])
        journal(access, "scope.relabelled", {"scope": node.name})
    return node


@in_org
def move_nodes(access: Access, source: str, target: str) -> list[Scope]:
    """With their grants. The caller moves the rest, and journals it and the nodes returned."""
    added = add_nodes(access, [lineage(target)[-2]])
    # Shallowest first: in a merge upwards, a node may take the name that its parent had.
    for node in sorted(nodes_within(source), key=lambda node: node.name.count(":")):
        name = moved(node.name, source, target)
        if twin := Scope.objects.filter(name=name).first():
            for grant in Grant.objects.filter(node=node):
                _move_grant(grant, twin)
            node.delete()
        else:
            Scope.objects.filter(id=node.id).update(name=name)
    return added


def _move_grant(grant: Grant, node: Scope) -> None:
    alike = ("person_id", "key_id", "invite_id", "group_id", "subtree", "for_outsiders")
    held = Grant.objects.filter(node=node, **{name: getattr(grant, name) for name in alike}).first()
    if held:
        grant.level = max(grant.level, held.level, key=lambda level: Level(level).rank)
        held.delete()
    grant.node = node
    grant.save(update_fields=["node", "level"])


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
