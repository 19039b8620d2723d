from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from orgs.schemas import Identity, IssuedKey, KeyOut, KeyRotation
from orgs.selectors.keys import access_key, own_key, visible_keys
from orgs.services import keys
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page

tagged = extend_schema(tags=["Keys"])


@tagged
class Me(OrgView):
    @operation("who_am_i", {200: Identity})
    def get(self, request: Request) -> Response:
        """The org, role and key behind this request."""
        access = self.access
        key = KeyOut.of_key(own_key(access))
        return Response(
            Identity(org=access.org.slug, role=access.role, user_id=key.user_id, key=key)
        )


@tagged
class KeyList(OrgView):
    @operation("list_keys", {200: Page[KeyOut]})
    def get(self, request: Request, query: PageQuery) -> Response:
        """Every key for an admin; their own for a member."""
        return self.page(visible_keys(self.access), query, KeyOut.of_key)


@tagged
class KeyDetail(OrgView):
    @operation("get_key", {200: KeyOut})
    def get(self, request: Request, key_id: UUID) -> Response:
        return Response(KeyOut.of_key(access_key(self.access, key_id)))

    @operation("revoke_key", {204: None})
    def delete(self, request: Request, key_id: UUID) -> Response:
        keys.revoke_key(self.access, key_id)
        return Response(status=204)


@tagged
class KeyRotate(OrgView):
    @operation("rotate_key", {201: IssuedKey})
    def post(self, request: Request, key_id: UUID, body: KeyRotation) -> Response:
        """Issue a key with the same powers. The old one works until the overlap ends."""
        key, token = keys.rotate_key(self.access, key_id, body)
        return Response(IssuedKey.of_key(key, key=token), 201)
