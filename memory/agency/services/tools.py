"""Registering tool servers, noticing when their tools change, and granting those to souls."""

from contextlib import suppress
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from memory.agency import mcp_client
from memory.agency.models import Tool, ToolGrant, ToolServer
from memory.agency.schemas.tools import NewToolGrant, NewToolServer, SeenTool, digest_of
from memory.agency.sealing import sealed
from memory.agency.selectors.tools import MANAGE, access_server, access_tool, grants_of
from orgs.access import Access, in_org
from orgs.screening import Screen
from orgs.services.jobs import enqueue
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib import outbound
from soulkeep.lib.errors import BadGateway, Conflict, Invalid, NotFound
from souls.selectors.souls import access_soul, require_changeable

Offered = dict[str, dict[str, Any]]

CHECK_JOB = "check_tools"
CHECKED_EVERY = timedelta(hours=23, minutes=30)
MOST_SERVERS = 100
# The most that OpenAI takes in one request.
MOST_GRANTS = 128


def visit_server(access: Access, new: NewToolServer) -> Offered:
    """The slow part of registering, which no transaction may be open for."""
    access.require_admin(MANAGE)
    new = Screen.of(access.org).value(new)
    if new.url:
        outbound.checked_address(new.url.strip())
    elif new.command not in settings.TOOL_COMMANDS:
        known = ", ".join(settings.TOOL_COMMANDS) or "none"
        advice = f"Must be in the operator's SOULKEEP_TOOL_COMMANDS, which has {known}."
        raise Invalid.field("profile" if new.profile else "command", advice)
    try:
        return mcp_client.list_tools(_pointed(ToolServer(), new))
    except BadGateway as failure:
        raise Invalid.field("url" if new.url else "command", failure.detail) from None


@in_org
def add_server(access: Access, new: NewToolServer, offered: Offered) -> ToolServer:
    access.require_admin(MANAGE)
    lock_org(access)
    if ToolServer.objects.exclude(name=new.name).count() >= MOST_SERVERS:
        raise Conflict(f"An org can have {MOST_SERVERS} tool servers.")
    server = ToolServer.objects.filter(name=new.name).first()
    server = _pointed(server or ToolServer(org=access.org, name=new.name), new)
    server.checked_at = timezone.now()
    server.save()
    note_offered(access, server, offered)
    where = {"host": urlsplit(server.url).hostname, "command": server.command}
    journal(access, "tool.server_added", {"server": str(server.id), **where})
    return access_server(access, server.id)


@in_org
def remove_server(access: Access, server_id: UUID) -> None:
    access_server(access, server_id).delete()
    journal(access, "tool.server_removed", {"server": str(server_id)})


def check_server(access: Access, server_id: UUID) -> ToolServer:
    server = access_server(access, server_id)
    try:
        note_offered(access, server, mcp_client.list_tools(server))
    except BadGateway as failure:
        _note_failure(access, server, failure.detail)
    return access_server(access, server_id)


def check_as_job(access: Access, server_id: UUID) -> bool:
    with suppress(NotFound):
        check_server(access, server_id)
    return False


@in_org
def request_due_checks(access: Access) -> None:
    due = ToolServer.objects.filter(checked_at__lt=timezone.now() - CHECKED_EVERY)
    for server_id in due.values_list("id", flat=True):
        enqueue(access, CHECK_JOB, server_id)


@in_org
def note_offered(access: Access, server: ToolServer, offered: Offered) -> None:
    """A new tool is no risk until it is granted, and granting it is seeing it."""
    if not ToolServer.objects.filter(id=server.id).update(checked_at=timezone.now(), error=""):
        return
    known = {tool.name: tool for tool in Tool.objects.filter(server=server)}
    Tool.objects.bulk_create(
        Tool(org=access.org, server=server, name=name, seen=offered[name], offered=offered[name])
        for name in offered.keys() - known.keys()
    )
    changed = [tool for name, tool in known.items() if tool.offered != offered.get(name)]
    for tool in changed:
        tool.offered = offered.get(tool.name)
        tool.save(update_fields=["offered"])
    for tool in (tool for tool in changed if tool.status != "active"):
        journal(access, "tool.suspended", {"server": str(server.id), "tool": str(tool.id)})


@in_org
def accept_tool(access: Access, tool_id: UUID, seen: SeenTool) -> Tool:
    tool = access_tool(access, tool_id)
    if tool.offered is None or seen.digest != digest_of(tool):
        raise Conflict("The tool has changed again, or is gone; look at it once more.")
    tool.seen = tool.offered
    tool.save(update_fields=["seen"])
    journal(access, "tool.accepted", {"tool": str(tool.id), "digest": seen.digest})
    return tool


@in_org
def grant_tool(access: Access, reference: str, tool_id: UUID, new: NewToolGrant) -> ToolGrant:
    soul, tool = access_soul(access, reference), access_tool(access, tool_id)
    require_changeable(soul)
    lock_org(access)
    if grants_of(access, reference).exclude(tool=tool).count() >= MOST_GRANTS:
        raise Conflict(f"A soul can have {MOST_GRANTS} tools.")
    ToolGrant.objects.update_or_create(
        org=access.org, soul=soul, tool=tool, defaults=new.model_dump()
    )
    granted = {"soul": str(soul.id), "tool": str(tool.id), **new.model_dump(mode="json")}
    journal(access, "tool.granted", granted, scope=soul.scopes)
    return grants_of(access, reference).get(tool=tool)


@in_org
def revoke_tool(access: Access, reference: str, tool_id: UUID) -> None:
    soul, tool = access_soul(access, reference), access_tool(access, tool_id)
    if ToolGrant.objects.filter(soul=soul, tool=tool).delete()[0]:
        revoked = {"soul": str(soul.id), "tool": str(tool.id)}
        journal(access, "tool.revoked", revoked, scope=soul.scopes)


def _pointed(server: ToolServer, new: NewToolServer) -> ToolServer:
    """Headers are always given anew, so that stored ones cannot be sent to another address."""
    server.url, server.command = (new.url or "").strip(), new.command or ""
    server.sealed_headers = sealed(new.headers) if new.headers else None
    return server


def _note_failure(access: Access, server: ToolServer, error: str) -> None:
    with org_transaction(access.org.id):
        ToolServer.objects.filter(id=server.id).update(checked_at=timezone.now(), error=error)
        if not server.error:
            journal(access, "tool.server_failed", {"server": str(server.id)})
