from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.schemas import Backlog, OrgStatus
from governance.selectors.orgs import backlog, org_status
from governance.services.keys import create_key
from governance.services.orgs import change_org
from governance.services.souls import create_soul, delete_soul
from orgs.schemas import IssuedKey, NewKey, OrgChange
from soulkeep.api.base import OrgView, operation
from soulkeep.api.keys import KeyList
from soulkeep.api.souls import SoulDetail, SoulList
from souls.schemas import NewSoul, SoulSummary


@extend_schema(tags=["Souls"])
class Souls(SoulList):
    @operation("create_soul", {201: SoulSummary})
    def post(self, request: Request, body: NewSoul) -> Response:
        """Create a soul, from a template or from nothing. For admins."""
        return Response(SoulSummary.of(create_soul(self.access, body)), 201)


@extend_schema(tags=["Souls"])
class SoulDeletion(SoulDetail):
    @operation("delete_soul", {204: None})
    def delete(self, request: Request, soul: str) -> Response:
        """Delete a soul, with everyone's memory in it and its chain. For admins."""
        delete_soul(self.access, soul)
        return Response(status=204)


@extend_schema(tags=["Keys"])
class Keys(KeyList):
    @operation("create_key", {201: IssuedKey})
    def post(self, request: Request, body: NewKey) -> Response:
        """Issue a member key to the caller or, for an admin, a service key to the org."""
        key, token = create_key(self.access, body)
        return Response(IssuedKey.of_key(key, key=token), 201)


@extend_schema(tags=["Org"])
class OrgDetail(OrgView):
    @operation("get_org", {200: OrgStatus})
    def get(self, request: Request) -> Response:
        """The org's identity, journal head and size. For admins and auditors."""
        return Response(org_status(self.access))

    @operation("change_org", {200: OrgStatus})
    def patch(self, request: Request, body: OrgChange) -> Response:
        """Set the time zone or language. A new language indexes every memory again, in a job."""
        change_org(self.access, body)
        return Response(org_status(self.access))


@extend_schema(tags=["Org"])
class Status(OrgView):
    @operation("get_backlog", {200: Backlog})
    def get(self, request: Request) -> Response:
        """The org's unfinished background work. At zero, every memory has its vector."""
        return Response(backlog(self.access))


urlpatterns = [
    path("souls", Souls.as_view()),
    path("souls/<str:soul>", SoulDeletion.as_view()),
    path("keys", Keys.as_view()),
    path("org", OrgDetail.as_view()),
    path("status", Status.as_view()),
]
