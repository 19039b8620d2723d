"""One conversation: its items as a framework has them, and the memory around it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from soulkeep_client.frameworks._records import Draft, Json, Record, Records
from soulkeep_client.synchronous import Soul

QUERY_CHARACTERS = 2000


class Chat:
    def __init__(self, soul: Soul, name: str, user_id: str | None, framework: str) -> None:
        if not name:
            raise ValueError("Give the session an id.")
        self._records = Records(soul, "session", user_id, None)
        self._soul, self._name, self._user_id = soul, name, user_id
        self._labels = {"framework": framework}
        self._receipt: str | None = None

    def items(self, limit: int | None = None) -> list[Json]:
        """The latest, oldest first."""
        return [record.value for record in islice(self._newest(), limit)][::-1]

    def add(self, items: Iterable[Json]) -> None:
        self._records.add((Draft(item, self._labels) for item in items), conversation=self._name)

    def pop(self) -> Json | None:
        last = list(islice(self._newest(), 1))
        self._records.erase([record.id for record in last])
        return last[0].value if last else None

    def replace(self, items: Iterable[Json]) -> None:
        old = self._records.ids(self._labels, conversation=self._name)
        self.add(items)  # First, so that a refusal loses nothing.
        self._records.erase(old)

    def context(self, request: str) -> str:
        messages = [{"role": "user", "content": request[:QUERY_CHARACTERS].strip() or "Hello"}]
        context = self._soul.context(messages, user_id=self._user_id, conversation=self._name)
        self._receipt = context.receipt["id"]
        return "\n".join(m["content"] for m in context.messages if m["role"] == "system")

    def last_exchange(self) -> list[Json]:
        """From the person's latest message on; nothing if they have sent none."""
        items: list[Json] = []
        for record in self._newest():
            items.insert(0, record.value)
            if record.value.get("role") == "user":
                return items
        return []

    def observe(self, messages: Sequence[Json]) -> None:
        receipt, self._receipt = self._receipt, None
        if messages:
            self._soul.observe(
                messages=messages, user_id=self._user_id, conversation=self._name, receipt=receipt
            )

    def _newest(self) -> Iterator[Record]:
        return self._records.newest(self._labels, conversation=self._name)
