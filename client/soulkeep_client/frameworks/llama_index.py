"""A memory for LlamaIndex's agents and chat engines."""

from typing import Any, Self

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemory
from pydantic import PrivateAttr

from soulkeep_client.frameworks._chats import Chat
from soulkeep_client.synchronous import Soul

BYTES_IN_A_TOKEN = 4


class SoulkeepMemory(BaseMemory):  # type: ignore[misc]
    """Keeps a chat's messages, and unless `learn` is false, observes each finished exchange."""

    token_limit: int = 30_000
    learn: bool = True
    _chat: Chat = PrivateAttr()

    def __init__(
        self, soul: Soul, session_id: str, *, user_id: str | None = None, **fields: Any
    ) -> None:
        super().__init__(**fields)
        self._chat = Chat(soul, session_id, user_id, "llama-index")

    @classmethod
    def class_name(cls) -> str:
        return "SoulkeepMemory"

    @classmethod
    def from_defaults(cls, **arguments: Any) -> Self:
        return cls(**arguments)

    def get(self, input: str | None = None, **options: Any) -> list[ChatMessage]:
        """The persona and memory, and then the latest exchanges that fit in `token_limit`."""
        history = self.get_all()
        asked = [place for place, message in enumerate(history) if message.role == "user"]
        request = input or (history[asked[-1]].content if asked else None)
        context = ChatMessage(role="system", content=self._chat.context(request or ""))
        room = self.token_limit - options.get("initial_token_count", 0) - _tokens_in(context)
        costs = [_tokens_in(message) for message in history]
        fitting = (start for start in [0, *asked] if sum(costs[start:]) <= room)
        return [context, *history[next(fitting, max(asked, default=0)) :]]

    def get_all(self) -> list[ChatMessage]:
        return [ChatMessage.model_validate(item) for item in self._chat.items()]

    def put(self, message: ChatMessage) -> None:
        self.put_messages([message])

    def put_messages(self, messages: list[ChatMessage]) -> None:
        self._chat.add(message.model_dump(mode="json") for message in messages)
        if self.learn and messages and _is_answer(messages[-1]):
            exchange = map(ChatMessage.model_validate, self._chat.last_exchange())
            spoken = (m for m in exchange if m.role == "user" or _is_answer(m))
            self._chat.observe([{"role": m.role.value, "content": m.content} for m in spoken])

    def set(self, messages: list[ChatMessage]) -> None:
        self._chat.replace(message.model_dump(mode="json") for message in messages)

    def reset(self) -> None:
        self._chat.replace([])


def _is_answer(message: ChatMessage) -> bool:
    calls = message.additional_kwargs.get("tool_calls") or any(
        block.block_type == "tool_call" for block in message.blocks
    )
    return bool(message.role == "assistant" and message.content and not calls)


def _tokens_in(message: ChatMessage) -> int:
    return len((message.content or "").encode()) // BYTES_IN_A_TOKEN + 1
