"""`soulkeep org`."""

from typing import Annotated, Any

import typer
from django.conf import settings

from governance.selectors.orgs import NO_FLEET, backlog, fleet_names, load_fleet, org_status
from governance.services.founding import Founded, found_org
from governance.services.orgs import change_org
from orgs.access import Access
from orgs.schemas import NewOrg, OrgChange
from orgs.selectors.orgs import all_orgs
from orgs.services.accounts import operators_link
from soulkeep.cli.base import OrgOption, operator
from soulkeep.lib.errors import Invalid
from soulkeep.lib.terminal import (
    JsonFlag,
    ask,
    comma_list,
    note,
    pointless_option,
    print_json,
    print_panel,
    print_table,
    say,
)

app = typer.Typer()

QUESTIONS = {
    "name": "Org name",
    "purpose": "Purpose",
    "values": "Values, comma-separated",
    "founder_name": "Founder's name",
    "founder_email": "Founder's email",
    "scopes": "Scopes, such as org:sales,org:ops",
    "fleet": f"Starter fleet ({', '.join(fleet_names())} or {NO_FLEET})",
}

DataDirOption = Annotated[
    str | None, pointless_option("--data-dir", instead="use SOULKEEP_HOME, and --org for an org")
]


@app.command()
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
    as_json: JsonFlag = False,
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
    _show_founded(founded, link, as_json)


@app.command()
def status(
    org: OrgOption = None, data_dir: DataDirOption = None, as_json: JsonFlag = False
) -> None:
    """Show an org's identity, journal and size."""
    access = operator(org)
    found, waiting = org_status(access), backlog(access)
    if as_json:
        print_json({**found.model_dump(), **waiting.model_dump(), "data_dir": settings.HOME})
        return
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
    print_panel(found.org_name, facts)


@app.command()
def configure(
    time_zone: Annotated[str | None, typer.Option(help="Such as Europe/Lisbon.")] = None,
    language: Annotated[str | None, typer.Option(help="For stemming; or none.")] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Set the org's time zone or language. A new language indexes every memory again."""
    change_org(operator(org), OrgChange.of(time_zone=time_zone, language=language))
    status(org, as_json=as_json)


@app.command("list")
def list_(as_json: JsonFlag = False) -> None:
    """List the orgs on this server."""
    found = [org_status(Access.operator(org)) for org in all_orgs()]
    if as_json:
        print_json(found)
        return
    print_table(
        ["Org", "Name", "Members", "Souls", "Created"],
        [(o.org, o.org_name, o.user_count, o.agent_count, o.created_at) for o in found],
        empty="No orgs yet; create one with `soulkeep org init`.",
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


def _show_founded(founded: Founded, link: str | None, as_json: bool) -> None:
    org, api_key, fleet = founded
    if as_json:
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
