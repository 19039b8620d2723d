"""A request to Anthropic's Messages API, as a chat request. No database."""

import json
import re
from typing import Any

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
from soulkeep.gateway.requests import OWN_PREFIX
from soulkeep.lib.errors import Invalid

# Claude Code names its device and session here, which would be a new person each time.
_SESSION = re.compile(r"user_\w+_account_[\w-]*_session_[\w-]+|\{.*session_id.*\}", re.DOTALL)


def as_chat(body: object) -> Json:
    fields = fields_of(body)
    chat = picked(fields, *OURS, "max_tokens", "temperature", "top_p", stop="stop_sequences")
    chat |= _from_metadata(fields.get("metadata", {})) | {"messages": _messages(fields)}
    if schema := picked(picked(fields.get("output_config"), "format").get("format"), "schema"):
        named = {"name": "output", "strict": True} | schema
        chat["response_format"] = {"type": "json_schema", "json_schema": named}
    if tools := [_tool(tool, field) for field, tool in listed(fields.get("tools", []), "tools")]:
        chat |= {"tools": tools} | _choice(fields.get("tool_choice"))
    return chat


def _from_metadata(metadata: object) -> Json:
    if not isinstance(metadata, dict):
        raise Invalid.field("metadata", "Must be an object with named fields.")
    ours = {k: v for k, v in metadata.items() if k.startswith(OWN_PREFIX) or k == "route_bucket"}
    is_session = _SESSION.fullmatch(str(metadata.get("user_id"))[:1000])
    return {"metadata": ours} | ({} if is_session else picked(metadata, user="user_id"))


def _messages(fields: Json) -> list[Message]:
    transcript = Transcript()
    transcript.say("system", _parts(fields.get("system", []), "system"))
    for field, message in listed(fields.get("messages"), "messages"):
        match message:
            case {"role": "user" | "assistant" | "system" as role, "content": str(text)}:
                transcript.say(role, [text_part(text)])
            case {"role": "user" | "assistant" | "system" as role, "content": blocks}:
                _add_blocks(transcript, role, blocks, f"{field}.content")
            case _:
                raise Invalid.field(
                    field, "Must have `content`, and be a user's or an assistant's."
                )
    return transcript.messages()


def _add_blocks(transcript: Transcript, role: str, blocks: object, name: str) -> None:
    said, calls = list[Json](), list[tuple[str, str, str]]()
    for field, block in listed(blocks, name):
        match block:
            case {"type": "tool_use", "id": str(call), "name": str(tool), "input": dict(given)}:
                calls.append((call, tool, json.dumps(given, ensure_ascii=False)))
            case {"type": "tool_result", "tool_use_id": str(call)}:
                failure = [text_part("The tool failed.")] * bool(block.get("is_error"))
                parts = _parts(block.get("content") or [], f"{field}.content")
                transcript.result(call, failure + parts)
            case {"type": "thinking" | "redacted_thinking"}:
                pass
            case _:
                said.append(_part(block, field))
    if said:
        transcript.say(role, said)
    for called in calls:
        transcript.call(*called)


def _parts(content: object, field: str) -> list[Json]:
    if isinstance(content, str):
        return [text_part(content)]
    return [_part(block, where) for where, block in listed(content, field)]


def _part(block: Any, field: str) -> Json:
    match block:
        case {"type": "text", "text": str(text)}:
            return text_part(text)
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return text_part(text)
        case {"type": "image", "source": {"type": "url", "url": str(url)}}:
            return {"type": "image_url", "image_url": {"url": url}}
        case {"type": "image", "source": {"media_type": str(kind), "data": str(data)}}:
            return {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}
        case {"type": "document", "source": {"media_type": str(kind), "data": str(data)}}:
            file = {"filename": "document.pdf", "file_data": f"data:{kind};base64,{data}"}
            return {"type": "file", "file": file}
    raise Invalid.field(
        field, "Must be text, an image, a document's data, or a tool's use or result."
    )


def _tool(tool: Any, field: str) -> Json:
    match tool:
        case {"name": str(name), "input_schema": dict()}:
            return function(
                name, **picked(tool, "description", "strict", parameters="input_schema")
            )
    raise Invalid.field(field, "Must have an `input_schema`. Anthropic's own tools are not here.")


def _choice(choice: Any) -> Json:
    one_by_one = picked(choice, "disable_parallel_tool_use").get("disable_parallel_tool_use")
    how = {"parallel_tool_calls": False} if one_by_one else {}
    match choice:
        case None:
            return {}
        case {"type": "auto" | "none" | "any" as kind}:
            return {"tool_choice": "required" if kind == "any" else kind} | how
        case {"type": "tool", "name": str(name)}:
            return {"tool_choice": function(name)} | how
    raise Invalid.field("tool_choice", "Its type must be `auto`, `any`, `none` or `tool`.")
