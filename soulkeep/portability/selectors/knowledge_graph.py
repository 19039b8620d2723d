"""The graph that one reader may see, as entities and relations."""

from collections.abc import Iterator
from uuid import UUID

from django.utils import timezone

from memory.learning.language.names import NAMED, PERSON
from memory.learning.models import Edge, Mention
from memory.learning.selectors.brought import BroughtGraph
from memory.learning.selectors.graph import USER, node_of
from memory.models import SEMANTIC, Memory
from memory.selectors.spaces import View
from soulkeep.portability.formats.knowledge_graph import Entity, Relation, key_for

# In the metadata of a memory that came from such a file: what it was there, and of whom.
ROLE, ABOUT = "knowledge_graph", "entity"


class GraphInView:
    def __init__(self, view: View) -> None:
        self._view, self._brought = view, BroughtGraph(view, timezone.now())
        self._served = Memory.objects.filter(view.servable, space__in=view.spaces)
        self._entities = {
            key: Entity.model_construct(name=node.name, kind=node.kind, observations=[])
            for key, node in self._brought.nodes.items()
        }
        self.quoted: set[UUID] = set()

    def __iter__(self) -> Iterator[Entity | Relation]:
        self._name_entities()
        self._observe()
        relations = list(self._relations())
        for key in sorted(self._entities):
            yield self._entities[key]
        yield from relations

    def _name_entities(self) -> None:
        mentions = Mention.objects.filter(memory__in=self._served).values_list(
            "key", "name", "kind"
        )
        for key, name, kind in sorted(set(mentions.iterator())):
            new = Entity.model_construct(name=name, kind=kind, observations=[])
            known = self._entities.setdefault(key, new)
            known.kind = kind if known.kind == NAMED else known.kind

    def _observe(self) -> None:
        """A fact is an observation of each entity that it names."""
        facts = Mention.objects.filter(
            memory__in=self._served.filter(layer=SEMANTIC, document=None)
        )
        fields = ("key", "memory__public_id", "memory__content", "memory__metadata")
        for key, public_id, content, metadata in (
            facts.order_by("memory").values_list(*fields).iterator()
        ):
            role, about = metadata.get(ROLE), str(metadata.get(ABOUT))
            if role is None or (role == "observation" and key_for(about) == key):
                self._entities[key].observations.append(content.removeprefix(f"{about}: "))
                self.quoted.add(public_id)

    def _relations(self) -> Iterator[Relation]:
        edges = Edge.objects.filter(memory__in=self._served, valid_to=None)
        links = {
            *edges.values_list("source", "relation", "target").iterator(),
            *((edge.source, edge.relation, edge.target) for edge in self._brought.touching(None)),
        }
        for source, relation, target in sorted(links):
            yield Relation.model_construct(
                source=self._name(source), target=self._name(target), relation=relation
            )

    def _name(self, key: str) -> str:
        """An end that no memory names is whoever was speaking."""
        if key not in self._entities:
            name = USER if key == node_of(self._view.access.person_id) else f"person {key[1:9]}"
            self._entities[key] = Entity.model_construct(name=name, kind=PERSON, observations=[])
        return self._entities[key].name
