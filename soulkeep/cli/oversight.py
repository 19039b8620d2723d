"""`soulkeep org policy`, `soulkeep hold` and `soulkeep webhook`."""

from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from governance.services.policy import change_policy, place_hold, release_hold
from orgs.oversight_schemas import DeliveryOut, HoldOut, NewHold, NewWebhook, WebhookOut
from orgs.policy import Policy
from orgs.selectors.oversight import deliveries_of, visible_holds, visible_webhooks
from orgs.services import webhooks
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.lib.documents import load_file
from soulkeep.lib.terminal import JsonFlag, comma_list, print_json, print_panel, print_rows, report

org_app, hold_app, webhook_app = typer.Typer(), typer.Typer(), typer.Typer()

LOG_LINES = 100


@org_app.command()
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
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the org's policy, after setting whatever is given."""
    change = Policy.of(
        separate_approver=separate_approver,
        review_scopes=comma_list(review_scopes),
        secrets=secrets,
        retention=load_file(retention) if retention else None,
        read_log_days=read_log_days,
        infer_emotion=infer_emotion,
        notice=notice,
    )
    current = change_policy(operator(org), change)
    if as_json:
        print_json(current)
    else:
        print_panel("Policy", {name.replace("_", " ").capitalize(): v for name, v in current})


@hold_app.command("place")
def place(
    reason: str,
    user: Annotated[str | None, typer.Option(help="Hold this person's memory.")] = None,
    scope: Annotated[str | None, typer.Option(help="Hold this scope's.")] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Stop erasure of a person's memory, a scope's, or with neither the whole org's."""
    hold = place_hold(operator(org), NewHold.of(reason=reason, user_id=user, scope=scope))
    report(HoldOut.of_hold(hold), f"Placed the hold {hold.id}.", as_json)


@hold_app.command("list")
def list_holds(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """List the holds in force."""
    access = operator(org)
    found = [HoldOut.of_hold(hold) for hold in fetch(access, visible_holds(access))]
    columns = {"Id": "id", "Person": "user_id", "Scope": "scope", "Reason": "reason"}
    print_rows(found, columns, as_json, empty="No holds.")


@hold_app.command()
def release(hold_id: UUID, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """End a hold."""
    release_hold(operator(org), hold_id)
    report({"id": hold_id}, "Released.", as_json)


@webhook_app.command()
def add(
    url: str,
    events: Annotated[str | None, typer.Option(help="Prefixes, such as review.,user.")] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Post journal events to an address."""
    added = webhooks.add_webhook(operator(org), NewWebhook.of(url=url, events=comma_list(events)))
    report(added, f"Added {added.id}. Its secret is not shown again:\n{added.secret}", as_json)


@webhook_app.command("list")
def list_webhooks(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """List the org's webhooks."""
    access = operator(org)
    found = [WebhookOut.of(webhook) for webhook in fetch(access, visible_webhooks(access))]
    print_rows(found, {"Id": "id", "Address": "url", "Events": "events"}, as_json, empty="None.")


@webhook_app.command()
def log(webhook_id: UUID, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Show the latest deliveries."""
    access = operator(org)
    latest = fetch(access, deliveries_of(access, webhook_id)[:LOG_LINES])
    columns = {"Id": "id", "Event": "event", "Status": "status", "Outcome": "outcome"}
    print_rows(list(map(DeliveryOut.of_delivery, latest)), columns, as_json, empty="None yet.")


@webhook_app.command()
def retry(
    webhook_id: UUID, delivery_id: UUID, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Send a delivery again."""
    webhooks.redeliver(operator(org), webhook_id, delivery_id)
    report({"id": delivery_id}, "Queued.", as_json)


@webhook_app.command()
def remove(webhook_id: UUID, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Remove a webhook and its log."""
    webhooks.remove_webhook(operator(org), webhook_id)
    report({"id": webhook_id}, "Removed.", as_json)
