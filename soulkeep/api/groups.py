"""The identity provider's groups, and what each gives."""

from uuid import UUID

from rest_framework.response import Response

from orgs.directory_schemas import GroupMapping, GroupOut
from orgs.selectors.directory import access_group, visible_groups
from orgs.services.directory_groups import map_group
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page


class GroupList(OrgView):
    @operation("list_groups", {200: Page[GroupOut]})
    def get(self, query: PageQuery) -> Response:
        """Those that have come by SCIM, under the same ids. For admins."""
        return self.page(visible_groups(self.access), query, GroupOut.of_group)


class GroupDetail(OrgView):
    @operation("get_group", {200: GroupOut})
    def get(self, group_id: UUID) -> Response:
        return Response(GroupOut.of_group(access_group(self.access, group_id)))

    @operation("map_group", {200: GroupOut})
    def put(self, group_id: UUID, body: GroupMapping) -> Response:
        """Replace the role and the grants that it gives. Its members' change at once."""
        return Response(GroupOut.of_group(map_group(self.access, group_id, body)))
