"""`soulkeep scope`."""

from orgs.schemas import NewScope, ScopeOut
from orgs.selectors.scopes import visible_scopes
from orgs.services.scopes import create_scope
from soulkeep.cli.base import command, fetch, group, operator, wants_json
from soulkeep.cli.output import report
from soulkeep.lib.terminal import print_json, say

app = group("The org's scope tree.")


@command(app)
def create(name: str) -> None:
    """Add a scope such as org:sales:leads, with any that are missing above it."""
    scope, is_new = create_scope(operator(), NewScope.of(name=name))
    report(
        ScopeOut.of(scope), f"Created {scope.name}." if is_new else f"{scope.name} already exists."
    )


@command(app, "list")
def list_() -> None:
    """Show the scope tree."""
    access = operator()
    scopes = sorted(fetch(access, visible_scopes(access)), key=lambda scope: scope.name.split(":"))
    if wants_json():
        print_json([ScopeOut.of(scope) for scope in scopes])
        return
    for scope in scopes:
        say("  " * scope.name.count(":") + scope.name)
