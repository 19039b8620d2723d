"""Other servers that a soul is kept in step with, and where their calls arrive."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from rest_framework.response import Response

from governance.peers import hosting, services
from governance.peers.calling import MEDIA_TYPE
from governance.peers.messages import Offer
from governance.peers.schemas import (
    ConsentChange,
    ConsentOut,
    Following,
    Invitation,
    NewInvitation,
    PeerOut,
)
from governance.peers.selectors import (
    access_peer,
    access_receipt,
    consents_of,
    describe,
    visible_peers,
)
from governance.schemas import Queued
from orgs.oversight_schemas import Receipt
from orgs.schemas import Naming
from soulkeep.api import problems
from soulkeep.api.base import OrgView, operation
from soulkeep.api.transfers import queued
from soulkeep.lib.failures import FORESEEN, as_refusal
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page


class Invitations(OrgView):
    @operation("invite_peer", {201: Invitation})
    def post(self, soul: str, body: NewInvitation) -> Response:
        """For admins. Another server can follow the soul, once and within an hour."""
        return Response(services.invite(self.access, soul, body), 201)


class PeerList(OrgView):
    @operation("list_peers", {200: Page[PeerOut]})
    def get(self, query: PageQuery) -> Response:
        return self.page(visible_peers(self.access), query, lambda p: describe(self.access, p))

    @operation("follow_peer", {201: PeerOut}, before=services.fetch_offer)
    def post(self, body: Following, prepared: Offer) -> Response:
        """For admins. Follow a soul on another server, by the address and phrase that it gave."""
        return Response(describe(self.access, services.follow(self.access, body, prepared)), 201)


class PeerDetail(OrgView):
    @operation("get_peer", {200: PeerOut})
    def get(self, peer_id: UUID) -> Response:
        return Response(describe(self.access, access_peer(self.access, str(peer_id))))

    @operation("end_peer", {204: None})
    def delete(self, peer_id: UUID) -> Response:
        """Each side keeps what it has, and hears of no later erasure."""
        services.end_pairing(self.access, str(peer_id))
        return Response(status=204)


class Exchanges(OrgView):
    @operation("exchange_with_peer", {202: Queued})
    def post(self, peer_id: UUID) -> Response:
        """On the follower: do not wait for the next exchange."""
        return queued(services.request_exchange(self.access, str(peer_id)))


class ConsentList(OrgView):
    @operation("list_peer_consents", {200: Page[ConsentOut]})
    def get(self, query: Naming) -> Response:
        """The peers to which a person's memory may travel, and whether they have agreed."""
        return Response({"results": consents_of(self.access, query.user_id), "next": None})


class PeerConsent(OrgView):
    @operation("set_peer_consent", {200: ConsentOut})
    def put(self, peer_id: UUID, body: ConsentChange) -> Response:
        """A service key answers for an external person. Withdrawing erases the peer's copies."""
        return Response(services.set_consent(self.access, peer_id, body))


class ReceiptDetail(OrgView):
    @operation("get_erasure_receipt", {200: Receipt})
    def get(self, receipt_id: UUID) -> Response:
        """With the peers that have confirmed it by now."""
        return Response(access_receipt(self.access, receipt_id))


@csrf_exempt
@require_POST
def receive(request: HttpRequest, org_id: UUID, peer_id: UUID) -> HttpResponse:
    try:
        answer = hosting.answer(org_id, peer_id, request.body)
    except FORESEEN as error:
        return problems.refused(as_refusal(error))
    return HttpResponse(answer, content_type=MEDIA_TYPE)
