"""API keys."""

from uuid import UUID

from rest_framework.response import Response

from governance.services.keys import create_key
from orgs.schemas import Identity, IssuedKey, KeyOut, KeyRotation, NewKey
from orgs.selectors.keys import access_key, own_key, visible_keys
from orgs.services import keys
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page


class Me(OrgView):
    @operation("who_am_i", {200: Identity})
    def get(self) -> Response:
        """The org, role and key behind this request."""
        access = self.access
        key = KeyOut.of_key(own_key(access))
        return Response(
            Identity(org=access.org.slug, role=access.role, user_id=key.user_id, key=key)
        )


class KeyList(OrgView):
    @operation("list_keys", {200: Page[KeyOut]})
    def get(self, query: PageQuery) -> Response:
        """Every key for an admin; their own for a member."""
        return self.page(visible_keys(self.access), query, KeyOut.of_key)

    @operation("create_key", {201: IssuedKey})
    def post(self, body: NewKey) -> Response:
        """Issue a member key to the caller or, for an admin, a service or SCIM key."""
        key, token = create_key(self.access, body)
        return Response(IssuedKey.of_key(key, key=token), 201)


class KeyDetail(OrgView):
    @operation("get_key", {200: KeyOut})
    def get(self, key_id: UUID) -> Response:
        return Response(KeyOut.of_key(access_key(self.access, key_id)))

    @operation("revoke_key", {204: None})
    def delete(self, key_id: UUID) -> Response:
        keys.revoke_key(self.access, key_id)
        return Response(status=204)


class KeyRotate(OrgView):
    @operation("rotate_key", {201: IssuedKey})
    def post(self, key_id: UUID, body: KeyRotation) -> Response:
        """Issue a key with the same powers. The old one works until the overlap ends."""
        key, token = keys.rotate_key(self.access, key_id, body)
        return Response(IssuedKey.of_key(key, key=token), 201)
