"""Reading the graph. A node or an edge is in view only through a memory that is, or a file."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from heapq import nsmallest
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memory.learning.language import names
from memory.learning.models import Edge, Mention
from memory.learning.schemas.graph import Dated, EdgeOut, Graph, GraphQuery, Node, PathQuery
from memory.learning.selectors.brought import BroughtGraph
from memory.models import Memory
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from orgs.encryption.fields import digests_of
from orgs.models import Person
from soulkeep.lib.errors import NotFound
from soulkeep.lib.schemas import as_uuid, in_zone

USER = "user"
MOST_EDGES = 2000
LONGEST_PATH = 6
MEMORIES_CITED = 20


def node_of(person_id: UUID | None) -> str:
    """No name's key can be one of these."""
    return f"@{person_id or ''}"


def mentions_in(view: View) -> QuerySet[Mention]:
    shown = Memory.objects.filter(view.once_true, id=OuterRef("memory"))
    return Mention.objects.filter(Exists(shown), space_id__in=[space.id for space in view.spaces])


class _Walk:
    def __init__(self, view: View, asked: Dated) -> None:
        self._view, self.is_complete = view, True
        self._me = node_of(view.access.person_id)
        shown = Memory.objects.filter(view.once_true, id=OuterRef("memory"))
        # A corrected memory's edges were never true; a replaced fact's were, and have an end.
        was_true = Q(memory__state=Memory.State.ACTIVE) | Q(valid_to__isnull=False)
        edges = Edge.objects.filter(
            Exists(shown), was_true, space_id__in=[s.id for s in view.spaces]
        )
        then = None
        if not asked.history:
            then = in_zone(asked.as_of, view.access.org.zone) if asked.as_of else timezone.now()
            edges = edges.filter(Q(valid_to=None) | Q(valid_to__gt=then), valid_from__lte=then)
        self._edges = edges.order_by("-valid_from")
        self.brought = BroughtGraph(view, then)

    def key_of(self, name: str, field: str) -> str:
        if name.lower() == USER:
            return self._me
        key = name if name.startswith("@") else names.key_of(name)
        is_known = key in self.brought.nodes or self.touching([key])
        if not (is_known or self._mentions_of([key]).exists()):
            raise NotFound.field(field, "No memory that you can see names it.")
        return key

    def touching(self, keys: Collection[str] | None) -> list[EdgeOut]:
        edges = self._edges
        if keys is not None:
            digests = self._digests_of(keys)
            edges = edges.filter(Q(source_digest__in=digests) | Q(target_digest__in=digests))
        fields = ("source", "relation", "target", "valid_to", "valid_from", "memory__public_id")
        rows = list(edges.values_list(*fields)[: MOST_EDGES + 1])
        # Those of one moment come in the order of their digests, which is no order.
        rows.sort(key=lambda row: (-row[4].timestamp(), *row[:3]))
        brought = self.brought.touching(keys)
        self.is_complete &= max(len(rows), len(brought)) <= MOST_EDGES
        merged: dict[object, EdgeOut] = {}
        for source, relation, target, end, start, memory_id in rows:
            edge = merged.setdefault(
                (source, relation, target, end),
                EdgeOut(
                    source=source,
                    relation=relation,
                    target=target,
                    valid_from=start,
                    valid_to=end,
                    memory_ids=[],
                ),
            )
            edge.valid_from, edge.memory_ids = start, [*edge.memory_ids, memory_id][:MEMORIES_CITED]
        return [*merged.values(), *brought[:MOST_EDGES]]

    def graph(self, keys: Collection[str], edges: list[EdgeOut]) -> Graph:
        def shown(key: str) -> str:
            return USER if key == self._me else key

        inside = [
            edge.model_copy(update={"source": shown(edge.source), "target": shown(edge.target)})
            for edge in edges
            if edge.source in keys and edge.target in keys
        ]
        nodes = self.brought.nodes | {node.id: node for node in self._nodes(keys)}
        in_order = [
            nodes[key].model_copy(update={"id": shown(key)}) for key in keys if key in nodes
        ]
        return Graph(nodes=in_order, edges=inside, is_complete=self.is_complete)

    def _mentions_of(self, keys: Collection[str]) -> QuerySet[Mention]:
        return mentions_in(self._view).filter(key_digest__in=self._digests_of(keys))

    def _digests_of(self, keys: Collection[str]) -> list[UUID]:
        return digests_of(keys, self._view.spaces)

    def _nodes(self, keys: Collection[str]) -> Iterator[Node]:
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        kinds: dict[str, Counter[str]] = defaultdict(Counter)
        mentions = self._mentions_of(keys).order_by("memory").values_list("key", "name", "kind")
        for key, name, kind in mentions.iterator():
            spellings[key][name] += 1
            kinds[key][kind] += kind != names.NAMED
        for key, counts in spellings.items():
            [(name, _)], [(kind, _)] = counts.most_common(1), kinds[key].most_common(1)
            yield Node(id=key, name=name, kind=kind, mentions=counts.total())
        speakers = {key: as_uuid(key[1:]) for key in keys if key.startswith("@")}
        people: dict[UUID | None, str] = dict(
            Person.objects.filter(id__in=speakers.values()).values_list("id", "user_id")
        )
        for key, person_id in speakers.items():
            name = USER if key == self._me else people.get(person_id, "someone")
            yield Node(id=key, name=name, kind=names.PERSON, mentions=0)


@in_org
def neighbours(access: Access, reference: str, asked: GraphQuery) -> Graph:
    """With no entity: the nodes of the latest edges, and then the most mentioned."""
    view = open_view(access, reference, asked.user_id)
    walk = _Walk(view, asked)
    if asked.entity is None:
        edges = walk.touching(None)
        counts = Counter(mentions_in(view).values_list("key", flat=True).iterator())
        commonest = nsmallest(asked.limit + 1, counts, key=lambda key: (-counts[key], key))
        keys = [*_ends(edges), *commonest, *walk.brought.nodes]
    else:
        keys, edges = [walk.key_of(asked.entity, "entity")], []
        for _ in range(asked.depth):
            edges = walk.touching(list(dict.fromkeys(keys))[: asked.limit])
            keys += _ends(edges)
    keys = list(dict.fromkeys(keys))
    walk.is_complete &= len(keys) <= asked.limit
    return walk.graph(keys[: asked.limit], edges)


@in_org
def shortest_path(access: Access, reference: str, asked: PathQuery) -> Graph:
    """Its nodes are in order, and there are none if no path is found. Direction is ignored."""
    walk = _Walk(open_view(access, reference, asked.user_id), asked)
    start, goal = walk.key_of(asked.source, "source"), walk.key_of(asked.target, "target")
    routes: dict[str, tuple[list[str], list[EdgeOut]]] = {start: ([start], [])}
    frontier = {start}
    for _ in range(LONGEST_PATH):
        if goal in routes or not frontier:
            break
        reached = set()
        for edge in walk.touching(frontier):
            for near, far in [(edge.source, edge.target), (edge.target, edge.source)]:
                if near in frontier and far not in routes:
                    routes[far] = ([*routes[near][0], far], [*routes[near][1], edge])
                    reached.add(far)
        frontier = reached
    walk.is_complete &= goal in routes or not frontier
    return walk.graph(*routes.get(goal, ([], [])))


def _ends(edges: list[EdgeOut]) -> list[str]:
    return [key for edge in edges for key in (edge.source, edge.target)]
