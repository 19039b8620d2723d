from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import ConfigDict, Field, StrictBool, model_validator

from memory.agency.models import Tool, ToolGrant, ToolServer
from memory.agency.profiles import PROFILES
from soulkeep.lib.crypto import canonical_json, sha256_hex
from soulkeep.lib.schemas import Input, Label, Output, Verbatim

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,100}$")]
HeaderValue = Annotated[Verbatim, Field(max_length=8000, pattern=r"^[!-~]([ -~]*[!-~])?$")]


class NewToolServer(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "crm", "url": "https://crm.example/mcp"}]}
    )

    name: Label = Field(description="One of this name is replaced, and keeps its grants.")
    url: Annotated[Verbatim, Field(max_length=2000)] | None = None
    command: Label | None = Field(None, description="In place of `url`: one of the operator's.")
    headers: dict[HeaderName, HeaderValue] = Field({}, max_length=20, description="Never shown.")

    profile: Literal["github", "github-read-only", "web-search", "files", "discord"] | None = Field(
        None, description="In place of `url` or `command`."
    )

    @model_validator(mode="before")
    @classmethod
    def _follow_profile(cls, data: Any) -> Any:
        name = data.get("profile") if isinstance(data, dict) else None
        if (
            not (isinstance(name, str) and name in PROFILES)
            or data.get("url")
            or data.get("command")
        ):
            return data
        return data | ({"url": PROFILES[name].url} if PROFILES[name].url else {"command": name})

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("Give one of `url`, `command` and `profile`")
        return self


class ToolDefinition(Output):
    description: str
    input_schema: dict[str, Any]
    annotations: dict[str, Any]


class ToolGrantOut(Output):
    soul_id: UUID
    tool_id: UUID
    mode: ToolGrant.Mode
    for_outsiders: bool


class ToolOut(ToolDefinition):
    id: UUID
    name: str
    status: Literal["active", "suspended", "gone"]
    changed_to: ToolDefinition | None = Field(description="What suspended it.")
    digest: str = Field(description="Of what the server now offers; send it to accept that.")
    grants: list[ToolGrantOut]

    @classmethod
    def of_tool(cls, tool: Tool) -> Self:
        return cls.of(
            tool,
            **tool.seen,
            changed_to=tool.offered if tool.status == "suspended" else None,
            digest=digest_of(tool),
            grants=list(map(ToolGrantOut.of, tool.grants.all())),
        )


class ToolServerOut(Output):
    id: UUID
    name: str
    url: str
    command: str
    checked_at: datetime
    error: str
    tools: list[ToolOut]

    @classmethod
    def of_server(cls, server: ToolServer) -> Self:
        return cls.of(server, tools=list(map(ToolOut.of_tool, server.tools.all())))


class SeenTool(Input):
    digest: Label = Field(
        description="The tool's, so that a further change is not accepted unseen."
    )


class NewToolGrant(Input):
    mode: ToolGrant.Mode = ToolGrant.Mode.ASK
    for_outsiders: StrictBool = Field(False, description="External people may use it too.")


class GrantedTool(ToolGrantOut):
    server: str
    name: str
    status: str

    @classmethod
    def of_grant(cls, grant: ToolGrant) -> Self:
        tool = grant.tool
        return cls.of(grant, server=tool.server.name, name=tool.name, status=tool.status)


def digest_of(tool: Tool) -> str:
    return sha256_hex(canonical_json(tool.offered))[:16]
