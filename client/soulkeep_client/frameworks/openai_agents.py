"""A session for the OpenAI Agents SDK."""

from asyncio import to_thread
from typing import Any

from agents.memory import SessionSettings
from agents.run import CallModelData, ModelInputData

from soulkeep_client.frameworks._chats import Chat
from soulkeep_client.frameworks._records import Json
from soulkeep_client.synchronous import Soul


class SoulkeepSession:
    """Keeps a session's items, and unless `learn` is false, observes each finished exchange."""

    def __init__(
        self,
        soul: Soul,
        session_id: str,
        *,
        user_id: str | None = None,
        learn: bool = True,
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.session_id, self.session_settings = session_id, session_settings or SessionSettings()
        self._chat, self._learns = Chat(soul, session_id, user_id, "openai-agents"), learn

    async def get_items(self, limit: int | None = None) -> list[Any]:
        limit = self.session_settings.limit if limit is None else limit
        return await to_thread(self._chat.items, limit)

    async def add_items(self, items: list[Any]) -> None:
        await to_thread(self._chat.add, items)
        if self._learns and items and items[-1].get("role") == "assistant":
            await to_thread(lambda: self._chat.observe(self._chat.last_exchange()))

    async def pop_item(self) -> Any:
        return await to_thread(self._chat.pop)

    async def clear_session(self) -> None:
        await to_thread(self._chat.replace, [])

    async def with_memory(self, call: CallModelData[Any]) -> ModelInputData:
        """A `call_model_input_filter`, which adds the persona and memory to the instructions."""
        given = call.model_data
        said = [item for item in given.input if item.get("role") == "user"]
        context = await to_thread(self._chat.context, _text_of(said[-1]) if said else "")
        instructions = "\n\n".join(filter(None, [given.instructions, context]))
        return ModelInputData(input=given.input, instructions=instructions)


def _text_of(item: Json) -> str:
    content = item["content"]
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)
