from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.schemas import CheckpointOut, OrgVerdict, PublicKey, Verifying
from governance.selectors.verification import verify_org, verify_soul, visible_checkpoints
from governance.services.checkpoints import make_checkpoint
from orgs.services.records import rotate_journal_key
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page
from souls.schemas import Verification
from souls.services.chain import rotate_soul_key

tagged = extend_schema(tags=["Proof"])


@tagged
class SoulVerification(OrgView):
    @operation("verify_trust_chain", {200: Verification})
    def get(self, request: Request, soul: str) -> Response:
        """Check the chain, and the soul and its memories against it. For admins and auditors."""
        return Response(verify_soul(self.access, soul))

    @operation("verify_trust_chain_since", {200: Verification}, repeatable=True)
    def post(self, request: Request, soul: str, body: Verifying) -> Response:
        """The same; and that the chain still holds all that it did at a checkpoint."""
        return Response(verify_soul(self.access, soul, body.checkpoint))


@tagged
class OrgVerification(OrgView):
    @operation("verify_journal", {200: OrgVerdict})
    def get(self, request: Request) -> Response:
        """Check the journal, and the scopes, members and souls against it."""
        return Response(verify_org(self.access))

    @operation("verify_journal_since", {200: OrgVerdict}, repeatable=True)
    def post(self, request: Request, body: Verifying) -> Response:
        """The same; and that the journal and every chain hold all that they did at a checkpoint."""
        return Response(verify_org(self.access, body.checkpoint))


@tagged
class Checkpoints(OrgView):
    @operation("list_checkpoints", {200: Page[CheckpointOut]})
    def get(self, request: Request, query: PageQuery) -> Response:
        """Newest first. One is made each day."""
        return self.page(visible_checkpoints(self.access), query, CheckpointOut.of)

    @operation("make_checkpoint", {201: CheckpointOut})
    def post(self, request: Request) -> Response:
        return Response(CheckpointOut.of(make_checkpoint(self.access)), 201)


@tagged
class SoulKey(OrgView):
    @operation("rotate_soul_key", {200: PublicKey})
    def post(self, request: Request, soul: str) -> Response:
        """The old key's last entry names the new one. For admins."""
        return Response(PublicKey(public_key=rotate_soul_key(self.access, soul)))


@tagged
class JournalKey(OrgView):
    @operation("rotate_journal_key", {200: PublicKey})
    def post(self, request: Request) -> Response:
        """For owners."""
        return Response(PublicKey(public_key=rotate_journal_key(self.access)))


urlpatterns = [
    path("souls/<str:soul>/verify", SoulVerification.as_view()),
    path("souls/<str:soul>/rotate-key", SoulKey.as_view()),
    path("journal/verify", OrgVerification.as_view()),
    path("journal/rotate-key", JournalKey.as_view()),
    path("checkpoints", Checkpoints.as_view()),
]
