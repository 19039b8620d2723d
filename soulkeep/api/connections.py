"""The clients that members have connected by OAuth."""

from uuid import UUID

from rest_framework.response import Response

from orgs.connection_schemas import ConnectionOut
from orgs.selectors.connections import visible_connections
from orgs.services.connections import revoke_connection
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page


class ConnectionList(OrgView):
    @operation("list_connections", {200: Page[ConnectionOut]})
    def get(self, query: PageQuery) -> Response:
        """Every open connection for an admin; their own for a member."""
        return self.page(visible_connections(self.access), query, ConnectionOut.of_connection)


class ConnectionDetail(OrgView):
    @operation("revoke_connection", {204: None})
    def delete(self, connection_id: UUID) -> Response:
        revoke_connection(self.access, connection_id)
        return Response(status=204)
