"""Showing what is held about a person: to them, or on the record to an admin."""

from collections.abc import Callable, Iterator

from django.db.models import Q, QuerySet
from pydantic_core import to_json

from governance.schemas import Opened, OpenRequest, OpenSearch
from memory.governing_schemas import ReadOut, ReviewOut, TraceOut, VersionedMemory
from memory.inner_life.selectors.disclosure import inner_life_in
from memory.learning.selectors.disclosure import learnt_in
from memory.models import Memory, Read, Space, Trace
from memory.read_log import note_read
from memory.recall.search import search_in
from memory.schemas import MOST_RECALLED, MemoryOut, RecallQuery
from memory.selectors.memories import inspectable_in
from memory.selectors.oversight import visible_reviews
from memory.selectors.readers import readers_of
from memory.selectors.spaces import open_own_view
from orgs.access import Access, in_org
from orgs.models import Person
from orgs.oversight_schemas import OpeningOut
from orgs.schemas import KeyOut, PersonOut
from orgs.selectors.keys import visible_keys
from orgs.selectors.oversight import openings_of
from orgs.selectors.scopes import prefetched_grants
from orgs.selectors.streams import every_row
from orgs.services.people import open_person
from soulkeep.lib.pages import Row
from souls.models import Relationship, Soul
from souls.schemas import MutationOut
from souls.selectors.evolution import visible_mutations
from souls.selectors.souls import visible_souls


@in_org
def open_memories(access: Access, asked: OpenSearch) -> Opened:
    query = RecallQuery.of(query=asked.query, limit=MOST_RECALLED) if asked.query.strip() else None
    view = open_own_view(open_person(access, asked.user_id, asked.reason, is_export=False))
    found: list[MemoryOut]
    if query:
        found = list(search_in(view, query))
    else:
        found = list(map(MemoryOut.of_memory, inspectable_in(view)[:MOST_RECALLED]))
    note_read(view.access, found)
    return Opened(memories=found)


@in_org
def export_person(access: Access, asked: OpenRequest) -> Iterator[bytes]:
    """One JSON document, a piece at a time. The right to it is checked, and recorded, first."""
    access = open_person(access, asked.user_id, asked.reason, is_export=True)
    view = open_own_view(access)
    person = Person.objects.prefetch_related("aliases", prefetched_grants()).get(
        id__in=[access.person_id]
    )
    souls = {space.id: space.soul.name for space in view.spaces}
    relationships = Relationship.objects.filter(person=person, soul__in=_souls(access))
    personal = Q(space__in=[space for space in view.spaces if space.owner_id])
    readable = Space.objects.filter(access.shared.readable(), soul__in=visible_souls(access))
    traces = Trace.objects.filter(personal | Q(subject=person, space__in=readable))
    reads = Read.objects.filter(person=person)
    if access.key and not access.member:  # Others' reads name memories that this key may not see.
        reads = reads.filter(key_id=access.key.id)

    def memory_of(row: Memory) -> dict[str, object]:
        return {"soul": souls[row.space_id], **VersionedMemory.of_memory(row).model_dump()}

    def rows(shape: Callable[[Row], object], queryset: QuerySet[Row]) -> Iterator[object]:
        return map(
            shape, every_row(access, queryset if queryset.ordered else queryset.order_by("id"))
        )

    sections = {
        "memories": rows(memory_of, inspectable_in(view)),
        "core": rows(_core_of, relationships.select_related("soul")),
        "learnt": learnt_in(view),
        "inner_life": inner_life_in(view, _souls(access)),
        "mutations": rows(MutationOut.of, visible_mutations(access).filter(person=person)),
        "reviews": rows(ReviewOut.of_review, visible_reviews(access).filter(person=person)),
        "decisions": rows(TraceOut.of_trace, traces.select_related("space")),
        "keys": rows(KeyOut.of_key, visible_keys(access).filter(member=person)),
        "reads": rows(ReadOut.of, reads),
        "readers": iter(readers_of(access)),
        "openings": rows(OpeningOut.of_opening, openings_of(access, person)),
    }
    return _document(PersonOut.of_person(person), sections)


def _souls(access: Access) -> QuerySet[Soul]:
    if access.key and not access.member:
        return visible_souls(access)
    confined_to = access.key and access.key.soul_ids
    return Soul.objects.filter(id__in=confined_to) if confined_to else Soul.objects.all()


def _core_of(held: Relationship) -> dict[str, object]:
    fields = ("human", "bond_strength", "interaction_count", "mood", "energy", "rapport")
    return {"soul": held.soul.name, **{field: getattr(held, field) for field in fields}}


def _document(person: PersonOut, sections: dict[str, Iterator[object]]) -> Iterator[bytes]:
    yield b'{"person": ' + to_json(person)
    for name, items in sections.items():
        yield f',\n"{name}": ['.encode()
        for number, item in enumerate(items):
            yield b"," * bool(number) + b"\n" + to_json(item)
        yield b"]"
    yield b"}\n"
