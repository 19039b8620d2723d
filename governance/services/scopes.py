"""Renaming, merging and removing scopes, with all that is placed in them."""

from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from governance import changes
from governance.models import KnowledgeSource
from memory.agency.models import GitHubHook, Task, WorldCheck
from memory.dreaming.services.repeats import fold_merged
from memory.lifecycle import move_space
from memory.models import Document, Memory, Space, Trace
from memory.services.spaces import lock_spaces
from orgs.access import Access, in_org
from orgs.encryption.fields import digests_of
from orgs.locks import lock_for_erasure
from orgs.models import Grant, Hold, Person, Scope
from orgs.policy import policy_of
from orgs.schemas import ScopeContents, ScopeMove, ScopeMoved
from orgs.scopes import ROOT, SUBTREE, covering, is_within, moved, node_of
from orgs.selectors.scopes import access_node, nodes_within
from orgs.services.members import drop_invites_beyond_reach
from orgs.services.orgs import lock_org, save_policy
from orgs.services.records import journal
from orgs.services.scopes import journal_nodes, move_nodes
from soulkeep.lib.errors import Conflict, Forbidden, Invalid
from souls.models import Soul
from souls.services.versions import lock_soul

# Each names the scope that it writes to.
_FEEDING: list[Any] = [KnowledgeSource, WorldCheck, GitHubHook]


@in_org
def scope_contents(access: Access, scope_id: UUID) -> ScopeContents:
    """What a move of this scope would carry along."""
    name = _movable(access, scope_id).name
    grants = Grant.objects.filter(node__in=nodes_within(name))
    return ScopeContents(
        scopes=[node.name for node in nodes_within(name)],
        souls=[soul.name for soul in Soul.objects.filter(_inside(name)).order_by("name")],
        memories=Memory.objects.filter(space__in=_spaces_in(name)).count(),
        **{
            holders: grants.exclude(**{holder: None}).values(holder).distinct().count()
            for holders, holder in [("members", "person"), ("keys", "key"), ("invites", "invite")]
        },
    )


@in_org
def move_scope(access: Access, scope_id: UUID, move: ScopeMove) -> ScopeMoved:
    """Give a scope, and those below it, another name. If that one exists, they merge."""
    access.require_admin("move scopes")
    lock_org(access)
    source, target = _movable(access, scope_id).name, node_of(move.to)
    if target == ROOT or is_within(target, source):
        raise Invalid.field("to", f"Must be below {ROOT}, and outside {source}.")
    is_merge = Scope.objects.filter(name=target).exists()
    _check_holds(source)
    _check_retention(access, source, target, is_merge=is_merge)
    _check_documents(source, target)
    contents = scope_contents(access, scope_id)
    if move.apply:
        _move(access, source, target)
    return ScopeMoved.of(contents, name=target, is_merge=is_merge, applied=move.apply)


@in_org
def remove_scope(access: Access, scope_id: UUID) -> Scope:
    """With the scopes below it, and every grant on them. It must hold no soul or memory."""
    access.require_admin("remove scopes")
    lock_org(access)
    node = _movable(access, scope_id)
    _lock_writers(access, node.name)
    policy = policy_of(access.org)
    ruled = [*policy.review_scopes, *(rule.scope or ROOT for rule in policy.retention)]
    in_use = Exists(Memory.objects.filter(space=OuterRef("id"))) | Exists(
        Trace.objects.filter(space=OuterRef("id"))
    )
    if Soul.objects.filter(_inside(node.name)) or _spaces_in(node.name).filter(in_use):
        raise Conflict(f"{node.name} holds souls or memory; merge it into another scope instead.")
    if any(is_within(scope, node.name) for scope in ruled):
        raise Conflict(f"The policy has a rule for {node.name}; take that away first.")
    if any(is_within(each.scope, node.name) for model in _FEEDING for each in model.objects.all()):
        raise Conflict(
            f"A source, a world check or GitHub is connected to {node.name}; remove that first."
        )
    _check_holds(node.name)
    inviters = _inviters_to(node.name)
    Grant.objects.filter(node__in=nodes_within(node.name)).delete()
    nodes_within(node.name).delete()
    journal(access, "scope.removed", {"scope": node.name})
    for inviter in inviters:
        drop_invites_beyond_reach(access, inviter)
    return node


def _move(access: Access, source: str, target: str) -> None:
    def renamed(scopes: list[str]) -> list[str]:
        return sorted({moved(scope, source, target) for scope in scopes})

    _lock_writers(access, source)
    lock_spaces(_spaces_in(source) | _spaces_in(target))
    souls = [lock_soul(soul) for soul in Soul.objects.filter(_inside(source)).order_by("id")]
    for space in _spaces_in(source).select_related("soul").order_by("soul", "scopes"):
        move_space(access, space, renamed(space.scopes))
    for space in _spaces_in(target).exclude(merged_at=None).select_related("soul").order_by("soul"):
        fold_merged(access, space)
    for soul in souls:
        changes.move_soul(access, soul, renamed(soul.scopes))
    for model in _FEEDING:
        for each in model.objects.all():
            model.objects.filter(id=each.id).update(scope=moved(each.scope, source, target))
    for task in Task.objects.filter(finished_at=None, room__isnull=False).order_by("id"):
        Task.objects.filter(id=task.id).update(room=renamed(task.room or []))
    inviters = _inviters_to(source)
    added = move_nodes(access, source, target)
    journal(access, "scope.moved", {"scope": source, "to": target})
    journal_nodes(access, added)
    for inviter in inviters:
        drop_invites_beyond_reach(access, inviter)
    policy = policy_of(access.org)
    reviewed = dict.fromkeys(moved(scope, source, target) for scope in policy.review_scopes)
    retention = [
        rule.model_dump() | {"scope": rule.scope and moved(rule.scope, source, target)}
        for rule in policy.retention
    ]
    save_policy(access, {"review_scopes": list(reviewed), "retention": retention})


def _movable(access: Access, scope_id: UUID) -> Scope:
    access.require_admin("change scopes")
    node = access_node(access, scope_id)
    if node.name == ROOT:
        raise Forbidden("The org's own scope cannot be moved or removed.")
    return node


def _inside(name: str) -> Q:
    return Q(covered_by__contains=[name + SUBTREE])


def _spaces_in(name: str) -> QuerySet[Space]:
    return Space.objects.filter(_inside(name))


def _inviters_to(name: str) -> list[Person]:
    return list(Person.objects.filter(invites__grants__node__in=nodes_within(name)).distinct())


def _lock_writers(access: Access, name: str) -> None:
    """One who had already found the scope would otherwise write under its old name."""
    souls = Soul.objects.filter(_inside(name) | Q(id__in=_spaces_in(name).values("soul")))
    for soul_id in souls.order_by("id").values_list("id", flat=True):
        lock_for_erasure(access, soul_id=soul_id)


def _check_holds(name: str) -> None:
    scopes = [node.name + SUBTREE for node in nodes_within(name)]
    held = covering([*scopes, *map(node_of, scopes)]) - {ROOT + SUBTREE}
    if Hold.objects.filter(scope__in=held).exists():
        raise Conflict(f"A legal hold covers {name}, so it must stay as it is.")


def _check_retention(access: Access, source: str, target: str, *, is_merge: bool) -> None:
    """No memory may come under a rule that it was not under, as that would erase it unasked."""
    scopes = [node.name + end for node in nodes_within(source) for end in ("", SUBTREE)]
    for rule in policy_of(access.org).retention:
        if rule.scope is None:
            continue
        spreads = is_merge and is_within(rule.scope, source)
        reaches = any(
            rule.scope in covering([moved(scope, source, target)]) - covering([scope])
            for scope in scopes
        )
        if spreads or reaches:
            raise Conflict(f"The rule “{rule}” would then take more memory; remove it first.")


def _check_documents(source: str, target: str) -> None:
    """An id, or a title, names one document in a soul and scope, or two editions would stay."""
    for document in Document.objects.filter(space__in=_spaces_in(source)).select_related("space"):
        space = document.space
        scopes = [moved(scope, source, target) for scope in space.scopes]
        targets = Space.objects.filter(soul=space.soul_id, scopes=scopes)
        twins = Document.objects.filter(space__in=targets, external_id=document.external_id)
        if not document.external_id:
            twins = twins.filter(title_digest__in=digests_of([document.title_key], targets))
        if twins.exists():
            raise Conflict(f"Both scopes have the document {document.title}; delete one first.")
