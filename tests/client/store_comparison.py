"""Run where LangGraph is installed: the same calls, to our store and to its own."""

import asyncio

from langgraph.store.memory import InMemoryStore
from soulkeep_client import Soulkeep
from soulkeep_client.frameworks.langgraph import SoulkeepStore


def shown(items):
    return sorted((item.namespace, item.key, repr(item.value)) for item in items)


def answers(store):
    store.put(("a", "b"), "1", {"text": "Old words", "n": 1})
    store.put(("a", "b"), "1", {"text": "Owns a kayak", "n": 2})
    store.put(("a", "b"), "gone", {"n": 9})
    store.put(("a", "bc"), "1", {"n": 3, "deep": {"tags": ["x"]}})
    store.put(("a", "b", "c"), "2", {"text": "長い " * 9000, "n": 4})
    asyncio.run(store.aput(("z", "b"), "3", {"text": "Hidden", "n": 5}, index=False))
    store.delete(("a", "b"), "gone")
    yield store.get(("a", "b"), "gone"), asyncio.run(store.aget(("z", "b"), "3")).value
    for prefix in [(), ("a",), ("a", "b"), ("none",)]:
        for wanted in [None, {"n": 2}, {"n": {"$gt": 2, "$ne": 4}}, {"deep": {"tags": ["x"]}}]:
            yield shown(store.search(prefix, filter=wanted))
    yield shown(store.search(("a",), query="kayak")), len(store.search((), offset=1, limit=2))
    for asked in [{}, {"prefix": ("*", "b")}, {"suffix": ("b",)}, {"max_depth": 1, "offset": 1}]:
        yield store.list_namespaces(**asked)


ours = SoulkeepStore(Soulkeep().soul("Aria"), user_id="ana")
for mine, theirs in zip(answers(ours), answers(InMemoryStore()), strict=True):
    assert mine == theirs, (mine, theirs)
assert ours.search((), query="kayak")[0].value["text"] == "Owns a kayak"
