from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.services import policy
from orgs.oversight_schemas import (
    DeliveryOut,
    HoldOut,
    IssuedWebhook,
    NewHold,
    NewWebhook,
    WebhookOut,
)
from orgs.policy import Policy, policy_of
from orgs.selectors.oversight import deliveries_of, visible_holds, visible_webhooks
from orgs.services import webhooks
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page

policy_tag, webhook_tag = extend_schema(tags=["Policy"]), extend_schema(tags=["Webhooks"])


@policy_tag
class PolicyDetail(OrgView):
    @operation("get_policy", {200: Policy})
    def get(self, request: Request) -> Response:
        """The org's rules for reviews, secrets and retention. For admins and auditors."""
        self.access.require_auditor("read the org's policy")
        return Response(policy_of(self.access.org))

    @operation("change_policy", {200: Policy})
    def patch(self, request: Request, body: Policy) -> Response:
        """Set the fields that are given. A list replaces the old one."""
        return Response(policy.change_policy(self.access, body))


@policy_tag
class HoldList(OrgView):
    @operation("list_holds", {200: Page[HoldOut]})
    def get(self, request: Request, query: PageQuery) -> Response:
        return self.page(visible_holds(self.access), query, HoldOut.of_hold)

    @operation("place_hold", {201: HoldOut})
    def post(self, request: Request, body: NewHold) -> Response:
        """Stop all erasure of a person's memory, a scope's, or the whole org's."""
        return Response(HoldOut.of_hold(policy.place_hold(self.access, body)), 201)


@policy_tag
class HoldDetail(OrgView):
    @operation("release_hold", {204: None})
    def delete(self, request: Request, hold_id: UUID) -> Response:
        policy.release_hold(self.access, hold_id)
        return Response(status=204)


@webhook_tag
class WebhookList(OrgView):
    @operation("list_webhooks", {200: Page[WebhookOut]})
    def get(self, request: Request, query: PageQuery) -> Response:
        return self.page(visible_webhooks(self.access), query, WebhookOut.of)

    @operation("add_webhook", {201: IssuedWebhook})
    def post(self, request: Request, body: NewWebhook) -> Response:
        """Have journal events, which include reviews, posted to an address."""
        return Response(webhooks.add_webhook(self.access, body), 201)


@webhook_tag
class WebhookDetail(OrgView):
    @operation("remove_webhook", {204: None})
    def delete(self, request: Request, webhook_id: UUID) -> Response:
        webhooks.remove_webhook(self.access, webhook_id)
        return Response(status=204)


@webhook_tag
class DeliveryList(OrgView):
    @operation("list_deliveries", {200: Page[DeliveryOut]})
    def get(self, request: Request, webhook_id: UUID, query: PageQuery) -> Response:
        """The last thirty days' deliveries, newest first."""
        return self.page(deliveries_of(self.access, webhook_id), query, DeliveryOut.of_delivery)


@webhook_tag
class Redelivery(OrgView):
    @operation("redeliver", {204: None})
    def post(self, request: Request, webhook_id: UUID, delivery_id: UUID) -> Response:
        webhooks.redeliver(self.access, webhook_id, delivery_id)
        return Response(status=204)


urlpatterns = [
    path("policy", PolicyDetail.as_view()),
    path("holds", HoldList.as_view()),
    path("holds/<uuid:hold_id>", HoldDetail.as_view()),
    path("webhooks", WebhookList.as_view()),
    path("webhooks/<uuid:webhook_id>", WebhookDetail.as_view()),
    path("webhooks/<uuid:webhook_id>/deliveries", DeliveryList.as_view()),
    path("webhooks/<uuid:webhook_id>/deliveries/<uuid:delivery_id>/retry", Redelivery.as_view()),
]
