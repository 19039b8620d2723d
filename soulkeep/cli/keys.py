"""`soulkeep key`, but for `create`, which names souls and so lives in `governance`."""

from typing import Annotated
from uuid import UUID

import typer

from orgs.schemas import IssuedKey, KeyOut, KeyRotation, write_grants
from orgs.selectors.keys import access_key, visible_keys
from orgs.services import keys
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.lib.terminal import JsonFlag, note, print_json, print_table, say

app = typer.Typer()

ExpiryOption = Annotated[str | None, typer.Option(help="An ISO 8601 time.")]


@app.command("list")
def list_(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """List member and service keys."""
    access = operator(org)
    found = [KeyOut.of_key(key) for key in fetch(access, visible_keys(access))]
    if as_json:
        print_json(found)
        return
    print_table(
        ["Id", "Name", "Holder", "Ends in", "Grants", "Status", "Expires"],
        [
            (
                k.id,
                k.name,
                k.user_id or k.kind,
                k.hint,
                write_grants(k.scopes),
                k.status,
                k.expires_at,
            )
            for k in found
        ],
        empty="No keys yet.",
    )


@app.command()
def rotate(
    key_id: UUID,
    overlap_seconds: Annotated[
        int | None, typer.Option(help="How long the old key keeps working; a day by default.")
    ] = None,
    expires_at: ExpiryOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Issue a key with the same powers, and let the old one run out."""
    rotation = KeyRotation.of(overlap_seconds=overlap_seconds, expires_at=expires_at)
    show_issued(keys.rotate_key(operator(org), key_id, rotation), as_json)


@app.command()
def revoke(key_id: UUID, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Stop a key from working, at once."""
    access = operator(org)
    keys.revoke_key(access, key_id)
    key = KeyOut.of_key(access_key(access, key_id))
    if as_json:
        print_json(key)
    else:
        say(f"Revoked {key.name}.")


def show_issued(issued: keys.Issued, as_json: bool) -> None:
    if as_json:
        print_json(IssuedKey.of_key(issued.key, key=issued.token))
    else:
        note(f"Key {issued.key.id}. Copy it now: it is not shown again.")
        say(issued.token)
