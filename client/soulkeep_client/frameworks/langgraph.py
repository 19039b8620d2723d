"""A store for LangGraph."""

import operator
from asyncio import to_thread
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
)

from soulkeep_client.frameworks._records import Draft, Json, Record, Records
from soulkeep_client.synchronous import Soul

Namespace = tuple[str, ...]

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class SoulkeepStore(BaseStore):  # type: ignore[misc]
    """Items are the caller's own, or `user_id`'s, or shared with `scope`.

    Or, with `user_at`, they are the person's whom a namespace names at that place.
    """

    def __init__(
        self,
        soul: Soul,
        *,
        user_id: str | None = None,
        scope: str | None = None,
        user_at: int | None = None,
    ) -> None:
        if sum(each is not None for each in (user_id, scope, user_at)) > 1:
            raise ValueError("Give at most one of `user_id`, `scope` and `user_at`.")
        self._soul, self._user_at = soul, user_at
        self._own = Records(soul, "store", user_id, scope)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, a batch's reads do not see its writes."""
        ops = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        for put in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            self._put(put)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await to_thread(self.batch, list(ops))

    def _records(self, namespace: Namespace) -> Records:
        if self._user_at is None:
            return self._own
        if len(namespace) <= self._user_at or namespace[self._user_at] == "*":
            raise ValueError(f"{namespace} must name a person at place {self._user_at}.")
        return Records(self._soul, "store", namespace[self._user_at], None)

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            record = next(self._records(op.namespace).newest(_address(op)), None)
            return record and Item(**_fields(record))
        if isinstance(op, SearchOp):
            return list(islice(self._search(op), op.offset, op.offset + op.limit))
        return self._namespaces(op)

    def _put(self, op: PutOp) -> None:
        records = self._records(op.namespace)
        old = records.ids(_address(op))
        if op.value is not None:
            last = next(records.newest(_address(op)), None) if old else None
            created = {"created_at": _fields(last)["created_at"].isoformat()} if last else {}
            records.add([Draft(dict(op.value), _address(op) | created, _indexed(op))])
        records.erase(old)

    def _search(self, op: SearchOp) -> Iterator[SearchItem]:
        records, where = self._records(op.namespace_prefix), _under(op.namespace_prefix)
        ranked = records.recall(op.query, where) if (op.query or "").strip() else iter(())
        seen = set()
        for record, score in chain(ranked, ((record, None) for record in records.newest(where))):
            address = record.labels["namespace"], record.labels["key"]
            wanted = (op.filter or {}).items()
            if address not in seen and all(_holds(record.value.get(k), v) for k, v in wanted):
                yield SearchItem(**_fields(record), score=score)
            seen.add(address)

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((c.path for c in conditions if c.match_type == "prefix"), ())
        records = self._records(prefix).newest(_under(() if "*" in prefix else prefix))
        found = {_fields(record)["namespace"] for record in records}
        kept = {n[: op.max_depth] for n in found if all(_matches(n, c) for c in conditions)}
        return sorted(kept)[op.offset : op.offset + op.limit]


def _path(namespace: Namespace) -> str:
    """LangGraph allows no full stop in a label."""
    return "".join(f"{label}." for label in namespace)


def _address(op: GetOp | PutOp) -> Json:
    return {"namespace": _path(op.namespace), "key": op.key}


def _under(prefix: Namespace) -> Json:
    path = _path(prefix)  # "/" is the character after ".".
    return {"namespace": {"gte": path, "lte": f"{path[:-1]}/"} if path else {"exists": True}}


def _fields(record: Record) -> Json:
    created = record.labels.get("created_at")
    return {
        "namespace": tuple(record.labels["namespace"].split(".")[:-1]),
        "key": record.labels["key"],
        "value": record.value,
        "created_at": datetime.fromisoformat(created) if created else record.stored_at,
        "updated_at": record.stored_at,
    }


def _indexed(op: PutOp) -> str:
    if op.index is None:
        return "\n".join(_texts_in(dict(op.value)))
    return "\n".join(text for path in op.index or [] for text in get_text_at_path(op.value, path))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(inner)


def _matches(namespace: Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    part = namespace[:size] if condition.match_type == "prefix" else namespace[-size:]
    pairs = zip(part, condition.path, strict=False)
    return len(namespace) >= size and all(wanted in {"*", label} for label, wanted in pairs)


def _holds(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        is_alike = isinstance(value, list) and len(value) == len(wanted)
        return is_alike and all(map(_holds, value, wanted))
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, other) for name, other in wanted.items())
    return isinstance(value, dict) and all(_holds(value.get(k), v) for k, v in wanted.items())


def _compares(value: Any, name: str, other: Any) -> bool:
    if name in {"$eq", "$ne"}:
        return bool(value == other) == (name == "$eq")
    if name not in _ORDERS:
        raise ValueError(f"Unsupported operator: {name}")
    return value is not None and bool(_ORDERS[name](float(value), float(other)))
