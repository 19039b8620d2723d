"""Importing a knowledge graph. Each fact becomes a memory, from which its nodes and edges hang."""

from collections.abc import Iterator
from itertools import chain

from django.db import transaction

from cognition.language.entities import Chart, Entity, Link
from cognition.language.names import NAMED, key_of
from cognition.services.graph import store_charts
from common.chunks import chunks
from common.progress import counted
from memory.models import SEMANTIC, Memory
from memory.schemas import NewMemory
from memory.services.remember import remember
from orgs.access import Access, in_org
from orgs.services.records import journal
from portability.formats.knowledge_graph import Graph
from portability.schemas import Imported, MemoryImport
from portability.selectors.knowledge_graph import ABOUT, ROLE
from portability.services.loading import AT_ONCE
from souls.models import Soul

Fact = tuple[dict[str, object], Chart]


@in_org
def import_graph(access: Access, soul: Soul, graph: Graph, asked: MemoryImport) -> Imported:
    """What the soul already has is not added again, so a file can be imported as it grows."""
    placer = Access.operator(access.org) if access.is_admin else access
    where = {"user_id": asked.user_id, "scope": asked.scope}
    facts, added, waiting = list(chain(_of_entities(graph), _of_relations(graph))), 0, 0
    with transaction.atomic():
        for some in chunks(counted(facts, "Storing the graph", len(facts)), AT_ONCE):
            items = [NewMemory.parse(fields | where) for fields, _ in some]
            stored = remember(placer, str(soul.id), items)
            store_charts(
                (memory, chart) for (memory, _), (_, chart) in zip(stored, some, strict=True)
            )
            added += sum(is_new for _, is_new in stored)
            waiting += sum(memory.state == Memory.State.PENDING_REVIEW for memory, _ in stored)
        journal(
            access, "memory.imported", {"soul": str(soul.id), "memories": added}, scope=soul.scopes
        )
        transaction.set_rollback(asked.dry_run)
    notes = {
        f"Facts that it already had: {len(facts) - added:,}.": len(facts) - added,
        f"With no user_id or scope, they are shared with the soul's own scope, {soul.scope}.": (
            access.is_admin and not (asked.user_id or asked.scope)
        ),
        f"Memories that wait for review: {waiting:,}.": waiting,
    }
    return Imported(
        imported={SEMANTIC: added},
        people=int(bool(asked.user_id)),
        warnings=[*graph.warnings, *filter(notes.get, notes)],
        dry_run=asked.dry_run,
    )


def _of_entities(graph: Graph) -> Iterator[Fact]:
    for key, entity in graph.entities.items():
        chart = Chart({key: Entity(entity.name, entity.kind)}, set())
        facts = [("observation", f"{entity.name}: {text}") for text in entity.observations]
        for role, content in facts or [("entity", f"{entity.name} ({entity.kind})")]:
            metadata = {ROLE: role, ABOUT: entity.name}
            yield {"content": content, "entities": [entity.name], "metadata": metadata}, chart


def _of_relations(graph: Graph) -> Iterator[Fact]:
    for link, relation in graph.relations.items():
        names = [relation.source, relation.target]
        ends = {
            key_of(name): Entity(
                name, known.kind if (known := graph.entities.get(key_of(name))) else NAMED
            )
            for name in names
        }
        content = f"{relation.source} {relation.relation.replace('_', ' ')} {relation.target}"
        fields: dict[str, object] = {
            "content": content,
            "entities": names,
            "metadata": {ROLE: "relation"},
        }
        yield fields, Chart(ends, {Link(*link)})
