"""Sending journal events to an org's own endpoints, signed as Standard Webhooks describes."""

import hmac
import secrets
from base64 import b64encode
from datetime import timedelta
from http import HTTPStatus
from uuid import UUID

import httpx2
from django.utils import timezone

from orgs.access import Access, in_org
from orgs.models import Delivery, Webhook
from orgs.oversight_schemas import IssuedWebhook, NewWebhook
from orgs.screening import Screen
from orgs.selectors.oversight import access_webhook, deliveries_of
from orgs.services.jobs import Postponed, enqueue
from orgs.services.records import DELIVER_JOB, journal
from orgs.tenancy import org_transaction
from soulkeep.lib import outbound
from soulkeep.lib.crypto import canonical_json, master_key, seal, unseal
from soulkeep.lib.errors import Conflict, Invalid, NotFound

SECRETS = "webhook secrets"
MOST_WEBHOOKS = 20
RETRY_SECONDS = [5, 60, 300, 1800, 7200, 28_800]
LOG_KEPT = timedelta(days=30)


def add_webhook(access: Access, new: NewWebhook) -> IssuedWebhook:
    access.require_admin("manage webhooks")
    outbound.checked_address(new.url)
    new, secret = Screen.of(access.org).value(new), secrets.token_bytes(32)
    with org_transaction(access.org.id):
        if Webhook.objects.count() >= MOST_WEBHOOKS:
            raise Conflict(f"An org can have {MOST_WEBHOOKS} webhooks; remove one first.")
        webhook = Webhook.objects.create(
            org=access.org,
            url=new.url,
            events=new.events,
            sealed_secret=seal(secret, master_key(SECRETS)),
        )
        journal(access, "webhook.added", {"webhook": str(webhook.id)})
    return IssuedWebhook.of(webhook, secret=f"whsec_{b64encode(secret).decode()}")


@in_org
def remove_webhook(access: Access, webhook_id: UUID) -> None:
    webhook = access_webhook(access, webhook_id)
    # First, for the journal's lock: no other event can then be adding a delivery to it.
    journal(access, "webhook.removed", {"webhook": str(webhook_id)})
    webhook.delete()


@in_org
def redeliver(access: Access, webhook_id: UUID, delivery_id: UUID) -> None:
    delivery = deliveries_of(access, webhook_id).filter(id=delivery_id)
    if not delivery.update(status=Delivery.Status.PENDING, attempts=0):
        raise NotFound("No such delivery.")
    enqueue(access, DELIVER_JOB, delivery_id)


def deliver(access: Access, delivery_id: UUID) -> bool:
    pending = Delivery.objects.filter(id=delivery_id, status=Delivery.Status.PENDING)
    with org_transaction(access.org.id):
        delivery = pending.select_related("webhook", "entry").first()
    if delivery is None:
        return False
    is_delivered, outcome = _attempt(delivery)
    delays = RETRY_SECONDS[delivery.attempts :]
    unlucky = Delivery.Status.PENDING if delays else Delivery.Status.FAILED
    with org_transaction(access.org.id):
        pending.update(
            status=Delivery.Status.DELIVERED if is_delivered else unlucky,
            attempts=delivery.attempts + 1,
            outcome=outcome,
            attempted_at=timezone.now(),
        )
    if delays and not is_delivered:
        raise Postponed(outcome, timedelta(seconds=delays[0]))
    return False


@in_org
def prune_deliveries(access: Access) -> None:
    Delivery.objects.filter(created_at__lt=timezone.now() - LOG_KEPT).delete()


def _attempt(delivery: Delivery) -> tuple[bool, str]:
    entry, now = delivery.entry, int(timezone.now().timestamp())
    data = {"org": str(entry.org_id), "seq": entry.seq, "actor": entry.actor, "scope": entry.scope}
    event = {"type": entry.action, "timestamp": entry.timestamp.isoformat()}
    body = canonical_json({**event, "data": {**data, "payload": entry.payload}})
    secret = unseal(bytes(delivery.webhook.sealed_secret), master_key(SECRETS))
    signature = hmac.digest(secret, f"{entry.id}.{now}.{body}".encode(), "sha256")
    headers = {
        "Content-Type": "application/json",
        "webhook-id": str(entry.id),
        "webhook-timestamp": str(now),
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
    try:
        status = outbound.post(delivery.webhook.url, body.encode(), headers)
    except Invalid as refusal:
        return False, refusal.errors[0].message
    except (httpx2.HTTPError, OverflowError) as error:
        return False, f"No answer ({type(error).__name__})."
    return HTTPStatus.OK <= status < HTTPStatus.MULTIPLE_CHOICES, f"Answered {status}."
