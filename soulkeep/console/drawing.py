"""Laying a small graph out for an SVG, so that the page needs no script."""

from typing import Any

import numpy as np

from memory.learning.schemas.graph import Graph

WIDTH, HEIGHT, MARGIN = 900, 520, 70
ROUNDS = 250


def laid_out(graph: Graph) -> dict[str, Any]:
    """Only nodes that have an edge are placed."""
    linked = {end for edge in graph.edges for end in (edge.source, edge.target)}
    nodes = [node for node in graph.nodes if node.id in linked]
    place = {node.id: number for number, node in enumerate(nodes)}
    edges = [edge for edge in graph.edges if {edge.source, edge.target} <= place.keys()]
    points = (
        _spring_layout(len(nodes), [(place[e.source], place[e.target]) for e in edges])
        if edges
        else []
    )
    lines: dict[frozenset[str], dict[str, Any]] = {}
    for edge in edges:  # Two relations between one pair share a line.
        (x1, y1), (x2, y2) = points[place[edge.source]], points[place[edge.target]]
        ends = {"x1": x1, "y1": y1, "x2": x2, "y2": y2, "x": (x1 + x2) // 2, "y": (y1 + y2) // 2}
        line = lines.setdefault(
            frozenset([edge.source, edge.target]), {**ends, "labels": {}, "has_ended": True}
        )
        line["labels"][edge.relation.replace("_", " ")] = None
        line["has_ended"] &= edge.valid_to is not None
    return {
        "box": f"0 0 {WIDTH} {HEIGHT}",
        "nodes": [(node, *point) for node, point in zip(nodes, points, strict=False)],
        "lines": list(lines.values()),
        "alone": [node for node in graph.nodes if node.id not in linked],
    }


def _spring_layout(count: int, pairs: list[tuple[int, int]]) -> list[list[int]]:
    """Fruchterman and Reingold's: all nodes repel, and edges pull."""
    points = np.random.default_rng(0).random((count, 2)) - 0.5
    joined = np.zeros((count, count))
    for one, other in pairs:
        joined[one, other] = joined[other, one] = 1
    ideal = count**-0.5
    for heat in np.linspace(0.1, 0.002, ROUNDS):
        apart = points[:, None] - points[None]
        distance = np.maximum(np.linalg.norm(apart, axis=2), 0.01)
        push = (apart * (ideal**2 / distance**2 - joined * distance / ideal)[..., None]).sum(axis=1)
        push -= 2 * points  # Or separate parts would drift apart.
        points += push / np.maximum(np.linalg.norm(push, axis=1, keepdims=True), 0.01) * heat
    shares = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    placed: list[list[int]] = (
        (shares * [WIDTH - 2 * MARGIN, HEIGHT - MARGIN] + [MARGIN, MARGIN / 2]).astype(int).tolist()
    )
    return placed
