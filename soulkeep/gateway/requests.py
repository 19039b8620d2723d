"""What of a chat request is meant for us, and what goes on to the model. No database."""

import re
from typing import Any, NamedTuple

from memory.context.messages import INSTRUCTING, Message, text_of
from memory.context.schemas.context import ContextRequest
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import Input, Label
from soulkeep.lib.terminal import comma_list

OWN_PREFIX = "soulkeep_"
_ROUTING = ("route_bucket", "switch_allowed", "switch_reason")


class _Named(Input):
    model: Label
    conversation: Label | None = None
    check: bool | None = None
    soulkeep_model: Label | None = None


class ChatRequest(NamedTuple):
    soul: str
    asked: ContextRequest
    conversation: str | None
    route_bucket: object
    # All else, known to us or not.
    passed_on: dict[str, Any]
    # Whether to check the reply. By default, as the soul is set to.
    check: bool | None = None
    # One of the org's further models.
    chosen_model: str | None = None
    # Whether tools' results are observed as evidence.
    keeps_results: bool = True

    @property
    def lacks_usage(self) -> bool:
        """A stream counts its tokens, hidden reasoning among them, only if it is asked to."""
        options = self.passed_on.get("stream_options") or {}
        is_unasked = isinstance(options, dict) and not options.get("include_usage")
        return self.passed_on.get("stream") is True and is_unasked

    @classmethod
    def parse(cls, body: object) -> "ChatRequest":
        if not isinstance(body, dict):
            raise Invalid("The body must be a JSON object.")
        fields = dict(body)
        metadata = fields.pop("metadata", None) or {}
        if not isinstance(metadata, dict):
            raise Invalid.field("metadata", "Must be an object with named fields.")
        own = {
            k.removeprefix(OWN_PREFIX): v for k, v in metadata.items() if k.startswith(OWN_PREFIX)
        }
        if others := {
            k: v for k, v in metadata.items() if not k.startswith(OWN_PREFIX) and k not in _ROUTING
        }:
            fields["metadata"] = others
        named = _Named.of(
            model=fields.pop("model", None),
            conversation=own.pop("conversation", None),
            check=own.pop("check", None),
            soulkeep_model=own.pop("model", None),
        )
        # OpenAI's metadata holds only text.
        if isinstance(own.get("audience"), str):
            own["audience"] = comma_list(own["audience"])
        if isinstance(own.get("max_tokens"), str) and re.fullmatch(
            "[0-9]{1,10}", own["max_tokens"]
        ):
            own["max_tokens"] = int(own["max_tokens"])
        for name in filter(fields.__contains__, ("audience", "company")):
            if own.get(name):
                raise Invalid.field(name, "Give it here or in `metadata`, not in both.")
            own[name] = fields.pop(name)
        user, successor = fields.pop("user", None), fields.pop("safety_identifier", None)
        given = {
            "messages": fields.pop("messages", None),
            "user_id": successor if user is None else user,
        }
        asked = ContextRequest.parse(own | given | {"conversation": named.conversation})
        return cls(
            named.model,
            asked,
            named.conversation,
            metadata.get("route_bucket"),
            fields,
            named.check,
            named.soulkeep_model,
        )


def with_one_system_message(messages: list[Message]) -> list[Message]:
    """Many models refuse a second, or keep only the last. What can be cached still comes first."""
    instructions = [text_of(message) for message in messages if message["role"] in INSTRUCTING]
    joined = {"role": "system", "content": "\n\n".join(filter(None, instructions))}
    return [joined, *(message for message in messages if message["role"] not in INSTRUCTING)]
