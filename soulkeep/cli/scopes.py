"""`soulkeep scope`."""

import typer

from orgs.schemas import NewScope, ScopeOut
from orgs.selectors.scopes import visible_scopes
from orgs.services.scopes import create_scope
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.lib.terminal import JsonFlag, print_json, say

app = typer.Typer()


@app.command()
def create(name: str, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Add a scope such as org:sales:leads, with any that are missing above it."""
    scope, is_new = create_scope(operator(org), NewScope.of(name=name))
    if as_json:
        print_json(ScopeOut.of(scope))
    else:
        say(f"Created {scope.name}." if is_new else f"{scope.name} already exists.")


@app.command("list")
def list_(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Show the scope tree."""
    access = operator(org)
    scopes = sorted(fetch(access, visible_scopes(access)), key=lambda scope: scope.name.split(":"))
    if as_json:
        print_json([ScopeOut.of(scope) for scope in scopes])
        return
    for scope in scopes:
        say("  " * scope.name.count(":") + scope.name)
