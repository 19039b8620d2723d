"""A request to OpenAI's Responses API, as a chat request. No database."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from memory.context.messages import Message
from soulkeep.gateway.protocols.shapes import (
    OURS,
    Json,
    Transcript,
    fields_of,
    function,
    listed,
    picked,
    text_part,
)
from soulkeep.lib.errors import Invalid

_ALIKE = (
    *("temperature", "top_p", "parallel_tool_calls", "metadata"),
    *("user", "safety_identifier", "prompt_cache_key", "service_tier"),
)
_NOT_KEPT_HERE = {
    "conversation": "Use `previous_response_id`, or send the earlier items.",
    "prompt": "Send its text as `instructions`.",
    "background": "Use `stream`.",
}
_WEB_SEARCH = ("web_search", "web_search_preview")
# A custom tool takes free text, which chat can pass only as an argument.
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}


class Tool(NamedTuple):
    name: str
    namespace: str | None
    is_custom: bool


class ResponsesRequest:
    def __init__(self, body: object) -> None:
        self.fields = fields_of(body)
        for name, advice in _NOT_KEPT_HERE.items():
            if self.fields.get(name):
                raise Invalid.field(name, f"Is not supported. {advice}")
        for name in ("instructions", "previous_response_id"):
            if not isinstance(self.fields.get(name, ""), str):
                raise Invalid.field(name, "Must be text.")
        given = self.fields.get("input", [])
        self.items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        if not messages_of(self.items):
            raise Invalid.field("input", "Must hold a message, or a tool's output.")
        if "tools" in self.fields:
            self.fields["tools"] = _without_spare_search(self.fields["tools"])
        offered = list(_tools(self.fields.get("tools", []), "tools"))
        self._functions = [described for _, described in offered]
        # By the name that the model knows.
        self.tools = {described["function"]["name"]: tool for tool, described in offered}

    @property
    def previous_id(self) -> str | None:
        return self.fields.get("previous_response_id")

    @property
    def is_stored(self) -> bool:
        return self.fields.get("store") is not False

    def as_chat(self, earlier: list[Json]) -> Json:
        fields = self.fields
        system = [{"role": "system", "content": fields.get("instructions")}]
        chat = (
            picked(fields, *OURS, *_ALIKE, max_tokens="max_output_tokens")
            | picked(fields.get("reasoning"), reasoning_effort="effort")
            | picked(fields.get("text"), "verbosity")
            | _format(picked(fields.get("text"), "format").get("format"))
            | {"messages": system * ("instructions" in fields) + messages_of(earlier + self.items)}
        )
        if not self._functions:  # OpenAI refuses this one without tools.
            chat.pop("parallel_tool_calls", None)
            return chat
        return chat | {"tools": self._functions} | _choice(fields.get("tool_choice"))


def messages_of(items: object) -> list[Message]:
    transcript = Transcript()
    for field, item in listed(items, "input"):
        match item:
            case {"role": "user" | "assistant" | "system" | "developer" as role, "content": said}:
                transcript.say(role, _parts(said, f"{field}.content"))
            case {"type": "function_call", "call_id": str(call), "arguments": str(arguments)}:
                transcript.call(call, _known_as(item), arguments)
            case {"type": "custom_tool_call", "call_id": str(call), "input": str(text)}:
                transcript.call(call, _known_as(item), json.dumps({"input": text}))
            case {
                "type": "function_call_output" | "custom_tool_call_output",
                "call_id": str(call),
                "output": output,
            }:
                transcript.result(call, _parts(output, f"{field}.output"))
            case {"type": "reasoning"}:  # Only the server that wrote it can read it.
                pass
            case {"type": "item_reference"}:
                raise Invalid.field(field, "Send the item itself; with `store` false, SDKs do.")
            case _:
                raise Invalid.field(field, "Must be a whole message, tool call or tool output.")
    return transcript.messages()


def _parts(content: object, field: str) -> list[Json]:
    if isinstance(content, str):
        return [text_part(content)]
    return [_part(part, where) for where, part in listed(content, field)]


def _part(part: Any, field: str) -> Json:
    match part:
        case {"text": str(text)} | {"refusal": str(text)}:
            return text_part(text)
        case {"type": "input_image", "image_url": str()}:
            return {"type": "image_url", "image_url": picked(part, "detail", url="image_url")}
        case {"type": "input_file", "file_data": str()}:
            return {"type": "file", "file": picked(part, "file_data", "filename")}
        case {"type": "input_audio", "input_audio": dict()}:
            return picked(part, "type", "input_audio")
    raise Invalid.field(field, "Must be text, a picture's address, or a file's or a sound's data.")


def _without_spare_search(tools: object) -> list[Any]:
    """Codex offers it unasked, beside its own. By itself it is what was wanted, and is refused."""
    given = [tool for _, tool in listed(tools, "tools")]
    others = [tool for tool in given if picked(tool, "type").get("type") not in _WEB_SEARCH]
    return others or given


def _tools(tools: object, name: str, namespace: str | None = None) -> Iterator[tuple[Tool, Json]]:
    for field, tool in listed(tools, name):
        match tool:
            case {"type": "namespace", "name": str(inner), "tools": within} if not namespace:
                yield from _tools(within, f"{field}.tools", inner)
            case {"type": "function" | "custom" as kind, "name": str(own)}:
                described = picked(tool, "description", "parameters", "strict")
                described |= {"parameters": _FREE_TEXT} if kind == "custom" else {}
                known_as = _known_as({"name": own, "namespace": namespace})
                yield Tool(own, namespace, kind == "custom"), function(known_as, **described)
            case _:
                raise Invalid.field(
                    field, "Must be a function or a custom tool. OpenAI's own tools are not here."
                )


def _known_as(call: Json) -> str:
    return "__".join(map(str, picked(call, "namespace", "name").values()))


def _choice(choice: Any) -> Json:
    match choice:
        case None:
            return {}
        case "auto" | "none" | "required":
            return {"tool_choice": choice}
        case {"type": "function" | "custom", "name": str()}:
            return {"tool_choice": function(_known_as(choice))}
    raise Invalid.field("tool_choice", "Must be `auto`, `none`, `required` or one of the tools.")


def _format(wanted: Any) -> Json:
    match wanted:
        case None | {"type": "text"}:
            return {}
        case {"type": "json_object"}:
            return {"response_format": wanted}
        case {"type": "json_schema"}:
            schema = picked(wanted, "name", "description", "schema", "strict")
            return {"response_format": {"type": "json_schema", "json_schema": schema}}
    raise Invalid.field("text.format", "Its type must be `text`, `json_object` or `json_schema`.")
