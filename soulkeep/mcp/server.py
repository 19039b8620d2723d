"""The protocol's handlers, for any transport."""

from collections.abc import Callable
from typing import Any

import mcp_types as types
from mcp.server import Server
from mcp.shared.exceptions import MCPError
from pydantic_core import to_json

from soulkeep.lib.bridge import in_thread
from soulkeep.lib.errors import Refusal
from soulkeep.lib.failures import as_refusal
from soulkeep.mcp.about import ABOUT
from soulkeep.mcp.callers import Caller, Options
from soulkeep.mcp.readings import PROMPTS, RESOURCES
from soulkeep.mcp.tools import offered
from soulkeep.mcp.tools.base import Answer, Tool

_JSON = "application/json"


def server_for(
    options: Options, caller: Callable[[], Caller], *, may_write: bool = True
) -> Server[Any]:
    """`caller` is asked for each call, on the thread that serves it."""
    handlers = _Handlers(offered(options, may_write=may_write), caller)
    return Server(
        **ABOUT,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=no_templates,
        on_read_resource=handlers.read_resource,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
        # No tool takes an argument from a header; unsaid, each call would list the tools to see.
        get_tool_input_schema=lambda name: None,
    )


async def no_templates(context: object, params: object) -> types.ListResourceTemplatesResult:
    """Some clients ask any server that has resources, and show a refusal as a fault."""
    return types.ListResourceTemplatesResult(resource_templates=[])


class _Handlers:
    def __init__(self, tools: dict[str, Tool], caller: Callable[[], Caller]) -> None:
        self._tools, self._caller = tools, caller

    async def list_tools(self, context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool) for tool in self._tools.values()])

    async def call_tool(
        self, context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool = self._tools.get(params.name)
        if tool is None:
            raise MCPError(types.INVALID_PARAMS, "No such tool is offered on this connection.")
        arguments = params.arguments or {}
        answer = await self._answer(lambda caller: tool.run(caller, tool.shape.parse(arguments)))
        text = answer if isinstance(answer, str) else answer.detail
        return types.CallToolResult(
            content=[types.TextContent(text=text)], is_error=isinstance(answer, Refusal)
        )

    async def list_resources(self, context: object, params: object) -> types.ListResourcesResult:
        resources = [
            types.Resource(uri=uri, name=read.__name__, description=read.__doc__, mime_type=_JSON)
            for uri, read in RESOURCES.items()
        ]
        return types.ListResourcesResult(resources=resources)

    async def read_resource(
        self, context: object, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        text = await self._text(RESOURCES.get(params.uri), "No such resource.")
        contents = types.TextResourceContents(uri=params.uri, mime_type=_JSON, text=text)
        return types.ReadResourceResult(contents=[contents])

    async def list_prompts(self, context: object, params: object) -> types.ListPromptsResult:
        prompts = [types.Prompt(name=name, description=p.__doc__) for name, p in PROMPTS.items()]
        return types.ListPromptsResult(prompts=prompts)

    async def get_prompt(
        self, context: object, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        text = await self._text(PROMPTS.get(params.name), "No such prompt.")
        message = types.PromptMessage(role="user", content=types.TextContent(text=text))
        return types.GetPromptResult(messages=[message])

    async def _text(self, read: Callable[[Caller], Answer] | None, if_missing: str) -> str:
        if read is None:
            raise MCPError(types.INVALID_PARAMS, if_missing)
        answer = await self._answer(read)
        if isinstance(answer, Refusal):
            code = types.INTERNAL_ERROR if answer.status >= 500 else types.INVALID_PARAMS
            raise MCPError(code, answer.detail)
        return answer

    async def _answer(self, work: Callable[[Caller], Answer]) -> str | Refusal:
        def run() -> str | Refusal:
            try:
                answer = work(self._caller())
                return answer if isinstance(answer, str) else to_json(answer).decode()
            except Exception as error:  # noqa: BLE001 The SDK would log its message.
                return as_refusal(error)

        return await in_thread(run)


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.effect == "reads",
        destructive_hint=tool.effect in {"replaces", "erases"},
        open_world_hint=False,
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints
    )
