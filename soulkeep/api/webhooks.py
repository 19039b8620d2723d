"""Journal events, posted to an address."""

from uuid import UUID

from rest_framework.response import Response

from orgs.oversight_schemas import DeliveryOut, IssuedWebhook, NewWebhook, WebhookOut
from orgs.selectors.oversight import deliveries_of, visible_webhooks
from orgs.services import webhooks
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page


class WebhookList(OrgView):
    @operation("list_webhooks", {200: Page[WebhookOut]})
    def get(self, query: PageQuery) -> Response:
        return self.page(visible_webhooks(self.access), query, WebhookOut.of)

    @operation("add_webhook", {201: IssuedWebhook})
    def post(self, body: NewWebhook) -> Response:
        """Have journal events, which include reviews, posted to an address."""
        return Response(webhooks.add_webhook(self.access, body), 201)


class WebhookDetail(OrgView):
    @operation("remove_webhook", {204: None})
    def delete(self, webhook_id: UUID) -> Response:
        webhooks.remove_webhook(self.access, webhook_id)
        return Response(status=204)


class DeliveryList(OrgView):
    @operation("list_deliveries", {200: Page[DeliveryOut]})
    def get(self, webhook_id: UUID, query: PageQuery) -> Response:
        """The last thirty days' deliveries, newest first."""
        return self.page(deliveries_of(self.access, webhook_id), query, DeliveryOut.of_delivery)


class Redelivery(OrgView):
    @operation("redeliver", {204: None})
    def post(self, webhook_id: UUID, delivery_id: UUID) -> Response:
        webhooks.redeliver(self.access, webhook_id, delivery_id)
        return Response(status=204)
