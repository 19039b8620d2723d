"""An answer, as Anthropic's Messages API gives one."""

import json
from collections.abc import Iterator

from soulkeep.gateway.protocols.replies import error_in
from soulkeep.gateway.protocols.shapes import Json, text_part
from soulkeep.gateway.protocols.translating import Translator
from soulkeep.lib.errors import BadGateway

_ERRORS = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def error_of(status: int, message: str) -> Json:
    kind = _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


class MessagesTranslator(Translator):
    _is_speaking = False

    def opening(self) -> Iterator[Json]:
        usage = {"input_tokens": self.call.prompt_tokens, "output_tokens": 0}
        yield {"type": "message_start", "message": self._message([], None) | {"usage": usage}}

    def saying(self, text: str) -> Iterator[Json]:
        if not self._is_speaking:
            self._is_speaking = True
            yield _block_event("start", 0, content_block=text_part(""))
        yield _block_event("delta", 0, delta={"type": "text_delta", "text": text})

    def closing(self) -> Iterator[Json]:
        whole = self.whole()
        if self.reply.refusal:
            yield from self.saying(self.reply.refusal)
        for index, block in enumerate(whole["content"]):
            if block["type"] == "tool_use":
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
                yield _block_event("start", index, content_block=block | {"input": {}})
                yield _block_event("delta", index, delta=delta)
            yield _block_event("stop", index)
        stopped = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        yield {
            "type": "message_delta",
            "delta": stopped,
            "usage": whole["usage"],
        } | self.reply.added
        yield {"type": "message_stop"}

    def failing(self, message: str) -> Iterator[Json]:
        yield error_of(BadGateway.status, message)

    def whole(self) -> Json:
        reply = self.reply
        if not reply.is_cut and any(call.given is None for call in reply.calls):
            raise BadGateway("The model called a tool with arguments that are not a JSON object.")
        uses = [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.given}
            for call in reply.calls
            if call.given is not None
        ]
        said = [text_part(text)] if (text := reply.text + reply.refusal) else []
        usage = {
            "input_tokens": max(reply.input_tokens - reply.cached_tokens, 0),
            "cache_read_input_tokens": reply.cached_tokens,
            "output_tokens": reply.output_tokens,
        }
        return self._message(said + uses, self._stop_reason()) | {"usage": usage} | reply.added

    def upstream_error(self, status: int, body: bytes) -> bytes:
        return json.dumps(error_of(status, error_in(body))).encode()

    def _stop_reason(self) -> str:
        if self.reply.is_cut:
            return "max_tokens"
        if self.reply.refusal or self.reply.reason == "content_filter":
            return "refusal"
        return "tool_use" if self.reply.calls else "end_turn"

    def _message(self, content: list[Json], stop_reason: str | None) -> Json:
        return {
            "id": f"msg_{self.call.id.hex}",
            "type": "message",
            "role": "assistant",
            "model": self.call.request.soul,
            "content": content,
            "stop_reason": stop_reason,
            "stop_sequence": None,
        }


def _block_event(step: str, index: int, **fields: object) -> Json:
    return {"type": f"content_block_{step}", "index": index, **fields}
