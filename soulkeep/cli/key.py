"""`soulkeep key`."""

from typing import Annotated
from uuid import UUID

import typer

from governance.services.keys import create_key
from orgs.connection_schemas import ConnectionOut
from orgs.schemas import IssuedKey, KeyOut, KeyRotation, NewKey, write_grants
from orgs.scopes import parse_grants
from orgs.selectors.connections import visible_connections
from orgs.selectors.keys import access_key, visible_keys
from orgs.services import keys
from orgs.services.connections import revoke_connection
from soulkeep.cli.base import command, fetch, operator, wants_json
from soulkeep.cli.options import GrantsOption, SoulsOption, TimeOption, TokenCapOption
from soulkeep.cli.output import report, report_table
from soulkeep.lib.terminal import comma_list, note, print_json, say

app = typer.Typer()


@command(app)
def create(
    name: str,
    scopes: GrantsOption = None,
    outsider_scopes: Annotated[
        str | None, typer.Option(help="What it may read while it serves an external person.")
    ] = None,
    members: Annotated[bool, typer.Option("--members", help="Let it act for members.")] = False,
    souls: SoulsOption = None,
    expires_at: TimeOption = None,
    daily_tokens: TokenCapOption = None,
    scim: Annotated[bool, typer.Option("--scim", help="For an identity provider.")] = False,
) -> None:
    """Issue a service key, for an agent. `soulkeep user key` issues a member's."""
    new = NewKey.of(
        name=name,
        kind="scim" if scim else "service",
        scopes=parse_grants(scopes),
        outsider_scopes=parse_grants(outsider_scopes),
        members=members,
        souls=comma_list(souls),
        expires_at=expires_at,
        daily_tokens=daily_tokens,
    )
    show_issued(create_key(operator(), new))


@command(app, "list")
def list_() -> None:
    """List member and service keys."""
    access = operator()
    found = [KeyOut.of_key(key) for key in fetch(access, visible_keys(access))]
    columns = ["Id", "Name", "Holder", "Ends in", "Grants", "Tokens a day", "Status", "Expires"]
    rows = [
        (
            k.id,
            k.name,
            k.user_id or k.kind,
            k.hint,
            write_grants(k.scopes),
            k.daily_tokens,
            k.status,
            k.expires_at,
        )
        for k in found
    ]
    report_table(found, columns, rows, empty="No keys yet.")


@command(app)
def rotate(
    key_id: UUID,
    overlap_seconds: Annotated[
        int | None, typer.Option(help="How long the old key keeps working; a day by default.")
    ] = None,
    expires_at: TimeOption = None,
) -> None:
    """Issue a key with the same powers, and let the old one run out."""
    rotation = KeyRotation.of(overlap_seconds=overlap_seconds, expires_at=expires_at)
    show_issued(keys.rotate_key(operator(), key_id, rotation))


@command(app)
def revoke(key_id: UUID) -> None:
    """Stop a key from working, at once."""
    access = operator()
    keys.revoke_key(access, key_id)
    key = KeyOut.of_key(access_key(access, key_id))
    report(key, f"Revoked {key.name}.")


@command(app)
def connections() -> None:
    """The clients that members have connected by OAuth."""
    access = operator()
    found = [ConnectionOut.of_connection(c) for c in fetch(access, visible_connections(access))]
    rows = [(c.id, c.client_name, c.returns_to, c.user_id, c.level) for c in found]
    report_table(found, ["Id", "Client", "At", "Member", "May"], rows, empty="None.")


@command(app)
def disconnect(connection_id: UUID) -> None:
    """End a member's OAuth connection, at once."""
    ended = ConnectionOut.of_connection(revoke_connection(operator(), connection_id))
    report(ended, f"Disconnected {ended.client_name}.")


def show_issued(issued: keys.Issued) -> None:
    if wants_json():
        print_json(IssuedKey.of_key(issued.key, key=issued.token))
    else:
        note(f"Key {issued.key.id}. Copy it now: it is not shown again.")
        say(issued.token)
