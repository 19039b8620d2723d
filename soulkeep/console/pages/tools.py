"""MCP servers, and which of their tools each soul has."""

import json
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect

from memory.agency.models import ToolGrant
from memory.agency.profiles import PROFILES
from memory.agency.schemas.tools import NewToolGrant, NewToolServer, SeenTool, ToolServerOut
from memory.agency.selectors.tools import MANAGE, access_server, access_tool, visible_servers
from memory.agency.services import tools
from orgs.access import Access
from soulkeep.console.base import Action, ConsoleView, Context, FormPage, Page
from soulkeep.console.forms import Form
from souls.selectors.souls import working_souls


class AboutTools(ConsoleView):
    section = "tools"

    def prepare(self, **path: Any) -> None:
        if "server_id" in path:
            self.server = access_server(self.access, path["server_id"])
        elif "tool_id" in path:
            self.server = access_tool(self.access, path["tool_id"]).server
        else:
            self.access.require_admin(MANAGE)

    def back(self) -> HttpResponse:
        return redirect("admin:tool_server", self.server.id)


class ServerForm(Form):
    name = forms.CharField(help_text="One of this name is replaced, and keeps its grants.")
    profile = forms.ChoiceField(
        label="Kind",
        required=False,
        choices=[
            ("", "Any MCP server"),
            *(
                (n, f"{p.title} (needs {p.token or 'setting up by the operator'})")
                for n, p in PROFILES.items()
            ),
        ],
    )
    url = forms.CharField(
        label="Address", required=False, help_text="Its MCP endpoint. A ready-made kind needs none."
    )
    command = forms.ChoiceField(label="Or a program on this server", required=False)
    token = forms.CharField(
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Sent as a bearer token. It is stored sealed, and never shown.",
    )

    def prepare(self, access: Access) -> None:
        self.offer("command", [("", "None"), *((name, name) for name in settings.TOOL_COMMANDS)])
        if not settings.TOOL_COMMANDS:
            del self.fields["command"]


class Servers(AboutTools, FormPage[ServerForm]):
    title, button = "Tools", "Connect"
    template, form_class = "console/tools.html", ServerForm
    lead = "Connect an MCP server, and then choose which of its tools each soul may use."

    def context(self) -> Context:
        servers = map(ToolServerOut.of_server, visible_servers(self.access))
        return {"rows": [(s, sum(t.status == "suspended" for t in s.tools)) for s in servers]}

    def submit(self, form: ServerForm) -> HttpResponse:
        given = {name: value for name, value in form.cleaned_data.items() if value}
        if token := given.pop("token", None):
            given["headers"] = {"Authorization": f"Bearer {token.removeprefix('Bearer ')}"}
        new = NewToolServer.parse(given)
        server = tools.add_server(self.access, new, tools.visit_server(self.access, new))
        return self.done("Connected. Grant its tools below.", "tool_server", server.id)


class ServerPage(AboutTools, Page):
    title, template = "Tools", "console/tool_server.html"

    def context(self) -> Context:
        server, souls = ToolServerOut.of_server(self.server), list(working_souls(self.access))
        names = {soul.id: soul.name for soul in souls}
        rows = [
            {
                "tool": tool,
                "schema": _written(tool.input_schema | {"annotations": tool.annotations}),
                "changed": tool.changed_to and _written(tool.changed_to.model_dump()),
                "grants": [(names[g.soul_id], g) for g in tool.grants if g.soul_id in names],
            }
            for tool in server.tools
        ]
        shown = {"server": server, "rows": rows, "choices": souls, "modes": ToolGrant.Mode.choices}
        return shown | {"title": server.name, "lead": server.url or server.command}


def _written(definition: object) -> str:
    return json.dumps(definition, indent=2, ensure_ascii=False)


class CheckServer(AboutTools, Action):
    def perform(self) -> HttpResponse:
        tools.check_server(self.access, self.server.id)
        return self.done("Checked.", "tool_server", self.server.id)


class RemoveServer(AboutTools, Action):
    def perform(self) -> HttpResponse:
        tools.remove_server(self.access, self.server.id)
        return self.done("It is removed, with its grants.", "tools")


class AcceptTool(AboutTools, Action):
    def perform(self) -> HttpResponse:
        seen = SeenTool.of(digest=self.request.POST.get("value"))
        tools.accept_tool(self.access, self.kwargs["tool_id"], seen)
        return self.done("It can be used again.", "tool_server", self.server.id)


class GrantTool(AboutTools, Action):
    def perform(self) -> HttpResponse:
        posted = self.request.POST
        new = NewToolGrant.of(mode=posted.get("mode"), for_outsiders="for_outsiders" in posted)
        tools.grant_tool(self.access, posted.get("soul", ""), self.kwargs["tool_id"], new)
        return self.done("Granted.", "tool_server", self.server.id)


class RevokeTool(AboutTools, Action):
    def perform(self) -> HttpResponse:
        tools.revoke_tool(self.access, self.request.POST.get("value", ""), self.kwargs["tool_id"])
        return self.done("Revoked.", "tool_server", self.server.id)
