"""Inviting a whole list. A preview and the real thing judge each row in the same way."""

from typing import Literal

from orgs.access import Access
from orgs.models import Role
from orgs.roster import Entry, Roster, read_roster, read_roster_text
from orgs.schemas import BulkInvite, BulkReport, GrantOut, NewInvite, RowFate
from orgs.scopes import parse_grants
from orgs.selectors.access import as_grants
from orgs.selectors.invites import require_inviter
from orgs.services import mail
from orgs.services.invites import Inviting
from orgs.services.scopes import highest_levels
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict, Invalid, Refusal
from soulkeep.lib.uploads import Upload

Fate = tuple[Literal["invite", "skip", "error"], str]


def invite_in_bulk(access: Access, bulk: BulkInvite, upload: Upload | None) -> BulkReport:
    require_inviter(access)
    if upload and not bulk.text:
        roster = read_roster(upload)
    elif bulk.text and not upload:
        roster = read_roster_text(bulk.text)
    else:
        raise Invalid("Give either a file or pasted text.")
    return invite_roster(access, bulk, roster)


def invite_roster(access: Access, bulk: BulkInvite, roster: Roster) -> BulkReport:
    """With `apply`, invite the rows that can be. The others change nothing."""
    parsed = [_parse(entry, bulk) for entry in roster.entries]
    rows, chosen = [], []
    firsts: dict[str, tuple[int, NewInvite]] = {}
    with org_transaction(access.org.id):
        inviting = Inviting(access, [new for new in parsed if isinstance(new, NewInvite)])
        for entry, new in zip(roster.entries, parsed, strict=True):
            if isinstance(new, str):
                rows.append(_row(entry, None, ("error", new)))
                continue
            fate = _as_repeat(new, *firsts[new.email]) if new.email in firsts else None
            rows.append(_row(entry, new, fate or _judge(inviting, new)))
            if rows[-1].fate != "error":
                firsts.setdefault(new.email, (entry.row, new))
            if rows[-1].fate == "invite":
                chosen.append(new)
        made = inviting.make(chosen) if bulk.apply else []
    ignored = ", ".join(roster.ignored_columns)
    return BulkReport(
        applied=bulk.apply,
        rows=rows,
        urls={invitation.invite.email: invitation.url for invitation in made},
        mail_queued=bool(made) and mail.is_configured(),
        warnings=mail.link_warnings()
        + [f"These columns were not used: {ignored}."] * bool(ignored),
    )


def _parse(entry: Entry, bulk: BulkInvite) -> NewInvite | str:
    if entry.fault:
        return entry.fault
    try:
        return NewInvite.of(
            email=entry.email,
            name=entry.name or None,
            role=entry.role or bulk.role,
            scopes=parse_grants(entry.scopes) or bulk.scopes,
        )
    except Invalid as error:
        field, message = error.errors[0]
        if field == "role":
            message = (
                f"Must be one of {', '.join(Role)}. If these are job titles, rename the column."
            )
        return f"{field.partition('[')[0].capitalize()}: {message}"


def _as_repeat(new: NewInvite, row: int, first: NewInvite) -> Fate:
    if (new.role, highest_levels(new.scopes)) == (first.role, highest_levels(first.scopes)):
        return "skip", f"Repeats row {row}."
    return "error", f"Row {row} has this address with another role or other scopes, and stands."


def _judge(inviting: Inviting, new: NewInvite) -> Fate:
    try:
        inviting.check(new)
    except Conflict as conflict:
        return "skip", conflict.detail
    except Refusal as refusal:
        return "error", refusal.errors[0].message if refusal.errors else refusal.detail
    earlier = inviting.open.get(new.email)
    if earlier is None:
        return "invite", ""
    promised = (earlier.role, as_grants(earlier.grants.all()).levels)
    if earlier.is_expired or promised != (new.role, highest_levels(new.scopes)):
        return "invite", "Replaces an earlier invite."
    return "skip", "Already invited."


def _row(entry: Entry, new: NewInvite | None, fate: Fate) -> RowFate:
    return RowFate(
        row=entry.row,
        email=entry.email,
        name=entry.name,
        role=new.role if new else entry.role,
        scopes=[GrantOut.of(grant) for grant in new.scopes] if new else [],
        fate=fate[0],
        reason=fate[1],
    )
