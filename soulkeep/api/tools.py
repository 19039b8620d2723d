"""MCP servers, and the tools that souls are granted."""

from uuid import UUID

from rest_framework.response import Response

from memory.agency.schemas.tools import (
    GrantedTool,
    NewToolGrant,
    NewToolServer,
    SeenTool,
    ToolOut,
    ToolServerOut,
)
from memory.agency.selectors.tools import access_server, grants_of, visible_servers
from memory.agency.services import tools
from orgs.tenancy import org_transaction
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page


class ServerList(OrgView):
    @operation("list_tool_servers", {200: Page[ToolServerOut]})
    def get(self, query: PageQuery) -> Response:
        return self.page(visible_servers(self.access), query, ToolServerOut.of_server)

    @operation("add_tool_server", {201: ToolServerOut}, before=tools.visit_server)
    def post(self, body: NewToolServer, prepared: tools.Offered) -> Response:
        """Register an MCP server and list its tools. No soul has any until it is granted."""
        return Response(ToolServerOut.of_server(tools.add_server(self.access, body, prepared)), 201)


class ServerDetail(OrgView):
    @operation("get_tool_server", {200: ToolServerOut})
    def get(self, server_id: UUID) -> Response:
        return Response(ToolServerOut.of_server(access_server(self.access, server_id)))

    @operation("remove_tool_server", {204: None})
    def delete(self, server_id: UUID) -> Response:
        tools.remove_server(self.access, server_id)
        return Response(status=204)


class ServerCheck(OrgView):
    @operation("check_tool_server", {200: ToolServerOut}, repeatable=True)
    def post(self, server_id: UUID) -> Response:
        """Connect now, and suspend any tool that has changed. This is also done daily."""
        return Response(ToolServerOut.of_server(tools.check_server(self.access, server_id)))


class Accepting(OrgView):
    @operation("accept_tool", {200: ToolOut})
    def post(self, tool_id: UUID, body: SeenTool) -> Response:
        """Lift a suspension, having read `changed_to`."""
        with org_transaction(self.access.org.id):
            return Response(ToolOut.of_tool(tools.accept_tool(self.access, tool_id, body)))


class GrantList(OrgView):
    @operation("list_granted_tools", {200: Page[GrantedTool]})
    def get(self, soul: str, query: PageQuery) -> Response:
        return self.page(grants_of(self.access, soul), query, GrantedTool.of_grant)


class GrantDetail(OrgView):
    @operation("grant_tool", {200: GrantedTool})
    def put(self, soul: str, tool_id: UUID, body: NewToolGrant) -> Response:
        return Response(GrantedTool.of_grant(tools.grant_tool(self.access, soul, tool_id, body)))

    @operation("revoke_tool", {204: None})
    def delete(self, soul: str, tool_id: UUID) -> Response:
        tools.revoke_tool(self.access, soul, tool_id)
        return Response(status=204)
