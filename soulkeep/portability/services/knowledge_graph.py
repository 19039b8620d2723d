"""Importing a knowledge graph. Each fact becomes a memory, from which its nodes and edges hang."""

from collections.abc import Iterator
from itertools import chain

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from memory.learning.language.entities import Chart, Entity, Link
from memory.learning.language.names import NAMED
from memory.learning.services.graph import store_charts
from memory.models import SEMANTIC, Memory
from memory.schemas import NewMemory
from memory.selectors.spaces import find_in
from memory.services.spaces import Placement, place
from memory.write import Writing, draft, screened
from orgs.access import Access, in_org
from orgs.policy import policy_of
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
        added, waiting = _store(Writing(access, soul), placement, facts)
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


def _store(writing: Writing, placement: Placement, facts: list[Fact]) -> tuple[int, int]:
    """How many were added, and how many of those wait for review."""
    access, now, added, waiting = writing.access, timezone.now(), 0, 0
    policy, owner = policy_of(access.org), placement.space.owner
    # An admin may write to another's memory, but a count of repeats would tell them what is in it.
    may_compare = access.member is None or owner in {None, access.member}
    for some in chunks(counted(facts, "Storing the graph", len(facts)), AT_ONCE):
        items = (screened(policy, NewMemory.parse(fields)) for fields, _ in some)
        drafts = [draft(access, item, placement, now=now) for item in items]
        same = Q(
            fingerprint__in=[memory.fingerprint for memory in drafts], state=Memory.State.ACTIVE
        )
        known = {m.fingerprint: m for m in find_in([placement.space], same)} if may_compare else {}
        memories = [known.setdefault(memory.fingerprint, memory) for memory in drafts]
        new = [memory for memory, own in zip(memories, drafts, strict=True) if memory is own]
        writing.add(new)
        store_charts(zip(memories, (chart for _, chart in some), strict=True))
        added += len(new)
        waiting += sum(memory.state == Memory.State.PENDING_REVIEW for memory in new)
        writing.set_aside()
    writing.sign()
    return added, waiting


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
