"""Invites to join an org."""

from uuid import UUID

from rest_framework.response import Response
from rest_framework.views import APIView

from orgs.schemas import (
    Acceptance,
    BulkInvite,
    BulkReport,
    InviteOut,
    IssuedInvite,
    Joined,
    NewInvite,
)
from orgs.selectors.invites import visible_invites
from orgs.services import invites
from orgs.services.bulk_invites import invite_in_bulk
from orgs.services.joining import accept_invite
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page
from soulkeep.lib.uploads import Upload


class InviteList(OrgView):
    @operation("list_invites", {200: Page[InviteOut]})
    def get(self, query: PageQuery) -> Response:
        """Invites that have not been accepted. A team lead sees those that they made."""
        return self.page(visible_invites(self.access), query, InviteOut.of_invite)

    @operation("invite", {201: IssuedInvite})
    def post(self, body: NewInvite) -> Response:
        """Make a link that works once, for seven days; and mail one, if the server can."""
        return Response(invites.invite_member(self.access, body).described(), 201)


class BulkInvites(OrgView):
    @operation("invite_in_bulk", {200: BulkReport})
    def post(self, body: BulkInvite, upload: Upload | None = None) -> Response:
        """Give the fate of each row of a CSV or XLSX list; with `apply`, send the invites."""
        return Response(invite_in_bulk(self.access, body, upload))


class InviteDetail(OrgView):
    @operation("revoke_invite", {204: None})
    def delete(self, invite_id: UUID) -> Response:
        invites.revoke_invite(self.access, invite_id)
        return Response(status=204)


class InviteResend(OrgView):
    @operation("resend_invite", {200: IssuedInvite})
    def post(self, invite_id: UUID) -> Response:
        """Give an invite a new link and a new week. Its earlier links stop working."""
        return Response(invites.resend_invite(self.access, invite_id).described())


class InviteAcceptance(APIView):
    @operation("accept_invite", {201: Joined}, repeatable=True)
    def post(self, body: Acceptance) -> Response:
        """Join an org. Needs no key. If the address has an account, give its own password."""
        return Response(accept_invite(body), 201)
