"""An answer, as OpenAI's Responses API gives one."""

import time
from collections.abc import Iterator
from itertools import count

from memory.context.services.responses import Thread, keep_response
from soulkeep.gateway.calls import Prepared
from soulkeep.gateway.protocols.replies import ToolCall
from soulkeep.gateway.protocols.responses_in import ResponsesRequest, Tool
from soulkeep.gateway.protocols.shapes import Json, picked
from soulkeep.gateway.protocols.translating import Translator
from soulkeep.gateway.relay import Listener
from soulkeep.lib.bridge import in_thread

# A response repeats its request's settings; these are their defaults.
_SETTINGS: Json = {
    "tools": [],
    "tool_choice": "auto",
    "parallel_tool_calls": True,
    "metadata": {},
    "text": {"format": {"type": "text"}},
    "store": True,
    **dict.fromkeys(["instructions", "max_output_tokens", "previous_response_id", "reasoning"]),
    **dict.fromkeys(["temperature", "top_p", "user", "error", "incomplete_details", "usage"]),
}
_REPEATED = _SETTINGS.keys() - {"error", "incomplete_details", "usage"}


class ResponsesTranslator(Translator):
    def __init__(
        self, call: Prepared, client: Listener, request: ResponsesRequest, thread: Thread
    ) -> None:
        super().__init__(call, client)
        self._request, self._thread, self._created = request, thread, int(time.time())
        self._numbers, self._is_speaking = count(), False
        self._message_id = f"msg_{call.id.hex}"

    def opening(self) -> Iterator[Json]:
        for step in ("created", "in_progress"):
            yield self._event(step, response=self._response("in_progress", []))

    def saying(self, text: str) -> Iterator[Json]:
        place = {"item_id": self._message_id, "output_index": 0, "content_index": 0}
        if not self._is_speaking:
            self._is_speaking = True
            yield self._adding(0, self._message([]))
            yield self._event("content_part.added", **place, part=_output_text(""))
        yield self._event("output_text.delta", **place, delta=text, logprobs=[])

    def closing(self) -> Iterator[Json]:
        response = self.whole()
        for index, item in enumerate(response["output"]):
            place = {"item_id": item["id"], "output_index": index}
            if item["type"] != "message":
                yield from self._calling(item, place)
            else:
                if not self._is_speaking:
                    yield self._adding(index, self._message([]))
                for number, part in enumerate(item["content"]):
                    yield from self._ending(part, place | {"content_index": number})
            yield self._event("output_item.done", output_index=index, item=item)
        yield self._event(response["status"], response=response)

    def failing(self, message: str) -> Iterator[Json]:
        error = {"code": "server_error", "message": message}
        yield self._event("failed", response=self._response("failed", []) | {"error": error})

    def whole(self) -> Json:
        reply = self.reply
        parts = [_output_text(reply.text)] * bool(reply.text)
        parts += [{"type": "refusal", "refusal": reply.refusal}] * bool(reply.refusal)
        output = [self._message(parts)] * bool(parts) + list(map(self._item_of, reply.calls))
        usage = {
            "input_tokens": reply.input_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens, "cache_write_tokens": 0},
            "output_tokens": reply.output_tokens,
            "output_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
            "total_tokens": reply.input_tokens + reply.output_tokens,
        }
        response = self._response("completed", output) | {"usage": usage} | reply.added
        if reply.is_cut or reply.reason == "content_filter":
            why = "max_output_tokens" if reply.is_cut else "content_filter"
            response |= {"status": "incomplete", "incomplete_details": {"reason": why}}
        return response

    async def keep(self) -> None:
        if self._request.is_stored:
            call, items = self.call, self._request.items
            await in_thread(keep_response, call.access, call.id, self._thread, items, self.whole())

    def _ending(self, part: Json, place: Json) -> Iterator[Json]:
        if part["type"] == "refusal":
            yield self._event("content_part.added", **place, part=part | {"refusal": ""})
            yield self._event("refusal.delta", **place, delta=part["refusal"])
            yield self._event("refusal.done", **place, refusal=part["refusal"])
        else:
            yield self._event("output_text.done", **place, text=part["text"], logprobs=[])
        yield self._event("content_part.done", **place, part=part)

    def _calling(self, item: Json, place: Json) -> Iterator[Json]:
        field = "input" if "input" in item else "arguments"
        step = f"{item['type']}_{field}"
        yield self._adding(place["output_index"], item | {field: ""})
        yield self._event(f"{step}.delta", **place, delta=item[field])
        yield self._event(f"{step}.done", **place, **picked(item, "name", field))

    def _item_of(self, call: ToolCall) -> Json:
        tool = self._request.tools.get(call.name, Tool(call.name, None, is_custom=False))
        status = "incomplete" if self.reply.is_cut and call is self.reply.calls[-1] else "completed"
        item = {"id": f"fc_{call.id}", "call_id": call.id, "status": status}
        item |= picked(tool._asdict(), "name", "namespace")
        if tool.is_custom:
            text = str((call.given or {}).get("input", call.arguments))
            return item | {"type": "custom_tool_call", "input": text}
        return item | {"type": "function_call", "arguments": call.arguments or "{}"}

    def _message(self, parts: list[Json]) -> Json:
        return {
            "id": self._message_id,
            "type": "message",
            "role": "assistant",
            "status": "incomplete" if self.reply.is_cut else "completed",
            "content": parts,
        }

    def _response(self, status: str, output: list[Json]) -> Json:
        own = {
            "id": self._thread.response_id(self.call.id),
            "object": "response",
            "created_at": self._created,
            "model": self.call.request.soul,
            "status": status,
            "output": output,
        }
        return _SETTINGS | picked(self._request.fields, *_REPEATED) | own

    def _adding(self, index: int, item: Json) -> Json:
        begun = item | {"status": "in_progress"}
        return self._event("output_item.added", output_index=index, item=begun)

    def _event(self, name: str, /, **fields: object) -> Json:
        return {"type": f"response.{name}", "sequence_number": next(self._numbers), **fields}


def _output_text(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
