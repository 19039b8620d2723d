"""`soulkeep user`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from governance.erasure.download import export_person, open_memories
from governance.erasure.mentions import open_mentions, redact_mentions
from governance.erasure.people import erase_person, erase_slice, preview_erasure
from governance.merging.people import merge_people
from governance.merging.schemas import Merge
from governance.schemas import ExportRequest, MentionRedaction, MentionSearch, OpenSearch
from governance.services.keys import create_key
from orgs.access import Access
from orgs.directory_schemas import GroupMapping, GroupOut
from orgs.models import Person, Role
from orgs.oversight_schemas import Pause
from orgs.schemas import (
    BulkInvite,
    BulkReport,
    InviteOut,
    IssuedInvite,
    MemberChange,
    NewAlias,
    NewInvite,
    NewKey,
    NewMember,
    PersonOut,
    ScopeGrant,
    write_grants,
)
from orgs.scopes import Level, parse_grants
from orgs.selectors.access import serving
from orgs.selectors.directory import name_key, visible_groups
from orgs.selectors.invites import visible_invites
from orgs.selectors.jobs import access_job
from orgs.selectors.keys import service_keys_issued_by
from orgs.selectors.people import access_member, access_person, visible_people
from orgs.services import accounts, invites, members, people
from orgs.services.bulk_invites import invite_in_bulk
from orgs.services.directory_groups import map_group
from orgs.services.jobs import Postponed
from orgs.services.people import set_pause
from soulkeep.cli.base import command, fetch, operator, wants_json
from soulkeep.cli.key import show_issued
from soulkeep.cli.options import GrantsOption, SoulsOption, TimeOption, TokenCapOption, YesFlag
from soulkeep.cli.output import report, report_rows, report_table, warn
from soulkeep.lib.errors import Conflict, Invalid, NotFound
from soulkeep.lib.terminal import comma_list, confirm, print_json, print_table, say, working
from soulkeep.lib.uploads import Upload

app = typer.Typer()

User = Annotated[str, typer.Argument(help="A user id, address or alias.")]
Reason = Annotated[str, typer.Option(help="It is kept, and shown to them.")]
Mentioned = Annotated[str | None, typer.Argument(help="Leave it out if they are erased.")]
OtherNames = Annotated[list[str] | None, typer.Option(help="What others call them; repeatable.")]


@command(app)
def add(
    email: str, name: str | None = None, role: Role = Role.MEMBER, scopes: GrantsOption = None
) -> None:
    """Add a member without an invite; `user key` then gives them a key."""
    new = NewMember.of(email=email, name=name, role=role, scopes=parse_grants(scopes))
    _show(members.add_member(operator(), new))


@command(app)
def link(
    user: User,
    reset: Annotated[bool, typer.Option("--reset", help="To choose a new password.")] = False,
) -> None:
    """Make a link that signs a member in to the console. It works once, for a day."""
    url = accounts.operators_link(operator(), user, to_reset=reset)
    report({"url": url}, url)


@command(app, "list")
def list_() -> None:
    """List members and external people."""
    access = operator()
    everyone = [PersonOut.of_person(person) for person in fetch(access, visible_people(access))]
    if wants_json():
        print_json(everyone)
    else:
        _print_people(everyone)


@command(app, "role")
def set_role(user: User, role: Role) -> None:
    """Change a member's role."""
    _show(members.change_member(operator(), user, MemberChange(role=role)))


@command(app)
def grant(user: User, scope: str, level: Level = Level.WRITE) -> None:
    """Give a member a grant on a scope (org:sales) or a subtree (org:sales:*)."""
    new = ScopeGrant.of(scope=scope, level=level)
    _show(members.grant_scope(operator(), user, new))


@command(app)
def revoke(user: User, scope: str) -> None:
    """Take a grant away from a member."""
    _show(members.revoke_scope(operator(), user, scope))


@command(app, "alias")
def add_alias(user: User, alias: str) -> None:
    """Give a person another name, such as slack:U04AB."""
    _show(people.add_alias(operator(), NewAlias.of(user_id=user, alias=alias)))


@command(app)
def unalias(alias: str) -> None:
    """Remove an alias."""
    access = operator()
    user_id = access_person(access, alias).user_id
    people.remove_alias(access, alias)
    _show(access_person(access, user_id))


@command(app)
def merge(
    user: User,
    into: Annotated[str, typer.Argument(help="The person who stays.")],
    apply: Annotated[bool, typer.Option("--apply", help="It cannot be undone.")] = False,
) -> None:
    """Make one person of two: preview it, or with --apply do it."""
    merged = merge_people(operator(), Merge.of(user_id=user, into=into, apply=apply))
    warn(*merged.warnings)
    lines = [
        f"{merged.user_id} {'now has' if apply else 'would get'}: {', '.join(merged.aliases)}.",
        f"Memories: {merged.memories:,}. Keys: {merged.keys}. Holds: {merged.holds}. "
        f"Grants: {write_grants(merged.scopes) or 'none'}.",
        *([] if apply else ["This was a preview; add --apply to merge."]),
    ]
    report(merged, "\n".join(lines))


@command(app)
def groups() -> None:
    """List the groups that have come by SCIM, and what each gives."""
    access = operator()
    found = [GroupOut.of_group(row) for row in fetch(access, visible_groups(access))]
    rows = [(g.name, g.members, g.role, write_grants(g.scopes)) for g in found]
    report_table(found, ["Group", "People", "Role", "Grants"], rows, empty="No groups yet.")


@command(app, "map-group")
def set_mapping(name: str, role: Role | None = None, scopes: GrantsOption = None) -> None:
    """Replace the role and grants that a group gives its members."""
    access = operator()
    found = fetch(access, visible_groups(access).filter(name_key=name_key(name)))
    if not found:
        raise NotFound(f"There is no group {name}; `soulkeep user groups` lists them.")
    mapping = GroupMapping.of(role=role and role.value, scopes=parse_grants(scopes))
    mapped = GroupOut.of_group(map_group(access, found[0].id, mapping))
    report(mapped, f"Saved what {mapped.name} gives. People in it: {mapped.members:,}.")


@command(app)
def offboard(user: User, yes: YesFlag = False) -> None:
    """End a membership, its logins, keys and grants. The person's memory is kept."""
    access = operator()
    if not yes:
        confirm(f"Offboard {access_person(access, user).user_id}?")
    members.offboard_member(access, user)
    for key in service_keys_issued_by(access, access_person(access, user)):
        warn(f"They issued the service key {key.name} ({key.id}); rotate or revoke it.")
    _show(access_person(access, user))


@command(app)
def key(
    user: User,
    name: str = "Issued by the operator",
    scopes: GrantsOption = None,
    souls: SoulsOption = None,
    expires_at: TimeOption = None,
    daily_tokens: TokenCapOption = None,
) -> None:
    """Issue a key to a member; --scopes and --souls limit it to less than they may do."""
    new = NewKey.of(
        name=name,
        kind="member",
        scopes=parse_grants(scopes),
        souls=comma_list(souls),
        expires_at=expires_at,
        daily_tokens=daily_tokens,
    )
    access = operator()
    show_issued(create_key(serving(access, access_member(access, user)), new))


@command(app)
def invite(
    email: Annotated[str | None, typer.Argument()] = None,
    name: str | None = None,
    role: Role = Role.MEMBER,
    scopes: GrantsOption = None,
    file: Annotated[Path | None, typer.Option(help="A CSV or XLSX list, to preview.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="Such as email=C; repeatable.")] = None,
    team: Annotated[list[str] | None, typer.Option(help="Such as Help=org:support:*.")] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Send the list's invites.")] = False,
) -> None:
    """Invite an address, or a list of them; --role and --scopes fill in a list's blanks."""
    if (email is None) == (file is None):
        raise Invalid("Give either an address or --file.")
    if file:
        columns, teams = (
            dict(pair.partition("=")[::2] for pair in pairs or []) for pairs in (column, team)
        )
        bulk = BulkInvite.of(role=role, scopes=scopes, columns=columns, teams=teams, apply=apply)
        _show_report(invite_in_bulk(operator(), bulk, Upload.of_path(file)))
    else:
        new = NewInvite.of(email=email, name=name, role=role, scopes=parse_grants(scopes))
        _show_issued(invites.invite_member(operator(), new).described())


@command(app, "invites")
def list_invites() -> None:
    """List the invites that have not been accepted."""
    access = operator()
    found = [InviteOut.of_invite(row) for row in fetch(access, visible_invites(access))]
    report_table(
        found,
        ["Address", "Role", "Grants", "Mailed", "Expires"],
        [(i.email, i.role, write_grants(i.scopes), i.mailed_at, i.expires_at) for i in found],
        empty="No open invites.",
    )


@command(app)
def resend(email: str) -> None:
    """Give an invite a new link and a new week."""
    access = operator()
    _show_issued(invites.resend_invite(access, _invite_of(access, email)).described())


@command(app)
def uninvite(email: str) -> None:
    """Revoke an invite."""
    access = operator()
    invites.revoke_invite(access, invite_id := _invite_of(access, email))
    report({"id": invite_id}, f"Revoked the invite of {email}.")


@command(app)
def erase(
    user: User,
    redact: Annotated[
        bool, typer.Option("--redact-mentions", help="Also redact what others said of them.")
    ] = False,
    yes: YesFlag = False,
) -> None:
    """Erase a person from every soul, for good."""
    access = operator()
    if not yes:
        going = preview_erasure(access, user)
        counts = ", ".join(
            f"{k}: {n:,}" for k, n in {"memories": going.count, **going.also}.items()
        )
        confirm(f"Erase {access_person(access, user).user_id} for good ({counts})?")
    job = erase_person(access, user, redact_mentions=redact)
    try:
        with working("Erasing…"):  # Here, so that it needs no worker; one may help.
            while erase_slice(access, job.subject_id):
                continue
    except Postponed as hold:
        raise Conflict(str(hold)) from None
    result = access_job(access, job.id).result or {}
    mentions = result["mentions"]
    lines = [
        f"Erased. Memories: {result['memories']:,}. Receipt: {result['receipt']['id']}",
        *(f"{kind.capitalize()}: {count:,}." for kind, count in result.get("also", {}).items()),
        *([f"Sentences redacted: {result['redacted']:,}."] if "redacted" in result else []),
        f"Their keys are destroyed: from {result['copies_unreadable_from']}, no backup opens "
        "their memory.",
        f"Still named in others' personal memories: {mentions['in_personal_memories']}; "
        f"in shared ones: {mentions['in_shared_memories']}.",
        *(f"  soulkeep soul forget {m['soul']} --id {m['id']}" for m in mentions["shared"]),
    ]
    if mentions["in_personal_memories"]:
        lines.append("To see or redact those: soulkeep user mentions --name NAME --reason WHY")
    report(result, "\n".join(lines))


@command(app)
def export(
    user: User,
    reason: Reason,
    mentions: Annotated[bool, typer.Option("--mentions", help="And what others said.")] = False,
) -> None:
    """Print all that is held about a person, as JSON."""
    asked = ExportRequest.of(user_id=user, reason=reason, mentions=mentions)
    for part in export_person(operator(), asked):
        sys.stdout.buffer.write(part)


@command(app, "open")
def open_(user: User, reason: Reason, query: str = "") -> None:
    """Show up to 200 of a person's memories, across souls."""
    found = open_memories(operator(), OpenSearch.of(user_id=user, reason=reason, query=query))
    columns = {"Id": "id", "Memory": "content", "State": "state", "When": "occurred_at"}
    report_rows(found.memories, columns, empty="No memories.")


@command(app, "mentions")
def show_mentions(
    reason: Annotated[str, typer.Option(help="Those whose words you see are shown it.")],
    user: Mentioned = None,
    name: OtherNames = None,
) -> None:
    """Show just the sentences that name a person, in anyone else's memory."""
    found = open_mentions(operator(), MentionSearch.of(user_id=user, names=name, reason=reason))
    columns = {"Id": "id", "Sentence": "sentence", "Space": "space", "On hold": "is_held"}
    report_rows(found.mentions, columns, empty=f"No sentence has {' or '.join(found.names)}.")


@command(app, "redact")
def redact_(
    user: Mentioned = None,
    name: OtherNames = None,
    ids: Annotated[list[str] | None, typer.Option("--id", help="Only this; repeatable.")] = None,
    yes: YesFlag = False,
) -> None:
    """Redact the sentences that `mentions` shows, for good."""
    asked = MentionRedaction.of(user_id=user, names=name, ids=ids or None)
    if not yes:
        confirm(f"Redact {'those' if ids else 'all'} sentences that name them, for good?")
    done = redact_mentions(operator(), asked)
    told = f"Sentences redacted: {done.sentences:,}. Memories erased with them: {done.erased:,}."
    report(done, f"{told} Receipt: {done.receipt.id}" if done.receipt else "Nothing names them.")


@command(app)
def pause(
    user: User,
    resume: Annotated[bool, typer.Option("--resume", help="Start remembering again.")] = False,
) -> None:
    """Stop remembering anything new about a person."""
    asked = Pause.of(user_id=user, paused=not resume)
    set_pause(operator(), asked)
    report(asked, "Resumed." if resume else "Paused.")


def _show(person: Person) -> None:
    if wants_json():
        print_json(PersonOut.of_person(person))
    else:
        _print_people([PersonOut.of_person(person)])


def _print_people(everyone: list[PersonOut]) -> None:
    print_table(
        ["User", "Name", "Kind", "Role", "Grants", "Aliases"],
        [(p.user_id, p.name, p.kind, p.role, write_grants(p.scopes), p.aliases) for p in everyone],
        empty="Nobody yet.",
    )


def _invite_of(access: Access, email: str) -> UUID:
    for found in fetch(access, visible_invites(access).filter(email=email.strip().lower())):
        return found.id
    raise NotFound(f"{email} has no open invite.")


def _show_issued(issued: IssuedInvite) -> None:
    warn(*issued.warnings)
    if wants_json():
        print_json(issued)
        return
    action = "Mail is queued for" if issued.mail_queued else "Send this link to"
    say(f"{action} {issued.email}. The link works once, until {issued.expires_at:%d %B}.")
    say(issued.url)


def _show_report(report: BulkReport) -> None:
    warn(*report.warnings)
    if wants_json():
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
