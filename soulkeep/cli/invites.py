"""The `soulkeep user` verbs for invites."""

from collections import Counter
from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from orgs.access import Access
from orgs.models import Role
from orgs.schemas import BulkInvite, BulkReport, InviteOut, IssuedInvite, NewInvite, write_grants
from orgs.scopes import parse_grants
from orgs.selectors.invites import visible_invites
from orgs.services import invites
from orgs.services.bulk_invites import invite_in_bulk
from soulkeep.cli.base import GrantsOption, OrgOption, fetch, operator
from soulkeep.lib.errors import Invalid, NotFound
from soulkeep.lib.terminal import JsonFlag, note, print_json, print_table, say
from soulkeep.lib.uploads import Upload

app = typer.Typer()


@app.command()
def invite(
    email: Annotated[str | None, typer.Argument()] = None,
    name: str | None = None,
    role: Role = Role.MEMBER,
    scopes: GrantsOption = None,
    file: Annotated[Path | None, typer.Option(help="A CSV or XLSX list, to preview.")] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Send the list's invites.")] = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Invite an address, or a list of them; --role and --scopes fill in a list's blanks."""
    if (email is None) == (file is None):
        raise Invalid("Give either an address or --file.")
    if file:
        bulk = BulkInvite.of(role=role, scopes=scopes, apply=apply)
        _show_report(invite_in_bulk(operator(org), bulk, Upload.of_path(file)), as_json)
    else:
        new = NewInvite.of(email=email, name=name, role=role, scopes=parse_grants(scopes))
        _show_issued(invites.invite_member(operator(org), new).described(), as_json)


@app.command("invites")
def list_(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """List the invites that have not been accepted."""
    access = operator(org)
    found = [InviteOut.of_invite(row) for row in fetch(access, visible_invites(access))]
    if as_json:
        print_json(found)
        return
    print_table(
        ["Address", "Role", "Grants", "Mailed", "Expires"],
        [(i.email, i.role, write_grants(i.scopes), i.mailed_at, i.expires_at) for i in found],
        empty="No open invites.",
    )


@app.command()
def resend(email: str, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Give an invite a new link and a new week."""
    access = operator(org)
    _show_issued(invites.resend_invite(access, _invite_of(access, email)).described(), as_json)


@app.command()
def uninvite(email: str, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Revoke an invite."""
    access = operator(org)
    invites.revoke_invite(access, invite_id := _invite_of(access, email))
    if as_json:
        print_json({"id": invite_id})
    else:
        say(f"Revoked the invite of {email}.")


def _invite_of(access: Access, email: str) -> UUID:
    for found in fetch(access, visible_invites(access).filter(email=email.strip().lower())):
        return found.id
    raise NotFound(f"{email} has no open invite.")


def _show_issued(issued: IssuedInvite, as_json: bool) -> None:
    _warn(issued.warnings)
    if as_json:
        print_json(issued)
        return
    action = "Mail is queued for" if issued.mail_queued else "Send this link to"
    say(f"{action} {issued.email}. The link works once, until {issued.expires_at:%d %B}.")
    say(issued.url)


def _show_report(report: BulkReport, as_json: bool) -> None:
    _warn(report.warnings)
    if as_json:
        print_json(report)
        return
    print_table(
        ["Row", "Address", "Name", "Role", "Grants", "Fate", "Why"],
        [
            (r.row, r.email, r.name, r.role, write_grants(r.scopes), r.fate, r.reason)
            for r in report.rows
        ],
        empty="",
    )
    for address, url in (report.urls or {}).items() if not report.mail_queued else ():
        say(f"{address} {url}")
    fates = Counter(row.fate for row in report.rows)
    done = "invited" if report.applied else "to invite"
    say(f"{fates['invite']} {done}, {fates['skip']} skipped, {fates['error']} with errors.")
    if not report.applied:
        say("This was a preview; add --apply to send.")


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        note(warning, style="yellow")
