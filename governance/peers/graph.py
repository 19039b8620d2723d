"""A memory's names, relations and claim. They only ever add up, so they cannot conflict."""

from collections.abc import Collection, Mapping
from typing import Any

from governance.peers.messages import Graph, Name, Relation, Stated
from memory.learning.models import Claim, Edge, Mention
from memory.learning.selectors.graph import node_of
from memory.models import Memory
from soulkeep.lib.crypto import canonical_json
from soulkeep.lib.prepared import insert

# The node of a memory's own person, who has another id on each server.
_THEIR_NODE = "@self"
_NODES = {"key", "source", "target", "speaker"}


def graphs_of(memories: Collection[Memory]) -> dict[int, dict[str, Any]]:
    """As `Graph`, in JSON's types, and in an order that both servers share."""
    nodes = {memory.id: _node_of(memory) for memory in memories}
    found: dict[int, dict[str, Any]] = {each: {"names": [], "relations": []} for each in nodes}

    def told(row: Mention | Edge | Claim, shape: Any) -> dict[str, Any]:
        return _renamed(columns(row, shape), nodes[row.memory_id], _THEIR_NODE)

    for mention in Mention.objects.filter(memory__in=nodes):
        found[mention.memory_id]["names"].append(told(mention, Name))
    for edge in Edge.objects.filter(memory__in=nodes):
        found[edge.memory_id]["relations"].append(told(edge, Relation))
    for graph in found.values():
        for rows in graph.values():
            rows.sort(key=canonical_json)
    for claim in Claim.objects.filter(memory__in=nodes):
        found[claim.memory_id]["claim"] = told(claim, Stated)
    return found


def columns(row: object, shape: Any) -> dict[str, Any]:
    """Unchecked, since it is the receiver's limits that count."""
    values = {name: getattr(row, name) for name in shape.model_fields}
    return dict(shape.model_construct(**values).model_dump(mode="json", warnings=False))


def merge_graphs(graphs: Mapping[Memory, Graph]) -> None:
    """The caller holds the spaces' locks, and has checked that the words are the same here."""
    mentions = [Mention(**_ours(m, name)) for m, graph in graphs.items() for name in graph.names]
    edges = [Edge(**_ours(m, each)) for m, graph in graphs.items() for each in graph.relations]
    claims = [Claim(**_ours(m, graph.claim)) for m, graph in graphs.items() if graph.claim]
    for rows in (mentions, edges, claims):
        insert(rows, ignore_conflicts=True)
    ended = {(e.memory_id, e.source, e.relation, e.target): e.valid_to for e in edges}
    for edge in Edge.objects.filter(memory__in=graphs, valid_to=None):
        if until := ended.get((edge.memory_id, edge.source, edge.relation, edge.target)):
            edge.valid_to = until
            edge.save(update_fields=["valid_to"])


def _ours(memory: Memory, told: Name | Relation | Stated) -> dict[str, Any]:
    on = {"org_id": memory.org_id, "memory": memory, "space_id": memory.space_id}
    return on | _renamed(told.model_dump(), _THEIR_NODE, _node_of(memory))


def _node_of(memory: Memory) -> str:
    return node_of(memory.space.owner_id or memory.subject_id)


def _renamed(values: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    return {name: new if name in _NODES and v == old else v for name, v in values.items()}
