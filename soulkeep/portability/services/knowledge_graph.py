"""Importing a knowledge graph. Each fact becomes a memory, from which its nodes and edges hang."""

from collections.abc import Iterator
from itertools import chain

from django.db import transaction
from django.utils import timezone

from memory.learning.language.entities import Chart, Entity, Link
from memory.learning.language.names import NAMED
from memory.learning.services.graph import store_charts
from memory.models import SEMANTIC
from memory.schemas import NewMemory
from memory.services.remember import draft
from memory.services.spaces import Placement, place
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from orgs.services.records import journal
from soulkeep.lib.chunks import chunks
from soulkeep.lib.progress import counted
from soulkeep.portability.formats.knowledge_graph import Graph, key_for
from soulkeep.portability.schemas import Imported, MemoryImport
from soulkeep.portability.selectors.knowledge_graph import ABOUT, ROLE
from soulkeep.portability.services.loading import AT_ONCE
from souls.models import Soul

Fact = tuple[dict[str, object], Chart]


class _Node(Entity):
    @property
    def key(self) -> str:
        return key_for(self.name)


@in_org
def import_graph(access: Access, soul: Soul, graph: Graph, asked: MemoryImport) -> Imported:
    """What the soul already has is not added again, so a file can be imported as it grows."""
    placer = Access.operator(access.org) if access.is_admin else access
    where = {"user_id": asked.user_id, "scope": asked.scope}
    facts = list(chain(_of_entities(graph), _of_relations(graph)))
    with transaction.atomic():
        [placement] = place(placer, soul, [NewMemory.parse({"content": "-"} | where)])
        with Writing(access, soul) as writing:
            added = _store(writing, placement, facts)
        journal(
            access, "memory.imported", {"soul": str(soul.id), "memories": added}, scope=soul.scopes
        )
        transaction.set_rollback(asked.dry_run)
    notes = {
        f"Facts that it already had: {len(facts) - added:,}.": len(facts) - added,
        f"With no user_id or scope, they are shared with the soul's own scope, {soul.scope}.": (
            access.is_admin and not (asked.user_id or asked.scope)
        ),
        f"Memories that wait for review: {writing.waiting:,}.": writing.waiting,
    }
    return Imported(
        imported={SEMANTIC: added},
        people=int(bool(asked.user_id)),
        warnings=[*graph.warnings, *filter(notes.get, notes)],
        dry_run=asked.dry_run,
    )


def _store(writing: Writing, placement: Placement, facts: list[Fact]) -> int:
    """Returns how many were added."""
    access, now, added = writing.access, timezone.now(), 0
    # An admin may write to another's memory, but a count of repeats would tell them what is in it.
    may_compare = access.member is None or placement.space.owner in {None, access.member}
    for some in chunks(counted(facts, "Storing the graph", len(facts)), AT_ONCE):
        drafts = [draft(access, NewMemory.parse(fields), placement, now=now) for fields, _ in some]
        stored = writing.add(drafts, Origin.PERSON if may_compare else Origin.IMPORT)
        store_charts((each.memory, chart) for each, (_, chart) in zip(stored, some, strict=True))
        added += len(writing.memories)
        writing.set_aside()
    return added


def _of_entities(graph: Graph) -> Iterator[Fact]:
    for key, entity in graph.entities.items():
        chart = Chart({key: _Node(entity.name, entity.kind)}, set())
        facts = [("observation", f"{entity.name}: {text}") for text in entity.observations]
        for role, content in facts or [("entity", f"{entity.name} ({entity.kind})")]:
            metadata = {ROLE: role, ABOUT: entity.name}
            yield {"content": content, "entities": [entity.name], "metadata": metadata}, chart


def _of_relations(graph: Graph) -> Iterator[Fact]:
    for link, relation in graph.relations.items():
        names = [relation.source, relation.target]
        ends: dict[str, Entity] = {
            key_for(name): _Node(
                name, known.kind if (known := graph.entities.get(key_for(name))) else NAMED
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
