"""`soulkeep scope`."""

import typer

from governance.services.scopes import move_scope, remove_scope
from orgs.schemas import NewScope, ScopeMove, ScopeOut
from orgs.scopes import Level
from orgs.selectors.scopes import access_scope, visible_scopes
from orgs.services.scopes import create_scope
from soulkeep.cli.base import command, fetch, operator, wants_json
from soulkeep.cli.options import YesFlag
from soulkeep.cli.output import report
from soulkeep.lib.terminal import confirm, print_json, say

app = typer.Typer()


@command(app)
def create(name: str, display_name: str | None = None) -> None:
    """Add a scope such as org:sales:leads, with any that are missing above it."""
    scope, is_new = create_scope(operator(), NewScope.of(name=name, display_name=display_name))
    report(
        ScopeOut.of(scope), f"Created {scope.name}." if is_new else f"{scope.name} already exists."
    )


@command(app)
def move(name: str, to: str, yes: YesFlag = False) -> None:
    """Rename a scope, with its souls, memory and grants. If the new name exists, the two merge."""
    access = operator()
    node = access_scope(access, name, need=Level.MANAGE)
    plan = move_scope(access, node.id, ScopeMove.of(to=to))
    if not yes:
        verb = f"Merge {node.name} into" if plan.is_merge else f"Rename {node.name} to"
        confirm(f"{verb} {plan.name}? Souls: {len(plan.souls)}. Memories: {plan.memories:,}.")
    done = move_scope(access, node.id, ScopeMove.of(to=to, apply=True))
    report(done, f"{node.name} is now {done.name}.")


@command(app)
def remove(name: str, yes: YesFlag = False) -> None:
    """Remove a scope that holds no soul or memory, with those below it and their grants."""
    access = operator()
    node = access_scope(access, name, need=Level.MANAGE)
    if not yes:
        confirm(f"Remove {node.name}, the scopes below it, and every grant on them?")
    report(ScopeOut.of(remove_scope(access, node.id)), f"Removed {node.name}.")


@command(app, "list")
def list_() -> None:
    """Show the scope tree."""
    access = operator()
    scopes = sorted(fetch(access, visible_scopes(access)), key=lambda scope: scope.name.split(":"))
    if wants_json():
        print_json([ScopeOut.of(scope) for scope in scopes])
        return
    for scope in scopes:
        say("  " * scope.name.count(":") + scope.label)
