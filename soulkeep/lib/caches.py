"""A bounded cache in each process, from all of which a thing can be dropped at once.

Its users check what they get against the database. Dropping is so that a process which has gone
idle keeps nothing of what was erased.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Generic, TypeVar
from uuid import UUID

from cachetools import TTLCache
from redis import RedisError

from soulkeep.lib.redis import redis_client

Value = TypeVar("Value")

# If word of a drop is lost, this is how long an entry outlasts its last use.
IDLE_SECONDS = 600
LISTENING_SECONDS = 5
SLOT_BYTES = 500


class Slot(Generic[Value]):
    def __init__(self) -> None:
        self.value: Value | None = None
        self.size = SLOT_BYTES
        # For whoever fills it from nothing, so that others wait and do not do the same.
        self.filling = threading.Lock()


class DroppableCache(Generic[Value]):
    """A key is a tuple, and an entry is dropped by any id in it."""

    def __init__(self, channel: str, most_bytes: int) -> None:
        self._channel, self._most_bytes = channel, most_bytes
        self._slots: TTLCache[tuple[object, ...], Slot[Value]] = TTLCache(
            most_bytes, IDLE_SECONDS, getsizeof=lambda slot: slot.size
        )
        self._lock = threading.Lock()
        self._listening_in = 0

    def slot(self, *key: object) -> tuple[Slot[Value], Callable[[Value, int], None]]:
        """And how to fill it, with a value and its size; which does nothing after a drop."""
        with self._lock:
            if self._listening_in != os.getpid():
                self._start_listening()
            slot = self._slots[key] = self._slots.get(key) or Slot()

        def fill(value: Value, size: int) -> None:
            with self._lock:
                if self._slots.get(key) is slot:
                    del self._slots[key]  # Or its old size would count while room is made.
                    # One that is too large is kept all the same: reading it anew is far worse.
                    slot.value, slot.size = value, min(SLOT_BYTES + size, self._most_bytes // 2)
                    self._slots[key] = slot

        return slot, fill

    def peek(self, *key: object) -> Value | None:
        """Quicker than `slot`, and it does not lengthen the entry's life."""
        with self._lock:
            try:
                return self._slots[key].value if self._listening_in == os.getpid() else None
            except KeyError:
                return None

    def values(self) -> list[Value]:
        with self._lock:
            return [slot.value for slot in self._slots.values() if slot.value is not None]

    def drop_everywhere(self, ids: Iterable[UUID]) -> None:
        message = b"".join(each.bytes for each in ids)
        self._drop(message)
        with suppress(RedisError):  # Those who listen to a Redis that is down drop everything.
            redis_client().publish(self._channel, message)

    def _drop(self, message: bytes) -> None:
        ids = {UUID(bytes=message[start : start + 16]) for start in range(0, len(message), 16)}
        with self._lock:
            for key in [key for key in self._slots if not ids.isdisjoint(key)]:
                self._slots.pop(key, None)

    def _start_listening(self) -> None:
        self._listening_in = os.getpid()
        subscription = redis_client().pubsub(ignore_subscribe_messages=True)
        with suppress(RedisError):
            subscription.subscribe(self._channel)
        threading.Thread(target=self._listen, args=[subscription], daemon=True).start()

    def _listen(self, subscription: Any) -> None:
        while True:
            try:
                if not subscription.subscribed:
                    subscription.subscribe(self._channel)
                    self.clear()
                if message := subscription.get_message(timeout=LISTENING_SECONDS):
                    self._drop(message["data"])
                with self._lock:
                    self._slots.expire()
            except RedisError:
                subscription.reset()
                self.clear()
                time.sleep(LISTENING_SECONDS)

    def clear(self) -> None:
        with self._lock:
            self._slots.clear()
