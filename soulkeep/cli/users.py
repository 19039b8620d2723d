"""`soulkeep user`."""

from typing import Annotated

import typer

from orgs.models import Person, Role
from orgs.schemas import (
    MemberChange,
    NewAlias,
    NewMember,
    PersonOut,
    ScopeGrant,
    write_grants,
)
from orgs.scopes import Level, parse_grants
from orgs.selectors.people import access_person, visible_people
from orgs.services import accounts, members, people
from soulkeep.cli.base import GrantsOption, OrgOption, fetch, operator
from soulkeep.lib.terminal import JsonFlag, YesFlag, confirm, print_json, print_table, say

app = typer.Typer()

User = Annotated[str, typer.Argument(help="A user id, address or alias.")]


@app.command()
def add(
    email: str,
    name: str | None = None,
    role: Role = Role.MEMBER,
    scopes: GrantsOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a member without an invite; `user key` then gives them a key."""
    new = NewMember.of(email=email, name=name, role=role, scopes=parse_grants(scopes))
    _show(members.add_member(operator(org), new), as_json)


@app.command()
def link(
    user: User,
    reset: Annotated[bool, typer.Option("--reset", help="To choose a new password.")] = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a link that signs a member in to the console. It works once, for a day."""
    url = accounts.operators_link(operator(org), user, to_reset=reset)
    if as_json:
        print_json({"url": url})
    else:
        say(url)


@app.command("list")
def list_(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """List members and external people."""
    access = operator(org)
    everyone = [PersonOut.of_person(person) for person in fetch(access, visible_people(access))]
    if as_json:
        print_json(everyone)
    else:
        _print_people(everyone)


@app.command("role")
def set_role(user: User, role: Role, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Change a member's role."""
    _show(members.change_member(operator(org), user, MemberChange(role=role)), as_json)


@app.command()
def grant(
    user: User,
    scope: str,
    level: Level = Level.WRITE,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Give a member a grant on a scope (org:sales) or a subtree (org:sales:*)."""
    new = ScopeGrant.of(scope=scope, level=level)
    _show(members.grant_scope(operator(org), user, new), as_json)


@app.command()
def revoke(user: User, scope: str, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Take a grant away from a member."""
    _show(members.revoke_scope(operator(org), user, scope), as_json)


@app.command("alias")
def add_alias(user: User, alias: str, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Give a person another name, such as slack:U04AB."""
    _show(people.add_alias(operator(org), NewAlias.of(user_id=user, alias=alias)), as_json)


@app.command()
def unalias(alias: str, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Remove an alias."""
    access = operator(org)
    user_id = access_person(access, alias).user_id
    people.remove_alias(access, alias)
    _show(access_person(access, user_id), as_json)


@app.command()
def offboard(
    user: User, yes: YesFlag = False, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """End a membership, its logins, keys and grants. The person's memory is kept."""
    access = operator(org)
    if not yes:
        confirm(f"Offboard {access_person(access, user).user_id}?")
    members.offboard_member(access, user)
    _show(access_person(access, user), as_json)


def _show(person: Person, as_json: bool) -> None:
    if as_json:
        print_json(PersonOut.of_person(person))
    else:
        _print_people([PersonOut.of_person(person)])


def _print_people(everyone: list[PersonOut]) -> None:
    print_table(
        ["User", "Name", "Kind", "Role", "Grants", "Aliases"],
        [(p.user_id, p.name, p.kind, p.role, write_grants(p.scopes), p.aliases) for p in everyone],
        empty="Nobody yet.",
    )
