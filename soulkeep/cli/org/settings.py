"""Creating an org; its settings, policy and quotas."""

from pathlib import Path
from typing import Annotated, Any

import typer
from django.conf import settings

from governance.selectors.orgs import NO_FLEET, backlog, fleet_names, load_fleet, org_status
from governance.selectors.usage import Use, org_usage
from governance.services.founding import Founded, found_org
from governance.services.orgs import change_org
from governance.services.policy import change_policy
from orgs.access import Access
from orgs.policy import Policy, Retention
from orgs.schemas import NewOrg, OrgChange
from orgs.selectors.orgs import all_orgs
from orgs.services.accounts import operators_link
from orgs.services.quotas import set_quota
from soulkeep.cli.base import command, operator, wants_json
from soulkeep.cli.options import DataDirOption
from soulkeep.cli.org import app
from soulkeep.cli.output import labelled, report_panel, report_table, warn
from soulkeep.lib.documents import load_file
from soulkeep.lib.errors import Invalid
from soulkeep.lib.terminal import (
    ask,
    comma_list,
    note,
    pointless_option,
    print_json,
    print_panel,
    say,
)

QUESTIONS = {
    "name": "Org name",
    "purpose": "Purpose",
    "values": "Values, comma-separated",
    "founder_name": "Founder's name",
    "founder_email": "Founder's email",
    "scopes": "Scopes, such as org:sales,org:ops",
    "fleet": f"Starter fleet ({', '.join(fleet_names())} or {NO_FLEET})",
}
MostOption = Annotated[str | None, typer.Option(metavar="N|none", help="`none` lifts it.")]


@command(app, on_org=False)
def init(
    org_name: str | None = None,
    purpose: Annotated[str | None, typer.Option(help="What the org is for.")] = None,
    values: Annotated[str | None, typer.Option(help="Comma-separated.")] = None,
    founder_name: str | None = None,
    founder_email: Annotated[str | None, typer.Option(help="Becomes the first owner.")] = None,
    scopes: Annotated[str | None, typer.Option(help="Such as org:sales,org:ops.")] = None,
    fleet: Annotated[str | None, typer.Option(help="sales, support, solo or skip.")] = None,
    time_zone: Annotated[str, typer.Option(help="For times that have no offset.")] = "UTC",
    language: Annotated[str, typer.Option(help="For stemming; or none.")] = "english",
    non_interactive: Annotated[
        bool, typer.Option("--non-interactive", help="Ask nothing.")
    ] = False,
    data_dir: DataDirOption = None,
    users_dir: Annotated[
        str | None, pointless_option("--users-dir", instead="see members with `soulkeep user list`")
    ] = None,
    force: Annotated[
        bool, pointless_option("--force", instead="orgs live side by side, so use a new --org-name")
    ] = False,
) -> None:
    """Create an org with its root soul, signing key, founder, scopes and starter fleet."""
    if non_interactive and not org_name:
        raise Invalid("--non-interactive needs --org-name.")
    fields = {
        "name": org_name,
        "purpose": purpose,
        "values": comma_list(values),
        "founder_email": founder_email,
        "founder_name": founder_name,
        "scopes": comma_list(scopes),
        "fleet": fleet,
        "time_zone": time_zone,
        "language": language,
    }
    if not non_interactive:
        fields |= {field: _ask_for(field) for field in QUESTIONS if fields[field] is None}
    new = NewOrg.parse(fields)
    founded = found_org(new)
    link = new.founder_email and operators_link(Access.operator(founded.org), new.founder_email)
    _show_founded(founded, link)


@command(app)
def status(data_dir: DataDirOption = None) -> None:
    """Show an org's identity, journal and size."""
    access = operator()
    found, waiting = org_status(access), backlog(access)
    facts = {
        "Purpose": found.purpose,
        "Values": found.values,
        "Root DID": found.root_did,
        "Public key": found.public_key,
        "Created": found.created_at,
        "Events": found.event_count,
        "Journal head": found.journal_head,
        "Members": found.user_count,
        "Souls": found.agent_count,
        "Scopes": found.scopes,
        "Time zone": found.time_zone,
        "Language": found.language,
        "Memories to embed": waiting.memories_unembedded,
        "Memories to index": waiting.memories_unindexed,
    }
    report_panel(
        {**found.model_dump(), **waiting.model_dump(), "data_dir": settings.HOME},
        found.org_name,
        facts,
    )


@command(app)
def configure(
    time_zone: Annotated[str | None, typer.Option(help="Such as Europe/Lisbon.")] = None,
    language: Annotated[str | None, typer.Option(help="For stemming; or none.")] = None,
) -> None:
    """Set the org's time zone or language. A new language indexes every memory again."""
    change_org(operator(), OrgChange.of(time_zone=time_zone, language=language))
    status()


@command(app, "list", on_org=False)
def list_() -> None:
    """List the orgs on this server."""
    found = [org_status(Access.operator(org)) for org in all_orgs()]
    report_table(
        found,
        ["Org", "Name", "Members", "Souls", "Created"],
        [(o.org, o.org_name, o.user_count, o.agent_count, o.created_at) for o in found],
        empty="No orgs yet; create one with `soulkeep org init`.",
    )


def _rules_in(path: Path) -> list[Retention]:
    """A blank would stand for the default, which is to erase, and in every layer."""
    rules = load_file(path, allows_blanks=False)
    if not isinstance(rules, list):
        raise Invalid(f"{path} must hold a list of rules; `[]` removes them all.")
    return Policy.read({"retention": rules}).retention


@command(app)
def policy(
    separate_approver: Annotated[
        bool | None, typer.Option("--separate-approver/--any-approver")
    ] = None,
    review_scopes: Annotated[str | None, typer.Option(help="Writes to these wait.")] = None,
    secrets: Annotated[str | None, typer.Option(help="refuse, redact or allow.")] = None,
    retention: Annotated[Path | None, typer.Option(help="A YAML or JSON list of rules.")] = None,
    read_log_days: int | None = None,
    infer_emotion: Annotated[bool | None, typer.Option(help="Read feeling from exchanges.")] = None,
    notice: Annotated[str | None, typer.Option(help="Shown in My memory.")] = None,
    clients: Annotated[str | None, typer.Option(help="By OAuth: any, listed or none.")] = None,
    allowed_clients: Annotated[str | None, typer.Option(help="Hosts, such as claude.ai.")] = None,
) -> None:
    """Show the org's policy, after setting whatever is given."""
    change = Policy.of(
        separate_approver=separate_approver,
        review_scopes=comma_list(review_scopes),
        secrets=secrets,
        retention=_rules_in(retention) if retention else None,
        read_log_days=read_log_days,
        infer_emotion=infer_emotion,
        notice=notice,
        clients=clients,
        allowed_clients=comma_list(allowed_clients),
    )
    current, proposal = change_policy(operator(), change)
    report_panel(current, "Policy", labelled(current))
    if proposal:
        warn(f"Ending the separate approver waits for that approver, as proposal {proposal.id}.")


@command(app)
def quota(
    memories: MostOption = None,
    souls: MostOption = None,
    people: MostOption = None,
    media_bytes: MostOption = None,
    requests_per_minute: MostOption = None,
) -> None:
    """Show the org's quotas, after setting any that are given. Lowering one deletes nothing."""
    given = {
        "memories": memories,
        "souls": souls,
        "people": people,
        "media_bytes": media_bytes,
        "requests_per_minute": requests_per_minute,
    }
    change = {name: _most(name, text) for name, text in given.items() if text is not None}
    access = operator()
    now = set_quota(access, change)
    shown = {name.replace("_", " "): "none" if most is None else f"{most:,}" for name, most in now}
    report_panel(now, f"Quotas of {access.org.name}", shown)


@command(app)
def usage(every_org: Annotated[bool, typer.Option("--all", help="Of every org.")] = False) -> None:
    """Show what the org holds and asks, beside its quotas."""
    accesses = map(Access.operator, all_orgs()) if every_org else [operator()]
    found = [org_usage(access) for access in accesses]
    rows = [[each.org, *map(_in_words, each.uses.values())] for each in found]
    report_table(
        found if every_org else found[0],
        ["Org", *(found[0].uses if found else [])],
        rows,
        empty="There is no org yet.",
    )


def _ask_for(field: str) -> Any:
    """Ask until the answer is valid, so that one slip does not cost all the others."""
    while True:
        text = ask(QUESTIONS[field], default=None if field == "name" else "") or None
        answer = comma_list(text) if field in {"values", "scopes"} else text
        try:
            trial = NewOrg.parse({"name": "Trial", "founder_email": "a@b.example", field: answer})
            load_fleet(trial.fleet)
        except Invalid as error:
            note(error.errors[0].message, style="red")
        else:
            return answer


def _show_founded(founded: Founded, link: str | None) -> None:
    org, api_key, fleet = founded
    if wants_json():
        souls = [{"id": soul.id, "did": soul.did, "name": soul.name} for soul in fleet]
        identity = {"org": org.slug, "id": org.id, "root_did": org.root_did}
        print_json({**identity, "api_key": api_key, "souls": souls, "sign_in_url": link})
        return
    print_panel(org.name, {"Org": org.slug, "Root DID": org.root_did, "Souls": fleet})
    if api_key:
        say("The founder's API key. Copy it now: it is not shown again.")
        say(api_key)
        say("Their link to the console. It works once, for a day.")
        say(link)
    else:
        say("It has no members yet; add one with `soulkeep user add EMAIL --role owner`.")


def _most(name: str, text: str) -> str | None:
    if text.lower() == "none":
        return None
    if not (text.isascii() and text.isdigit()):
        raise Invalid.field(f"--{name.replace('_', '-')}", "Must be a whole number, or `none`.")
    return text


def _in_words(use: Use) -> str:
    used = "unknown" if use.used is None else f"{use.used:,}"
    return used if use.quota is None else f"{used} of {use.quota:,}"
