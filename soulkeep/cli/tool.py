"""`soulkeep tool`."""

from typing import Annotated
from uuid import UUID

import typer

from memory.agency.models import ToolGrant
from memory.agency.profiles import PROFILES
from memory.agency.schemas.tools import (
    GrantedTool,
    NewToolGrant,
    NewToolServer,
    SeenTool,
    ToolServerOut,
)
from memory.agency.selectors.tools import visible_servers
from memory.agency.services import tools
from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.options import SoulArgument
from soulkeep.cli.output import report, report_table, warn

app = typer.Typer()


@command(app)
def add(
    name: str,
    url: Annotated[str | None, typer.Argument(help="Its MCP endpoint.")] = None,
    program: Annotated[
        str | None,
        typer.Option("--command", help="In place of a URL: one in SOULKEEP_TOOL_COMMANDS."),
    ] = None,
    profile: Annotated[str | None, typer.Option(help=f"Or one of: {', '.join(PROFILES)}.")] = None,
    token: Annotated[
        str | None, typer.Option(envvar="SOULKEEP_TOOL_TOKEN", help="Sent as a bearer token.")
    ] = None,
) -> None:
    """Register an MCP server, and list its tools."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    new = NewToolServer.of(name=name, url=url, command=program, profile=profile, headers=headers)
    access = operator()
    server = ToolServerOut.of_server(tools.add_server(access, new, tools.visit_server(access, new)))
    _print(server, [server])


@command(app, "list")
def list_tools() -> None:
    """List every server's tools. With --json, a suspended one has its `changed_to`."""
    access = operator()
    servers = list(map(ToolServerOut.of_server, fetch(access, visible_servers(access))))
    _print(servers, servers)


@command(app)
def check(server_id: UUID) -> None:
    """Connect now, and suspend any tool that has changed."""
    server = ToolServerOut.of_server(tools.check_server(operator(), server_id))
    _print(server, [server])


@command(app)
def accept(tool_id: UUID, digest: str) -> None:
    """Lift a tool's suspension."""
    tools.accept_tool(operator(), tool_id, SeenTool.of(digest=digest))
    report({"id": tool_id}, "It can be used again.")


@command(app)
def grant(
    soul: SoulArgument,
    tool_id: UUID,
    mode: ToolGrant.Mode = ToolGrant.Mode.ASK,
    outsiders: Annotated[bool, typer.Option(help="External people may use it too.")] = False,
) -> None:
    """Give a soul one tool."""
    new = NewToolGrant.of(mode=mode, for_outsiders=outsiders)
    report(GrantedTool.of_grant(tools.grant_tool(operator(), soul, tool_id, new)), "Granted.")


@command(app)
def revoke(soul: SoulArgument, tool_id: UUID) -> None:
    """Take a tool from a soul."""
    tools.revoke_tool(operator(), soul, tool_id)
    report({"id": tool_id}, "Revoked.")


@command(app)
def remove(server_id: UUID) -> None:
    """Remove a server, with its tools and their grants."""
    tools.remove_server(operator(), server_id)
    report({"id": server_id}, "Removed.")


def _print(value: object, servers: list[ToolServerOut]) -> None:
    rows = [(f"{s.name} ({s.id})", t.name, t.id, t.status) for s in servers for t in s.tools]
    report_table(value, ["Server", "Tool", "Id", "Status"], rows, empty="No tools.")
    warn(*(f"{server.name}: {server.error}" for server in servers if server.error))
