"""The commands that issue keys."""

from typing import Annotated

import typer

from governance.services.keys import create_key
from orgs.schemas import NewKey
from orgs.scopes import parse_grants
from orgs.selectors.access import serving
from orgs.selectors.people import access_member
from soulkeep.cli.base import GrantsOption, OrgOption, operator
from soulkeep.cli.keys import ExpiryOption, show_issued
from soulkeep.cli.users import User
from soulkeep.lib.terminal import JsonFlag, comma_list

key_app = typer.Typer()
user_app = typer.Typer()

SoulsOption = Annotated[str | None, typer.Option(help="Confine it to these comma-separated souls.")]


@key_app.command()
def create(
    name: str,
    scopes: GrantsOption = None,
    outsider_scopes: Annotated[
        str | None, typer.Option(help="What it may read while it serves an external person.")
    ] = None,
    members: Annotated[bool, typer.Option("--members", help="Let it act for members.")] = False,
    souls: SoulsOption = None,
    expires_at: ExpiryOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Issue a service key, for an agent. `soulkeep user key` issues a member's."""
    new = NewKey.of(
        name=name,
        kind="service",
        scopes=parse_grants(scopes),
        outsider_scopes=parse_grants(outsider_scopes),
        members=members,
        souls=comma_list(souls),
        expires_at=expires_at,
    )
    show_issued(create_key(operator(org), new), as_json)


@user_app.command()
def key(
    user: User,
    name: str = "Issued by the operator",
    scopes: GrantsOption = None,
    souls: SoulsOption = None,
    expires_at: ExpiryOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Issue a key to a member; --scopes and --souls limit it to less than they may do."""
    new = NewKey.of(
        name=name,
        kind="member",
        scopes=parse_grants(scopes),
        souls=comma_list(souls),
        expires_at=expires_at,
    )
    access = operator(org)
    show_issued(create_key(serving(access, access_member(access, user)), new), as_json)
