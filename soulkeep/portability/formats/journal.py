"""The journal of a `soul org` folder: SQLite, with each event linked to the one before."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import Field

from soulkeep.lib.errors import Invalid
from soulkeep.portability.files.containers import Members
from soulkeep.portability.formats.differences import Json
from soulkeep.portability.formats.shapes import FileShape, String, parse_json

JOURNAL = "journal.db"
SCHEMA_VERSION = 1


class Event(FileShape):
    id: String
    seq: int
    ts: String
    actor_kind: String
    actor_id: String
    action: String
    scope: list[String]
    causation_id: String | None = None
    correlation_id: String | None = None
    payload: Json
    prev_hash: str | None = Field(None, description="In hexadecimal.")


@dataclass
class History:
    """What its events add up to."""

    events: list[Event] = field(default_factory=list)
    failure: str | None = None
    founding: Json = field(default_factory=dict)
    values: Any = field(default_factory=list)
    scopes: list[Any] = field(default_factory=list)
    # By DID: `name`, and `role`.
    users: dict[str, Json] = field(default_factory=dict)
    placeholders: int = 0

    def apply(self, event: Event) -> None:
        payload, user = event.payload, str(event.payload.get("user_did"))
        match event.action:
            case "org.created":
                self.founding = self.founding or payload
            case "org.values_set":
                self.values = payload.get("values", [])
            case "scope.created":
                self.scopes.append(payload.get("scope"))
            case "user.joined":
                role = "owner" if payload.get("is_founder") else "member"
                self.users[user] = {"name": str(payload.get("name", "")), "role": role}
            case "user.left":
                self.users.pop(user, None)
            case "user.admin_granted" if self.users.get(user, {}).get("role") == "member":
                self.users[user]["role"] = "admin"
            case "user.admin_revoked" if self.users.get(user, {}).get("role") == "admin":
                self.users[user]["role"] = "member"
            case "agent.spawned":
                self.placeholders += bool(payload.get("placeholder"))


def read_history(members: Members) -> History:
    history, link = History(), None
    for place, event in enumerate(_events(members)):
        if not history.failure and (event.seq, event.prev_hash) != (place, link):
            history.failure = f"broken link at seq {event.seq}"
        link = sha256(f"{event.id}|{event.ts}|{event.action}|{event.seq}".encode()).hexdigest()
        history.events.append(event)
        history.apply(event)
    if not history.founding:
        raise Invalid.field("file", f"{JOURNAL} has no org.created event.")
    return history


def _events(members: Members) -> Iterator[Event]:
    # On a copy, since opening it folds in the write-ahead log, which may hold the latest events.
    with TemporaryDirectory() as folder:
        for name in members.keys() & {JOURNAL, f"{JOURNAL}-wal"}:
            with members.reading(name) as stream, Path(folder, name).open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        try:
            with closing(sqlite3.connect(Path(folder, JOURNAL))) as database:
                yield from _read(database)
        except (sqlite3.Error, TypeError, ValueError) as error:
            raise Invalid.field("file", f"{JOURNAL} cannot be read ({error}).") from None


def _read(database: sqlite3.Connection) -> Iterator[Event]:
    database.row_factory = sqlite3.Row
    # A view could run for ever.
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    if not {"events", "journal_meta"} <= {name for (name,) in tables}:
        raise ValueError("it is not a journal")
    [version] = database.execute(
        "SELECT value FROM journal_meta WHERE key = 'schema_version'"
    ).fetchone()
    if int(version) > SCHEMA_VERSION:
        raise ValueError(f"its schema is version {version}, and we read {SCHEMA_VERSION}")
    for row in database.execute("SELECT * FROM events ORDER BY seq"):
        fields = {k: v.hex() if isinstance(v, bytes) else v for k, v in dict(row).items()}
        where = f"{JOURNAL}, seq {fields.get('seq')}"
        for name in ("scope", "payload"):
            fields[name] = parse_json(str(fields.get(name)).encode(), where)
        yield Event.read(fields, where)
