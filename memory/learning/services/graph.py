"""Writing the graph. The caller holds the space's lock."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet

from memory.learning.language import names
from memory.learning.language.entities import Chart, Entity, Link
from memory.learning.models import Edge, Mention
from memory.models import Memory
from soulkeep.lib.prepared import insert


def with_given_entities(chart: Chart, given: Iterable[str]) -> Chart:
    for name in given:
        if (entity := Entity(name, names.kind_of(name))).key:
            chart.entities.setdefault(entity.key, entity)
    return chart


def store_charts(charted: Iterable[tuple[Memory, Chart]]) -> None:
    mentions, edges = [], []
    for memory, chart in charted:
        mentions += [_mention(memory, entity) for entity in chart.entities.values()]
        edges += [_edge(memory, link, memory.occurred_at, None) for link in chart.links]
    insert(mentions, ignore_conflicts=True)
    insert(edges, ignore_conflicts=True)


def store_fact_edge(
    fact: Memory, link: Link, target: Entity, held: tuple[datetime, datetime | None]
) -> None:
    insert([_mention(fact, target)], ignore_conflicts=True)
    insert([_edge(fact, link, *held)], ignore_conflicts=True)


def remove_from_graph(memories: QuerySet[Memory]) -> int:
    """Returns the number of edges that went."""
    Mention.objects.filter(memory__in=memories).delete()
    return Edge.objects.filter(memory__in=memories).delete()[0]


def _mention(memory: Memory, entity: Entity) -> Mention:
    return Mention(**_hung_from(memory), key=entity.key, name=entity.name, kind=entity.kind)


def _edge(memory: Memory, link: Link, start: datetime, end: datetime | None) -> Edge:
    return Edge(**_hung_from(memory), **link._asdict(), valid_from=start, valid_to=end)


def _hung_from(memory: Memory) -> dict[str, object]:
    return {"org_id": memory.org_id, "memory": memory, "space_id": memory.space_id}
