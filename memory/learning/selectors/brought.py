"""The graph that a soul brought with it in a file. No memory vouches for it."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from memory.learning.language import names
from memory.learning.schemas.graph import EdgeOut, Node
from memory.models import Item
from memory.selectors.attachments import items_in
from memory.selectors.spaces import View


class BroughtGraph:
    def __init__(self, view: View, held_at: datetime | None) -> None:
        self.nodes: dict[str, Node] = {}
        self._edges: list[EdgeOut] = []
        self._by_end: dict[str, list[int]] = defaultdict(list)
        for item in items_in(view, Item.Kind.ENTITY, Item.Kind.EDGE):
            body = item.body
            if item.kind == Item.Kind.ENTITY:
                self._node(item.key, body)
                continue
            edge = EdgeOut(
                source=self._node(body["source"]),
                relation=body["relation"],
                target=self._node(body["target"]),
                valid_from=body.get("valid_from") or item.created_at,
                valid_to=body.get("valid_to"),
                memory_ids=[],
            )
            if held_at is None or _holds(edge, held_at):
                for end in {edge.source, edge.target}:
                    self._by_end[end].append(len(self._edges))
                self._edges.append(edge)

    def touching(self, keys: Collection[str] | None) -> list[EdgeOut]:
        if keys is None:
            return self._edges
        return [self._edges[n] for n in sorted({n for key in keys for n in self._by_end[key]})]

    def _node(self, name: str, kind: str = names.NAMED) -> str:
        # Its `user` stands for everyone who ever spoke, and must not be taken for the reader.
        name = "someone" if name.lower() == "user" else name
        key = names.key_of(name) or name.lstrip("@")
        self.nodes.setdefault(key, Node(id=key, name=name, kind=kind, mentions=0))
        return key


def _holds(edge: EdgeOut, moment: datetime) -> bool:
    return edge.valid_from <= moment and (edge.valid_to is None or edge.valid_to > moment)
