"""Tool servers, which only admins see; and the tools that a soul has."""

import re
from uuid import UUID

from django.db.models import F, QuerySet

from memory.agency.models import Tool, ToolGrant, ToolServer
from memory.agency.parties import Party
from orgs.access import Access, in_org
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import NotFound
from souls.selectors.souls import access_soul

MANAGE = "manage tools"


def visible_servers(access: Access) -> QuerySet[ToolServer]:
    access.require_admin(MANAGE)
    return ToolServer.objects.prefetch_related("tools__grants").order_by("name", "id")


@in_org
def access_server(access: Access, server_id: UUID) -> ToolServer:
    if not (access.is_admin and (server := visible_servers(access).filter(id=server_id).first())):
        raise NotFound("No such tool server.")
    return server


@in_org
def access_tool(access: Access, tool_id: UUID) -> Tool:
    tools = Tool.objects.filter(id=tool_id).select_related("server")
    if not (access.is_admin and (tool := tools.first())):
        raise NotFound("No such tool.")
    return tool


@in_org
def grants_of(access: Access, reference: str) -> QuerySet[ToolGrant]:
    soul = access_soul(access, reference)
    access.require_admin(MANAGE)
    return _grants(soul.id)


def usable_by(party: Party, soul_id: UUID) -> dict[str, ToolGrant]:
    """By the name that a model is given for each."""
    with org_transaction(party.access.org.id):
        grants = list(_grants(soul_id).filter(tool__offered=F("tool__seen")))
        if grants and party.is_outsider():
            grants = [grant for grant in grants if grant.for_outsiders]
    return {_model_name(grant.tool): grant for grant in grants}


def _grants(soul_id: UUID) -> QuerySet[ToolGrant]:
    grants = ToolGrant.objects.filter(soul=soul_id).select_related("tool__server")
    return grants.order_by("created_at", "id")


def _model_name(tool: Tool) -> str:
    """Providers take 64 letters, digits, hyphens and underscores."""
    full = f"{tool.server.name}__{tool.name}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", full)
    return full if plain == full and len(full) <= 64 else f"{plain[:55]}_{tool.id.hex[:8]}"
