"""Clients that keep a record of all that they ask and are told."""

import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from random import Random
from threading import Event
from typing import Any, NamedTuple
from uuid import uuid4

from benchmarks.cluster import HOST, PATIENCE_SECONDS
from governance.services.founding import found_org
from orgs.schemas import NewOrg

NO_ANSWER = 0
RETRY_SECONDS = 0.25
# Every write holds one: whose it is, and a number.
MARK = re.compile(r"\bo(\d+)p(\d+)n\d+\b")
TOPICS = ["the Lisbon launch", "a late invoice", "the new printer", "her marathon", "next quarter"]


class Attempt(NamedTuple):
    action: str
    began: float
    ended: float
    status: int

    @property
    def is_served(self) -> bool:
        return 200 <= self.status < 300

    @property
    def seconds(self) -> float:
        return self.ended - self.began


class Link:
    """One key on one connection."""

    def __init__(self, port: int, key: str) -> None:
        self.key = key
        self.attempts: list[Attempt] = []
        self._connection = HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def attempt(self, action: str, path: str, body: object = None, label: str = "") -> Any:
        """GET, or with a body POST. Gives None unless it is served."""
        headers = self._headers | ({"Idempotency-Key": label} if label else {})
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        began = time.monotonic()
        try:
            self._connection.request(method, f"/api/v1/{path}", content, headers)
            response = self._connection.getresponse()
            status, answer = response.status, response.read()
        except (OSError, HTTPException):
            self._connection.close()
            status, answer = NO_ANSWER, b""
        self.attempts.append(Attempt(action, began, time.monotonic(), status))
        return json.loads(answer) if self.attempts[-1].is_served else None

    def insist(self, action: str, path: str, body: object = None) -> Any:
        """Repeat it under one `Idempotency-Key` until it is served, as a real client would."""
        label, deadline = str(uuid4()), time.monotonic() + PATIENCE_SECONDS
        while (answer := self.attempt(action, path, body, label)) is None:
            if 400 <= (status := self.attempts[-1].status) < 500 or time.monotonic() > deadline:
                raise RuntimeError(f"{action} was answered with {status}.")
            time.sleep(RETRY_SECONDS)
        return answer

    def close(self) -> None:
        self._connection.close()


class Tenant:
    """An org, with a soul and a service key. Every one has the same names in it."""

    def __init__(self, port: int, number: int) -> None:
        self.port, self.number = port, number
        founded = found_org(NewOrg.of(name=f"Org {number}", founder_email=f"o@{number}.example"))
        self.org, self.owner = founded.org, Link(port, str(founded.api_key))
        self.soul = self.new_soul("Aria")
        self.key = self.new_key()

    def new_soul(self, name: str) -> str:
        return f"souls/{self.owner.insist('set up', 'souls', {'name': name})['id']}"

    def new_key(self) -> str:
        key = {"name": "Agent", "kind": "service", "scopes": ["org:*"]}
        return str(self.owner.insist("set up", "keys", key)["key"])


class Client:
    """An agent that serves one person."""

    def __init__(self, tenant: Tenant, person: int, soul: str = "") -> None:
        self.tenant, self.person, self.soul = tenant, person, soul or tenant.soul
        self.link = Link(tenant.port, tenant.key)
        self.user_id = f"person-{person}"
        # The id that each mark was acknowledged with.
        self.written: dict[str, str] = {}
        self.dreams: list[dict[str, str]] = []
        self.faults: list[str] = []
        self._random = Random(f"{tenant.number} {person}")

    def act(self) -> None:
        actions = [self.recall, self.remember, self.observe, self.browse, self.load, self.dream]
        [action] = self._random.choices(actions, [45, 35, 12, 4, 3, 1])
        (action if self.written else self.remember)()

    def remember(self) -> None:
        [mark] = self._marks(1)
        answer = self.link.insist("remember", f"{self.soul}/memories", self._episode(mark))
        self.written[mark] = answer["id"]

    def load(self, count: int = 5) -> None:
        marks = self._marks(count)
        body = {"memories": [self._episode(mark) for mark in marks]}
        ids = self.link.insist("batch", f"{self.soul}/memories/batch", body)["ids"]
        self.written.update(zip(marks, ids, strict=True))

    def observe(self) -> None:
        [mark] = self._marks(1)
        said = self._episode(mark)["content"]
        body = {"user_input": said, "agent_output": "Noted.", "user_id": self.user_id}
        self.written[mark] = self.link.insist("observe", f"{self.soul}/observe", body)[
            "memory_ids"
        ][0]

    def recall(self) -> None:
        """Its latest write, in words that everyone's memories have."""
        mark, memory_id = next(reversed(self.written.items()))
        body = {"query": f"notes {mark}", "user_id": self.user_id, "limit": 20}
        found = self.link.insist("recall", f"{self.soul}/recall", body)["memories"]
        self._check(found)
        if memory_id not in {memory["id"] for memory in found}:
            self.faults.append(f"Recall did not find {mark}.")

    def browse(self) -> None:
        page = self.link.insist("list", f"{self.soul}/memories?user_id={self.user_id}")
        self._check(page["results"])

    def dream(self) -> None:
        body = {"user_id": self.user_id}
        self.dreams.append(self.link.insist("dream", f"{self.soul}/dream", body))

    def foreign_marks(self, text: str) -> list[str]:
        own = (str(self.tenant.number), str(self.person))
        return [mark[0] for mark in MARK.finditer(text) if mark.groups() != own]

    def _check(self, memories: list[dict[str, Any]]) -> None:
        for mark in self.foreign_marks(json.dumps(memories)):
            self.faults.append(f"{self.user_id} of org {self.tenant.number} was shown {mark}.")

    def _marks(self, count: int) -> list[str]:
        start = len(self.written)
        return [f"o{self.tenant.number}p{self.person}n{n}" for n in range(start, start + count)]

    def _episode(self, mark: str) -> dict[str, str]:
        """Episodes are never merged, so one that was stored twice would show."""
        content = f"We went over the notes on {self._random.choice(TOPICS)}, filed as {mark} today."
        return {"content": content, "layer": "episodic", "user_id": self.user_id}


@contextmanager
def repeating(actions: Sequence[Callable[[], object]]) -> Iterator[None]:
    """Each on a thread of its own, with no pause, until the block ends."""
    ended = Event()

    def repeat(action: Callable[[], object]) -> None:
        while not ended.is_set():
            action()

    with ThreadPoolExecutor(len(actions)) as threads:
        running = [threads.submit(repeat, action) for action in actions]
        try:
            yield
        finally:
            ended.set()
    for future in running:
        future.result()
