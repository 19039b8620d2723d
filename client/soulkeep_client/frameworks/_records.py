"""A framework's own objects, kept whole in memories' metadata, where `forget` still finds them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import uuid4

import httpx

from soulkeep_client.synchronous import Soul

Json = dict[str, Any]

# Within the server's default limits, whatever the script.
PIECE_CHARACTERS, TEXT_CHARACTERS, PAGE = 3000, 16_000, 200
_BARE = {r"\n": "\n", r"\r": "\r", r"\t": "\t"}
# Where a piece may end, the best first: after a line or a sentence, a space, or any word.
_ENDS = [re.compile(f"(?s).*(?:{end})") for end in (r"\n|[.!?]\s|。", r"\s", r"\W")]


class Draft(NamedTuple):
    value: Json
    labels: Json
    text: str = ""  # What recall finds it by. With none, it is never recalled.


class Record(NamedTuple):
    id: str
    value: Json
    labels: Json
    stored_at: datetime


class Records:
    """Those in one layer, of one person or one scope. A large one takes several memories."""

    def __init__(self, soul: Soul, layer: str, user_id: str | None, scope: str | None) -> None:
        if not isinstance(soul, Soul):
            raise TypeError("Give a soul from `Soulkeep`, which serves async calls here too.")
        self._soul, self._layer, self._scope = soul, layer, scope
        self._whose: Json = {"user_id": user_id, "scope": scope}

    def add(self, drafts: Iterable[Draft], **fields: Any) -> None:
        if memories := [memory | fields for draft in drafts for memory in self._pieces(draft)]:
            self._request("POST", "memories/batch", memories=memories)

    def newest(self, where: Mapping[str, Any], **filters: Any) -> Iterator[Record]:
        found: dict[str, dict[int, str]] = {}
        for memory in self._listed(where=json.dumps(where), **filters):
            labels = memory["metadata"]
            pieces = found.setdefault(labels["record"], {})
            pieces[labels["piece"]] = labels["json"]
            if len(pieces) == labels["pieces"]:  # One that was partly erased is passed over.
                yield from _read(memory, "".join(text for _, text in sorted(pieces.items())))

    def ids(self, where: Mapping[str, Any], **filters: Any) -> list[str]:
        """Also of those that can no longer be read."""
        listed = self._listed(where=json.dumps(where), **filters)
        return list({memory["metadata"]["record"] for memory in listed})

    def recall(self, query: str, where: Mapping[str, Any]) -> Iterator[tuple[Record, float]]:
        asked = {"layer": self._layer, "where": where, "limit": PAGE, "min_relevance": 0.0}
        for memory in self._request("POST", "recall", query=query, **asked, **self._whose)[
            "memories"
        ]:
            labels = memory["metadata"]
            if self._is_ours(memory):
                whole = (
                    _read(memory, labels["json"])
                    if labels["pieces"] == 1
                    else self.newest({"record": labels["record"]})
                )
                yield from ((record, memory["score"]) for record in whole)

    def erase(self, ids: Sequence[str]) -> None:
        for start in range(0, len(ids), PAGE):
            where = {"record": {"in": ids[start : start + PAGE]}}
            self._soul.forget(where=where, apply=True, **self._whose)

    def _pieces(self, draft: Draft) -> Iterator[Json]:
        texts = list(_cut(_written(draft.value)))
        labels = draft.labels | {"record": uuid4().hex, "pieces": len(texts)}
        for number, text in enumerate(texts):
            found_by = "" if number else draft.text.replace("\0", "").strip()[:TEXT_CHARACTERS]
            yield self._whose | {
                "content": found_by or f"({self._layer} data)",
                "sensitivity": "normal" if found_by else "restricted",
                "layer": self._layer,
                "metadata": labels | {"piece": number, "json": text},
            }

    def _listed(self, **filters: Any) -> Iterator[Json]:
        # Naming a state lists what is restricted too.
        filters |= self._whose | {"layer": self._layer, "state": "active", "limit": PAGE}
        while True:
            page = self._request("GET", "memories", **filters)
            yield from filter(self._is_ours, page["results"])
            if not page["next"]:
                return
            filters["cursor"] = httpx.URL(page["next"]).params["cursor"]

    def _is_ours(self, memory: Json) -> bool:
        """A person is also served what others have shared."""
        is_in_place = memory["scope"] == ([self._scope] if self._scope else [])
        is_record = {"record", "piece", "pieces", "json"} <= memory["metadata"].keys()
        return bool(is_in_place and is_record and not memory["company"])

    def _request(self, method: str, route: str, **fields: Any) -> Any:
        return self._soul._keep.request(method, f"souls/{self._soul.id}/{route}", **fields)


def _written(value: Json) -> str:
    """With line ends left bare, since an escape's letter would run into the next word."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return re.sub(r"\\.", lambda escape: _BARE.get(escape[0], escape[0]), text)


def _cut(text: str) -> Iterator[str]:
    start = 0
    while (limit := start + PIECE_CHARACTERS) < len(text):
        ends = (end.match(text, start + PIECE_CHARACTERS // 2, limit) for end in _ENDS)
        stop = next((found.end() for found in ends if found), limit)
        yield text[start:stop]
        start = stop
    yield text[start:]


def _read(memory: Json, text: str) -> Iterator[Record]:
    """Nothing, if a redaction has taken some of its syntax."""
    try:
        value = json.loads(text, strict=False)
    except ValueError:
        return
    labels, stored_at = memory["metadata"], datetime.fromisoformat(memory["occurred_at"])
    if isinstance(value, dict):
        yield Record(labels["record"], value, labels, stored_at)
