"""`soulkeep webhook`."""

from typing import Annotated
from uuid import UUID

import typer

from orgs.oversight_schemas import DeliveryOut, NewWebhook, WebhookOut
from orgs.selectors.oversight import deliveries_of, visible_webhooks
from orgs.services import webhooks
from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.output import report, report_rows
from soulkeep.lib.terminal import comma_list

app = typer.Typer()

LOG_LINES = 100


@command(app)
def add(
    url: str,
    events: Annotated[str | None, typer.Option(help="Prefixes, such as review.,user.")] = None,
) -> None:
    """Post journal events to an address."""
    added = webhooks.add_webhook(operator(), NewWebhook.of(url=url, events=comma_list(events)))
    report(added, f"Added {added.id}. Its secret is not shown again:\n{added.secret}")


@command(app, "list")
def list_webhooks() -> None:
    """List the org's webhooks."""
    access = operator()
    found = [WebhookOut.of(webhook) for webhook in fetch(access, visible_webhooks(access))]
    columns = {"Id": "id", "Address": "url", "Events": "events", "Disabled": "disabled_at"}
    report_rows(found, columns, empty="None.")


@command(app)
def log(webhook_id: UUID) -> None:
    """Show the latest deliveries."""
    access = operator()
    latest = fetch(access, deliveries_of(access, webhook_id)[:LOG_LINES])
    columns = {"Id": "id", "Event": "event", "Status": "status", "Outcome": "outcome"}
    report_rows(list(map(DeliveryOut.of_delivery, latest)), columns, empty="None yet.")


@command(app)
def retry(webhook_id: UUID, delivery_id: UUID) -> None:
    """Send a delivery again."""
    webhooks.redeliver(operator(), webhook_id, delivery_id)
    report({"id": delivery_id}, "Queued.")


@command(app)
def remove(webhook_id: UUID) -> None:
    """Remove a webhook and its log."""
    webhooks.remove_webhook(operator(), webhook_id)
    report({"id": webhook_id}, "Removed.")
